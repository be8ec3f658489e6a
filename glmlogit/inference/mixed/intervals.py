"""Errors of a mixed model's predictions, which allow for a known group's estimated effects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from glmlogit.compute.elimination import Elimination, dense, times
from glmlogit.compute.groupings import GroupDesign
from glmlogit.compute.linalg import Array
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import GlmError
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting.mixed.parts import MixedRows
from glmlogit.inference.covariance import covariance
from glmlogit.inference.estimates import Errors
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.inference.mixed.recipe import LinearisedDesign


def row_errors(model: MixedModel, groups: str) -> Callable[[DesignMatrix], Errors]:
    """Return the function that gives the errors of η in a block of rows."""
    if groups == "own" and model.training is None:
        raise GlmError(
            "The limits of a group's own mean need the fitted rows, which a saved or pooled fit "
            "doesn't hold. Pass groups='average' or 'typical'."
        )
    fitted = model.rows(limiting=True) if groups == "own" else None
    return partial(_errors, replace(model, training=None, known={}), covariance(model), fitted)


def _errors(model: MixedModel, V: Array, fitted: MixedRows | None, X: DesignMatrix) -> Errors:
    assert isinstance(X, LinearisedDesign)
    jacobian = X.jacobian()
    variance = np.zeros(len(X))
    if fitted and len(X):
        by_theta, conditional = _of_own_effects(model, fitted, X)
        jacobian += by_theta * X.by_eta
        variance = conditional * X.by_eta**2
    variance += np.einsum("in,in->n", V @ jacobian, jacobian)
    return Errors(np.sqrt(variance), np.array([np.inf]))


def _of_own_effects(
    model: MixedModel, fitted: MixedRows, X: LinearisedDesign
) -> tuple[Array, Array]:
    """Return the derivatives of the new rows' aᵀû by θ, and its variance aᵀH⁻¹a given θ.

    The new rows join the fitted ones with no weight, which gives H⁻¹ where they need it.
    """
    parameters = model.likelihood.parameters
    theta = model.estimate.theta
    root = parameters.root(theta)
    j, k = parameters.entries
    old = slice(fitted.Z.shape[1])
    new = slice(old.stop, None)
    pairs = zip(fitted.groupings, X.levels, strict=True)
    design = GroupDesign([replace(g, codes=np.r_[g.codes, np.maximum(own, 0)]) for g, own in pairs])
    Z = np.hstack([fitted.Z, X.Z])
    A = design.with_values(root.T @ Z)
    levels = zip(model.random.factors, model.group_effects, strict=True)
    modes = [np.linalg.solve(f.scaling.T, effects.estimates.T).T.ravel() for f, effects in levels]
    b = np.concatenate(modes).take(design.columns)
    u = np.linalg.pinv(root) @ b

    eta = fitted.X @ theta[: parameters.fixed] + (Z * b).sum(axis=0)[old]
    eta += 0 if fitted.offset is None else fitted.offset
    _, score, w = model.likelihood.family.terms(eta, fitted.response)
    columns = Z[j] * u[k]  # dη/dΛ at a given u
    changes = -w[:, None] * np.c_[dense(fitted.X), columns[:, old].T]  # of the rows' scores
    if parameters.overdispersed:
        by_alpha = cast(NegativeBinomial, model.family).terms_by_alpha(eta, fitted.response)[0]
        changes = np.c_[changes, 2 * theta[-1] * by_alpha]
    # û solves u = Aᵀs, so H·dû = dAᵀs + Aᵀds.
    right = A.tdot(np.pad(changes, ((0, len(X)), (0, 0))))
    for place, term, column in zip(range(parameters.fixed, parameters.size), j, k, strict=False):
        right[:, place] += np.bincount(design.columns[column, old], Z[term, old] * score, A.size)
    H = Elimination(A, np.pad(w, (0, len(X))), 1.0)
    by_theta = A.dot(H.solve(right))[new].T
    by_theta[parameters.random] += columns[:, new]
    a = A.values[:, new]
    return by_theta, (a * times(H.inverse_at_rows()[..., new], a)).sum(axis=0)
