"""Refits whose optimum lies on the edge of a link's range."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.compute.threads import numerical
from tests.helpers import close, quietly, sample


@pytest.mark.parametrize("link", ["log", "identity"])
@numerical
def test_the_multiplier_is_the_slope_of_the_profile(link):
    d = sample(2000).assign(sure=lambda d: 1 * ((d.grade == 2) & (d.k == 1)))
    model = quietly(gl.glm, "y ~ x + g + sure", d, link=link)._model
    assert model.estimate.boundary
    row = model.combinations[-1:]
    b = row @ model.estimate.theta - 0.05
    below, at, above = (model.refit(row, b + np.array([h])) for h in (-1e-4, 0, 1e-4))
    assert at.slopes[0] == pytest.approx((above.rise - below.rise) / 2e-4, rel=1e-3)


def steep_amounts(seed):
    """Return amounts that grow exponentially, so that the fitted 1/μ² comes close to 0."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["x", "u"])
    d["f"] = rng.integers(0, 6, len(d))
    return d.assign(y=np.exp(2 * d.x.clip(-2, 2) + d.u) * rng.gamma(3, 1, len(d)))


@pytest.mark.parametrize("effects", ["+ factor(f)", "| f"])
def test_inverse_gaussian_steps_do_not_jam_against_the_edge(effects):
    """Under a canonical link, the residuals of the optimum are orthogonal to every column."""
    d = steep_amounts(0)
    fit = gl.glm(f"y ~ x + I(x^2) + u {effects}", d, "inverse_gaussian")
    X = np.c_[d.x, d.x**2, d.u, pd.get_dummies(d.f)]
    close(fit.fitted @ X, d.y @ X, 1e-6)
    for limit in fit.confint(method="profile").loc["u"]:
        held = gl.glm(f"y ~ x + I(x^2) {effects}", d, "inverse_gaussian", offset=limit * d.u)
        close((held.deviance - fit.deviance) / fit.dispersion, 1.959964**2, 1e-3)


def test_a_profile_limit_stops_where_no_risks_are_possible():
    """Risks of 0 and 1 at the two ends of x allow no steeper line."""
    rng = np.random.default_rng(2)
    d = pd.DataFrame({"x": rng.normal(size=250), "h": rng.integers(0, 2, 250)})
    d["y"] = 1 * (rng.logistic(size=250) < 3 * d.x)
    fit = quietly(gl.glm, "y ~ x + h", d, link="identity")
    widest = np.ptp(d.x[d.h == 0]), np.ptp(d.x[d.h == 1])
    close(fit.confint(method="profile").loc["x"].iloc[1], 1 / max(widest), 1e-5)
