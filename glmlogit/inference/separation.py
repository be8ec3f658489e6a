"""Under separation: the perfectly predicted rows, and the coefficients that are not finite."""

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.data.parts import join_labels
from glmlogit.model import Model


def rows(model: Model) -> pd.Index:
    """Return the labels of the perfectly predicted rows."""

    def of_table(table: Columns) -> pd.Index:
        return table.index[model.settled(model.block(table))]

    return join_labels(list(model.data.rows.tables.map(of_table)))


def diverging(model: Model) -> Array:
    """Mark the coefficients that are infinite, or of either sign."""
    return ~np.isfinite(model.coefficients) & ~model.aliased


def direction(model: Model) -> pd.Series:
    assert model.estimate.limit
    beta = model.likelihood.coefficients(model.estimate.limit.direction)
    beta = np.where(diverging(model), beta, 0)
    return pd.Series(beta / abs(beta).max(), model.names.view(), name="direction")
