"""Resamples in which a coefficient has no estimate."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import quietly


@pytest.mark.parametrize("term", ["factor(rare)", "rare"])
def test_a_coefficient_that_is_often_lost_has_no_error(d, term):
    d["rare"], d.loc[0, "visits"] = 1 * (d.index == 0), 3
    fit = gl.glm(f"visits ~ x + {term}", d, "poisson")
    with pytest.warns(gl.DataWarning, match="rare"):
        found = fit.bootstrap(60)
    assert found.lost.tolist() == [0, 0, found.draws.iloc[:, 2].isna().sum()]
    assert found.se.isna().tolist() == [False, False, True]
    assert found.confint().isna().sum(axis=1).tolist() == [0, 0, 2]
    assert "lost" in str(found)


def test_a_coefficient_that_is_seldom_lost_keeps_its_error(d):
    d["rare"], d.loc[:3, "visits"] = 1 * (d.index < 4), [1, 2, 3, 4]
    with pytest.warns(gl.DataWarning, match="'rare' in"):
        found = gl.glm("visits ~ rare", d, "poisson").bootstrap(150)
    assert 0 < found.lost["rare"] <= 7
    assert found.se.notna().all()


@pytest.mark.parametrize("rare, cuts", [(-1, [1]), (0.5, [1, 2]), (3, [3])])
def test_a_resample_without_a_class_keeps_the_other_coefficients(d, rare, cuts):
    fit = gl.ordinal("grade ~ x", d.assign(grade=d.grade.mask(d.index == 0, rare)))
    found = quietly(fit.bootstrap, 30)
    assert np.flatnonzero(found.lost).tolist() == cuts
    without = found.draws[found.draws.isna().any(axis=1)]
    assert (abs(without.mean() - fit.coef) / fit.se).max() < 1


def test_what_the_fit_aliased_is_not_lost(d):
    found = quietly(gl.glm, "y ~ x + I(2 * x)", d).bootstrap(5)
    assert not found.lost.any()
    assert "lost" not in str(found)
