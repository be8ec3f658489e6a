"""Each likelihood's derivatives, with each penalty, and the least that a new one must give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.likelihoods.base import Likelihood


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=120)
    g = rng.choice(list("abc"), 120)
    y = rng.random(120) < 0.4
    return pd.DataFrame(
        {"x": 3 * x, "g": g, "y": y, "k": rng.choice(4, 120), "n": rng.poisson(5, 120)}
    )


FITS = {
    "logit": lambda data: gl.glm("y ~ x + g", data),
    "probit": lambda data: gl.glm("y ~ x + g", data, link="probit"),
    "firth": lambda data: gl.glm("y ~ x + g", data, method="firth"),
    "poisson ridge": lambda data: gl.glm("n ~ x + g", data, family="poisson", penalty=3),
    "standardised": lambda data: gl.glm("y ~ x + g", data, penalty=3, standardize=True),
    "multinomial ridge": lambda data: gl.multinomial("k ~ x + g", data, penalty=3),
    "ordinal ridge": lambda data: gl.ordinal("k ~ x + g", data, penalty=3),
    "ordinal cloglog": lambda data: gl.ordinal("k ~ x + g", data, link="cloglog"),
}


@pytest.mark.parametrize("name", FITS)
def test_the_gradient_and_information_are_derivatives_of_the_loss(name, data):
    model = FITS[name](data)._model
    loss = model.loss
    theta = model.estimate.theta + 0.05
    moves = 1e-5 * np.eye(len(theta))
    with np.errstate(all="ignore"):
        point = loss(theta, True)
        pairs = [(loss(theta + move, False), loss(theta - move, False)) for move in moves]
        plain = Loss(loss.likelihood, loss.blocks).value(theta)
    assert_allclose(point.gradient, [(a.value - b.value) / 2e-5 for a, b in pairs], atol=1e-6)
    assert point.value - plain == pytest.approx(
        loss.penalty.value(loss.likelihood, loss.blocks, theta)
    )
    assert point.exact == (name != "firth")
    if point.exact:
        hessian = [(a.gradient - b.gradient) / 2e-5 for a, b in pairs]
        assert_allclose(point.information, hessian, atol=1e-5)


@dataclass(frozen=True)
class Normal(Likelihood):
    """A linear model whose last parameter is log σ. It knows nothing of separation."""

    @cached_property
    def extent(self):
        return np.r_[self.basis.extent, 1]

    def start(self):
        return np.zeros(self.size)

    def sums(self, block, theta, curvature):
        rows = len(block)
        precision = np.exp(-2 * theta[-1])
        residual = block.response.y - self.eta(block.X, None, theta)
        squares = precision * residual @ residual
        score = np.r_[block.X.tdot(precision * residual), squares - rows]
        parts = block.X.gram(np.full(rows, precision)), 2.0 * rows
        return squares / 2 + rows * theta[-1], score, parts

    def information(self, parts):
        gram, for_sigma = parts
        matrix = np.pad(gram.matrix(), (0, 1))
        matrix[-1, -1] = for_sigma
        return matrix


@pytest.mark.filterwarnings("ignore::glmlogit.errors.DataWarning")
@pytest.mark.parametrize("formula", ["n ~ x", "n ~ x + I(2 * x)"])
def test_a_likelihood_needs_only_a_start_and_its_sums(formula, data):
    model = gl.glm(formula, data, family="poisson", penalty=1)._model
    likelihood = Normal(model.family, model.basis, model.likelihood.totals)
    with np.errstate(all="ignore"):
        loss, estimate = fit(Loss(likelihood, model.data.rows.compact), FitControl(len(data)))
    line, (squares,), *_ = np.polyfit(data.x, data.n, 1, full=True)
    assert estimate.converged
    assert_allclose(loss.likelihood.coefficients(estimate.theta)[:2], line[::-1])
    assert np.exp(2 * estimate.theta[-1]) == pytest.approx(squares / len(data))
