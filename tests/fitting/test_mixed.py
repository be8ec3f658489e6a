"""The marginal loss of a mixed model has the derivatives that differences give."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.compute.threads import numerical
from glmlogit.families import overdispersion
from glmlogit.fitting.mixed import parts
from glmlogit.fitting.mixed.marginal import Marginal
from tests.helpers import close, quietly

VISITS = gl.load_dataset("visits")[:200]
CASES = [
    ("symptoms ~ month + (1 | patient)", {"link": "cloglog"}, (1, 3, 41)),
    ("symptoms ~ month + (month | clinic)", {}, (1, 2, 15)),
    ("attacks ~ month + (month || patient)", {"family": "negative_binomial"}, (1, 3, 15)),
    ("attacks ~ month + (month | patient) + (weeks | nurse)", {"family": "poisson"}, (1,)),
]


@numerical
def check_derivatives(model, points):
    loss = Marginal.of(model.likelihood, model.rows(limiting=True), points)
    theta = 0.5 * model.estimate.theta + np.linspace(0.05, 0.3, model.likelihood.size)
    moves = 1e-4 * np.eye(len(theta)) / loss.extent
    pairs = [(loss(theta + move, False), loss(theta - move, False)) for move in moves]
    widths = 2 * moves.diagonal()
    gradient = np.array([up.value - down.value for up, down in pairs]) / widths
    hessian = np.array([up.gradient - down.gradient for up, down in pairs]) / widths[:, None]
    point = loss(theta, True)
    close(point.gradient, gradient, atol=1e-5 * abs(gradient).max())
    if points > 10:
        close(point.information, hessian, atol=1e-5 * abs(hessian).max())
    if (by_beta := loss.fixed_information()) is not None:
        close(by_beta, hessian[: len(by_beta), : len(by_beta)], atol=1e-6 * abs(hessian).max())


@pytest.mark.parametrize("formula, options, rules", CASES)
def test_derivatives(formula, options, rules):
    model = quietly(gl.mixed, formula, VISITS, points=1, **options)._model
    for points in rules:
        check_derivatives(model, points)


@pytest.mark.parametrize("random", ["(month | patient)", "(1 | clinic/patient)"])
def test_parts_change_nothing(monkeypatch, random):
    whole = quietly(gl.mixed, f"attacks ~ month + {random}", VISITS, "poisson")
    monkeypatch.setattr(parts, "PART_ROWS", 60)
    divided = quietly(whole.update)
    close(divided.tidy(), whole.tidy(), rtol=1e-5)
    close(divided.random_effects, whole.random_effects, atol=1e-6)


@pytest.mark.parametrize("alpha", [0, 1e-12, 1e-5, 0.02, 0.3, 40])
@numerical
def test_the_negative_binomial_holds_down_to_zero(alpha):
    """With μ = 0, minus the log-likelihood varies with α only through −Σ log(1 + jα)."""
    j = np.arange(300)
    ratios = j / (1 + j * alpha)
    y = np.array([300.0])
    close(overdispersion.log_rising(y, alpha), [np.log1p(j * alpha).sum()], rtol=1e-5)
    parts = overdispersion.of_deviance(y, 0 * y, alpha), overdispersion.of_saturated(y, alpha)
    close(np.add(*parts).ravel(), [-ratios.sum(), (ratios**2).sum()], rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("symptoms ~ factor(row) + (1 | clinic)", "binomial"),
        ("I(100000 * attacks) ~ month + (1 | clinic)", "negative_binomial"),
    ],
)
def test_errors_with_many_coefficients_or_large_counts(formula, family):
    d = gl.load_dataset("visits")[:400].assign(row=np.arange(400) % 17)
    fit = quietly(gl.mixed, formula, d, family)
    close(fit.se, quietly(fit.update, points=21).se, rtol=1e-3)


def test_a_profile_lets_a_variance_leave_zero():
    rng = np.random.default_rng(22)
    d = pd.DataFrame({"g": rng.integers(15, size=120), "x": rng.normal(size=120)})
    d["t"] = d.g % 2
    eta = 0.5 * d.x + 0.3 * d.t + rng.choice([0, 0.3, 0.6]) * rng.normal(size=15)[d.g]
    d["y"] = rng.logistic(size=120) < eta
    fit = quietly(gl.mixed, "y ~ x + t + (1 | g)", d)
    for limit in fit.confint(method="profile").loc["x"]:
        held = quietly(gl.mixed, "y ~ t + (1 | g)", d, offset=limit * d.x)
        close(held.deviance - fit.deviance, 3.841459, rtol=1e-5)
