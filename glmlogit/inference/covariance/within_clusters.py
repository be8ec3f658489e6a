"""The variance that a clustered sandwich can't see, estimated from the rows within clusters.

A cluster's scores add up to 0 along a direction that it identifies alone (see `lone`). An average
prediction moves along such directions, and with an effect for each cluster does little else. So
that part of its variance takes the rows as independent.
"""

import numpy as np

from glmlogit.compute.linalg import Array, quadratic_forms
from glmlogit.inference import statistics
from glmlogit.inference.covariance import estimated, kind_of
from glmlogit.inference.covariance.heteroskedastic import meat
from glmlogit.model import Model, remembered


def unseen_variance(model: Model, gradients: Array) -> Array | float:
    """Return what the sandwich lacks of the variance of each estimate with these gradients."""
    lone = estimated(model).lone
    has_rows = model.training and model.likelihood.sums_over_rows
    if not (lone.size and kind_of(model).clusters and has_rows):
        return 0.0
    return quadratic_forms(gradients @ lone, _along_lone(model))


@remembered
def _along_lone(model: Model) -> Array:
    """Return HC1's covariance of a in θ + La, where L has the lone directions."""
    lone = estimated(model).lone
    blocks = model.remaining_blocks
    information = model.likelihood.expected_information(blocks, model.estimate.theta)
    bread = np.linalg.pinv(lone.T @ information @ lone, hermitian=True)
    rows, df = statistics.limiting_size(model)
    return bread @ (lone.T @ meat(model) @ lone) @ bread * np.divide(rows, df)
