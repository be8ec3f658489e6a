"""The predictors' columns, and the model of each incomplete one given the others.

A model proposes values. The outcome's likelihood then chooses among them: see `chain`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.columns import Column, Dates, Factor
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.layout import lay_out
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.binomial import Binomial
from glmlogit.families.multinomial import Multinomial
from glmlogit.families.response import Response
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.coding import Coding, Variable
from glmlogit.imputation.clusters import Clusters
from glmlogit.imputation.posterior import (
    NormalPrior,
    draw_regression,
    mode_and_deviation,
)
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.multinomial import MultinomialLikelihood

CANDIDATES = 10  # for each missing number, with its current value among them
PRIOR_PRECISION = 1 / 2.5**2  # of a log-odds ratio for a level, or for a standard deviation
GRID_STEP = 2e-4  # standard deviations


@dataclass(frozen=True)
class Predictor:
    """A column of the fitted rows, as `codes` into its sorted, distinct `values`.

    `donors` has a row that holds each value, and `gaps` the rows that lack one. `numbers` are
    the values themselves, or a factor's codes. A column that describes clusters has a code for
    each in `shared`.
    """

    name: str
    values: Column
    numbers: Array
    codes: Array
    donors: Array
    gaps: Array
    is_categorical: bool
    shared: Array | None = None

    @classmethod
    def of(cls, name: str, column: Column, is_factor: bool) -> "Predictor":
        numbers = _numbers(column)
        absent = np.isnan(numbers)
        present = np.flatnonzero(~absent)
        distinct, first, places = np.unique(numbers[present], True, True)
        codes = np.full(len(numbers), -1)
        codes[present] = places
        donors = present[first]
        is_categorical = is_factor or isinstance(column, Factor) or len(distinct) <= 2
        gaps = np.flatnonzero(absent)
        return cls(name, column[donors], distinct, codes, donors, gaps, is_categorical)

    def among(self, clusters: Clusters | None) -> "Predictor":
        return replace(self, shared=clusters.shared_codes(self.codes)) if clusters else self

    @property
    def is_shared(self) -> bool:
        return self.shared is not None

    @property
    def unit_codes(self) -> Array:
        """The codes of the units that have a value of their own: clusters, or else rows."""
        return self.codes if self.shared is None else self.shared

    @property
    def width(self) -> int:
        return len(self.donors) - 1 if self.is_categorical else 1

    @cached_property
    def scores(self) -> Array:
        """Each number in standard deviations from the mean, on the log scale if it is skewed."""
        present = self.codes[self.codes >= 0]
        scores = _standardised(self.numbers, present)
        skewness = np.mean(scores[present] ** 3)
        if self.numbers[0] > 0 and skewness > 1:
            logs = _standardised(np.log(self.numbers), present)
            if abs(np.mean(logs[present] ** 3)) < skewness / 2:
                return logs
        return scores

    def regressors(self, codes: Array) -> Array:
        """Return the `width` rows by which these values predict other columns."""
        if self.is_categorical:
            return 1.0 * (codes == np.arange(1, len(self.donors))[:, None])
        return self.scores[codes][None]

    @cached_property
    def _grid(self) -> Array:
        """The code that is nearest to each point of a fine grid, which is quicker than a search."""
        points = np.arange(self.scores[0], self.scores[-1] + GRID_STEP, GRID_STEP)
        return ((self.scores[1:] + self.scores[:-1]) / 2).searchsorted(points)

    def nearest(self, scores: Array) -> Array:
        """Return the code of the observed value that is nearest to each score."""
        steps = (scores - self.scores[0]) / GRID_STEP + 0.5
        return self._grid.take(steps.astype(np.intp), mode="clip")


def _numbers(column: Column) -> Array:
    if isinstance(column, Dates):
        return column.days()
    if isinstance(column, Factor):  # ranked by label, so that no dtype changes the draws
        ranks = np.argsort(np.argsort([str(level) for level in column.levels]))
        return column.spread(ranks, np.nan, float)
    return column.astype(float)


def _standardised(numbers: Array, present: Array) -> Array:
    return (numbers - numbers[present].mean()) / numbers[present].std()


class LinearModel:
    """A number's regression on the `others` rows of Z. Its residuals need not be normal."""

    def __init__(self, predictor: Predictor, others: Array, weights: Array | None) -> None:
        self.predictor = predictor
        self.others = others
        self.weights = weights
        self.beta = np.zeros(len(others))
        self.variance = 1.0

    def propose(
        self, Z: Array, codes: Array, gaps: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return candidates for each gap, and the log of the weight that each starts with.

        A candidate is the prediction plus a resampled residual, moved to the nearest observed
        value. Keeping the current value among them makes the choice an exact Gibbs step.
        """
        X = Z[self.others]
        scores = self.predictor.scores[codes]
        self.beta, self.variance, residuals = draw_regression(X, scores, self.weights, rng)
        chances = None if self.weights is None else self.weights / self.weights.sum()
        noise = rng.choice(residuals, (CANDIDATES - 1, len(gaps)), p=chances)
        drawn = self.predictor.nearest((self.beta @ X).take(gaps) + noise)
        return np.vstack([codes[gaps], drawn]), np.zeros((1, len(gaps)))

    def eta(self, Z: Array) -> Array:
        return self.beta @ Z[self.others]

    def log_likelihoods(self, codes: Array, etas: Array) -> Array:
        return (self.predictor.scores[codes] - etas) ** 2 / (-2 * self.variance)


class LogisticModel:
    """A factor's logistic or multinomial regression on the `others` rows of Z."""

    def __init__(self, predictor: Predictor, others: Array, weights: Array | None) -> None:
        self.others = others
        self.weights = weights
        self.levels = len(predictor.donors)
        totals = tuple(1.0 * np.bincount(predictor.codes[predictor.codes >= 0]))
        self.likelihood = _logistic_likelihood(len(others), totals)
        self.mode = self.theta = self.likelihood.start()
        precision = np.where(self.likelihood.intercepts, PRIOR_PRECISION / 16, PRIOR_PRECISION)
        self.prior = NormalPrior(centre=self.mode, precision=np.diag(precision))

    def propose(
        self, Z: Array, codes: Array, gaps: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return every level for each gap, with the log of its probability up to a constant."""
        response = Response(codes == 1 if self.levels == 2 else codes, weight=self.weights)
        loss = Loss(self.likelihood, Memory([Block(self._design(Z), response)]), self.prior)
        self.mode, deviation = mode_and_deviation(loss, self.mode, rng)
        self.theta = self.mode + deviation
        log_odds = self.eta(Z[:, gaps])
        return np.broadcast_to(np.arange(self.levels)[:, None], log_odds.shape), log_odds

    def _design(self, Z: Array) -> DesignMatrix:
        return DesignMatrix.of_dense(self.likelihood.basis, Z[self.others])

    def eta(self, Z: Array) -> Array:
        """Return each level's log-odds."""
        eta = self.likelihood.eta(self._design(Z), None, self.theta)
        return np.stack([np.zeros(len(eta)), eta]) if self.levels == 2 else eta

    def log_likelihoods(self, codes: Array, etas: Array) -> Array:
        return np.asarray(log_softmax(etas, axis=0)[codes, :, np.arange(len(codes))].T)


def _logistic_likelihood(regressors: int, totals: tuple[float, ...]) -> Likelihood:
    """Return the likelihood on so many dense columns, of which the first is the constant."""
    slopes = range(regressors - 1)
    coding = Coding(tuple(Variable(str(v)) for v in slopes), tuple((v,) for v in slopes), True)
    basis = WorkingBasis(lay_out(coding), np.zeros(regressors), np.ones(regressors))
    rows = round(sum(totals))
    if len(totals) > 2:
        return MultinomialLikelihood(Multinomial("logit").for_outcome(totals, rows), basis, totals)
    return GlmLikelihood(Binomial("logit").for_outcome(totals, rows), basis, totals)
