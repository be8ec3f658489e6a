"""Conditional logistic regression, from formula and DataFrame to coefficients and errors."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import glmlogit as gl

from .answers import check_estimates
from .r_peers import estimates_in_r
from .run import Skip, against, figure
from .timing import best_time
from .workloads import Workload

COLUMNS = [f"x{j}" for j in range(5)]
FORMULA = "y ~ " + " + ".join(COLUMNS)


class Study(NamedTuple):
    sets: int
    cases: int
    controls: int
    targets: dict  # by peer; None is timed without a target

    def frame(self, run):
        size = self.cases + self.controls
        sets = max(run.rows(self.sets * size) // size, 1)
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.normal(size=(sets * size, len(COLUMNS))), columns=COLUMNS)
        risk = frame @ np.linspace(-0.5, 0.5, len(COLUMNS)) + rng.gumbel(size=len(frame))
        frame["set"] = np.arange(sets).repeat(size)
        return frame.assign(y=1 * (risk.groupby(frame["set"]).rank() > self.controls))


STUDIES = {
    "5,000 sets of 1:4": Study(5000, 1, 4, {"statsmodels": 100, "R clogit": 2}),
    "100 sets of 1:2": Study(100, 1, 2, {"statsmodels": None, "R clogit": None}),
    "2,000 sets of 3:7": Study(2000, 3, 7, {"R clogit": None}),
    "50 sets of 100:400": Study(50, 100, 400, {"R clogit": None}),
}


def ours(frame):
    fit = gl.conditional(FORMULA, frame, strata="set")
    return fit.coef, fit.se


def statsmodels(frame):
    try:
        from statsmodels.discrete.conditional_models import ConditionalLogit
    except ImportError:
        raise Skip("statsmodels is not installed") from None

    def work():
        fit = ConditionalLogit(frame["y"], frame[COLUMNS], groups=frame["set"]).fit(disp=False)
        return fit.params, fit.bse

    return best_time(work)


def clogit(frame):
    workload = Workload(len(frame), len(COLUMNS))
    return estimates_in_r("clogit", workload, frame, f"{FORMULA} + strata(set)")


PEERS = {"statsmodels": statsmodels, "R clogit": clogit}


def measure(run, name, case):
    study, peer = case
    frame = study.frame(run)
    own = best_time(partial(ours, frame))
    cells = {"glmlogit": figure(own.seconds)}
    if not (run.r if peer == "R clogit" else run.peers):
        return cells
    theirs = PEERS[peer](frame)
    check_estimates(own.answer, theirs.answer)
    ratio = theirs.seconds / own.seconds
    target = study.targets[peer] if run.scale == 1 else None
    compared = against(ratio, at_least=target) if target else {"ratio": figure(ratio)}
    return {**cells, "peer": figure(theirs.seconds), **compared}


def main(run):
    cases = {
        f"{name}, {peer}": (study, peer)
        for name, study in STUDIES.items()
        for peer in study.targets
    }
    caption = "Seconds for five numeric columns. The ratio is the peer's time over ours."
    run.table("Conditional logistic regression", cases, partial(measure, run), caption)
