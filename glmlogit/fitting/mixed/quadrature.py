"""Adaptive Gauss-Hermite quadrature over each group's random effects, for one grouping.

A group's nodes are u = û + Kᵀz, where KᵀK = H⁻¹ and z are those of the standard normal. With the
nodes held still, the score is the posterior mean of the rows' scores, and the information is its
posterior mean less the scores' posterior variance (Louis's identity). The gradient also allows
for the nodes' movement, so that it is exact for any number of points.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from glmlogit.compute.elimination import times
from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import add
from glmlogit.compute.threads import keep_freed_memory
from glmlogit.fitting.mixed.laplace import Sums, through_mode
from glmlogit.fitting.mixed.modes import Mode
from glmlogit.likelihoods.mixed import Parameters

CELLS = 2**16  # pairs of a row and a node that are worked on at once, to stay in the cache
NORMAL_ABOVE = 1e7  # a group with such a loss has a posterior that is normal to within its rounding


@dataclass(frozen=True)
class Rule:
    """∫f(z)φ(z)dz ≈ Σ weight·f(z). `log_weights` also have |z|²/2, to cancel the density."""

    z: Array  # (terms, nodes)
    log_weights: Array
    powers: Array  # the products of each pair of 1, z₁, z₂: (terms + 1, terms + 1, nodes)


@functools.lru_cache(64)
def gauss_hermite(*points: int) -> Rule:
    """Return the product of the rules with these numbers of points."""
    rules = [special.roots_hermitenorm(count) for count in points]
    kept = [(z[w > 0], np.log(w[w > 0] / w.sum())) for z, w in rules]  # far weights underflow
    z, logs = (
        np.reshape(np.meshgrid(*axes), (len(points), -1)) for axes in zip(*kept, strict=True)
    )
    affine = np.vstack([np.ones(z.shape[1]), z])
    return Rule(z, (logs + z**2 / 2).sum(axis=0), affine[:, None] * affine)


def points_by_term(mode: Mode, points: int) -> Array:
    """Return each term's points: fewer, if fewer are exact because it hardly moves η."""
    reach = abs(mode.model.A.values).max(axis=1)
    return np.minimum(points, 3 + np.ceil(10 * reach + 6 * reach**2)).astype(int)


def quadrature(mode: Mode, parameters: Parameters, points: int, curvature: bool) -> Sums:
    part = mode.model.part
    A = mode.model.A
    K = mode.H.root
    nodes = _Nodes(mode, parameters, gauss_hermite(*points_by_term(mode, points)), curvature)
    if len(mode.eta) * len(nodes.rule.log_weights) > CELLS // 4:
        keep_freed_memory()
    sums = functools.reduce(add, map(nodes.integrate, nodes.batches()))

    # The loss's derivative by H is Kᵀ(I − T)K / 2. For an exact integral T is I.
    T = np.einsum("lmg,jmg->jlg", K, nodes.by_spread)
    upper = np.triu_indices(len(T), 1)
    T[upper] = T[upper[::-1]]
    N = np.einsum("jkg,jlg,lmg->kmg", K, np.eye(len(T))[..., None] - T, K)
    spread = times(N.take(A.first.codes, -1), A.values)
    by_eta, by_A, by_alpha = through_mode(mode, parameters, nodes.by_mode.T.ravel(), spread)
    by_A += by_eta * mode.by_row(mode.u)
    value = mode.h + mode.H.log_determinant() / 2
    information = nodes.mean_information() if curvature else None
    by_beta = (by_eta - nodes.score) @ part.X
    return Sums(*add(sums, Sums(value, by_beta, part.Z @ by_A.T, by_alpha, information)))


