"""Inputs on which a poor algorithm takes a hundred times as long as it should."""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import glmlogit as gl

from .run import Disagreement, figure

SPARSE_FORMULA = "y ~ x + factor(g) * factor(h) + factor(k)"
TARGET = 2.0  # seconds


def sparse_interaction(seed, rows):
    """About 1% events, in 200 cells of very uneven size."""
    rng = np.random.default_rng(seed)
    g = rng.choice(40, rows, p=rng.dirichlet(np.ones(40)))
    h = rng.choice(5, rows, p=rng.dirichlet(np.ones(5)))
    k, x = rng.integers(5, size=rows), rng.normal(size=rows)
    y = rng.random(rows) < expit(-5 + 0.5 * x + 0.5 * rng.normal(size=40)[g])
    return pd.DataFrame({"x": x, "g": g, "h": h, "k": k, "y": y})


def rare_events(seed, rows, numbers, levels=()):
    """About 1.5% events, with standard normal numbers and factors of these sizes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, numbers))).add_prefix("x")
    for j, size in enumerate(levels):
        frame[f"g{j}"] = pd.Categorical(rng.integers(size, size=rows))
    return frame.assign(y=rng.random(rows) < expit(-4.3 + 0.5 * frame["x0"]))


def sparse_fits(run):
    for seed in range(200):
        yield partial(gl.glm, SPARSE_FORMULA, sparse_interaction(seed, run.rows(120_000)))


def firth_summary(frame):
    if "penalised profile" not in " ".join(
        str(gl.glm("y ~ .", frame, method="firth").summary()).split()
    ):
        raise Disagreement("the summary was not profiled")


def firth_summaries(numbers, levels, run):
    for seed in range(3):
        yield partial(firth_summary, rare_events(seed, run.rows(4800), numbers, levels))


def booleans(count):
    """Return the formula of one product of this many booleans, and its data."""
    frame = pd.DataFrame(np.random.default_rng(0).random((2000, count + 1)) < 0.5).add_prefix("b")
    return f"b{count} ~ " + ":".join(frame.columns[:-1]), frame


def ten_factors(run):
    yield partial(gl.glm, *booleans(10))


def refuse(formula, frame):
    try:
        gl.glm(formula, frame)
    except gl.GlmError:
        return
    raise Disagreement("the model was not refused")


def fourteen_factors(run):
    yield partial(refuse, *booleans(14))


CASES = {
    "sparse interaction, 120,000 rows": sparse_fits,
    "Firth summary, 4,800 rows, 85 numbers": partial(firth_summaries, 85, ()),
    "Firth summary, 4,800 rows, 8 numbers, 80 levels": partial(firth_summaries, 8, (40, 30, 10)),
    "b0:b1:...:b9": ten_factors,
    "b0:b1:...:b13, refused": fourteen_factors,
}


def time_case(run, name, case):
    seconds = []
    for work in case(run):
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            work()
        seconds.append(time.perf_counter() - start)
    return {
        "data sets": len(seconds),
        "median": figure(np.median(seconds)),
        "slowest": figure(max(seconds)),
        "target": f"<= {TARGET:g}",
        "met": "yes" if max(seconds) <= TARGET else "NO",
    }


def main(run):
    run.table("Stalls", CASES, partial(time_case, run), "Seconds of one run on each data set.")
