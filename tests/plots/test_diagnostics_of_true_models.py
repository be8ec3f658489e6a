"""A diagnostic plot must not condemn a model that is right."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl

Figure = pytest.importorskip("matplotlib.figure").Figure

N = 1500


def simulated(family, phi):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=N), "w": rng.uniform(0.5, 2, N)})
    mu, phi = np.exp(0.3 * d.x), phi / d.w
    if family == "gamma":
        return d.assign(y=rng.gamma(1 / phi, mu * phi))
    if family == "inverse_gaussian":
        return d.assign(y=rng.wald(mu, 1 / phi))
    return d.assign(y=rng.gamma(rng.poisson(2 * np.sqrt(mu) / phi), phi * np.sqrt(mu) / 2))


def points(ax):
    return ax.lines[0].get_data()


@pytest.mark.parametrize(
    ("family", "phi"),
    [("gamma", 1), ("inverse_gaussian", 1), ("tweedie", 5), ("tweedie", 0.1), ("tweedie", 1e-4)],
)
def test_quantile_plot_follows_the_line(family, phi):
    power = {"power": 1.5} if family == "tweedie" else {}
    fit = gl.glm("y ~ x", simulated(family, phi), family, link="log", weights="w", **power)
    expected, found = points(fit.plot.qq(ax=Figure().add_subplot()))
    assert abs(found - expected).mean() < 0.06


def test_quantile_plot_shows_a_wrong_family():
    fit = gl.glm("y ~ x", simulated("inverse_gaussian", 2), "gamma", link="log", weights="w")
    expected, found = points(fit.plot.qq(ax=Figure().add_subplot()))
    assert abs(found - expected).mean() > 0.15


def test_binned_residuals_of_a_robust_fit_allow_for_overdispersion():
    d = simulated("gamma", 0.5).assign(y=lambda d: (100 * d.y).round())
    fit = gl.glm("y ~ x", d, "poisson", vcov="HC0")
    _, z = points(fit.plot.residuals(bins=30, ax=Figure().add_subplot()))
    assert 0.7 < z.std() < 1.4
