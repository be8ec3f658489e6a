"""How the outcome is spread over the levels of each variable."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, Label
from glmlogit.families.response import Response
from glmlogit.model import Model, remembered

BINARY = (0, 1)  # a numeric column with just these values is shown as two levels


@remembered
def level_counts(model: Model) -> dict[str, Array]:
    """Return, for each factor or 0/1 column that is a term, `Outcome.totals` level by level."""
    recipe, variables = model.recipe, model.recipe.coding.variables
    alone = [term[0] for term in recipe.coding.terms if len(term) == 1]
    alone = [v for v in alone if not variables[v].width]

    def of_table(table: Columns) -> tuple[dict[Label, Array], ...] | None:
        if not len(table):
            return None
        response = recipe.outcome.unweighted(recipe.outcome.response(recipe.spec, table))
        values = (recipe.spec.value(recipe.spec.formula.variables[v], table) for v in alone)
        return tuple(_by_level(model, value, response) for value in values)

    counts = {}
    for v, found in zip(alone, model.data.rows.tables.total(of_table), strict=True):
        levels = variables[v].levels or BINARY
        if found.keys() == set(levels):
            counts[variables[v].name] = np.array([found[level] for level in levels])
    return counts


def _by_level(model: Model, value: Array | Factor, response: Response) -> dict[Label, Array]:
    if not isinstance(value, Factor):
        if not np.array_equal(value, ones := value == 1):
            return {"other numbers": np.zeros(1)}
        value = Factor(ones.view(np.int8), BINARY, "values")
    codes, size, outcome = value.codes.astype(np.intp), len(value.levels), model.recipe.outcome
    if outcome.form == "classes":
        k = len(outcome.classes)
        table = np.bincount(codes * k + response.y, response.weight, size * k).reshape(size, k)
    else:
        events = np.bincount(codes, response.weighted(response.y), size)
        others = np.bincount(codes, response.size, size) - events * (outcome.form != "count")
        table = np.c_[others, events]
    return {level: 1.0 * row for level, row in zip(value.levels, table, strict=True) if row.any()}
