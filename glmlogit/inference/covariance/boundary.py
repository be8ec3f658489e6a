"""The inverse information of a fit whose optimum is on the edge of its link's range.

A row on the edge has no variance, and so an infinite working weight. With it, some combination of
the coefficients would have no error at all, though other data would put other rows there, or none.
So such rows are left out of the information. A direction that no other row informs, as when a level
has only events, is *pinned*: Wald's method can't say how far it might move, but a profile can.
"""

import numpy as np
from scipy import linalg

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.inference import statistics
from glmlogit.inference.covariance.base import moved_by
from glmlogit.model import Model, remembered

HEAVY = 100  # times a row's weight in the null model. Under the sqrt link, no weight grows.
NO_SHARE = 1e-10  # of the information about a direction: the rest is rounding


def inverse_without_edge(model: Model) -> Array:
    """Return Σ vvᵀ/(vᵀIv) over the axes v that are not pinned, with the other rows' I."""
    axes, share = _axes(model)
    is_informed = share > NO_SHARE
    if not is_informed.any():
        return np.full((len(axes), len(axes)), np.nan)
    return (axes[:, is_informed] / share[is_informed]) @ axes[:, is_informed].T


def ordinary_inverse(model: Model) -> Array:
    """Return the inverse information if the rows on the edge had their null model's weights."""
    axes, _ = _axes(model)
    return axes @ axes.T


def is_pinned(model: Model, rows: Array) -> Array:
    """Mark the combinations of θ, one in each row, that change along a pinned direction."""
    if not model.estimate.boundary or model.estimate.inverse is None:
        return np.zeros(len(rows), bool)
    axes, share = _axes(model)
    extent = model.likelihood.extent
    pinned = axes[:, share <= NO_SHARE]
    pinned /= abs(pinned * extent[:, None]).max(axis=0)
    return np.asarray(moved_by(rows, pinned, extent).any(axis=1))


@remembered
def pinned_coefficients(model: Model) -> Array:
    """Mark the finite coefficients that are pinned. A saved fit keeps its own."""
    if not model.estimate.boundary:
        return np.zeros(len(model.coefficients), bool)
    return is_pinned(model, model.combinations) & np.isfinite(model.coefficients)


@remembered
def _axes(model: Model) -> tuple[Array, Array]:
    """Return the axes on which the other rows' information is diagonal, and their share in each.

    The axes are scaled by `ordinary_inverse`. Those that separation holds are left out.
    """
    likelihood = model.single("A boundary")
    theta = model.estimate.theta
    edge = model.estimate.boundary
    assert edge

    def informations(block: Block) -> tuple[Gram, Gram]:
        w = likelihood.working_weights(block, theta)
        ordinary = likelihood.null_weights(block)
        is_fixed = edge.rows(likelihood, block) & (w > HEAVY * ordinary)
        return block.X.gram(np.where(is_fixed, 0, w)), block.X.gram(np.where(is_fixed, ordinary, w))

    is_free = statistics.inverse_information(model).diagonal() > 0
    free = np.ix_(is_free, is_free)
    others, balanced = (x.matrix()[free] for x in model.remaining_blocks.total(informations))
    axes = np.zeros((likelihood.size, len(others)))
    share, axes[is_free] = linalg.eigh(others, balanced)
    return axes, share
