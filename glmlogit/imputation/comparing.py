"""`gl.anova` of pooled fits: D1, of the constraints that turn the larger one into the smaller."""

import numpy as np

from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError, GlmError
from glmlogit.inference import anova, nested
from glmlogit.inference.anova import Submodel
from glmlogit.model import Model


def compare_pooled(
    kind: Model, small: Model, large: Model, test: str, largest: Model
) -> list[float]:
    """Only the larger model's imputations count, so the two need not share theirs."""
    if any(x.recipe.spec.formula.random or x.recipe.spec.formula.absorbed for x in (small, large)):
        raise GlmError(
            "Pooled fits with random or absorbed effects can't be compared. Test the larger one's "
            "terms with its anova() or wald_test()."
        )
    outcomes = small.recipe.outcome, large.recipe.outcome
    if (
        small.row_counts.rows != large.row_counts.rows
        or small.outcome_name != large.outcome_name
        or not np.allclose(outcomes[0].totals, outcomes[1].totals, rtol=1e-10)
    ):
        raise DataError("The models were fitted on different rows, outcomes or weights.")
    if absent := [x for x in small.recipe.spec.columns if x not in large.recipe.spec.columns]:
        raise DataError(f"The models are not nested: the larger one has no {absent[0]!r}.")

    def both(table: Columns) -> tuple[Block, ...]:
        return small.block(table), large.block(table)

    reduced = nested.as_submodel(small, large, large.completed[0].data.rows.tables.transform(both))
    return anova.compare(reduced, Submodel.zero(large, reduced.rows[:0]), test, largest)
