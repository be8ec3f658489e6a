"""Mixed models beside GPBoost, glmmTMB and lme4, and how their cost grows."""

import importlib.util
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import glmlogit as gl

from .r_peers import time_in_r
from .run import Disagreement, Skip, against, figure
from .timing import RUN_ONCE_ABOVE, Timed, added_megabytes, best_time

NUMBERS = [f"x{j}" for j in range(8)]


@dataclass(frozen=True)
class Study:
    rows: int
    groups: int
    crossed: int = 0  # the levels of a second grouping
    slope: bool = False

    link = "logit"
    weights = None

    @property
    def formula(self):
        random = "(x0 | g)" if self.slope else "(1 | g) + (1 | h)" if self.crossed else "(1 | g)"
        return f"y ~ {' + '.join(NUMBERS)} + {random}"

    def scaled(self, factor):
        groups = max(round(self.groups * factor), 10)
        return replace(self, rows=max(round(self.rows * factor), 200), groups=groups)

    def frame(self):
        rng = np.random.default_rng(0)
        d = pd.DataFrame({name: rng.normal(size=self.rows) for name in NUMBERS})
        eta = d.to_numpy() @ np.linspace(-0.5, 0.5, len(NUMBERS)) - 0.5
        d["g"] = rng.integers(self.groups, size=self.rows)
        eta += rng.normal(size=self.groups)[d.g]
        if self.slope:
            eta += 0.5 * rng.normal(size=self.groups)[d.g] * d.x0.to_numpy()
        if self.crossed:
            d["h"] = rng.integers(self.crossed, size=self.rows)
            eta += 0.5 * rng.normal(size=self.crossed)[d.h]
        return d.assign(y=1 * (rng.random(self.rows) < expit(eta)))


def ours(study, frame, points):
    fit = gl.mixed(study.formula, frame, points=points)
    return fit.coef.to_numpy(), fit.se.to_numpy(), fit.loglik


@cache
def gpboost(study):
    """Return the better of its times on every core and on one."""
    if not importlib.util.find_spec("gpboost"):
        raise Skip("gpboost is not installed")
    from gpboost import GPModel

    frame = study.frame()

    def work(**options):
        groups = frame[["g", "h"] if study.crossed else ["g"]].to_numpy()
        X = np.c_[np.ones(len(frame)), frame[NUMBERS]]
        with redirect_stdout(sys.stderr):  # its notices would land among the tables
            model = GPModel(group_data=groups, likelihood="bernoulli_logit", **options)
            model.fit(y=frame.y.to_numpy(float), X=X)
            coef, se = np.asarray(model.get_coef(std_err=True))
        return coef, se, -model.get_current_neg_log_likelihood()

    threaded = best_time(work)
    if threaded.seconds > RUN_ONCE_ABOVE:
        return threaded
    with threadpool_limits(1):
        alone = best_time(partial(work, num_parallel_threads=1))
    return min(threaded, alone, key=lambda timed: timed.seconds)


def in_r(task, study):
    seconds, table = time_in_r(task, study, study.frame())
    return Timed(seconds, (*table[["estimate", "std_error"]].to_numpy().T, table["loglik"].iloc[0]))


PEERS = {"GPBoost": gpboost, "glmer": partial(in_r, "glmer"), "glmmTMB": partial(in_r, "glmmTMB")}
INTERCEPT = Study(100_000, 5_000)
CASES = {  # the study, our points, the peer, and the ratio that is aimed at
    "one intercept, Laplace": (INTERCEPT, 1, "GPBoost", 2),
    "one intercept, quadrature": (INTERCEPT, None, "GPBoost", 1),
    "one intercept, quadrature, beside R": (INTERCEPT, None, "glmer", 100),
    "crossed intercepts": (Study(100_000, 3_000, crossed=300), None, "GPBoost", 4),
    "random slope, quadrature": (Study(50_000, 2_000, slope=True), None, "glmmTMB", 10),
}


def compare(run, name, case):
    study, points, peer, target = case
    study = study.scaled(run.scale)
    frame = study.frame()
    seconds, (coef, se, loglik) = best_time(partial(ours, study, frame, points))
    cells = {"rows": f"{study.rows:,}", "groups": f"{study.groups:,}", "seconds": figure(seconds)}
    if not run.peers or (peer != "GPBoost" and not run.r):
        return cells
    if not (theirs := run.attempt(f"{peer} on {name}", PEERS[peer], study)):
        return cells
    # Every peer uses Laplace's approximation, so that is what its answer is held against. The
    # intercept's error is left out: with crossed groups, GPBoost's can be twice too large.
    coef, se, laplace = ours(study, frame, 1)
    their_coef, their_se, their_loglik = theirs.answer
    if (abs(their_coef - coef) > 0.5 * se).any() or (abs(their_se / se - 1)[1:] > 0.1).any():
        raise Disagreement(f"{peer} has {their_coef} ± {their_se}, and we have {coef} ± {se}")
    return cells | {
        "peer": peer,
        "its seconds": figure(theirs.seconds),
        **against(theirs.seconds / seconds, at_least=target),
        "gain in log-likelihood": f"{loglik - their_loglik:.3f}",
        "gain by Laplace": f"{laplace - their_loglik:.3f}",
    }


def grow(run, name, case):
    study, points = case
    small, large = study.scaled(run.scale), study.scaled(10 * run.scale)
    before = best_time(partial(ours, small, small.frame(), points)).seconds
    work = partial(ours, large, large.frame(), points)
    after = best_time(work).seconds
    return {
        "rows": f"{small.rows:,}",
        "seconds": figure(before),
        "at 10x": figure(after),
        **against(after / before, at_most=12),
        "added MB at 10x": figure(added_megabytes(work)),
    }


def main(run):
    caption = "From a DataFrame to coefficients, errors and log-likelihood, with eight numbers."
    run.table("Mixed models", CASES, partial(compare, run), caption)
    growing = {
        "growth: one intercept, Laplace": (INTERCEPT, 1),
        "growth: one intercept, quadrature": (INTERCEPT, None),
        "growth: random slope, quadrature": (Study(100_000, 4_000, slope=True), None),
        "growth: crossed with 300 levels": (Study(100_000, 3_000, crossed=300), None),
    }
    caption = "glmlogit alone, at ten times the rows and groups."
    run.table("Growth of mixed models", growing, partial(grow, run), caption)
