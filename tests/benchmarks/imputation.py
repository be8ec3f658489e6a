"""Multiple imputation, from formula and incomplete DataFrame to pooled coefficients and errors."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import glmlogit as gl

from .r_peers import estimates_in_r
from .run import against, figure
from .timing import best_time
from .workloads import Workload

COLUMNS = [f"x{j}" for j in range(10)]
FORMULA = "y ~ " + " + ".join(COLUMNS)
IMPUTE = gl.Impute(m=5, rounds=20)  # as in peers.R
STUDIES = {  # rows, whether two of the incomplete columns are factors, and the target
    "10,000 rows of numbers": (10_000, False, 10),
    "10,000 rows with factors": (10_000, True, 10),
    "300 rows with factors": (300, True, None),
}


def incomplete(rows, factors):
    """Five of ten correlated columns each lack a fifth of their values, more often if y is 1."""
    rng = np.random.default_rng(0)
    values = 0.5 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, len(COLUMNS)))
    frame = pd.DataFrame(values, columns=COLUMNS)
    y = 1 * (rng.random(rows) < expit(values @ np.linspace(-0.5, 0.5, len(COLUMNS))))
    if factors:
        frame["x3"] = pd.cut(frame["x3"], [-np.inf, 0, np.inf], labels=["a", "b"], ordered=False)
        frame["x4"] = pd.qcut(frame["x4"], 4, labels=list("abcd")).cat.as_unordered()
    for name in COLUMNS[:5]:
        frame[name] = frame[name].mask(rng.random(rows) < 0.15 + 0.1 * y)
    return frame.assign(y=y)


def ours(frame):
    fit = gl.glm(FORMULA, frame, missing=IMPUTE)
    return fit.coef, fit.se


def measure(run, name, study):
    rows, factors, target = study
    frame = incomplete(run.rows(rows), factors)
    own = best_time(partial(ours, frame))
    cells = {"glmlogit": figure(own.seconds)}
    if not run.r:
        return cells
    theirs = estimates_in_r("mice", Workload(len(frame), len(COLUMNS)), frame, FORMULA)
    # Both draw at random, so they can agree only to within their Monte Carlo errors.
    (coef, se), (peer_coef, peer_se) = (map(np.asarray, x.answer) for x in (own, theirs))
    assert (abs(coef - peer_coef) < 1.25 * se).all(), "the estimates differ"
    assert 0.85 < np.median(se / peer_se) < 1.18, "the standard errors differ"
    ratio = theirs.seconds / own.seconds
    has_target = target and run.scale == 1
    compared = against(ratio, at_least=target) if has_target else {"ratio": figure(ratio)}
    return {**cells, "mice": figure(theirs.seconds), **compared}


def main(run):
    caption = "Seconds for 5 imputations of 20 rounds. The ratio is mice's time over ours."
    run.table("Multiple imputation", STUDIES, partial(measure, run), caption)
