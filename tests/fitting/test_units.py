"""No fit of a measured outcome depends on its unit or origin, or on the unit of its weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import glmlogit as gl
from glmlogit.families import GLM_FAMILIES
from glmlogit.families.base import Support
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import LINKS

UNITS = [1e-12, 1, 1e12]


@dataclass(frozen=True)
class LeastSquares(GlmFamily):
    name = label = "squares"
    links = ("identity", "log", "inverse")
    canonical_link = "identity"
    support = Support("amounts", negative=True)
    mean_range = (-np.inf, np.inf)
    range_link = LINKS["identity"]

    def variance(self, mu):
        return np.ones_like(mu)

    def variance_derivative(self, mu):
        return np.zeros_like(mu)

    def unit_deviance(self, y, mu):
        return (y - mu) ** 2

    def saturated(self, response):
        return 0.0


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(GLM_FAMILIES, "squares", LeastSquares)


def sample(rows):
    """Return the predictors as a table and as a matrix, and some noise."""
    x, z, noise = np.random.default_rng(0).normal(size=(3, rows))
    data = pd.DataFrame({"g": np.resize(["a", "b"], rows), "x": x, "z": z})
    return data, np.c_[np.ones(rows), data.g == "b", x], noise


@pytest.mark.parametrize("rows", [200, 31_000])
@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e12, 0), (1, 1e8)])
@pytest.mark.parametrize("penalty", [0, 30])
def test_a_linear_fit_solves_the_normal_equations(rows, unit, origin, penalty):
    data, X, noise = sample(rows)
    y = X @ [1, 0.5, 2] + noise
    data["y"] = unit * (y + origin + 1000 * data.z)
    data["o"] = unit * 1000 * data.z
    fit = gl.glm("y ~ g + x + offset(o)", data, family="squares", penalty=penalty)
    beta = np.linalg.solve(X.T @ X + np.diag([0, penalty, penalty]), X.T @ y)
    assert_allclose(fit.coef / unit - [origin, 0, 0], beta, atol=1e-6)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("link", ["log", "inverse"])
@pytest.mark.parametrize("terms", ["g + x", "0 + g + x", "g + x + offset(0 * z)"])
def test_a_curve_is_fitted_by_least_squares(unit, link, terms):
    data, X, noise = sample(200)
    curve = LINKS[link].inverse
    start = [3, 0.5, 0.3]
    y = curve(X @ start) + 0.05 * noise
    slope = least_squares(lambda b: curve(X @ b) - y, start, xtol=1e-14, ftol=1e-14, gtol=1e-14).x[
        2
    ]
    fit = gl.glm(f"y ~ {terms}", data.assign(y=unit * y), family="squares", link=link)
    assert fit.coef["x"] * (1 if link == "log" else unit) == pytest.approx(slope, rel=1e-7)


@pytest.mark.parametrize(("family", "weight"), [("squares", 1e-9), ("quasipoisson", 1)])
def test_profile_limits_keep_their_digits_at_any_unit(family, weight):
    data, X, noise = sample(200)
    y = np.exp(X @ [1, 0.5, 0.7] + 0.3 * noise)
    limits = [
        gl.glm(
            "y ~ g + x", data.assign(y=unit * y, w=weight), family=family, link="log", weights="w"
        )
        .confint(method="profile")
        .loc["x"]
        for unit in (1e-7, 1, 1e12)
    ]
    assert_allclose(limits[::2], [limits[1]] * 2, rtol=1e-6)


def test_cross_validation_chooses_the_same_penalty_at_any_unit():
    data, X, noise = sample(60)
    y = X @ [1, 0.2, 0.5] + noise
    fits = [gl.glm("y ~ .", data.assign(y=u * y), family="squares", penalty="cv") for u in UNITS]
    assert_allclose([fit.penalty for fit in fits], fits[1].penalty)


def test_a_log_link_refuses_a_negative_mean():
    data, _, noise = sample(50)
    with pytest.raises(gl.DataError, match="the log link needs a positive mean"):
        gl.glm("y ~ x", data.assign(y=noise - 5), family="squares", link="log")
