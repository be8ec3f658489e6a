"""The exposure behind a rate model's events: in all, and level by level."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label, as_factor
from glmlogit.inference import coefficients
from glmlogit.model import Model, remembered
from glmlogit.report.counts import BINARY, level_counts


@dataclass(frozen=True)
class Exposure:
    """`by_level` has the variables of `level_counts`."""

    total: float
    by_level: dict[str, Array]


@remembered
def exposure(model: Model) -> Exposure | None:
    """Return the sums of exp(offset), if the model is of rates and the sums are known."""
    is_rate = coefficients.ratio_name(model) == "rate_ratio" and model.recipe.spec.offsets
    if not (is_rate and model.training):
        return None
    spec, outcome, counted = model.recipe.spec, model.recipe.outcome, level_counts(model)
    pairs = zip(spec.formula.variables, model.recipe.coding.variables, strict=True)
    shown = [(node, variable) for node, variable in pairs if variable.name in counted]

    def of_table(table: Columns) -> tuple[object, ...] | None:
        if not len(table):
            return None
        offset = spec.offset(table)
        assert offset is not None
        size = outcome.unweighted(outcome.response(spec, table)).size
        amounts = np.exp(offset) * (1 if size is None else size)
        return amounts.sum(), *(_sums(spec.value(node, table), amounts) for node, _ in shown)

    total, *sums = model.data.rows.tables.total(of_table)
    by_level = {
        variable.name: np.array([found[level] for level in variable.levels or BINARY])
        for (_, variable), found in zip(shown, sums, strict=True)
    }
    return Exposure(float(total), by_level)


def _sums(value: Array | Factor, amounts: Array) -> dict[Label, float]:
    factor = as_factor(value)
    sums = np.bincount(factor.codes.astype(np.intp), amounts, len(factor.levels))
    return dict(zip(factor.levels, sums.tolist(), strict=True))
