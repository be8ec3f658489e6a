"""The negative binomial's θ, and its standard error."""

from functools import singledispatch

import numpy as np

from glmlogit.errors import GlmError
from glmlogit.fitting.shape import shape_terms
from glmlogit.model import Model, remembered


def estimate(model: Model) -> float:
    if model.family.shape is None:
        raise GlmError(f"Only a negative binomial fit has a θ. This one is {model.family.label}.")
    return model.family.shape


@remembered
@singledispatch
def standard_error(model: Model) -> float:
    """θ is orthogonal to the coefficients, so its own observed information gives its error."""
    shape = estimate(model)
    if shape == np.inf or not model.family.estimates_shape or model.penalty.shrinks:
        return np.nan
    if not model.options.has_likelihood:
        return np.nan
    information = shape_terms(model.refit.remaining, model.estimate.theta, shape)[1]
    return float(1 / np.sqrt(information))
