"""The sections of a paper's table: each effect, its comparisons, and the stratum they are of."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.terms import Effect, Side, effects_of, redundant_terms
from glmlogit.effects.comparisons.weights import Comparer, Comparison, Levels, Weights
from glmlogit.inference import coefficients
from glmlogit.inference.counts import level_counts
from glmlogit.model import Model, remembered


@dataclass(frozen=True)
class Section:
    """An effect's rows. They hold where its `modifiers` are 0, or for factors at `stratum`."""

    effect: Effect
    modifiers: list[Side]
    stratum: Levels
    rows: list[Comparison]

    @property
    def varies(self) -> bool:
        return any(side.is_curve for side in self.modifiers)


@remembered
def sections(model: Model) -> list[Section]:
    effects = effects_of(model, level_counts(model))
    redundant = redundant_terms(model)
    kept = [effect for effect in effects if redundant.isdisjoint(effect.terms)]
    interactions = [effect for effect in kept if len(effect.sides) > 1]
    comparer = _comparer(model, redundant)
    variables = model.recipe.coding.variables

    def section(effect: Effect) -> Section:
        if not redundant.isdisjoint(effect.terms):
            _, rows = comparer.rows(effect, [])
            return Section(effect, [], (), [replace(row, weights=[]) for row in rows])
        modifiers = effect.modifiers(interactions)
        factors = [v for side in modifiers for v in side.variables if variables[v].levels]
        return Section(effect, modifiers, *comparer.rows(effect, factors))

    return [section(effect) for effect in effects]


@remembered
def shown_profiles(model: Model) -> Array:
    """Return the coefficients that a table profiles unasked. A saved fit keeps its own choice."""
    return coefficients.affordable(model)


def by_coefficient(model: Model, k: int, weights: Weights) -> Weights:
    """Return weights on the model's columns as weights on its k-th set of slopes."""
    first = k * len(model.recipe.coding.names)
    if model.likelihood.cutpoints:  # the intercept's column has no coefficient
        first -= 1
    return {first + j: weight for j, weight in weights.items()}


def compound_ratios(model: Model) -> list[Weights]:
    """Return the table's ratios that are made of more than one coefficient."""
    rows = (
        by_coefficient(model, k, weights)
        for k in range(len(model.likelihood.compared_classes) or 1)
        for section in sections(model)
        if not (section.varies or section.effect.is_curve)
        for row in section.rows
        for weights in row.weights
    )
    return [row for row in rows if np.count_nonzero(~model.aliased[list(row)]) > 1]


def _comparer(model: Model, redundant: set[int]) -> Comparer:
    """Return the comparer of the model without its redundant terms."""
    coding = model.recipe.coding
    basis = model.basis
    null = sparse.csc_array((len(coding.names), 0)) if basis.null is None else basis.null
    counted = ~np.isin(coding.term_of_column[basis.aliased], list(redundant))
    extent = basis.raw_extent[: basis.layout.size]
    if basis.layout.contrasts is not None:
        extent = extent @ abs(basis.layout.contrasts)
    null = sparse.csr_array(null[:, np.flatnonzero(counted)])
    return Comparer(coding, null, np.where(extent > 0, extent, 1))
