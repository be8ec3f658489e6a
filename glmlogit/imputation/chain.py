"""One imputation: chained equations that are compatible with the formula (Bartlett and others).

A missing x has the density f(x | y, z) ∝ f(y | x, z)·f(x | z), where z are the other predictors.
Candidates come from the second factor, and the first chooses among them. The first is the user's
own model, so its interactions and curves are in the imputed values too.
"""

import copy
import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.imputation.clusters import Clusters, Dependent
from glmlogit.imputation.outcome import Draw, OutcomeModel
from glmlogit.imputation.posterior import choose
from glmlogit.imputation.predictors import CANDIDATES, LinearModel, LogisticModel, Predictor
from glmlogit.imputation.sample import EFFECT, Sample
from glmlogit.imputation.weights import WeightModel, effective

MAX_CANDIDATES = 50_000  # whose design is built at one time


@dataclass(frozen=True)
class Equation:
    """A column's model. `own` are its rows of Z, and `effects` the rows of its cluster effects."""

    x: Predictor
    own: slice
    model: LinearModel | LogisticModel
    effects: dict[str, int]


def run_chain(
    sample: Sample, outcome: OutcomeModel, rounds: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Return, for each incomplete column, the rows whose values fill its gaps."""
    chain = Chain(sample, outcome, rng)
    for _ in range(rounds):
        chain.advance()
    return {x.name: x.donors[chain.codes[x.name][x.gaps]] for x in sample.incomplete}


class Chain:
    """The current `codes` of each column. Z has their regressors, and then the cluster effects."""

    def __init__(self, sample: Sample, outcome: OutcomeModel, rng: np.random.Generator) -> None:
        self.sample = sample
        self.outcome = copy.copy(outcome)  # chains share nothing that changes
        self.rng = rng
        self.codes = sample.random_start(rng)
        self.effects = sample.random_effects(rng)
        if sample.clusters:  # or a column's effect could grow into explaining the outcome's
            self.effects[EFFECT].start_in_order_of(outcome.as_predictor().codes)
        regressors = [x.regressors(self.codes[x.name]) for x in sample.predictors]
        effects = [u.by_row for u in self.effects.values()]
        self.Z = np.vstack([np.ones(len(sample.table)), *regressors, *effects[:-1]])
        widths = [x.width for x in sample.predictors]
        self.is_shared = np.r_[True, np.repeat([x.is_shared for x in sample.predictors], widths)]
        self.weight_model = None
        if sample.weights is not None and np.ptp(sample.weights):
            self.weight_model = WeightModel(sample.weights, outcome.as_predictor(), 1 + sum(widths))
        edges = itertools.pairwise(itertools.accumulate(widths, initial=1))
        self.equations = [
            self._equation(x, slice(*edge))
            for x, edge in zip(sample.predictors, edges, strict=True)
            if len(x.gaps)
        ]

    def _equation(self, x: Predictor, own: slice) -> Equation:
        sample = self.sample
        width = len(self.is_shared)
        effects = {name: width + sample.effects.index(name) for name in sample.effects_on(x)}
        others = np.delete([*range(width), *effects.values()], own)
        weights = sample.weights
        if sample.clusters and x.is_shared and weights is not None:
            weights = effective(sample.clusters.totals)
        kind = LogisticModel if x.is_categorical else LinearModel
        return Equation(x, own, kind(x, others, weights), effects)

    def advance(self) -> None:
        """Draw the outcome's parameters, and then each incomplete column in turn."""
        draw = self.outcome.draw(self._table(), self.rng)
        clusters = self.sample.clusters
        if clusters:
            self.effects[EFFECT].update(self.outcome.depending_on(EFFECT, draw), self.rng)
        if self.weight_model:
            self.weight_model.draw(self.Z, self.rng)
        for equation in self.equations:
            x = equation.x
            if not x.is_shared:
                self._draw_for_rows(draw, equation)
            if clusters and len(clusters.rows_without(x.codes)):
                if x.is_shared:
                    self._draw_for_clusters(draw, equation, clusters)
                elif not x.is_categorical:
                    self._shift_clusters(draw, equation, clusters)
            self.Z[equation.own, x.gaps] = x.regressors(self.codes[x.name][x.gaps])
            self._draw_effects(draw, equation)
        if clusters:
            self._standardise_effects(clusters.first)

    def _table(self, rows: Array | None = None) -> Columns:
        return self.sample.filled(self.codes, self.effects, rows)

    def _etas(self, draw: Draw, x: Predictor, rows: Array, candidates: Array) -> Array:
        """Return η of these rows with each candidate in place, by candidate and then by row."""
        effects = self.outcome.effects(draw.theta, x.name)
        if effects is None:
            return self.outcome.etas(draw, self._table(rows), x, candidates)
        others = draw.eta.take(rows, axis=-1) - effects.take(self.codes[x.name][rows], axis=-1)
        return others[..., None, :] + effects.take(candidates, axis=-1)

    def _given_weights(self, equation: Equation, rows: Array, candidates: Array) -> Array:
        """Return each candidate's log-likelihood of the rows' sampling weights."""
        if not self.weight_model:
            return np.zeros(candidates.shape)
        return self.weight_model.log_likelihoods(self.Z, equation.x, equation.own, rows, candidates)

    def _draw_for_rows(self, draw: Draw, equation: Equation) -> None:
        """Put one of its candidates in each of the column's gaps."""
        x = equation.x
        codes = self.codes[x.name]
        candidates, log_weights = equation.model.propose(self.Z, codes, x.gaps, self.rng)
        step = MAX_CANDIDATES // len(candidates)
        for piece in (slice(start, start + step) for start in range(0, len(x.gaps), step)):
            rows = x.gaps[piece]
            etas = self._etas(draw, x, rows, candidates[:, piece])
            likelihoods = self.outcome.log_likelihoods(draw, etas, rows)
            likelihoods += self._given_weights(equation, rows, candidates[:, piece])
            chosen = choose(log_weights[:, piece] + likelihoods, self.rng), np.arange(len(rows))
            codes[rows] = candidates[:, piece][chosen]
            draw.eta[..., rows] = etas[..., chosen[0], chosen[1]]

    def _draw_for_clusters(self, draw: Draw, equation: Equation, clusters: Clusters) -> None:
        """Give one value to all rows of each cluster that lacks it, from the clusters' means."""
        x = equation.x
        rows = clusters.rows_without(x.codes)
        gaps, own = np.unique(clusters.codes[rows], return_inverse=True)
        codes = self.codes[x.name][clusters.first]
        values, log_weights = equation.model.propose(clusters.means(self.Z), codes, gaps, self.rng)
        etas = self._etas(draw, x, rows, values[:, own])
        self._choose_by_cluster(draw, equation, rows, values[:, own], etas, log_weights)

    def _shift_clusters(self, draw: Draw, equation: Equation, clusters: Clusters) -> None:
        """Move a number's values together with their cluster's effect, where none was observed.

        Drawn in turn, each would hold the other in place.
        """
        x = equation.x
        rows = clusters.rows_without(x.codes)
        gaps, own = np.unique(clusters.codes[rows], return_inverse=True)
        ((name, row),) = equation.effects.items()
        effect = self.effects[name]
        changes = self.rng.standard_normal((CANDIDATES, len(gaps))) - effect.values[gaps]
        changes[0] = 0
        sigma = equation.model.eta(np.eye(len(self.Z)))[row]
        values = x.nearest(x.scores[self.codes[x.name][rows]] + sigma * changes[:, own])
        etas = self._etas(draw, x, rows, values)
        for outcome in self.outcome.depending_on(name, draw):
            etas = etas + np.multiply.outer(outcome.sigma, changes[:, own])
        chosen = self._choose_by_cluster(draw, equation, rows, values, etas, 0.0)
        effect.values[gaps] += changes[chosen, np.arange(len(gaps))]
        self.Z[row] = effect.by_row

    def _choose_by_cluster(
        self,
        draw: Draw,
        equation: Equation,
        rows: Array,
        candidates: Array,
        etas: Array,
        log_weights: Array | float,
    ) -> Array:
        """Put in the same candidate for all rows of a cluster, and return each cluster's choice."""
        effect = self.effects[EFFECT]
        clusters = effect.clusters
        gaps, own = np.unique(clusters.codes[rows], return_inverse=True)
        sigma = self.outcome.depending_on(EFFECT, draw)[0].sigma
        u = effect.offsetting(etas - draw.eta[..., None, rows], sigma, rows)
        etas = etas + np.multiply.outer(sigma, (u - effect.values)[:, gaps[own]])
        likelihoods = clusters.sums(self.outcome.log_likelihoods(draw, etas, rows), rows) - u**2 / 2
        # A cluster's weights are much alike, so they count as one observation.
        likelihoods += clusters.means(self._given_weights(equation, rows, candidates), rows)
        chosen = choose(log_weights + likelihoods[:, gaps], self.rng)
        effect.values[gaps] = u[chosen, gaps]
        by_row = chosen[own], np.arange(len(rows))
        self.codes[equation.x.name][rows] = candidates[by_row]
        draw.eta[..., rows] = etas[..., *by_row]
        return chosen

    def _draw_effects(self, draw: Draw, equation: Equation) -> None:
        if not equation.effects:
            return
        model = equation.model
        eta = model.eta(self.Z)
        sigmas = model.eta(np.eye(len(self.Z)))
        log_likelihoods = partial(model.log_likelihoods, self.codes[equation.x.name])
        for name, row in equation.effects.items():
            own = Dependent(eta, sigmas[..., row], log_likelihoods)
            if shared := self.outcome.depending_on(name, draw):
                sigma = self.outcome.depending_on(EFFECT, draw)[0].sigma
                self.effects[name].update_against(
                    self.effects[EFFECT], own, shared[0], sigma, self.rng
                )
            else:
                self.effects[name].update([own], self.rng)

    def _standardise_effects(self, first: Array) -> None:
        shared = self.Z[np.ix_(np.flatnonzero(self.is_shared), first)].T
        for equation in self.equations:
            for name, row in equation.effects.items():
                self.effects[name].standardise(shared, self.rng)
                self.Z[row] = self.effects[name].by_row
        self.effects[EFFECT].standardise(self.outcome.cluster_columns(self._table(first)), self.rng)