class _Nodes:
    """One part's integrals, a batch of groups at a time. Batches fill in the posterior means."""

    def __init__(self, mode: Mode, parameters: Parameters, rule: Rule, curvature: bool) -> None:
        self.mode = mode
        self.parameters = parameters
        self.rule = rule
        self.curvature = curvature
        self.part = mode.model.part
        design = mode.model.A
        terms = design.first.width
        groups = design.first.levels
        self.codes = design.first.codes
        self.starts = design.members[0].indptr
        self.modes = mode.u.reshape(groups, terms).T
        self.h = design.level_sums(mode.loss) + (self.modes**2).sum(axis=0) / 2
        self.K = mode.H.root.take(self.codes, -1)
        self.eta = np.vstack([mode.eta, times(self.K, design.values)])  # η is affine in z
        self.by_mode = np.empty((terms, groups))  # E[∇h]
        self.by_spread = np.empty((terms, terms, groups))  # E[z∇hᵀ]
        self.score = np.empty(len(self.codes))  # E[s]
        self.w = np.empty((terms + 1, terms + 1, len(self.codes)))  # E[w·powers]
        self.score_slope = np.empty((terms + 1, len(self.codes)))  # E[ds/dα·(1, z)]

    def batches(self) -> list[slice]:
        # For the information, each group has a score for each column and node.
        wide = 1 + self.parameters.fixed // 50 if self.curvature else 1
        rows = max(CELLS // (wide * len(self.rule.log_weights)), 1)
        cuts = np.flatnonzero(np.diff(self.starts[:-1] // rows, prepend=-1))
        return list(itertools.starmap(slice, itertools.pairwise([*cuts, len(self.h)])))

    def integrate(self, groups: slice) -> Sums:
        """Return these groups' sums: the loss beyond Laplace's, and minus the scores' variance."""
        rule = self.rule
        model = self.mode.model
        parameters = self.parameters
        rows = slice(self.starts[groups.start], self.starts[groups.stop])
        starts = self.starts[groups] - rows.start
        response = self.part.response[rows]
        eta = rule.powers[0].T @ self.eta[:, rows]  # (nodes, rows)
        loss, score, w = model.family.terms(eta, response)

        u = self.modes[:, groups, None] + self.mode.H.root[..., groups].transpose(1, 2, 0) @ rule.z
        h = np.add.reduceat(loss, starts, axis=1).T + (u**2).sum(axis=0) / 2  # (groups, nodes)
        rise = h - self.h[groups, None]
        rise[abs(self.h[groups]) > NORMAL_ABOVE] = (rule.z**2).sum(axis=0) / 2
        posterior = np.exp(rule.log_weights - rise)
        integral = posterior.sum(axis=1)
        posterior /= integral[:, None]

        shares = posterior.T.repeat(np.diff(self.starts[groups.start : groups.stop + 1]), 1)
        self.score[rows] = np.einsum("kn,kn->n", shares, score)
        by_effect = np.add.reduceat(self.part.Z[:, None, rows] * score, starts, 2).swapaxes(1, 2)
        by_u = (u - np.tensordot(model.root, by_effect, (0, 0))) * posterior
        self.by_mode[:, groups] = by_u.sum(axis=-1)
        self.by_spread[..., groups] = (by_u @ rule.z.T).transpose(2, 0, 1)
        j, k = parameters.entries
        scores = [by_effect[j] * u[k]]
        by_alpha = 0.0
        if parameters.overdispersed:
            slope, second = model.negative_binomial.alpha_terms(eta, response)
            scores.append(-np.add.reduceat(slope, starts, axis=1).T[None])
            by_alpha = -(scores[-1] * posterior).sum()
        by_root = np.einsum("jgk,lgk->jl", by_effect * posterior, u)

        information = None
        if self.curvature:
            centred = np.concatenate([self._group_sums(score, groups, rows), *scores])
            centred -= np.einsum("agk,gk->ag", centred, posterior)[..., None]
            centred *= np.sqrt(posterior)
            flat = centred.reshape(len(centred), -1)
            information = -flat @ flat.T
            self.w[..., rows] = np.tensordot(rule.powers, shares * w, 1)
            if parameters.overdispersed:
                slope = model.negative_binomial.terms_by_alpha(eta, response)[0]
                self.score_slope[:, rows] = rule.powers[0] @ (shares * slope)
                information[-1, -1] += (shares * second).sum()
        value = -np.log(integral).sum()
        return Sums(value, np.zeros(parameters.fixed), -by_root, by_alpha, information)

    def _group_sums(self, score: Array, groups: slice, rows: slice) -> Array:
        """Return each group's sum of the score times each column: (columns, groups, nodes)."""
        X = self.part.sparse_X
        count = groups.stop - groups.start
        starts = X.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        group = (self.codes[rows] - groups.start).astype(np.int32).repeat(np.diff(starts))
        places = X.indices[entries] * np.int32(count) + group
        shape = X.shape[1] * count, len(starts) - 1
        summing = sparse.csc_array((X.data[entries], places, starts - starts[0]), shape)
        return np.reshape(summing @ score.T, (X.shape[1], count, len(score)))

    def mean_information(self) -> Array:
        """Return the posterior mean of the information that the rows would have, given u."""
        part = self.part
        parameters = self.parameters
        j, k = parameters.entries
        fixed = slice(parameters.fixed)
        random = parameters.random
        u = np.concatenate([self.mode.by_row(self.mode.u)[None], self.K])
        columns = part.Z[j] * u[:, k]  # dη/dΛ, as coefficients of (1, z)
        weighted = np.einsum("den,ean->dan", self.w, columns)
        upper = np.zeros((parameters.size, parameters.size))
        upper[fixed, fixed] = part.gram(self.w[0, 0]) / 2
        upper[fixed, random] = (weighted[0] @ part.X).T
        upper[random, random] = (weighted @ columns.swapaxes(1, 2)).sum(axis=0) / 2
        if parameters.overdispersed:
            upper[fixed, -1] = -(self.score_slope[0] @ part.X)
            upper[random, -1] = -np.einsum("dan,dn->a", columns, self.score_slope)
        return upper + upper.T
