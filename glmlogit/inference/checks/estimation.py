"""Estimates that are not a plain optimum: aliased, on a boundary, or not converged."""

import numpy as np

from glmlogit.errors import BoundaryWarning, ConvergenceWarning, DataWarning, counted, listing
from glmlogit.inference import statistics
from glmlogit.inference.covariance import kind_of
from glmlogit.model import Model


def aliasing(model: Model) -> list[Warning]:
    if not len(model.basis.aliased):
        return []
    names = [model.recipe.coding.names[j] for j in sorted(model.basis.aliased)]
    message = f"Aliased, and so not estimated: {listing(names)}. Each is {model.aliased_if}."
    return [DataWarning(message)]


def boundary(model: Model) -> list[Warning]:
    edge = model.estimate.boundary
    if not edge:
        return []
    likelihood = model.single("A boundary")
    family = likelihood.family
    rows = model.remaining_blocks.total(lambda block: int(edge.rows(likelihood, block).sum()))
    ends = family.mean(np.array([end for end in family.bounds if end is not None], float))
    value = " or ".join(f"{end:g}" for end in ends)
    remedy = "confint(method='profile')" if kind_of(model).trusts_likelihood else "bootstrap()"
    message = (
        f"The optimum is on the boundary of the {family.link_name} link's range: the fitted value "
        f"is {value} in {counted(rows, 'row')}. The estimates are right, but Wald's intervals are "
        f"only approximate. Check them with {remedy}."
    )
    return [BoundaryWarning(message)]


def infinite_shape(model: Model) -> list[Warning]:
    if not (model.family.estimates_shape and model.family.shape == np.inf):
        return []
    message = (
        "The counts are not overdispersed, so θ is infinite and the fit is a Poisson model's.\n"
        "Use family='poisson', or if they vary less than that, 'quasipoisson'."
    )
    return [BoundaryWarning(message)]


def perfect_fit(model: Model) -> list[Warning]:
    if not statistics.is_perfect(model):
        return []
    cause = "Check whether the outcome is computed from the predictors."
    if not statistics.limiting_size(model)[1]:
        cause = "The model has a coefficient for every row."
    message = (
        "The fit is perfect: every residual is 0 but for rounding, so there are no standard "
        f"errors, intervals or tests.\n{cause}"
    )
    return [DataWarning(message)]


def convergence(model: Model) -> list[Warning]:
    if model.estimate.converged:
        return []
    usual = "try solver='irls', a simpler model, or penalty="
    remedy = model.likelihood.remedies.get("convergence", usual)
    message = (
        f"The fit did not converge in {counted(len(model.estimate.trace), 'iteration')}, so the "
        f"estimates can't be trusted. {remedy[0].upper()}{remedy[1:]}."
    )
    return [ConvergenceWarning(message)]
