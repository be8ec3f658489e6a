"""Profile limits are where the likelihood ratio reaches its cutoff."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, sample

CUTOFF = 3.841458820694124


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_profile_limits_are_roots_of_the_likelihood_ratio(rows, link):
    d = sample(rows)
    fit = gl.glm("y ~ x + age + g", d, link=link)
    for b in fit.confint(method="profile").loc["x"]:
        held = gl.glm("y ~ age + g", d, link=link, offset=b * d.x)
        close(held.deviance - fit.deviance, CUTOFF, rtol=1e-6)


def test_the_profile_of_the_only_coefficient(d):
    fit = gl.glm("y ~ 1", d)
    for b in fit.confint(method="profile").iloc[0]:
        close(
            gl.glm("y ~ 0", d, offset=np.full(len(d), b)).deviance - fit.deviance, CUTOFF, rtol=1e-6
        )


def test_a_firth_limit_allows_for_a_second_minimum():
    a = [0.01, -0.03, -1.22, -0.84, -1.19, 1.05, -1.37, -0.08, 2.13]
    b = [-0.08, 0.53, 0.97, -0.67, -0.06, -1.41, -0.53, 0.1, 1.24]
    y = np.array([0, 1, 0, 0, 0, 0, 0, 1, 1])
    X = np.c_[np.ones(9), a, b]

    def least_loss(coefficients):
        eta = coefficients @ X.T
        information = np.einsum("kn,ni,nj->kij", 1 / (2 + 2 * np.cosh(eta)), X, X)
        loss = (np.logaddexp(0, eta) - y * eta).sum(axis=1)
        return np.min(loss - np.linalg.slogdet(information)[1] / 2)

    fit = gl.glm("y ~ a + b", {"y": y, "a": a, "b": b}, method="firth")
    limit = fit.tidy().loc["Intercept", "conf_high"]
    slopes = np.mgrid[-1:16:0.1, -1:16:0.1].reshape(2, -1).T
    held = least_loss(np.c_[np.full(len(slopes), limit), slopes])
    close(2 * (held - least_loss(fit.coef.to_numpy()[None])), CUTOFF, rtol=2e-3)


def test_a_firth_limit_allows_for_a_minimum_far_from_the_estimates():
    rng = np.random.default_rng(168)
    n = rng.choice([10, 15, 20, 30, 50, 80, 150])
    x, z, g = rng.standard_t(3, n), rng.normal(size=n), rng.choice(list("abc"), n)
    y = rng.choice([1, 3, 30]) * x + rng.choice([0, 2]) * z + rng.logistic(size=n) > 1
    fit = gl.glm("y ~ x + z + g", {"x": x, "z": z, "g": g, "y": y}, method="firth")
    assert fit.confint()["conf_high"].iloc[3] > 8  # a nearer minimum has its limit at 7.19
