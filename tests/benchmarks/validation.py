"""Harrell's bootstrap beside rms's `validate`."""

from functools import partial

import glmlogit as gl

from .answers import check_close
from .r_peers import time_in_r
from .run import against, figure
from .selection import simulate
from .timing import best_time
from .workloads import Workload

# The rows and the terms.
CASES = {
    "validate, 5,000 x 20": (5_000, 20),
    "validate, 2,000 x 15": (2_000, 15),
    "validate, 300 x 9": (300, 9),
}
TARGET = 10
CHANCE = 0.04  # the two draw different resamples


def compare(run, name, case):
    workload = Workload(*case).scaled(run)
    frame = simulate(workload)
    fit = gl.glm(workload.formula, frame, progress=False)
    seconds, ours = best_time(lambda: fit.validate(200)["corrected"])
    cells = {"glmlogit": figure(seconds)}
    if run.r and (theirs := run.attempt("rms", time_in_r, "validate", workload, frame)):
        want = theirs.answer.iloc[:, 0]
        check_close("the corrected measures", want, ours[want.index], CHANCE, 1.0)
        cells |= {
            "rms": figure(theirs.seconds),
            **against(theirs.seconds / seconds, at_least=TARGET),
        }
    return cells


def main(run):
    caption = "Seconds to correct a logistic model's measures for optimism, by 200 resamples."
    run.table("Validation", CASES, partial(compare, run), caption)
