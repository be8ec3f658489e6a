"""Average slopes against the derivative written out."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmlogit as gl
from tests.helpers import close, quietly
from tests.properties.kinds import D

TERMS = {
    "log(x + 1)": lambda x: 1 / (x + 1),
    "log(x + 0.000001)": lambda x: 1 / (x + 1e-6),
    "sqrt(x + 1)": lambda x: 0.5 / np.sqrt(x + 1),
    "atan(x)": lambda x: 1 / (1 + x**2),
    "np.arcsinh(x)": lambda x: 1 / np.sqrt(1 + x**2),
    "pmin(x, 2.5)": lambda x: 1 * (x < 2.5),
    "I(1 / (x + 1))": lambda x: -1 / (x + 1) ** 2,
}


def spending(sigma):
    rng = np.random.default_rng(0)
    x = rng.lognormal(6, sigma, 500).round() * (rng.random(500) > 0.3)
    return {"x": x, "y": rng.random(500) < expit(0.1 * np.log1p(x) - 0.5)}


@pytest.mark.parametrize("sigma", [2, 5])
@pytest.mark.parametrize("term", TERMS)
def test_the_slope_of_a_skewed_column(term, sigma):
    d = spending(sigma)
    fit = gl.glm(f"y ~ {term}", d)
    p, b, derivative = fit.fitted, fit.coef.iloc[1], TERMS[term](d["x"])
    value = (fit.predict(type="link") - fit.coef.iloc[0]) / b
    unit = p * (1 - p) * derivative
    gradient = np.array(
        [(unit * b * (1 - 2 * p)).mean(), (unit * (1 + b * (1 - 2 * p) * value)).mean()]
    )
    want = [b * unit.mean(), np.sqrt(gradient @ fit.vcov @ gradient)]
    close(fit.marginal_effects().iloc[0, :2], want, rtol=1e-5, atol=0)


@pytest.mark.parametrize("term", ["log(z - 999)", "log(1 - w)"])
def test_a_term_may_bend_far_from_zero(term):
    d = spending(3)
    fit = gl.glm(f"y ~ {term}", {**d, "z": d["x"] + 1000, "w": -d["x"]})
    want = gl.glm("y ~ log(x + 1)", d).marginal_effects()
    close(abs(fit.marginal_effects().iloc[0, :2]), want.iloc[0, :2], rtol=1e-5, atol=0)


def test_a_spline_with_knots_close_together():
    d = spending(5)
    fit = gl.glm("y ~ ns(x, knots=c(0.5, 40))", d)
    h = 1e-5 * (1 + d["x"])
    want = (fit.predict({"x": d["x"] + h}) - fit.predict({"x": d["x"] - h})) / (2 * h)
    close(fit.marginal_effects().estimate.item(), want.mean(), rtol=1e-4, atol=0)


@pytest.mark.parametrize("model", [gl.ordinal, gl.multinomial])
def test_each_class_has_its_slope(d, model):
    d["z"] = np.exp(5 * d.x)
    fit = model("grade ~ log(z)", d)
    up, down = (fit.predict(d.assign(z=d.z * (1 + h))) for h in (1e-5, -1e-5))
    want = (up - down).div(2e-5 * d.z, axis=0).mean()
    close(fit.marginal_effects().estimate, want, rtol=1e-5)


def test_a_flat_point_is_no_jump(d):
    d["z"] = d.k - 1
    fit = gl.glm("y ~ z + I(z^3)", d)
    want = fit.fitted * (1 - fit.fitted) * (fit.coef.iloc[1] + 3 * fit.coef.iloc[2] * d.z**2)
    close(fit.marginal_effects().estimate.item(), want.mean(), rtol=1e-6)


@pytest.mark.parametrize("term", ["np.digitize(age, [40, 60])", "I(age %% 10)", "sqrt(age - 20)"])
def test_a_slope_that_does_not_exist_is_refused(d, term):
    with pytest.raises(gl.GlmError, match="no average slope"):
        gl.glm(f"y ~ {term}", d).marginal_effects("age")


@pytest.mark.parametrize("scale", ["difference", "ratio"])
@pytest.mark.parametrize(
    "fitter, formula",
    [
        (gl.glm, "y ~ x + age + k + site + g * s"),
        (gl.glm, "y ~ x + age + k + twice + g"),
        (gl.glm, "y ~ x + age + k + sure + offset(site / 30)"),
        (gl.ordinal, "grade ~ x + age + k + site + I(k^2)"),
        (gl.multinomial, "grade ~ x + age + k + site + g"),
    ],
)
def test_slopes_found_together_are_those_found_one_by_one(fitter, formula, scale):
    fit = quietly(fitter, formula, D, weights="k")
    names = [name for name in ["x", "age", "k", "site"] if name in formula]
    together = quietly(fit.marginal_effects, names, scale=scale)
    alone = pd.concat([quietly(fit.marginal_effects, name, scale=scale) for name in names])
    pd.testing.assert_frame_equal(together, alone.loc[together.index], rtol=1e-6, atol=1e-10)
