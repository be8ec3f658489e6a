"""Checking that the ties on which a verdict of separation rests are ties in the data.

The search counts a margin under about 1e-10 of its terms as zero. Rounding in the data explains
only about 1e-14. A margin between the two may be a real overlap, with a finite estimate.
"""

from functools import partial

import numpy as np
from scipy.linalg import lstsq

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.separation.working_set import WorkingSet
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

ROUNDING = 1e-14  # of the terms of a margin: what arithmetic, or 15 printed digits, leave of a tie


def check_ties(loss: Loss, limit: RecessionDirection) -> None:
    """Refuse a limit whose directions move the remaining rows by more than rounding."""
    likelihood = separable(loss.likelihood)
    direction = likelihood.blend(limit.span)
    hidden = _cancelled_terms(likelihood, direction)
    slopes = abs(likelihood.basis.raw(np.atleast_2d(likelihood.slopes(direction)))).max(axis=0)

    def largest(block: Block) -> list[tuple[float, float]]:
        moves = _tied_moves(likelihood, limit, direction, block)
        terms = block.X.magnitude(slopes)[moves.any(axis=0)]
        return [(moves.max(initial=0), terms.max(initial=0))]

    move, terms = np.max(loss.blocks.total(largest), axis=0)
    if move <= ROUNDING * (terms + hidden):
        return
    # The error may be the direction's own, so correct it by least squares on the tied rows.
    working_set = WorkingSet(loss, np.eye(likelihood.size))
    working_set.extend(partial(_largest_first, likelihood, limit, direction))
    free = ~limit.held(likelihood.extent)
    lengths = np.linalg.norm(working_set.rows[:, free], axis=0)
    columns = working_set.rows[:, free] / np.where(lengths > 0, lengths, 1)
    residual = working_set.rows @ direction
    residual -= columns @ lstsq(columns, residual, lapack_driver="gelsy")[0]
    if abs(residual).max() > ROUNDING * (terms + hidden):
        raise DataError(
            "Whether the data are separated can't be decided: it turns on rows whose predictors "
            "differ only in their last digits. If those digits are noise, round the columns. "
            'Otherwise use penalty= or, in a logistic model, method="firth".'
        )


def _tied_moves(
    likelihood: SeparableLikelihood, limit: RecessionDirection, direction: Array, block: Block
) -> Array:
    """Return how far a direction moves each margin that the limit leaves finite."""
    return np.where(limit.certain(likelihood, block), 0, abs(likelihood.margins(block, direction)))


def _largest_first(
    likelihood: SeparableLikelihood, limit: RecessionDirection, direction: Array, block: Block
) -> Array:
    moves = abs(likelihood.margins(block, direction))
    return np.where(limit.certain(likelihood, block), np.inf, -moves)


def _cancelled_terms(likelihood: SeparableLikelihood, direction: Array) -> float:
    """Return the size of the terms of xᵀβ that centring and mixing the columns have cancelled."""
    basis = likelihood.basis
    layout = likelihood.basis.layout
    beta = basis.coefficients(np.atleast_2d(likelihood.slopes(direction)).T)
    size = abs(basis.centre) @ abs(beta[layout.dense_model])
    if basis.mixes:
        raw = beta if layout.contrasts is None else layout.contrasts @ beta
        size += basis.raw_extent[: layout.size] @ abs(raw)
    return float(size.max())
