"""What sampling weights w say about a missing x, as when they make up for favouring some values.

Who was sampled depends on w alone, so x has the population's density given y, z and w. That is
proportional to f(w | y, x, z)·f(y | x, z)·f(x | z), and weighted fits estimate all three factors.
"""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.imputation.posterior import draw_regression
from glmlogit.imputation.predictors import Predictor

MIN_ROWS_A_SLOPE = 4
LEAST_VARIANCE = 1e-4  # of log w, which the other columns may determine


def effective(weights: Array) -> Array:
    """Scale the weights to Kish's effective number of rows, which sets the spread of the draws."""
    return weights * (weights.sum() / (weights @ weights))


class WeightModel:
    """Linear regressions of log w on y and the first `width` rows of Z.

    Each class of y has its own, as has each third of a number. One with few rows says nothing.
    """

    def __init__(self, weights: Array, y: Predictor, width: int) -> None:
        self.weights = weights
        self.y = y.scores[y.codes]
        thirds = np.quantile(y.codes, [1 / 3, 2 / 3]).searchsorted(y.codes)
        self.classes = y.codes if y.is_categorical else thirds
        self.slopes = np.zeros((width, self.classes.max() + 1))
        self.variances = np.ones(self.classes.max() + 1)
        self.logs = np.log(weights)  # less y's part, once that is drawn

    def draw(self, Z: Array, rng: np.random.Generator) -> None:
        width = len(self.slopes)
        for k in np.flatnonzero(np.bincount(self.classes) >= MIN_ROWS_A_SLOPE * width):
            rows = self.classes == k
            weights = self.weights[rows]
            X = np.vstack([Z[:width, rows], self.y[rows]])
            beta, variance, _ = draw_regression(X, np.log(weights), effective(weights), rng)
            self.slopes[:, k] = beta[:-1]
            self.variances[k] = max(variance, LEAST_VARIANCE)
            self.logs[rows] = np.log(weights) - beta[-1] * self.y[rows]

    def log_likelihoods(
        self, Z: Array, x: Predictor, own: slice, rows: Array, candidates: Array
    ) -> Array:
        """Return those of these rows' weights, with each candidate in x's `own` rows of Z."""
        slopes = self.slopes[:, self.classes[rows]]
        current = Z[: len(slopes), rows]
        residuals = self.logs[rows] - (slopes * current).sum(axis=0)
        changes = [(slopes[own] * (x.regressors(c) - current[own])).sum(axis=0) for c in candidates]
        return np.asarray((residuals - changes) ** 2 / (-2 * self.variances[self.classes[rows]]))
