"""A search for a lower minimum of Firth's loss under one constraint, from many starts at once.

The loss is not convex. On a few nearly separated rows it has other minima, mostly where the
estimates are several times as large. Here θ has a row for each start.
"""

import numpy as np
from scipy.special import expit, log_expit

from glmlogit.compute.linalg import Array, Subspace
from glmlogit.design.blocks import join
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum

MULTIPLES = (1, 2, 4, 8)  # of draws around the estimate
MAX_STARTS = 32
MAX_ENTRIES = 2_048  # in the information matrices of all starts, so wider models get fewer
STEPS = 20


def best_start(loss: Loss, estimate: Optimum, row: Array, b: float) -> Array:
    """Return the θ with row @ θ = b that has the lowest loss, after some steps from each start."""
    block = join(loss.blocks.gathered())
    X = block.X.columns(np.arange(len(row))).T
    offset = 0.0 if block.offset is None else block.offset
    failures, events = block.response.class_counts(2)
    trials = failures + events
    theta = _starts(estimate, row, b)
    free = Subspace.where(row[None], np.array([b]), 1 / loss.extent).direction(np.eye(len(row) - 1))
    Z = X @ free

    for _ in range(STEPS):
        eta = theta @ X.T + offset
        mu = expit(eta)
        w = trials * mu * expit(-eta)
        hat = w * (X @ np.linalg.inv(_grams(X, w)) * X).sum(axis=2)
        residual = events - trials * mu
        score = residual + hat * (0.5 - mu)
        # The second part keeps the steps short where the weights have all but vanished.
        curvature = w * (1 + hat / trials) + (abs(residual) + hat / 2) / (1 + abs(eta))
        step = np.linalg.solve(_grams(Z, curvature), (score @ Z)[..., None])[..., 0]
        theta = theta + step @ free.T

    eta = theta @ X.T + offset
    log_p = log_expit(eta)
    log_q = log_expit(-eta)
    log_det = np.linalg.slogdet(_grams(X, trials * np.exp(log_p + log_q)))[1]
    return theta[
        np.nan_to_num(log_p @ events + log_q @ failures + log_det / 2, nan=-np.inf).argmax()
    ]


def _starts(estimate: Optimum, row: Array, b: float) -> Array:
    """Return multiples of draws from the estimate's normal approximation, moved to row @ θ = b."""
    covariance = estimate.inverse
    assert covariance is not None
    count = np.clip(MAX_ENTRIES // covariance.size, len(MULTIPLES), MAX_STARTS)
    noise = (
        np.random.default_rng(0).normal(size=(count, len(row))) @ np.linalg.cholesky(covariance).T
    )
    theta = np.resize(MULTIPLES, count)[:, None] * (estimate.theta + noise)
    along = covariance @ row
    return theta + np.outer(b - theta @ row, along / (row @ along))


def _grams(X: Array, w: Array) -> Array:
    """Return XᵀWX for each row of weights, with a trace of a ridge so that all can be inverted."""
    grams = (X.T * w[:, None]) @ X
    ridge = 1e-10 * (X**2).sum(axis=0) * (w.max(axis=1, keepdims=True) + 1e-100)
    return grams + ridge[:, None] * np.eye(X.shape[1])
