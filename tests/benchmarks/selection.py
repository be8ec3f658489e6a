"""Stepwise selection beside R's `step`."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import glmlogit as gl

from .answers import check_close
from .r_peers import time_in_r
from .run import against, figure
from .timing import best_time
from .workloads import Workload

# The rows, the terms, and the target against R. A third of the terms have an effect.
CASES = {"step, 30 terms": (20_000, 30, 20), "step, small": (200, 9, 1)}


def simulate(workload):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(workload.rows, len(workload.terms)))
    slopes = np.linspace(0.05, 0.5, X.shape[1] // 3)
    y = rng.random(len(X)) < expit(X[:, : len(slopes)] @ slopes)
    return pd.DataFrame(X, columns=workload.terms).assign(y=1 * y)


def compare(run, name, case):
    rows, terms, target = case
    workload = Workload(rows, terms).scaled(run)
    frame = simulate(workload)
    seconds, ours = best_time(lambda: gl.glm(workload.formula, frame).step().steps[["aic"]])
    cells = {"steps": str(len(ours) - 1), "glmlogit": figure(seconds)}
    if run.r and (theirs := run.attempt("R's step", time_in_r, "step", workload, frame)):
        check_close("the paths of AIC", theirs.answer, ours, 1e-7, ours)
        cells |= {"R": figure(theirs.seconds), **against(theirs.seconds / seconds, at_least=target)}
    return cells


def main(run):
    caption = "Seconds to fit a logistic model of all terms, and select from it in both directions."
    run.table("Stepwise selection", CASES, partial(compare, run), caption)
