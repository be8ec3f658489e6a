"""The fitted model, and how it predicts the rows that its effects settle."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, cast

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.labels import Naming
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.within import AbsorbedRecipe, WithinMatrix, joined
from glmlogit.errors import GlmError, counted
from glmlogit.fitting.absorbed.refit import ConcentratedLoss, JointRefitter
from glmlogit.frame.groups import name_of
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Method, Model, remembered


@dataclass(frozen=True)
class AbsorbedModel(Model):
    recipe: AbsorbedRecipe
    likelihood: GlmLikelihood
    level_counts: dict[str, int] = field(default_factory=dict)  # by factor

    null_name = "the fixed effects alone"
    aliased_if = "constant, or a combination of the fixed effects and the columns before it"
    has_plain_loss = False

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached: it is large, and a sparse factor can't be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def all_rows(self) -> Block:
        """The fitted rows in one block."""
        return joined(self.data.rows.blocks.gathered())

    @cached_property
    def open_rows(self) -> Block:
        """The rows that are not predicted perfectly, in one block."""
        return self.remaining(self.all_rows)

    @cached_property
    def elimination(self) -> Elimination:
        """ZᵀWZ, the information of the effects."""
        w = self.likelihood.working_weights(self.open_rows, self.estimate.theta)
        return Elimination(within(self.open_rows.X).indicators(), w)

    @cached_property
    def loss(self) -> ConcentratedLoss:
        rows = self.all_rows
        return ConcentratedLoss(self.likelihood, Memory([rows[within(rows.X).drift == 0]]))

    @property
    def refusals(self) -> dict[Method, GlmError]:
        return {
            "decision_boundary": GlmError(
                "With fixed effects, each level has a decision boundary of its own."
            ),
            "path": GlmError("A model with absorbed effects takes no penalty, so it has no path."),
            "validate": GlmError(
                "validate() is not offered for absorbed effects, because its bootstrap would take "
                "copies of a level for new levels. Use cross_validate()."
            ),
        }

    @cached_property
    def refit(self) -> JointRefitter:
        return JointRefitter(self.loss, self.estimate)

    @property
    def has_settled_rows(self) -> bool:
        return super().has_settled_rows or perfect_rows(self) > 0

    def settled(self, block: Block) -> Array:
        return super().settled(block) | (within(block.X).drift != 0)

    def remaining(self, block: Block) -> Block:
        return block[~self.settled(block)]

    def linear_predictor(self, X: DesignMatrix, offset: Array | None) -> Array:
        drift = within(X).drift
        return np.where(drift == 0, super().linear_predictor(X, offset), np.copysign(np.inf, drift))

    def statements(self, named: Naming) -> list[tuple[str, str]]:
        names = map(name_of, self.recipe.spec.formula.absorbed)
        factors = [f"{named(x)} ({counted(self.level_counts[x], 'level')})" for x in names]
        notes = [f"Fixed effects: {', '.join(factors)}."]
        if rows := perfect_rows(self):
            them = "it says" if rows == 1 else "they say"
            notes.append(
                f"The fixed effects predict {counted(rows, 'row')} perfectly, so {them} nothing "
                "about the slopes."
            )
        return [(note, note) for note in notes]


def within(X: DesignMatrix) -> WithinMatrix:
    return cast(WithinMatrix, X)


@remembered
def perfect_rows(model: Model) -> int:
    """Return how many rows the effects alone predict perfectly."""
    return int(model.data.rows.blocks.total(lambda block: np.count_nonzero(within(block.X).drift)))
