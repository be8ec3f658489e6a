"""Average predictions of a model that has an effect for each cluster."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly

FORMULAS = ["k ~ g + factor(firm)", "k ~ g | firm"]
FIRM = np.repeat(np.arange(30), 8)
LEVEL = np.exp(np.linspace(1, 2, 30))[FIRM]
G = np.tile([0, 1], 120)


def panel(rng):
    """Return overdispersed counts, whose mean is `LEVEL` where g is 0."""
    mu = LEVEL * 1.2**G * rng.gamma(5, 1 / 5, 240)
    return pd.DataFrame({"firm": FIRM, "g": G, "k": rng.poisson(mu)})


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_overall_mean_has_the_error_of_independent_rows(formula):
    d = panel(np.random.default_rng(0))
    fit = quietly(gl.glm, formula, d, "gaussian", cluster="firm")
    residuals = fit.residuals("response")
    want = np.sqrt((residuals**2).sum() * 240 / fit.df_residual) / 240
    close(fit.marginal_means({"g": [0.5]}).std_error, [want])


def test_absorbed_effects_give_the_errors_of_a_factor():
    d = panel(np.random.default_rng(1))
    d["x"] = np.random.default_rng(2).normal(size=240)
    fits = [
        quietly(gl.glm, formula.replace("g", "g + x"), d, "poisson", cluster="firm")
        for formula in FORMULAS
    ]
    close(*(fit.marginal_means("g").std_error for fit in fits))
    close(*(fit.marginal_effects("x").std_error for fit in fits))


def test_the_error_of_a_mean_matches_its_spread():
    rng = np.random.default_rng(3)
    fits = (gl.glm(FORMULAS[1], panel(rng), "poisson", cluster="firm") for _ in range(60))
    means = pd.concat(fit.marginal_means("g").head(1) for fit in fits)
    assert means.std_error.mean() == pytest.approx(means.estimate.std(), rel=0.2)
