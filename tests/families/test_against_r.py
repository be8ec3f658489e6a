"""The further families against R's answers, from tests/reference/families.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close

REFERENCE = Path(__file__).parents[1] / "reference"
ANSWERS = json.loads((REFERENCE / "families.json").read_text())
COLUMNS = ["glucose", "visits", "age", "arm", "years", "copies"]
D = pd.read_csv(REFERENCE / "patients.csv")[COLUMNS].dropna()


def check(fit, answer):
    close(fit.coef, answer["coef"], rtol=1e-6, atol=0)
    close(fit.se, answer["se"], rtol=1e-6, atol=0)
    close(fit.tidy()["p_value"], answer["p_value"], rtol=1e-3, atol=0)
    close([fit.deviance, fit.null_deviance, fit.dispersion, fit.aic, fit.bic], answer["statistics"])


@pytest.mark.parametrize("case", [name for name in ANSWERS if " " in name])
def test_a_weighted_fit_of_amounts(case):
    family, link = case.split()
    fit = gl.glm("glucose ~ age + arm", D, family, link=link, weights="copies")
    check(fit, ANSWERS[case])
    close(fit.drop1()["deviance"], ANSWERS[case]["drop1"])


def test_r_squared_and_limits_for_a_new_observation():
    fit = gl.glm("glucose ~ age + arm", D, "gaussian", weights="copies")
    close(fit.glance().loc[0, ["r2", "r2_adjusted"]], ANSWERS["lm"]["r2"])
    limits = fit.predict_interval(D.head(3), interval="prediction", weight=2)
    close(limits[["estimate", "conf_low", "conf_high"]], ANSWERS["lm"]["limits"])
    with pytest.raises(gl.GlmError, match="weight=1"):
        fit.predict_interval(D.head(3), interval="prediction")
    with pytest.raises(gl.GlmError, match="normal errors"):
        fit.update(family="gamma").predict_interval(interval="prediction")


def test_the_negative_binomial_with_its_theta_in_every_refit():
    answer = ANSWERS["glm.nb"]
    d = D.assign(counts=D.visits * (1 + np.arange(1, len(D) + 1) % 4))
    fit = gl.glm("counts ~ age + arm", d, "negative_binomial", exposure="years", weights="copies")
    check(fit, answer)
    close([fit.theta, fit.theta_se], answer["theta"], rtol=1e-4)
    close(fit.drop1()[["statistic", "aic"]].T, [answer["lr"], answer["aic"]], rtol=1e-6)
    close(fit.anova()["statistic"], answer["lr"], rtol=1e-6)
    close(gl.anova(fit.update(". ~ . - arm"), fit)["statistic"].iloc[1], answer["lr"][1], rtol=1e-6)
