"""What the sandwich estimators share. Each is I⁻¹MI⁻¹, with a meat M of squared scores."""

from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.errors import listing
from glmlogit.fitting.penalties import Scorer
from glmlogit.inference.covariance.base import Covariance
from glmlogit.model import Model, flat_names

DENSE_SHARE = 0.1  # of a matrix's entries; with more that are not 0, dense products are quicker


def scorer(model: Model) -> Scorer:
    """Return the function that gives each row's score by η, which sums to zero at the estimate."""
    return model.penalty.scorer(model.likelihood, model.data.rows.compact, model.estimate.theta)


def crossproduct(scores: sparse.csr_array) -> Array:
    """Return SᵀS."""
    if scores.nnz < DENSE_SHARE * scores.shape[0] * scores.shape[1]:
        return (scores.T @ scores).toarray()
    dense = scores.toarray()
    return dense.T @ dense


def may_be_singular(model: Model, sandwich: Array, bread: Array) -> bool:
    """Return whether to look for directions that one unit identifies.

    Every unit's score is 0 along such a direction, provided that the scores add up to 0. So a
    sandwich that is nowhere far below the model's covariance has none.
    """
    estimate = model.estimate
    if estimate.limit or estimate.boundary or not estimate.converged:
        return True
    # The model's covariance is the bread times a dispersion, which `scale` gives roughly.
    floor = 1e-4 * (sandwich.diagonal() / bread.diagonal()).max(initial=model.family.scale)
    return not Cholesky(sandwich - floor * bread).weakest > 0


def no_error_caution(model: Model, found: Covariance, unit: str, advice: str) -> list[str]:
    """Return a caution that names the coefficients which one row or cluster identifies."""
    marked = found.support.without_error(model)
    if not marked.any():
        return []
    names = listing([name for name, lone in zip(flat_names(model), marked, strict=True) if lone])
    return [
        f"No robust standard error, interval or p-value exists for {names}: each could not be "
        f"estimated without one particular {unit}.\n{advice}"
    ]
