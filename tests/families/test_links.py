"""Each link's derivatives against differences, and its tails against high precision."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmlogit.families.links import LINKS, log_of_rounded

MEANS = np.array([0.03, 0.2, 0.5, 0.7, 0.96])
# Each pair is μ and 1 − μ, written so that neither cancels.
CDFS = {
    "logit": (lambda t: 1 / (1 + mp.exp(-t)), lambda t: 1 / (1 + mp.exp(t))),
    "probit": (mp.ncdf, lambda t: mp.ncdf(-t)),
    "cauchit": (lambda t: mp.atan2(1, -t) / mp.pi, lambda t: mp.atan2(1, t) / mp.pi),
    "cloglog": (lambda t: -mp.expm1(-mp.exp(t)), lambda t: mp.exp(-mp.exp(t))),
}


def difference(function, x):
    h = 1e-6 * np.maximum(abs(x), 0.01)
    return (function(x + h) - function(x - h)) / (2 * h)


@pytest.mark.parametrize("name", LINKS)
def test_a_link_and_its_derivatives_agree(name):
    link = LINKS[name]
    eta = link.link(MEANS)
    assert_allclose(link.inverse(eta), MEANS, rtol=1e-13)
    assert_allclose(link.derivative(eta), difference(link.inverse, eta), rtol=1e-6)
    curvature = difference(link.derivative, eta)
    assert_allclose(link.second_derivative(eta), curvature, rtol=1e-6, atol=1e-7)
    assert_allclose(link.minus_log_mean(eta)[0], -np.log(MEANS), rtol=1e-12)


def test_the_log_of_a_rounded_sum_keeps_every_digit():
    x = np.r_[0, np.exp(np.linspace(-700, 700, 20_001)), 2.0**53 + np.arange(-4, 5)]
    assert_allclose(log_of_rounded(x, 1 + x), np.log1p(x), rtol=5e-16)


@pytest.mark.parametrize("name", CDFS)
@pytest.mark.parametrize("eta", [-200, -30, -8, -4.1, -1, 0.5, 3, 4.1, 8, 30, 200])
def test_both_tails_keep_their_digits(name, eta):
    link = LINKS[name]
    for terms, probability in zip(
        (link.minus_log_mean, link.minus_log_complement), CDFS[name], strict=True
    ):
        with mp.workdps(120):
            loss, slope, curvature = mp.diffs(lambda t, p=probability: -mp.log(p(t)), eta, 2)
        with np.errstate(all="ignore"):
            found = np.ravel(terms(np.array([float(eta)])))
        assert found[0] == pytest.approx(float(loss), rel=1e-12, abs=1e-16)
        assert found[1] == pytest.approx(float(-slope), rel=1e-12, abs=1e-100)
        assert found[2] == pytest.approx(
            float(curvature), rel=1e-9, abs=1e-13 * abs(found[1]) + 1e-100
        )
