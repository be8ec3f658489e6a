"""Surveys and GEE, from a DataFrame to coefficients and errors."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import glmlogit as gl

from .answers import check_close
from .peers import require
from .r_peers import estimates_in_r
from .run import against, figure
from .timing import best_time, peer_time
from .workloads import Workload

NUMBERS = [f"x{j}" for j in range(8)]
FORMULA = f"y ~ {' + '.join(NUMBERS)}"
DESIGN = gl.Survey(weights="w", cluster="psu", strata="stratum")
CLUSTER_SIZE = 15
PSUS_A_STRATUM = 20


def with_outcome(clusters):
    """Return eight numbers and a binary outcome that is correlated within these clusters."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(clusters), len(NUMBERS)))
    eta = x @ np.linspace(-0.4, 0.4, len(NUMBERS)) + rng.normal(size=clusters.max() + 1)[clusters]
    return pd.DataFrame(x, columns=NUMBERS).assign(y=rng.binomial(1, expit(eta - 0.5)))


def sample(rows):
    rng = np.random.default_rng(1)
    clusters = rng.integers(PSUS_A_STRATUM * max(rows // 5_000, 2), size=rows)
    stratum, psu = np.divmod(clusters, PSUS_A_STRATUM)
    return with_outcome(clusters).assign(stratum=stratum, psu=psu, w=rng.lognormal(5, 0.5, rows))


def visits(rows):
    patient = np.arange(rows) // CLUSTER_SIZE
    return with_outcome(patient).assign(patient=patient)


def ours(frame, **options):
    fit = gl.glm(FORMULA, frame, **options)
    return fit.coef, fit.se


def svyglm(frame):
    return estimates_in_r("svyglm", Workload(len(frame), len(NUMBERS)), frame, FORMULA)


def svy(frame):
    package = require("svy")
    table = require("polars").from_pandas(frame)  # Its own kind of frame, so this is not timed.

    def fit():
        design = package.Design(stratum="stratum", psu="psu", wgt="w")
        found = package.Sample(table, design).glm.fit(y="y", x=NUMBERS, family="binomial")
        return found.to_polars()["estimate", "std_err"].to_numpy().T

    return peer_time(fit)


def statsmodels(frame):
    api = require("statsmodels.api")

    def fit():
        X = api.add_constant(frame[NUMBERS].to_numpy())
        structure = {"family": api.families.Binomial(), "cov_struct": api.cov_struct.Exchangeable()}
        found = api.GEE(frame["y"].to_numpy(), X, frame["patient"].to_numpy(), **structure).fit()
        return found.params, found.bse

    return peer_time(fit)


SURVEY = sample, {"survey": DESIGN}
GEE = visits, {"cluster": "patient", "correlation": "exchangeable"}
# The data and our options, the rows, the peer, and the target.
CASES = {
    "survey, R svyglm": (SURVEY, 500_000, svyglm, 10),
    "survey, svy": (SURVEY, 500_000, svy, 2),
    "small survey, svy": (SURVEY, 2_000, svy, 1),
    "GEE, statsmodels": (GEE, 75_000, statsmodels, 20),
    "small GEE, statsmodels": (GEE, 1_500, statsmodels, 2),
}


def compare(run, name, case):
    (make, options), rows, peer, target = case
    frame = make(run.rows(rows))
    seconds, (coef, se) = best_time(partial(ours, frame, **options))
    cells = {"rows": f"{len(frame):,}", "glmlogit": figure(seconds)}
    wanted = run.r if peer is svyglm else run.peers
    if wanted and (theirs := run.attempt(f"the peer of {name}", peer, frame)):
        check_close("coefficients, in standard errors,", theirs.answer[0], coef, 0.02, se)
        check_close("standard errors", theirs.answer[1], se, 0.02)
        ratio = against(theirs.seconds / seconds, at_least=target)
        cells |= {"peer": figure(theirs.seconds), **ratio}
    return cells


def main(run):
    caption = (
        f"Seconds for a logit of 8 numbers. A stratum has {PSUS_A_STRATUM} clusters and about "
        f"5,000 rows; a cluster of GEE has {CLUSTER_SIZE} rows."
    )
    run.table("Surveys and GEE", CASES, partial(compare, run), caption)
