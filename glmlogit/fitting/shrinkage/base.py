"""What every shrinking penalty brings: its own minimiser, its values of λ, and its path."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.penalties import Penalty

BARRIER = 1e-4  # keeps a bounded link in its range along a path
RULES = {
    "cv": "chosen by cross-validated log loss",
    "cv1se": "the largest within one standard error of the least cross-validated log loss",
}


class Path(Protocol):
    """Follows one loss, or those of folds, as λ falls. Each fit starts from the one before."""

    def at(self, strength: float) -> list[Array]:
        """Return each loss's optimum at this λ."""

    def handing_over(self, control: FitControl, strength: float, thetas: list[Array]) -> FitControl:
        """Return the control for a fit to all rows, given the folds' optima at its λ."""


@dataclass(frozen=True)
class Shrinkage(Penalty, ABC):
    """If `standardised`, the penalty acts as if each column had a variance of 1."""

    standardised: bool = False
    rule: str | None = None  # the key in `RULES`, if cross-validation chooses λ
    variances: Array | None = field(default=None, compare=False)

    shrinks = True
    keeps_finite = True
    grid_starts_at_null: ClassVar[bool] = False  # whether no larger λ could change the fit

    @abstractmethod
    def minimum(self, loss: Loss, control: FitControl) -> Optimum:
        """Return the optimum of a loss that has this penalty."""

    @abstractmethod
    def grid(self, loss: Loss, control: FitControl) -> Array:
        """Return values of λ, from one that flattens every slope to one that hardly touches any."""

    @abstractmethod
    def path(self, losses: Sequence[Loss], control: FitControl, share: float = 1.0) -> Path:
        """Return the path of losses that each have this share of the rows."""

    def for_columns(self, blocks: Source[Block]) -> Self:
        return replace(self, variances=_variances(blocks)) if self.standardised else self

    @property
    def _setting(self) -> str:
        columns = " on standardised columns" if self.standardised else ""
        chosen = f", {RULES[self.rule]}" if self.rule else ""
        return f"{self.strength:.4g}{columns}{chosen}"


def shrinkage_of(loss: Loss) -> Shrinkage:
    assert isinstance(loss.penalty, Shrinkage)
    return loss.penalty


def with_strength(loss: Loss, strength: float) -> Loss:
    return replace(loss, penalty=replace(loss.penalty, strength=strength))


def _variances(blocks: Source[Block]) -> Array:
    """Return each column's variance, or 1 for a constant column, which is penalised as it is."""

    def of_block(block: Block) -> tuple[Array, Array, float]:
        w = np.ones(len(block)) if block.response.size is None else block.response.size
        return block.X.tdot(w), block.X.squares(w), w.sum()

    sums, squares, total = blocks.total(of_block)
    variances = squares / total - (sums / total) ** 2
    return np.where(variances > 1e-14 * squares / total, variances, 1.0)
