"""Newton's method for many small fits at once, which differ in their weights or their columns.

Fitted one by one, they would spend most of their time in Python's overhead. This only reports
whether each fit is regular. One that is not, as under separation, is left to the caller.
"""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.glm import GlmFamily
from glmlogit.families.response import Response

LAST_MOVE = 1e-3  # in η. Convergence is quadratic, so the error after it is about its square.
MAX_ITERATIONS = 25
MAX_CONDITION = 1e8
RIDGE = 1e-12  # keeps a singular information invertible, so that its condition can be read


@dataclass(frozen=True)
class Responses:
    """The outcomes of several samples of the same rows, with a line for each sample."""

    y: Array
    trials: Array | None
    weight: Array

    @classmethod
    def of(cls, samples: list[Response]) -> "Responses":
        y = np.array([sample.y for sample in samples])
        trials = None if samples[0].trials is None else np.array([s.trials for s in samples])
        ones = np.ones(y.shape[1])
        return cls(y, trials, np.array([sample.weighted(ones) for sample in samples]))

    def __getitem__(self, lines: Array) -> "Responses":
        trials = None if self.trials is None else self.trials[lines]
        return Responses(self.y[lines], trials, self.weight[lines])

    @property
    def flat(self) -> Response:
        trials = None if self.trials is None else self.trials.ravel()
        return Response(self.y.ravel(), trials, self.weight.ravel())

    @property
    def size(self) -> Array:
        return self.weight if self.trials is None else self.weight * self.trials


def fit_each(family: GlmFamily, X: Array, eta: Array, responses: Responses) -> tuple[Array, Array]:
    """Return each sample's best step δ from its line of η, and η + δX. NaN unless it is regular.

    X is columns by rows, or has such a matrix for each sample. Its columns must be of like size.
    """
    count = len(eta)
    best_delta = np.full((count, X.shape[-2]), np.nan)
    best_eta = np.full(eta.shape, np.nan)
    lines = np.arange(count)
    delta = np.zeros_like(best_delta)
    step = np.zeros_like(delta)
    least = np.full(count, np.inf)
    for _ in range(MAX_ITERATIONS):
        loss, score, w = (x.reshape(eta.shape) for x in family.terms(eta.ravel(), responses.flat))
        value = loss.sum(axis=1)
        newton, regular = _newton_steps(X, score, w)
        improved = value <= least
        step = np.where(improved[:, None], newton, -step / 2)  # after an overshoot, go halfway back
        least = np.where(improved, value, least)
        move = (step[:, None] @ X)[:, 0]
        delta = delta + step
        eta = eta + move
        step = np.where(improved[:, None], step, -step)  # the way from the best point so far
        size = abs(move).max(axis=1)
        ended = ~(size > LAST_MOVE * family.unit) | (improved & ~regular)
        found = ended & improved & regular & np.isfinite(size)
        best_delta[lines[found]] = delta[found]
        best_eta[lines[found]] = eta[found]
        if ended.all():
            break
        if ended.any():
            rest = np.flatnonzero(~ended)
            lines, delta, step, least, eta = (x[rest] for x in (lines, delta, step, least, eta))
            responses = responses[rest]
            X = X[rest] if X.ndim == 3 else X
    return best_delta, best_eta


def _newton_steps(X: Array, score: Array, w: Array) -> tuple[Array, Array]:
    """Return (XWXᵀ)⁻¹X·score for each sample, and whether its information is well conditioned."""
    information = (X * w[:, None]) @ X.swapaxes(-1, -2)
    size = information.trace(axis1=1, axis2=2)
    usable = np.isfinite(size) & (size > 0)
    identity = np.eye(X.shape[-2])
    information[~usable] = identity
    inverse = np.linalg.inv(
        information + np.where(usable, RIDGE * size, 0)[:, None, None] * identity
    )
    condition = size * inverse.trace(axis1=1, axis2=2)
    steps = (inverse @ (X @ score[..., None]))[..., 0]
    return steps, usable & (condition > 0) & (condition < MAX_CONDITION)
