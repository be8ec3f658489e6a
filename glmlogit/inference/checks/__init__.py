"""What a fit warns of. Each check takes a model and returns its warnings, usually none."""

from glmlogit.errors import DataWarning
from glmlogit.inference import covariance
from glmlogit.inference.checks import estimation, overdispersion, roles, separation
from glmlogit.model import Model


def _robust_errors(model: Model) -> list[Warning]:
    return [DataWarning(message) for message in covariance.cautions(model)]


OF_INFERENCE = (
    estimation.perfect_fit,
    roles.exposure_as_offset,
    _robust_errors,
    roles.unclear_weights,
    overdispersion.check,
    roles.matched_sets_as_factor,
    roles.biased_shape,
)
OF_ESTIMATES = (
    estimation.aliasing,
    separation.check,
    estimation.boundary,
    estimation.infinite_shape,
    estimation.convergence,
)


def warnings_of(model: Model, inference: bool = True) -> list[Warning]:
    """Return a model's warnings. A fit that only predicts needs none about its `inference`."""
    checks = OF_INFERENCE + OF_ESTIMATES if inference else OF_ESTIMATES
    return [warning for check in checks for warning in check(model)]
