"""A mixed model's predictions, as an offset that shared code adds to Xβ.

A known group adds its effects zᵀb̂. The others' effects have the variance σ² = ‖Λᵀz‖², and are
integrated out: the offset is what takes η to g(E[μ(η + σ·N(0, 1))]).
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glmlogit.compute.elimination import CHUNK
from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, missing_rows
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.random import RandomDesign
from glmlogit.design.recipe import Recipe
from glmlogit.families.glm import GlmFamily
from glmlogit.formula.evaluate import union
from glmlogit.formula.names import columns_of
from glmlogit.frame.groups import KnownGroups
from glmlogit.likelihoods.mixed import MixedLikelihood

NO_SPREAD = 1e-4  # a smaller σ moves the mean by under 1e-8 of itself
TAIL = 6.5  # standard deviations beyond which a normal has nothing left to add


@dataclass(frozen=True)
class GroupEffects(KnownGroups):
    """One grouping's conditional modes, with a level in each row, in the user's units."""

    estimates: Array
    std_errors: Array


@dataclass(frozen=True)
class LinearisedDesign(DesignMatrix):
    """The derivatives of the predicted η by θ, at given effects of the known groups.

    `by_eta` scales X, and `by_others` has a row for each θ after β. `Z` holds the standardised
    random columns, with 0 for a group that is not known, and `levels` the rows' groups.
    """

    by_eta: Array
    by_others: Array
    Z: Array
    levels: list[Array]

    def tdot(self, v: Array) -> Array:
        return np.r_[super().tdot(v * self.by_eta), self.by_others @ v]

    def jacobian(self) -> Array:
        """Return the derivatives, with a row for each θ."""
        return np.vstack([self.dot(np.eye(self.basis.size)) * self.by_eta, self.by_others])


@dataclass(frozen=True)
class GroupRecipe(Recipe):
    """Predicts for "own" groups, for a "typical" one, or on "average" over them."""

    groups: str
    design: RandomDesign
    likelihood: MixedLikelihood
    theta: Array
    effects: tuple[GroupEffects, ...] = field(repr=False)

    @property
    def _terms(self) -> list[Recipe]:
        return [] if self.groups == "typical" else [term.recipe for term in self.design.terms]

    @property
    def _group_columns(self) -> list[str]:
        return columns_of(*self.spec.random_groups) if self.groups == "own" else []

    @cached_property
    def predictor_columns(self) -> list[str]:
        random = [name for term in self._terms for name in term.predictor_columns]
        return list(dict.fromkeys(columns_of(*self.spec.predictors) + random + self._group_columns))

    def incomplete(self, table: Columns) -> Array | None:
        masks = [term.incomplete(table) for term in self._terms]
        masks += [missing_rows(table[name]) for name in self._group_columns]
        return union([super().incomplete(table), *masks])

    def scorable(self, table: Columns) -> Array:
        masks = [term.scorable(table) for term in self._terms]
        return np.logical_and.reduce([super().scorable(table), *masks])

    def block(self, basis: WorkingBasis, table: Columns) -> Block:
        X, offset = self.predictors(basis, table)
        return Block(X, self.outcome.response(self.spec, table), offset)

    def predictors(
        self, basis: WorkingBasis, table: Columns, unmoved: Columns | None = None
    ) -> tuple[DesignMatrix, Array]:
        X, given = super().predictors(basis, table, unmoved)
        parameters = self.likelihood.parameters
        Z = np.zeros((len(parameters.blocks), len(table)))
        if self.groups != "typical":
            Z = self.design.Z(table, unmoved)
        offset, known, levels = self._own_effects(table, Z)
        if given is not None:
            offset += given

        unknown = Z - known
        loadings = np.dot(parameters.root(self.theta).T, unknown)
        sigma = np.sqrt((loadings**2).sum(axis=0))
        by_eta = np.ones(len(table))
        by_others = np.zeros((parameters.size - parameters.fixed, len(table)))
        if (rows := np.flatnonzero(sigma > NO_SPREAD)).size:
            eta = self.likelihood.eta(X, offset, self.theta)[rows]
            mean_eta, by_eta[rows], by_sigma = averaged(self.likelihood.family, eta, sigma[rows])
            offset[rows] += mean_eta - eta
            j, k = parameters.entries
            by_root = (unknown[j] * loadings[k])[:, rows] / sigma[rows]
            by_others[: len(j), rows] = by_sigma * by_root
        parts = X.basis, X.dense, X.cells, X.multipliers
        return LinearisedDesign(*parts, by_eta, by_others, known, levels), offset

    def _own_effects(self, table: Columns, Z: Array) -> tuple[Array, Array, list[Array]]:
        """Return the sum of the known groups' effects, their part of Z, and each row's levels."""
        total = np.zeros(len(table))
        known = np.zeros_like(Z)
        levels: list[Array] = []
        if self.groups != "own":
            return total, known, levels
        design = self.design
        for factor, terms, effects in zip(design.factors, design.slices, self.effects, strict=True):
            levels.append(effects.find(table, factor.columns))
            known[terms] = Z[terms] * (levels[-1] >= 0)
            standardised = np.linalg.solve(factor.scaling.T, effects.estimates.T)
            total += (known[terms] * standardised.take(levels[-1], 1)).sum(axis=0)
        return total, known, levels


def averaged(family: GlmFamily, eta: Array, sigma: Array) -> Array:
    """Return g(E[μ(η + σz)]) for a standard normal z, and its derivatives by η and by σ."""
    if family.link.is_log:
        return np.stack([eta + sigma**2 / 2, np.ones(len(eta)), sigma])
    moments = np.empty((3, len(eta)))
    scales = np.ceil(np.log2(np.maximum(sigma, 0.5)) * 2) / 2  # rows of like σ share their nodes
    for scale in np.unique(scales):
        rows = scales == scale
        moments[:, rows] = _moments(family.mean, eta[rows], sigma[rows], 2**scale)
    mean_eta = family.link.link(moments[0].clip(1e-300, 1 - 1e-16))
    return np.vstack([mean_eta, moments[1:] / (sigma * family.link.derivative(mean_eta))])


def _moments(mean: Callable[[Array], Array], eta: Array, sigma: Array, largest: float) -> Array:
    """Return E[μ], E[zμ] and E[(z² − 1)μ]. By Stein's lemma the last are σ times its derivatives.

    The trapezoid rule converges geometrically here. Where μ is rare it grows like exp(σz), which
    moves the weight outwards.
    """
    step = min(0.6 / largest, 0.75)
    half = int((TAIL + min(largest, 4)) / step)
    z = np.arange(-half, half + 1) * step
    density = np.exp(-(z**2) / 2)
    weights = np.stack([np.ones(len(z)), z, z**2 - 1]) * density / density.sum()
    pieces = np.array_split(np.arange(len(eta)), 1 + 16 * len(eta) * len(z) // CHUNK)
    return np.hstack([weights @ mean(eta[rows] + np.outer(z, sigma[rows])) for rows in pieces])
