"""The time to predict."""

from functools import partial

from .answers import check_close, our_fit
from .peers import statsmodels_fit
from .run import against, figure
from .timing import best_time
from .workloads import WORKLOADS, Workload

CAPTION = """\
Seconds to predict from 8 numbers and a 5-level factor. The ratio is our time over statsmodels'."""


def time_prediction(run, rows, target):
    small = WORKLOADS["small"]
    frame = small.frame()
    new = Workload(run.rows(rows), small.numbers, small.levels).frame()
    ours = best_time(partial(our_fit(small, frame).predict, new))
    cells = {"glmlogit": figure(ours.seconds)}
    if run.peers:
        theirs = best_time(partial(statsmodels_fit(small, frame).predict, new))
        check_close("predictions", theirs.answer, ours.answer, 1e-6)
        ratio = ours.seconds / theirs.seconds
        cells |= {"peer": figure(theirs.seconds), **against(ratio, at_most=target)}
    return cells


CASES = {
    "predict one row": partial(time_prediction, rows=1, target=0.25),
    "predict a million rows": partial(time_prediction, rows=1_000_000, target=0.5),
}


def main(run):
    run.table("Overheads", CASES, lambda name, case: case(run), CAPTION)
