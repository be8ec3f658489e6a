"""The further families, from formula and DataFrame to coefficients and errors."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import glmlogit as gl

from .answers import check_estimates, named
from .run import Skip, against, figure
from .timing import best_time, peer_time

POWER = 1.5
THETA = 2.0


class Study(NamedTuple):
    family: str
    rows: int
    numbers: int
    levels: tuple
    peer: str
    target: float | None = None

    @property
    def predictors(self):
        return [f"x{j}" for j in range(self.numbers)] + [f"f{j}" for j in range(len(self.levels))]

    @property
    def formula(self):
        return "y ~ " + " + ".join(self.predictors)

    @property
    def link(self):
        return "identity" if self.family == "gaussian" else "log"

    def frame(self, run):
        rng = np.random.default_rng(0)
        rows = run.rows(self.rows)
        numbers = rng.normal(size=(rows, self.numbers))
        frame = pd.DataFrame(numbers, columns=self.predictors[: self.numbers])
        eta = 0.5 + numbers @ np.linspace(-0.3, 0.3, self.numbers)
        for j, size in enumerate(self.levels):
            codes = rng.integers(size, size=rows)
            frame[f"f{j}"] = pd.Categorical.from_codes(codes, [f"l{k:02}" for k in range(size)])
            eta += rng.normal(0, 0.3, size)[codes]
        mu = np.exp(eta)
        draws = {
            "gaussian": lambda: rng.normal(eta),
            "gamma": lambda: rng.gamma(2, mu / 2),
            "tweedie": lambda: rng.gamma(rng.poisson(np.sqrt(mu) / 2), 2 * np.sqrt(mu)),
            "negative_binomial": lambda: rng.negative_binomial(THETA, THETA / (THETA + mu)),
        }
        return frame.assign(y=draws[self.family]())


STUDIES = {
    "Gaussian, 1M rows": Study("gaussian", 1_000_000, 5, (10, 50), "glum", 5),
    "gamma, 1M rows": Study("gamma", 1_000_000, 5, (10, 50), "glum", 5),
    "Tweedie, 1M rows": Study("tweedie", 1_000_000, 5, (10, 50), "glum", 5),
    "negative binomial, 300,000 rows": Study(
        "negative_binomial", 300_000, 10, (), "statsmodels", 10
    ),
    "Gaussian, 500 rows": Study("gaussian", 500, 5, (), "statsmodels"),
    "gamma, 500 rows": Study("gamma", 500, 5, (), "statsmodels"),
    "negative binomial, 500 rows": Study("negative_binomial", 500, 5, (), "statsmodels"),
}


def ours(study, frame):
    power = POWER if study.family == "tweedie" else None
    fit = gl.glm(study.formula, frame, study.family, link=study.link, power=power)
    return fit.coef, fit.se


def glum(study, frame):
    """Give glum the frame's own categoricals, which is quicker than its formulas."""
    try:
        import glum
    except ImportError:
        raise Skip("glum is not installed") from None
    family = glum.TweedieDistribution(POWER) if study.family == "tweedie" else study.family
    model = glum.GeneralizedLinearRegressor(
        family=family, link=study.link, alpha=0, drop_first=True, gradient_tol=1e-6
    )
    X = frame[study.predictors]
    model.fit(X, frame["y"])
    errors = model.std_errors(X, frame["y"], robust=False, expected_information=True)
    names = ["Intercept", *model.feature_names_]
    return named(np.r_[model.intercept_, model.coef_], names), named(errors, names)


def statsmodels(study, frame):
    try:
        import statsmodels.api as sm
    except ImportError:
        raise Skip("statsmodels is not installed") from None
    X = frame[study.predictors].assign(Intercept=1.0)
    if study.family == "gaussian":
        fit = sm.OLS.from_formula(study.formula, frame).fit()
    elif study.family == "gamma":
        gamma = sm.families.Gamma(sm.families.links.Log())
        fit = sm.GLM.from_formula(study.formula, frame, family=gamma).fit()
    else:
        model = sm.NegativeBinomial(frame["y"], X, check_rank=False)
        fit = model.fit(method="newton", disp=False)
    return fit.params[X.columns], fit.bse[X.columns]


PEERS = {"glum": glum, "statsmodels": statsmodels}


def measure(run, name, study):
    frame = study.frame(run)
    own = best_time(partial(ours, study, frame))
    cells = {"glmlogit": figure(own.seconds)}
    if not run.peers:
        return cells
    theirs = peer_time(partial(PEERS[study.peer], study, frame))
    # statsmodels' negative binomial has the observed information, which differs in small samples.
    is_comparable = study.rows > 10_000 or study.family != "negative_binomial"
    coef, se = theirs.answer
    check_estimates(own.answer, (coef, se if is_comparable else None))
    ratio = theirs.seconds / own.seconds
    target = study.target if run.scale == 1 else None
    compared = against(ratio, at_least=target) if target else {"ratio": figure(ratio)}
    return {**cells, study.peer: figure(theirs.seconds), **compared}


def main(run):
    caption = (
        "Seconds. The largest have five numbers and factors of 10 and 50 levels; the negative "
        "binomial has ten numbers. The ratio is the peer's time over ours."
    )
    run.table("Further families", STUDIES, partial(measure, run), caption)
