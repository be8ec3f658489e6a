"""The predictors' columns, and the model of each incomplete one given the others.

A model proposes values. The outcome's likelihood then chooses among them: see `chain`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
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
from glmlogit.imputation.posterior import NormalPrior, mode_and_deviation, normal_deviation
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.multinomial import MultinomialLikelihood

CANDIDATES = 10  # for each missing number, with its current value among them
PRIOR_PRECISION = 1 / 2.5**2  # of a log-odds ratio for a level, or for a standard deviation
GRID_STEP = 2e-4  # standard deviations
RIDGE = 1e-6  # of the rows' number: enough for predictors that are collinear


@dataclass(frozen=True)
class Predictor:
    """A column of the fitted rows, as `codes` into its sorted, distinct `values`.

    `donors` has a row that holds each value, and `gaps` the rows that lack one. `numbers` are
    the values themselves, or a factor's codes.
    """

    name: str
    values: Column
    numbers: Array
    codes: Array
    donors: Array
    gaps: Array
    is_categorical: bool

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
    """A number's regression on the others. Its residuals need not be normal."""

    def __init__(self, predictor: Predictor, own: slice, regressors: int) -> None:
        self.predictor = predictor
        self.own = own.start
        self.others = np.delete(np.arange(regressors), own)

    def propose(self, Z: Array, codes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return candidates for each gap, and the log of the weight that each starts with.

        A candidate is the prediction plus a resampled residual, moved to the nearest observed
        value. Keeping the current value among them makes the choice an exact Gibbs step.
        """
        gaps = self.predictor.gaps
        rows = Z.shape[1]
        gram = Z @ Z.T
        precision = gram[np.ix_(self.others, self.others)] + RIDGE * np.diag(
            gram.diagonal()[self.others]
        )
        beta = np.zeros(len(Z))
        beta[self.others] = Cholesky(precision).solve(gram[self.others, self.own])
        residuals = Z[self.own] - beta @ Z
        squares = residuals @ residuals
        variance = squares / rng.chisquare(rows - len(self.others))
        beta[self.others] += np.sqrt(variance) * normal_deviation(precision, rng)
        residuals *= np.sqrt(variance * rows / squares) if squares else 0
        noise = residuals.take(rng.integers(rows, size=(CANDIDATES - 1, len(gaps))))
        drawn = self.predictor.nearest((beta @ Z).take(gaps) + noise)
        return np.vstack([codes[gaps], drawn]), np.zeros((1, len(gaps)))


class LogisticModel:
    """A factor's logistic or multinomial regression on the others."""

    def __init__(self, predictor: Predictor, own: slice, regressors: int) -> None:
        self.predictor = predictor
        self.others = np.delete(np.arange(regressors), own)
        self.levels = len(predictor.donors)
        totals = tuple(1.0 * np.bincount(predictor.codes[predictor.codes >= 0]))
        self.likelihood = _logistic_likelihood(len(self.others), totals)
        self.mode = self.likelihood.start()
        precision = np.where(self.likelihood.intercepts, PRIOR_PRECISION / 16, PRIOR_PRECISION)
        self.prior = NormalPrior(centre=self.mode, precision=np.diag(precision))

    def propose(self, Z: Array, codes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return every level for each gap, with the log of its probability up to a constant."""
        gaps = self.predictor.gaps
        X = DesignMatrix.of_dense(self.likelihood.basis, Z[self.others])
        response = Response(codes == 1 if self.levels == 2 else codes)
        loss = Loss(self.likelihood, Memory([Block(X, response)]), self.prior)
        self.mode, deviation = mode_and_deviation(loss, self.mode, rng)
        log_odds = self.likelihood.eta(X[gaps], None, self.mode + deviation)
        if self.levels == 2:
            log_odds = np.stack([np.zeros(len(gaps)), log_odds])
        return np.broadcast_to(np.arange(self.levels)[:, None], log_odds.shape), log_odds


def _logistic_likelihood(regressors: int, totals: tuple[float, ...]) -> Likelihood:
    """Return the likelihood on so many dense columns, of which the first is the constant."""
    slopes = range(regressors - 1)
    coding = Coding(tuple(Variable(str(v)) for v in slopes), tuple((v,) for v in slopes), True)
    basis = WorkingBasis(lay_out(coding), np.zeros(regressors), np.ones(regressors))
    rows = round(sum(totals))
    if len(totals) > 2:
        return MultinomialLikelihood(Multinomial("logit").for_outcome(totals, rows), basis, totals)
    return GlmLikelihood(Binomial("logit").for_outcome(totals, rows), basis, totals)
