"""Deciding exactly whether the data are separated, and along which direction.

A separating direction must leave the overlapping rows unmoved. That confines it to their null
space, which is usually small, and there the cone decides.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import qr

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.separation.cone import Cone
from glmlogit.fitting.separation.working_set import WorkingSet
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood, separable


@dataclass(frozen=True)
class RecessionDirection:
    """How the estimate runs to infinity."""

    direction: Array  # in θ; its narrowest margin is about 1
    span: Array  # the directions that the remaining rows don't identify
    signs: Array  # for each β: 0 if finite, ±1 if infinite, NaN if either sign is possible

    def held(self, extent: Array) -> Array:
        """Mark the coordinates whose removal best leaves the limiting model identified."""
        order = qr(self.span.T * extent, mode="r", pivoting=True)[1]
        return np.isin(np.arange(len(self.span)), order[: self.span.shape[1]])

    def leaves_finite(self, rows: Array) -> bool:
        return bool((abs(rows @ self.span) <= 1e-8 * (abs(rows) @ abs(self.span))).all())

    def leaving(self, rows: Array) -> Array:
        """Return what is left of the direction when these combinations of θ may not move."""
        back = np.linalg.lstsq(rows @ self.span, rows @ self.direction)[0]
        return self.direction - self.span @ back

    def certain(self, likelihood: Likelihood, block: Block) -> Array:
        """Mark the margins that go to infinity."""
        margins = separable(likelihood).margins(block, self.direction)
        return margins > likelihood.tolerance(block.X, self.direction)

    def remaining(self, likelihood: Likelihood, block: Block) -> Block:
        return separable(likelihood).without_separated(block, self.certain(likelihood, block))

    def loss(self, whole: Loss) -> Loss:
        return replace(
            whole, blocks=whole.blocks.transform(partial(self.remaining, whole.likelihood))
        )


def find_limit(loss: Loss, null: Array, theta: Array) -> RecessionDirection | None:
    """Return the limit, or None if no direction in the null space separates any row."""
    likelihood = separable(loss.likelihood)
    if not null.shape[1]:
        return None
    if null.shape[1] == likelihood.size:
        null = _centred(loss)
    working_set = WorkingSet(loss, null)
    functionals = _without_noise(likelihood.coefficients, null, 10 * likelihood.basis.rounding)
    probe = likelihood.blend(null)
    working_set.extend(
        lambda b: np.where(likelihood.moves(b, probe), likelihood.margins(b, theta), np.inf)
    )
    while True:
        cone = Cone(working_set.rows, likelihood.basis.rounding)
        if not cone.span.shape[1]:
            return None
        span, direction = (_cleaned(likelihood, null @ d) for d in (cone.span, cone.direction))
        margins = working_set.rows @ cone.direction
        narrowest = margins[margins > 1e-9 * margins.max(initial=0)].min(initial=np.inf)
        if working_set.extend(
            partial(_too_narrow, likelihood, direction, likelihood.blend(span), narrowest / 2)
        ):
            continue
        signs, witnesses = cone.signs(functionals)
        if not working_set.extend(
            partial(_violated, likelihood, [null @ witness for witness in witnesses])
        ):
            break
    return RecessionDirection(direction / narrowest, span, signs) if direction.any() else None


def _too_narrow(
    likelihood: SeparableLikelihood, direction: Array, probe: Array, least: float, block: Block
) -> Array:
    """Rank the margins that the probe moves, but that the direction raises by under `least`."""
    margins = likelihood.margins(block, direction)
    return np.where(likelihood.moves(block, probe) & (margins < least), margins, np.inf)


def _violated(likelihood: SeparableLikelihood, directions: list[Array], block: Block) -> Array:
    """Rank the margins that any of these directions lowers, by how far."""
    worst = np.zeros_like(likelihood.margins(block, np.zeros(likelihood.size)))
    for direction in directions:
        size = likelihood.extent @ abs(direction)
        worst = np.minimum(worst, likelihood.margins(block, direction / size))
    return np.where(worst < -likelihood.basis.rounding, worst, np.inf)


def _centred(loss: Loss) -> Array:
    """Return a basis of all directions in which the slopes don't move the median row."""

    def median_row(block: Block) -> list[Array]:
        design = block.X.basis
        raw = np.zeros(len(design.raw_extent))
        raw[design.dense_columns] = np.median(block.X.dense, axis=1) if len(block) else np.nan
        return [design.working(raw)]

    likelihood = loss.likelihood
    basis = np.eye(loss.likelihood.size)
    if likelihood.basis.layout.intercept:
        medians = np.nanmedian(loss.blocks.total(median_row), axis=0)
        for start in len(medians) * np.arange(likelihood.equations):
            basis[start, start + 1 : start + len(medians)] = -medians[1:]
    return basis


def _without_noise(linear: Callable[[Array], Array], columns: Array, tolerance: float) -> Array:
    """Apply a linear map, and zero what is left of terms that cancel."""
    draws = np.random.default_rng(0).normal(size=(3, len(columns), 1))
    uncancelled = np.max([abs(linear(columns * draw)) for draw in draws], axis=0)
    result = linear(columns)
    return np.where(abs(result) > tolerance * uncancelled, result, 0)


def _cleaned(likelihood: SeparableLikelihood, directions: Array) -> Array:
    """Return the directions with 0 for each entry that is only rounding."""
    sizes = (abs(directions).T * likelihood.extent).T
    return np.where(sizes > 1e-14 * sizes.max(axis=0), directions, 0)
