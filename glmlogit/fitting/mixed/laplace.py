"""Laplace's approximation, h(û) + log|H| / 2, with its exact gradient."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmlogit.compute.elimination import dense, times
from glmlogit.compute.linalg import Array
from glmlogit.fitting.mixed.modes import Mode
from glmlogit.likelihoods.mixed import Parameters


class Sums(NamedTuple):
    """Some groups' loss, with its derivatives by β, by every entry of Λ and by α."""

    value: float
    by_beta: Array
    by_root: Array
    by_alpha: float
    information: Array | None


def laplace(mode: Mode, parameters: Parameters) -> Sums:
    part = mode.model.part
    A = mode.model.A
    value = mode.h + mode.H.log_determinant() / 2
    spread = times(mode.H.inverse_at_rows(), A.values)
    by_eta, by_A, by_alpha = through_mode(mode, parameters, mode.gradient, spread)
    by_eta -= mode.score
    by_A += by_eta * mode.by_row(mode.u)
    if parameters.overdispersed:
        by_alpha += mode.model.negative_binomial.alpha_terms(mode.eta, part.response)[0].sum()
    return Sums(value, by_eta @ part.X, part.Z @ by_A.T, by_alpha, None)


def through_mode(
    mode: Mode, parameters: Parameters, by_u: Array, spread: Array
) -> tuple[Array, Array, float]:
    """Return the derivatives by η, by A's entries and by α of a function of û and H.

    `by_u` is its derivative by û. If N/2 is that by H, `spread` holds Na for each row a of A. The
    mode solves u = Aᵀs, so one solve with H gives the effect of every parameter on it.
    """
    model = mode.model
    response = mode.model.part.response
    by_w = (spread * model.A.values).sum(axis=0) / 2
    by_eta = by_w * information_slope(mode)
    adjoint = mode.H.solve(model.A.tdot(by_eta) + by_u)
    by_score = model.A.dot(adjoint)
    by_A = mode.w * spread + mode.score * mode.by_row(adjoint)
    by_alpha = 0.0
    if parameters.overdispersed:
        score, w = model.negative_binomial.terms_by_alpha(mode.eta, response)
        by_alpha = by_score @ score + by_w @ w
    return by_eta - mode.w * by_score, by_A, by_alpha


def information_slope(mode: Mode) -> Array:
    """Return dw/dη, the third derivative of each row's loss."""
    family = mode.model.family
    response = mode.model.part.response
    if family.canonical:  # w is proportional to V(μ), and s to y − μ
        size = 1.0 if response.size is None else response.size
        mu = (response.weighted(response.y) - mode.score) / size
        return mode.w * family.variance_derivative(mu)
    step = 1e-3
    w = [family.terms(mode.eta + k * step, response)[2] for k in (-2, -1, 1, 2)]
    return (w[0] - 8 * w[1] + 8 * w[2] - w[3]) / (12 * step)


def fixed_information(mode: Mode) -> Array:
    """Return the second derivatives by β, in a model with one grouping.

    With U = dû/dβ and E = X + AU, they are UᵀU + Eᵀdiag(w + c·w″/2 − t·w′)E − tr(H⁻¹H′H⁻¹H′)/2.
    Here c = aᵀH⁻¹a for each row a of A, and t = AH⁻¹Aᵀ(c·w′/2) stands in for the curvature of û.
    """
    model = mode.model
    part = mode.model.part
    step = 1e-3
    above, below = (model.family.terms(mode.eta + h, part.response)[2] for h in (step, -step))
    slope = information_slope(mode)
    curvature = (above - 2 * mode.w + below) / step**2
    a = times(mode.H.root.take(model.A.first.codes, -1), model.A.values)  # as if H were I
    c = (a * a).sum(axis=0)
    sums = model.A.level_sums
    t = (a * sums(a * (c * slope / 2)).take(model.A.first.codes, -1)).sum(axis=0)
    weight = mode.w + c * curvature / 2 - t * slope
    V = -np.array([part.level_sums(mode.w * row) for row in a])  # U = KᵀV: (terms, groups, β)

    def along_E(v: Array) -> Array:
        return part.level_sums(v) + np.einsum("jg,jgp->gp", sums(v * a), V)

    information = part.gram(weight)
    for j, row in enumerate(a):
        U = np.einsum("kg,kgp->gp", mode.H.root[:, j], V)
        information += U.T @ U + V[j].T @ along_E(weight * row)
        information += part.level_sums(weight * row).T @ V[j]
        for other in a:
            change = along_E(slope * row * other)
            information -= change.T @ change / 2
    return information


def average_information(mode: Mode, parameters: Parameters) -> Array:
    """Return a cheap guess at the information, which is never indefinite.

    It is that of a weighted linear mixed model, in which a change dΣ of the covariance counts as
    the column Z dΣ Zᵀs / √2. `Marginal` adds the curvature of Σ = ΛΛᵀ itself.
    """
    model = mode.model
    part = model.part
    j, k = parameters.entries
    sums = mode.by_row(part.design.with_values(part.Z).tdot(mode.score))
    columns = (part.Z[j] * mode.by_row(mode.u)[k] + model.A.values[k] * sums[j]) / np.sqrt(2)
    weighted = columns * mode.w
    fixed = slice(parameters.fixed)
    random = parameters.random
    information = np.zeros((parameters.size, parameters.size))
    information[fixed, fixed] = part.gram(mode.w)
    information[random, fixed] = weighted @ part.X
    information[fixed, random] = information[random, fixed].T
    information[random, random] = weighted @ columns.T
    WA = model.A.with_values(model.A.values * mode.w)
    cross = np.hstack([dense(WA.tdot(part.X)), WA.tdot(columns.T)])
    information[: random.stop, : random.stop] -= cross.T @ mode.H.solve(cross)
    if parameters.overdispersed:  # as it is for large counts, or for a small α
        response = replace(part.response, weight=None)
        w = model.family.information(mode.eta, response)
        information[-1, -1] = part.response.weighted(w**2).sum() / 2
    return information
