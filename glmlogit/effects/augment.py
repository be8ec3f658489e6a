"""The fitted rows, with their predictions and diagnostics beside them."""

import numpy as np
import pandas as pd

from glmlogit.data.columns import Columns, as_series
from glmlogit.effects import prediction
from glmlogit.inference.diagnostics import influence, residuals
from glmlogit.model import Model, fitted_index


def augment(model: Model) -> pd.DataFrame:
    """Return the model's columns on the fitted rows, with predictions and diagnostics."""
    width = len(model.recipe.spec.columns) + 6
    model.data.rows.tables.check_room(8 * width * model.row_counts.rows, "augment()")
    fitted = prediction.predict(model, None, "response")
    if fitted.ndim == 2:
        results = {f"fitted_{level}": fitted[level] for level in fitted}
    else:
        results = {"fitted": fitted, "residual": residuals(model, "deviance")}
        if "influence" not in model.refusals:
            results.update(influence(model))
    return beside(model, results)


def beside(model: Model, results: dict[str, pd.Series]) -> pd.DataFrame:
    """Return the model's columns on the fitted rows, with these results beside them."""
    names = model.recipe.spec.columns
    tables = model.data.rows.tables

    def of_table(table: Columns) -> pd.DataFrame:
        columns = {name: table[name] for name in names}
        return pd.DataFrame(
            {name: x if isinstance(x, np.ndarray) else as_series(x) for name, x in columns.items()}
        )

    index = fitted_index(model)
    parts = [part for part in tables.map(of_table) if len(part)]
    data = pd.concat(parts).iloc[model.data_rows].infer_objects().set_axis(index)
    # A result never replaces one of the user's columns.
    for name, values in results.items():
        data[f".{name}" if name in names else name] = values.to_numpy()
    return data
