"""The key "estimate": the optimum, its covariance and its penalty."""

from dataclasses import replace
from typing import Any

from glmlogit.fitting.boundary import Boundary
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.shrinkage import penalty_for
from glmlogit.inference.covariance import covariance
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.storage.document import Field, compressed


def write_estimate(model: Model) -> dict[str, Any]:
    estimate = model.estimate
    return {
        "parameters": estimate.theta,
        "covariance": None if model.penalty.shrinks else covariance(model),
        "penalty": model.penalty.strength,
        "objective": estimate.value,
        "trace": estimate.trace,
        "converged": bool(estimate.converged),
        "on_boundary": estimate.boundary is not None,
        "limit": _write_limit(estimate.limit) if estimate.limit else None,
    }


def _write_limit(limit: RecessionDirection) -> dict[str, Any]:
    return {"direction": limit.direction, "free": compressed(limit.span), "signs": limit.signs}


def read_estimate(stored: Field, likelihood: Likelihood) -> Optimum:
    """The inverse information is left out: all that uses it needs the rows too."""
    theta = stored["parameters"].array(likelihood.size)

    def read_limit(limit: Field) -> RecessionDirection:
        return RecessionDirection(
            limit["direction"].array(len(theta)),
            limit["free"].sparse(len(theta), None).toarray(),
            limit["signs"].array(len(likelihood.coefficients(theta)), finite=False),
        )

    on_boundary = stored["on_boundary"].flag()
    bounded = likelihood.family.bounds != (None, None)
    stored["on_boundary"].check(bounded or not on_boundary, "false for this link")
    return Optimum(
        theta,
        value=stored["objective"].number(),
        inverse=None,
        converged=stored["converged"].flag(),
        trace=list(stored["trace"].each(Field.number)),
        limit=stored["limit"].maybe(read_limit),
        boundary=Boundary(theta, theta) if on_boundary else None,
    )


def read_penalty(stored: Field, options: Options) -> Penalty:
    """Return the penalty of the call, with the strength that it had in the end."""
    penalty = penalty_for(options.method, options.penalty, options.standardised, options.l1_ratio)
    strength = stored.number()
    stored.check(strength > 0 if penalty.shrinks else strength == 0, "above 0 just with a penalty")
    return replace(penalty, strength=strength)
