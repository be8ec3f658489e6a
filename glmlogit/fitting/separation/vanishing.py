"""Means that fall to 0 in a Gaussian model with the log link, where outcomes can be negative.

Scale the means of some rows by t. Their loss is then a constant − t·Σwyμ + t²·Σwμ²/2, which is
least at t = 0 if Σwyμ ≤ 0. So a level with no positive mean is like a level of zero counts, even
if some of its outcomes are positive. This file marks such rows as zeros, and the usual search then
finds the direction in which they fall.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.separation.overlap import null_space

# Shares of the outcome's root mean square. One of them parts the vanishing means from the others.
SMALL = (1e-1, 1e-2, 1e-3, 1e-4, 1e-6)
ASTRAY = 1e8  # a term of η this large has been driven there by rounding
DIGITS = 8  # rows whose moves agree to these many decimals fall together
ROUNDING = 1e-13


def with_zeros_marked(loss: Loss, theta: Array) -> Loss:
    """Return the loss with an outcome of 0 in the rows that vanish, and of 1 in the others.

    θ is where a run has stopped without converging.
    """
    weight, total, squares = loss.likelihood.totals
    size = np.sqrt(squares / weight + (total / weight) ** 2)
    markers = [_falling_rows(loss, theta, np.log(share * size)) for share in SMALL]

    def marked(block: Block) -> Block:
        y = 1.0 - np.any([falls(block) for falls in markers], axis=0)
        return replace(block, response=replace(block.response, y=y))

    return replace(loss, blocks=loss.blocks.transform(marked))


def has_run_off(loss: Loss, theta: Array) -> bool:
    """Return whether θ is so large that its steps look like rounding, and so like convergence."""
    return bool((abs(theta) * loss.likelihood.basis.extent > ASTRAY).any())


def _falling_rows(loss: Loss, theta: Array, highest: float) -> Callable[[Block], Array]:
    """Return what marks the rows that gain by falling, while those above the `highest` η stay."""
    likelihood = loss.likelihood

    def eta(block: Block) -> Array:
        return likelihood.eta(block.X, block.offset, theta)

    large = replace(loss, blocks=loss.blocks.view(lambda block: block[eta(block) > highest]))
    probe = likelihood.blend(null_space(large)[0])

    def moves(block: Block) -> Array:
        """Rows that every free direction moves alike have the same value here; unmoved ones, 0."""
        return np.round(block.X.dot(probe) / likelihood.family.unit, DIGITS)

    def moved_rows(block: Block) -> list[Array]:
        rows = np.stack([moves(block), eta(block), block.response.weighted(block.response.y)])
        return [rows[:, rows[0] != 0]]

    falling = _groups_without_positive_mean(*np.hstack(loss.blocks.total(moved_rows)))
    return lambda block: np.isin(moves(block), falling)


def _groups_without_positive_mean(moves: Array, eta: Array, weighted_y: Array) -> Array:
    """Return the moves of the groups with Σwyμ ≤ 0, where μ is relative to a group's largest."""
    keys, group = np.unique(moves, return_inverse=True)
    top = np.full(len(keys), -np.inf)
    np.maximum.at(top, group, eta)
    terms = weighted_y * np.exp(eta - top[group])
    return keys[np.bincount(group, terms) <= ROUNDING * np.bincount(group, abs(terms))]
