"""The inverse information of a fit whose optimum is on the edge of its link's range.

A row on the edge has no variance, and so an infinite working weight. With it, some combination of
the coefficients would have no error at all, though other data would put other rows there, or none.
So such rows are left out of the information, except where no other row says anything.
"""

import numpy as np
from scipy import linalg

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.inference import statistics
from glmlogit.model import Model

HEAVY = 100  # times a row's weight in the null model. Under the sqrt link, no weight grows.
NO_SHARE = 1e-10  # of the information about a direction: the rest is rounding


def inverse_without_edge(model: Model) -> Array:
    """Return Σ vvᵀ/(vᵀIv) over the axes v on which the other rows' information I is diagonal.

    On an axis that only rows on the edge inform, as when a level has only events, I is that of
    all rows. The axes that separation holds have no variance.
    """
    likelihood = model.single("A boundary")
    theta = model.estimate.theta
    edge = model.estimate.boundary
    assert edge

    def informations(block: Block) -> tuple[Gram, Gram, Gram]:
        w = likelihood.working_weights(block, theta)
        ordinary = likelihood.null_weights(block)
        is_fixed = edge.rows(likelihood, block) & (w > HEAVY * ordinary)
        gram = block.X.gram
        return gram(np.where(is_fixed, 0, w)), gram(np.where(is_fixed, ordinary, w)), gram(w)

    is_free = statistics.inverse_information(model).diagonal() > 0
    free = np.ix_(is_free, is_free)
    others, balanced, whole = (x.matrix()[free] for x in model.remaining_blocks.total(informations))
    share, axes = linalg.eigh(others, balanced)
    precision = np.where(share > NO_SHARE, share, np.sum(axes * (whole @ axes), axis=0))
    inverse = np.zeros((likelihood.size, likelihood.size))
    inverse[free] = (axes / precision) @ axes.T
    return inverse
