"""Time one Python peer's cross-validated lasso: `python lasso_peers.py PEER FOLDER LIMIT`.

It doesn't import glmlogit, so it can run in an environment with another numpy. Each peer gets
standardised columns, fits the path in five folds, scores it, and fits all rows at the last λ given.
"""

import importlib.util
import os
import signal
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

MISSING_PACKAGE = 3


def adelie(X, y, strengths, threads=1):
    import adelie as ad

    state = ad.grpnet(
        X,
        ad.glm.binomial(y),
        lmda_path=strengths,
        early_exit=False,
        progress_bar=False,
        n_threads=threads,
    )
    return np.c_[state.intercepts, state.betas.toarray()]


def skglm(X, y, strengths):
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(warm_start=True)
    fits = (model.set_params(alpha=strength).fit(X, y) for strength in strengths)
    return np.array([np.r_[fit.intercept_, fit.coef_.ravel()] for fit in fits])


def glum(X, y, strengths):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial", l1_ratio=1, alpha_search=True, alpha=list(strengths)
    )
    model.fit(X, y)
    return np.c_[model.intercept_path_, model.coef_path_]


def search(path, X, y, strengths, chosen):
    held_out_loss = np.zeros(len(strengths))
    for fold in range(5):
        held = np.arange(len(y)) % 5 == fold
        fits = path(np.asfortranarray(X[~held]), y[~held], strengths)
        eta = fits[:, :1] + fits[:, 1:] @ X[held].T
        held_out_loss[: len(fits)] += (np.logaddexp(0, eta) - y[held] * eta).sum(axis=1)
    return path(np.asfortranarray(X), y, strengths[strengths >= chosen])[-1]


def main(peer, folder, limit):
    if not importlib.util.find_spec(peer.split(",")[0]):
        return MISSING_PACKAGE
    y, strengths = np.fromfile(folder / "y"), np.fromfile(folder / "strengths")
    X = np.fromfile(folder / "X").reshape(len(y), -1)
    threaded = partial(adelie, threads=os.cpu_count())
    path = {"adelie": adelie, "adelie, threaded": threaded, "skglm": skglm, "glum": glum}[peer]
    path(np.asfortranarray(X[:200, :5]), y[:200], strengths[:2])  # imports and compiles
    signal.alarm(limit)  # ends the process after so many seconds
    start = time.perf_counter()
    answer = search(path, X, y, strengths[:-1], strengths[-1])
    np.r_[time.perf_counter() - start, answer].tofile(folder / "answer")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
