"""The design of a model with absorbed fixed effects.

With Z for the levels' indicators, η = Xθ + Zα + offset. Let Γ be the regression of X on Z under the
working weights, and X̃ = X − ZΓ its residuals. Then η = X̃θ + Za + offset, where a = α + Γθ. As X̃
is orthogonal to Z, the information and the scores of θ are those of a plain model on X̃, with Za as
a further offset (Frisch, Waugh and Lovell). So that is how a fitted model holds its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmlogit.compute.groupings import GroupDesign, Grouping
from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block, join
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.recipe import Recipe
from glmlogit.errors import GlmError
from glmlogit.formula.evaluate import union
from glmlogit.frame.groups import AbsorbedFactor
from glmlogit.frame.specification import column_node

ROUNDING = 1e-5  # of a row's change along a direction whose real changes are about 1 or more


@dataclass(frozen=True)
class LevelEffects:
    """One value for each column of Z, which has the factors' levels from the largest factor on."""

    a: Array
    gamma: Array  # a row for each raw column of X
    drift: Array  # a direction of α along which the likelihood rises for ever, or zeros
    probe: Array  # a direction that moves just the rows whose sum of effects is not identified


@dataclass(frozen=True)
class WithinMatrix(DesignMatrix):
    """X̃. `levels` has each row's columns of Z, and `sizes` each factor's number of levels.

    `drift` is ±1 in the rows that the effects alone send to η = ±∞, and otherwise 0. A row is
    `unlinked` if no chain of fitted rows joins its levels.
    """

    levels: Array
    sizes: tuple[int, ...]
    drift: Array
    unlinked: Array

    def __getitem__(self, rows: Array) -> "WithinMatrix":
        dense = self.dense.take(rows, 1)
        by_row = self.levels.take(rows, 1), self.sizes, self.drift[rows], self.unlinked[rows]
        return WithinMatrix(self.basis, dense, (), dense[:0], *by_row)

    def unidentified(self) -> Array:
        return (super().unidentified() | self.unlinked) & (self.drift == 0)

    def level_sums(self, v: Array) -> Array:
        """Return Zᵀv."""
        return np.sum([np.bincount(levels, v, sum(self.sizes)) for levels in self.levels], axis=0)

    def indicators(self) -> GroupDesign:
        """Return Z."""
        return GroupDesign(self.groupings())

    def groupings(self) -> list[Grouping]:
        starts = np.cumsum([0, *self.sizes])
        factors = zip(self.levels, starts, self.sizes, strict=False)
        return [Grouping(levels - start, size) for levels, start, size in factors]


def joined(blocks: Sequence[Block]) -> Block:
    """Join blocks of any design, and keep what those of this one know of their rows."""
    whole = join(blocks)
    first = blocks[0].X
    if len(blocks) == 1 or not isinstance(first, WithinMatrix):
        return whole
    by_row: dict[str, Any] = {
        name: np.concatenate([getattr(block.X, name) for block in blocks], axis=-1)
        for name in ("levels", "drift", "unlinked")
    }
    dense = whole.X.dense
    return replace(whole, X=replace(first, dense=dense, multipliers=dense[:0], **by_row))


def as_dense(X: DesignMatrix) -> DesignMatrix:
    return X.to_dense() if X.cells else X


def moved_rows(direction: Array, levels: Array) -> Array:
    """Return the sign of each row's change along a direction of α, or 0 where it is rounding."""
    if not direction.any():
        return np.zeros(levels.shape[1], np.int8)
    change = direction.take(levels).sum(axis=0)
    return np.where(abs(change) > ROUNDING, np.sign(change), 0).astype(np.int8)


def within(
    X: DesignMatrix, offset: Array | None, levels: Array, sizes: tuple[int, ...], of: LevelEffects
) -> tuple[WithinMatrix, Array]:
    """Return X̃ and Za + offset, for a design that has no mixed columns."""
    X = as_dense(X)
    dense = X.dense.copy()
    total = np.zeros(len(X)) if offset is None else offset.copy()
    for own in levels:
        dense -= of.gamma.take(own, 1)
        total += of.a.take(own)
    drift = moved_rows(of.drift, levels)
    unlinked = moved_rows(of.probe, levels) != 0
    return WithinMatrix(X.basis, dense, (), dense[:0], levels, sizes, drift, unlinked), total


@dataclass(frozen=True)
class AbsorbedRecipe(Recipe):
    """`factors` are in the order of Z. A saved fit has them, and the `effects`, only on request."""

    factors: tuple[AbsorbedFactor, ...] = ()
    effects: LevelEffects | None = None

    @property
    def fitted_effects(self) -> LevelEffects:
        if self.effects is None:
            raise GlmError(
                "This needs the fixed effects, which the fit doesn't hold. A pooled fit leaves "
                "them with each fit in fit.fits. A saved fit has them only after "
                "fit.save(path, groups=True), since their labels may identify people."
            )
        return self.effects

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(factor.labels) for factor in self.factors)

    @cached_property
    def predictor_columns(self) -> list[str]:
        return list(dict.fromkeys(super().predictor_columns + self.spec.absorbed_columns))

    def incomplete(self, table: Columns) -> Array | None:
        nodes = map(column_node, self.spec.absorbed_columns)
        missing = (self.spec.evaluator.missing(node, table) for node in nodes)
        return union([super().incomplete(table), *missing])

    def scorable(self, table: Columns) -> Array:
        seen = [factor.find(table, factor.columns) >= 0 for factor in self.factors]
        return np.logical_and.reduce([super().scorable(table), *seen])

    def block(self, basis: WorkingBasis, table: Columns) -> Block:
        X, offset = self.predictors(basis, table)
        return Block(X, self.outcome.response(self.spec, table), offset)

    def predictors(
        self, basis: WorkingBasis, table: Columns, unmoved: Columns | None = None
    ) -> tuple[DesignMatrix, Array | None]:
        effects = self.fitted_effects
        starts = np.cumsum([0, *self.sizes[:-1]])[:, None]
        levels = np.array([factor.codes(table) for factor in self.factors]) + starts
        X, offset = super().predictors(replace(basis, mixes=()), table, unmoved)
        X, offset = within(X, offset, levels, self.sizes, effects)
        return X.with_basis(basis), offset
