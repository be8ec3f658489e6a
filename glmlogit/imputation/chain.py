"""One imputation: chained equations that are compatible with the formula (Bartlett and others).

A missing x has the density f(x | y, z) ∝ f(y | x, z)·f(x | z), where z are the other predictors.
Candidates come from the second factor, and the first chooses among them. The first is the user's
own model, so its interactions and curves are in the imputed values too.
"""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.imputation.outcome import Draw, OutcomeModel
from glmlogit.imputation.predictors import LinearModel, LogisticModel, Predictor

MAX_CANDIDATES = 50_000  # whose design is built at one time


def random_start(predictors: Sequence[Predictor], rng: np.random.Generator) -> dict[str, Array]:
    """Return each column's codes, with its gaps filled from its observed rows at random."""
    codes = {x.name: x.codes.copy() for x in predictors}
    for x in predictors:
        codes[x.name][x.gaps] = rng.choice(x.codes[x.codes >= 0], len(x.gaps))
    return codes


def filled(table: Columns, predictors: Sequence[Predictor], codes: dict[str, Array]) -> Columns:
    return table.assign({x.name: x.values[codes[x.name]] for x in predictors if len(x.gaps)})


@dataclass(frozen=True)
class Sampler:
    """`table` holds the fitted rows, with their gaps. Chains share nothing that changes."""

    table: Columns
    predictors: Sequence[Predictor]
    outcome: OutcomeModel
    rounds: int

    def run(self, rng: np.random.Generator) -> dict[str, Array]:
        """Return, for each incomplete column, the rows whose values fill its gaps."""
        codes = random_start(self.predictors, rng)
        regressors = (x.regressors(codes[x.name]) for x in self.predictors)
        Z = np.vstack([np.ones(len(self.table)), *regressors])
        models = self._models(len(Z))
        outcome = copy.copy(self.outcome)
        for _ in range(self.rounds):
            draw = outcome.draw(filled(self.table, self.predictors, codes), rng)
            for own, model in models:
                x = model.predictor
                candidates, log_weights = model.propose(Z, codes[x.name], rng)
                self._update(draw, codes, x, candidates, log_weights, rng)
                Z[own, x.gaps] = x.regressors(codes[x.name][x.gaps])
        return {x.name: x.donors[codes[x.name][x.gaps]] for x in self.predictors if len(x.gaps)}

    def _models(self, regressors: int) -> list[tuple[slice, LinearModel | LogisticModel]]:
        """Return each incomplete column's own rows of Z, and its model."""
        edges = itertools.accumulate((x.width for x in self.predictors), initial=1)
        slices = itertools.starmap(slice, itertools.pairwise(edges))
        return [
            (own, (LogisticModel if x.is_categorical else LinearModel)(x, own, regressors))
            for x, own in zip(self.predictors, slices, strict=True)
            if len(x.gaps)
        ]

    def _update(
        self,
        draw: Draw,
        codes: dict[str, Array],
        x: Predictor,
        candidates: Array,
        log_weights: Array,
        rng: np.random.Generator,
    ) -> None:
        """Put one of its candidates in each of the column's gaps."""
        own = codes[x.name]
        effects = self.outcome.effects(draw, x)
        table = filled(self.table, self.predictors, codes) if effects is None else self.table
        step = MAX_CANDIDATES // len(candidates)
        for piece in (slice(start, start + step) for start in range(0, len(x.gaps), step)):
            rows = x.gaps[piece]
            values = candidates[:, piece]
            if effects is None:
                etas = self.outcome.etas(draw, table, x, rows, values)
            else:
                others = draw.eta.take(rows, axis=-1) - effects.take(own[rows], axis=-1)
                etas = others[..., None, :] + effects.take(values, axis=-1)
            likelihoods = self.outcome.log_likelihoods(draw, etas, rows)
            chosen = _choose(log_weights[:, piece] + likelihoods, rng), np.arange(len(rows))
            own[rows] = values[chosen]
            draw.eta[..., rows] = etas[..., chosen[0], chosen[1]]


def _choose(log_weights: Array, rng: np.random.Generator) -> Array:
    """Return the number of one candidate in each column, in proportion to its weight.

    A weight is NaN where the mean would be impossible. If all are, the first is chosen.
    """
    weights = np.exp(log_weights - np.fmax.reduce(log_weights, axis=0))
    cumulative = np.fmax(weights, 0, out=weights)
    for k in range(1, len(cumulative)):  # far quicker than cumsum along so short an axis
        cumulative[k] += cumulative[k - 1]
    return (cumulative < rng.random(weights.shape[1]) * cumulative[-1]).sum(axis=0)
