"""The cross-validated lasso beside adelie, glmnet, skglm and glum.

adelie needs numpy 1, so GLMLOGIT_LASSO_PYTHON may name the Python that has the peers.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import glmlogit as gl

from .lasso_peers import MISSING_PACKAGE
from .run import Skip, against, figure
from .timing import Timed, best_time

# The rows, the columns, and the target against the fastest peer. Ten columns have an effect.
CASES = {
    "50,000 x 100": (50_000, 100, 2),
    "500 x 5,000": (500, 5_000, 1),
    "300 x 20": (300, 20, None),
}
PEERS = "adelie", "adelie, threaded", "glmnet", "skglm", "glum"
SCRIPT = Path(__file__).with_name("lasso_peers.py")
PATIENCE = 4  # times our own seconds, after which a peer is stopped


def simulate(rows, columns):
    """Return standardised columns with a correlation of 0.2, and an outcome."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = np.linspace(1, 0.2, 10) * (-1) ** np.arange(10)
    return X, 1.0 * (rng.random(rows) < expit(X[:, :10] @ slopes))


def objective(X, y, strength, beta):
    eta = beta[0] + X @ beta[1:]
    return (np.logaddexp(0, eta) - y * eta).sum() + strength * abs(beta[1:]).sum()


def time_peer(peer, folder, limit):
    if peer == "glmnet":
        command = ["Rscript", SCRIPT.with_suffix(".R")]
    else:
        command = [os.environ.get("GLMLOGIT_LASSO_PYTHON", sys.executable), SCRIPT, peer]
    if not shutil.which(command[0]):
        raise Skip(f"{command[0]} is not on PATH")
    done = subprocess.run([*command, folder, str(limit)], capture_output=True, text=True)
    if done.returncode == -signal.SIGALRM:
        raise Skip(f"it was stopped after {limit} s")
    if done.returncode == MISSING_PACKAGE:
        raise Skip("it is not installed")
    if done.returncode:
        raise RuntimeError(done.stderr)
    answer = np.fromfile(folder / "answer")
    return Timed(answer[0], answer[1:])


def compare(run, name, case):
    rows, columns, target = case
    X, y = simulate(max(int(rows * run.scale), 100), columns)
    frame = pd.DataFrame(np.c_[y, X], columns=["y", *(f"x{j}" for j in range(columns))])
    seconds, fit = best_time(lambda: gl.glm("y ~ .", frame, penalty="cv", l1_ratio=1))
    ours = objective(X, y, fit.penalty, fit.coef.to_numpy())
    cells = {"kept": str(np.count_nonzero(fit.coef) - 1), "glmlogit": figure(seconds)}
    times = []
    with tempfile.TemporaryDirectory() as directory:
        folder = Path(directory)
        X.tofile(folder / "X")
        y.tofile(folder / "y")
        (np.r_[fit.cv["penalty"], fit.penalty] / len(y)).tofile(folder / "strengths")
        for peer in PEERS if run.peers else ():
            limit = round(PATIENCE * seconds) + 2
            if (run.r or peer != "glmnet") and (
                theirs := run.attempt(peer, time_peer, peer, folder, limit)
            ):
                excess = objective(X, y, fit.penalty, theirs.answer) / ours - 1
                assert -1e-12 < excess < 1e-2, f"{peer}'s objective differs by {excess:.1e}"
                cells[peer] = figure(theirs.seconds)
                times.append(theirs.seconds)
    if not times:
        return cells
    ratio = min(times) / seconds
    return cells | (against(ratio, at_least=target) if target else {"ratio": figure(ratio)})


def main(run):
    caption = (
        "Seconds to try about 50 values of λ in five folds and fit the best. Peers get the same "
        "values and a ready matrix, and none reaches a lower objective."
    )
    run.table("Cross-validated lasso", CASES, partial(compare, run), caption)
