"""The distribution of a set's cases, against enumeration and the hypergeometric."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from glmlogit.compute.sets import Sets
from glmlogit.families.conditional import given_totals


def enumerated(eta, y, X):
    choices = np.array(list(itertools.combinations(range(len(y)), y.sum())))
    members = (choices[:, :, None] == np.arange(len(y))).any(axis=1)
    logs = special.log_softmax(members @ eta)
    p = np.exp(logs)
    sums = members @ X.T - p @ members @ X.T
    return -logs[(members == y).all(axis=1)][0], y - p @ members, (sums.T * p) @ sums


@pytest.mark.parametrize("scale", [0, 1, 10, 1000])
@pytest.mark.parametrize("most_cases", [1, 12])
def test_it_agrees_with_a_list_of_every_choice(scale, most_cases):
    rng = np.random.default_rng(scale)
    sizes = rng.integers(2, 12, 25)
    ys = [rng.permutation(n) < min(rng.integers(1, n), most_cases) for n in sizes]
    etas = [scale * rng.normal(size=n) for n in sizes]
    Xs = [rng.normal(size=(2, n)) for n in sizes]
    losses, residuals, variances = zip(*map(enumerated, etas, ys, Xs), strict=True)
    with np.errstate(all="ignore"):
        found = given_totals(Sets.of(np.arange(25).repeat(sizes)), np.hstack(etas), np.hstack(ys))
    assert_allclose(found.loss, sum(losses), 1e-12)
    assert_allclose(found.residuals, np.hstack(residuals), atol=1e-11)
    assert_allclose(found.variance(np.hstack(Xs)), sum(variances), atol=1e-10)


@pytest.mark.parametrize("cases", [2, 30, 2500, 5990])
def test_a_set_of_thousands_is_noncentral_hypergeometric(cases):
    exposed = 1.0 * (np.arange(6000) % 3 == 0)
    y = np.arange(6000) < cases
    k = np.arange(cases + 1)
    logs = stats.hypergeom.logpmf(k, 6000, 2000, cases) + 0.7 * k
    p = special.softmax(logs)
    found = given_totals(Sets.of(np.zeros(6000, int)), 0.7 * exposed, y)
    choices = special.gammaln([6001, cases + 1, 6001 - cases]) @ [1, -1, -1]
    assert_allclose(found.loss, special.logsumexp(logs) + choices - 0.7 * exposed @ y, 1e-10)
    assert_allclose(exposed @ (y - found.residuals), p @ k, 1e-9)
    assert_allclose(found.variance(exposed[None]).item(), p @ (k - p @ k) ** 2, 1e-8)
