"""Every registered family, under each of its links, against numerical derivatives."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmlogit.families import CLASS_FAMILIES, GLM_FAMILIES, family_named
from glmlogit.families.discrete import log_poisson_mode
from glmlogit.families.response import Response
from tests.families.test_links import difference

MEANS = np.array([0.1, 0.3, 0.5, 0.6, 0.9])
PARAMETERS = {"tweedie": {"power": 1.3}, "negative_binomial": {"theta": 2.5}}
WEIGHTS = np.array([1, 2, 0.5, 3, 1])


def every(families):
    return [(name, link) for name, family in families.items() for link in family.links]


def response_of(family):
    if family.support.kind == "events":
        return Response(np.array([True, False, False, True, False]), weight=WEIGHTS)
    return Response(np.array([1.0, 2, 1, 4, 3]), weight=WEIGHTS)


@pytest.fixture(params=every(GLM_FAMILIES), ids="-".join)
def family(request):
    with np.errstate(all="ignore"):
        yield family_named(*request.param, **PARAMETERS.get(request.param[0], {}))


def test_the_score_and_information_are_derivatives_of_the_loss(family):
    eta = family.link.link(MEANS)
    response = response_of(family)
    _, score, information = family.terms(eta, response)
    assert_allclose(score, -difference(lambda t: family.terms(t, response)[0], eta), rtol=1e-6)
    curvature = -difference(lambda t: family.terms(t, response)[1], eta)
    assert_allclose(information, curvature, rtol=1e-6, atol=1e-6)


def test_the_score_and_weights_are_those_of_the_textbook(family):
    eta = family.link.link(MEANS)
    response = response_of(family)
    slope = difference(family.mean, eta)
    precision = WEIGHTS / family.variance(MEANS)
    assert_allclose(
        family.score(eta, response), precision * (response.y - MEANS) * slope, rtol=1e-6
    )
    assert_allclose(family.information(eta, response), precision * slope**2, rtol=1e-6)


def test_the_deviance_follows_from_the_variance(family):
    response = response_of(family)
    y = 1.0 * response.y
    slope = difference(lambda mu: family.unit_deviance(y, mu), MEANS)
    assert_allclose(slope, -2 * (y - MEANS) / family.variance(MEANS), rtol=1e-6)
    assert_allclose(family.unit_deviance(MEANS, MEANS), 0, atol=1e-14)
    assert_allclose(
        family.variance_derivative(MEANS), difference(family.variance, MEANS), atol=1e-7
    )
    deviances = family.deviances(family.link.link(MEANS), response)
    assert_allclose(deviances, WEIGHTS * family.unit_deviance(y, MEANS), rtol=1e-10)


@pytest.mark.parametrize(("name", "link"), every(CLASS_FAMILIES))
def test_a_class_model_has_the_derivatives_of_its_probabilities(name, link):
    family = family_named(name, link).for_outcome((1, 1, 1, 1), 4)
    predictors = 4 if family.support.kind == "classes" else 3
    eta = np.sort(np.random.default_rng(0).normal(size=(predictors, 4)), axis=0)
    y = np.arange(4)
    mean = family.mean(eta)
    assert_allclose(mean.sum(axis=0), 1)
    with np.errstate(all="ignore"):
        score = family.score(eta, Response(y))
    for j, move in enumerate(1e-6 * np.eye(predictors)[:, :, None]):
        slopes = (family.mean(eta + move) - family.mean(eta - move)) / 2e-6
        assert_allclose([family.mean_gradient(eta, k)[j] for k in y], slopes, atol=1e-8)
        assert_allclose(score[j], (slopes / mean).diagonal(), atol=1e-7)


@pytest.mark.parametrize("count", [1, 7, 9_999, 10_000, 1e9, 1e15])
def test_the_saturated_poisson_likelihood_keeps_its_digits(count):
    with mp.workdps(50):
        exact = count * mp.log(count) - count - mp.loggamma(mp.mpf(count) + 1)
    assert log_poisson_mode(np.array(float(count))) == pytest.approx(float(exact), rel=1e-10)
