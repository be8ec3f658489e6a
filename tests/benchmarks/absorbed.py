"""Poisson models with absorbed effects, from formula and DataFrame to clustered errors."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import glmlogit as gl

from .answers import check_estimates
from .r_peers import estimates_in_r
from .run import Skip, against, figure
from .timing import added_megabytes, best_time
from .workloads import Workload

COLUMNS = [f"x{j}" for j in range(5)]


def with_outcome(rng, frame, effects):
    """Add columns that are correlated with the effects, and counts."""
    X = rng.normal(size=(len(frame), len(COLUMNS))) + 0.3 * effects[:, None]
    frame[COLUMNS] = X
    return frame.assign(y=rng.poisson(np.exp(effects + X @ np.linspace(-0.2, 0.2, len(COLUMNS)))))


def panel(rows, units, periods):
    rng = np.random.default_rng(0)
    unit, period = rng.integers(units, size=rows), rng.integers(periods, size=rows)
    effects = rng.normal(0, 0.5, units)[unit] + rng.normal(0, 0.5, periods)[period]
    frame = pd.DataFrame({"unit": unit, "period": period, "cluster": unit})
    return with_outcome(rng, frame, effects)


def trade(rows):
    rng = np.random.default_rng(0)
    shape = 30, 30, max(rows // 9000, 1), 10
    origin, destination, good, year = np.indices(shape).reshape(4, -1)
    supply, demand = rng.normal(size=(2, *shape[1:]))
    frame = pd.DataFrame({"origin": origin, "destination": destination, "good": good, "year": year})
    frame["cluster"] = 30 * origin + destination
    return with_outcome(rng, frame, supply[origin, good, year] + demand[destination, good, year])


# The rows, what makes them, the absorbed factors, and each peer's target.
STUDIES = {
    "30,000 and 1,000 levels": (
        1_000_000,
        partial(panel, units=30_000, periods=1_000),
        "unit + period",
        {"pyfixest": 3, "fixest": 1},
    ),
    "gravity": (
        180_000,
        trade,
        "origin^good^year + destination^good^year",
        {"pyfixest": None, "fixest": None},
    ),
    "100 and 10 levels": (
        1_000,
        partial(panel, units=100, periods=10),
        "unit + period",
        {"pyfixest": None, "fixest": None},
    ),
}


def ours(formula, frame):
    fit = gl.glm(formula, frame, "poisson", cluster="cluster")
    return fit.coef, fit.se


def pyfixest(formula, frame):
    try:
        import pyfixest as pf
    except ImportError:
        raise Skip("pyfixest is not installed") from None

    def work(frame=frame):
        with warnings.catch_warnings(action="ignore"):
            options = {"ssc": pf.ssc(k_adj=False), "copy_data": False, "lean": True}
            fit = pf.fepois(formula, frame, vcov={"CRV1": "cluster"}, **options)
        return fit.coef(), fit.se()

    work(frame.head(20_000))  # whatever it compiles is not timed
    return best_time(work)


def fixest(formula, frame):
    return estimates_in_r("fepois", Workload(len(frame), len(COLUMNS)), frame, formula)


PEERS = {"pyfixest": pyfixest, "fixest": fixest}


def measure(run, name, case):
    (rows, make, factors, targets), peer = case
    frame = make(run.rows(rows))
    formula = f"y ~ {' + '.join(COLUMNS)} | {factors}"
    work = partial(ours, formula, frame)
    own = best_time(work)
    cells = {"glmlogit": figure(own.seconds), "added MB": figure(added_megabytes(work))}
    if not (run.r if peer == "fixest" else run.peers):
        return cells
    theirs = PEERS[peer](formula, frame)
    check_estimates(own.answer, theirs.answer)
    ratio = theirs.seconds / own.seconds
    target = targets[peer] if run.scale == 1 else None
    compared = against(ratio, at_least=target) if target else {"ratio": figure(ratio)}
    return {**cells, "peer": figure(theirs.seconds), **compared}


def main(run):
    cases = {f"{name}, {peer}": (study, peer) for name, study in STUDIES.items() for peer in PEERS}
    caption = "Seconds for five numeric columns. The ratio is the peer's time over ours."
    run.table("Absorbed Poisson, with clustered errors", cases, partial(measure, run), caption)
