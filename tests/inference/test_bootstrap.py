"""Resamples in which a coefficient has no estimate."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly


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


def test_the_bootstrap_is_seeded_and_near_the_model(d):
    for fit in (
        gl.glm("y ~ x", d),
        gl.glm("s ~ x", d, trials="k"),
        gl.glm("y ~ x", d, cluster="site"),
    ):
        close(fit.bootstrap(300).se, fit.se, rtol=0.2)
    assert fit.bootstrap(5, seed=1).draws.equals(fit.bootstrap(5, seed=1).draws)
    assert not fit.bootstrap(5, seed=1).draws.equals(fit.bootstrap(5, seed=2).draws)


def test_the_bootstrap_counts_separated_resamples():
    fit = gl.glm("y ~ x", {"x": [0] * 20 + [1] * 5, "y": [0, 1] * 10 + [0, 1, 1, 1, 1]})
    with pytest.warns(gl.SeparationWarning), pytest.warns(gl.DataWarning):
        found = fit.bootstrap(100)
    assert found.separated == np.isinf(found.draws).any(axis=1).sum() > 10
    assert found.confint().loc["x", "conf_high"] == np.inf


def test_a_resample_without_the_reference_level_estimates_no_contrast(d):
    d["r"], d.loc[:1, ["y", "site"]] = d.h.mask(d.index < 2, "a"), [[0, 0], [1, 0]]
    with pytest.warns(gl.DataWarning, match="No robust standard error"):
        fit = gl.glm("y ~ x + r", d, cluster="site")
    draws = quietly(fit.bootstrap, 20).draws
    assert draws["x"].notna().all()
    assert set(draws.isna().sum(axis=1)) == {0, 3}


def test_a_resample_without_a_class_is_no_separation(d):
    fit = gl.ordinal("grade ~ x", d.assign(grade=d.grade.mask(d.index == 0, 0.5)))
    found = quietly(fit.bootstrap, 20)
    assert found.separated == 0
    assert set(found.draws.isna().sum(axis=1)) == {0, 2}
