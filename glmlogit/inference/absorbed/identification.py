"""Slopes that one row or one cluster identifies, and which so have no robust error.

Without that unit, a combination of the columns would lie in the span of Z. Its residuals X̃d need
not vanish outside the unit, as when one treated firm is compared with all others in each year. But
much of them lies inside it. So only the units with a large share of some X̃d are left out in turn.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.absorbed.refit import ConcentratedLoss
from glmlogit.fitting.absorbed.separation import unidentified
from glmlogit.inference import statistics
from glmlogit.inference.absorbed.model import AbsorbedModel
from glmlogit.inference.clusters import ClusteredBlock
from glmlogit.inference.covariance import lone, sandwich

LARGE_SHARE = 0.2


@sandwich.may_be_singular.register
def _always_look(model: AbsorbedModel, matrix: Array, bread: Array) -> bool:
    return True


@lone.of_rows.register
def _of_rows(model: AbsorbedModel) -> Array:
    shares = model.remaining_blocks.concatenated(lambda block: _shares(model, block))
    rows = np.arange(len(shares))
    return _directions(model, (rows == row for row in np.flatnonzero(shares > LARGE_SHARE)))


@lone.of_clusters.register
def _of_clusters(model: AbsorbedModel, parts: Source[ClusteredBlock]) -> Array:
    def candidates() -> Iterator[Array]:
        totals = parts.total(lambda part: part.sums(_shares(model, part.block)[None]))
        for dimension, sums in enumerate(totals):
            clusters, shares = sums.merged()
            if len(large := clusters[shares[:, 0] > LARGE_SHARE]):
                keys = np.concatenate([own[dimension] for own in parts.map(lambda part: part.keys)])
                yield from (keys == key for key in large)

    return _directions(model, candidates())


def _shares(model: AbsorbedModel, block: Block) -> Array:
    """Return w·x̃ᵀI⁻¹x̃ for each row. A unit's sum bounds its share of any X̃d."""
    form = model.basis.raw_form(statistics.inverse_information(model))
    return model.likelihood.working_weights(block, model.estimate.theta) * block.X.quadratic(form)


def _directions(model: AbsorbedModel, units: Iterator[Array]) -> Array:
    """Return the directions that are lost with any of these units, each a mask of the open rows."""
    inverse = statistics.inverse_information(model)
    free = inverse.diagonal() > 0  # separation holds the others
    found = []
    for unit in units:
        joint = cast(ConcentratedLoss, model.refit.remaining).joint.on_slopes(free)
        X = joint.X[:, unit]
        information = (X * model.elimination.w[unit]) @ X.T
        if np.linalg.eigvals(inverse[np.ix_(free, free)] @ information).real.max() > LARGE_SHARE:
            span = unidentified(joint[~unit])[0]
            found.append(np.eye(len(free))[:, free] @ span)
    return lone.on_theta(model, found)
