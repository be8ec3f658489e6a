"""Table 1 of six numbers and four factors in two arms, beside the tableone package."""

from functools import partial

import numpy as np
import pandas as pd

import glmlogit as gl

from .answers import check_close
from .run import Skip, against, figure
from .timing import best_time

NUMBERS = [f"x{j}" for j in range(6)]
SKEWED = NUMBERS[4:]
FACTORS = {"sex": 2, "smoking": 3, "stage": 4, "site": 10}
COLUMNS = [*NUMBERS, *FACTORS]
CASES = {  # rows, and the target
    "500 rows": (500, None),
    "a million rows": (1_000_000, 5),
}


def make_frame(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 10, (rows, len(NUMBERS))), columns=NUMBERS)
    frame[SKEWED] = np.exp(frame[SKEWED] / 10)
    frame["x0"] = frame["x0"].mask(rng.random(rows) < 0.05)
    for name, levels in (FACTORS | {"arm": 2}).items():
        frame[name] = rng.choice([f"{name} {k}" for k in range(levels)], rows)
    return frame


def ours(frame):
    table = gl.table_one(frame, COLUMNS, "arm", median=SKEWED, p_values=True)
    return table.to_frame().query("variable == 'x0' and group != 'Overall'")["mean"]


def tableone(frame):
    try:
        from tableone import TableOne
    except ImportError:
        raise Skip("tableone is not installed") from None

    def work():
        kinds = {"categorical": list(FACTORS), "continuous": NUMBERS, "nonnormal": SKEWED}
        table = TableOne(frame, COLUMNS, groupby="arm", smd=True, pval=True, **kinds)
        return table.cont_describe.loc["x0", "mean"]

    return best_time(work)


def measure(run, name, case):
    rows, target = case
    frame = make_frame(run.rows(rows))
    own = best_time(partial(ours, frame))
    cells = {"glmlogit": figure(own.seconds)}
    if not run.peers:
        return cells
    theirs = tableone(frame)
    check_close("means", theirs.answer, own.answer, 1e-9)
    ratio = theirs.seconds / own.seconds
    is_judged = target and run.scale == 1
    compared = against(ratio, at_least=target) if is_judged else {"ratio": figure(ratio)}
    return {**cells, "tableone": figure(theirs.seconds), **compared}


def main(run):
    caption = "Seconds, with SMDs and p-values. The ratio is the peer's time over ours."
    run.table("Table 1", CASES, partial(measure, run), caption)
