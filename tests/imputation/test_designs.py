"""Imputation in clusters and surveys gives the estimates of the data without its gaps."""

from functools import partial

import numpy as np
import pytest

import glmlogit as gl
from tests.benchmarks.imputation_designs import SURVEYED, clustered, panel, survey
from tests.helpers import close, quietly, sample, words

QUICK = gl.Impute(m=2, rounds=2)
pytestmark = pytest.mark.filterwarnings("ignore:.*With . imputations")


def both(fit, d, absent, rounds=15):
    """Return the fit without gaps, and the imputed one."""
    return fit(d), fit(d.assign(x=d.x.mask(absent)), missing=gl.Impute(m=2, rounds=rounds))


def test_effects_within_small_groups_are_kept():
    """Imputing without the groups' levels of x would raise this slope by a seventh."""
    drawn = clustered(np.random.default_rng(1), "gaussian", 1, 1000, 4, context=1.0)
    whole, fit = both(partial(gl.glm, "y ~ x + z | g", family="gaussian"), *drawn, 25)
    close(fit.coef, whole.coef, atol=0.05)


@pytest.mark.parametrize(("spread", "following"), [(30, 0), (0.3, -2)])
def test_absorbed_effects_may_be_huge_or_follow_another_column(spread, following):
    """If x's own level in each group were missed, its slope would be a fifth too low."""
    drawn = panel(np.random.default_rng(0), "gaussian", 1, 1000, 4, spread, following)
    whole, fit = both(partial(gl.glm, "y ~ x + z | g", family="gaussian"), *drawn, 30)
    close(fit.coef, whole.coef, atol=0.045)


@pytest.mark.parametrize("shared", [False, True])
def test_whole_clusters_get_values_that_vary_between_them(shared):
    d, absent = clustered(np.random.default_rng(1), "gaussian", 1, 150, 30, True, shared=shared)
    whole, fit = both(partial(gl.glm, "y ~ x + z", family="gaussian", cluster="g"), d, absent)
    close(fit.coef, whole.coef, atol=2 * whole.se["x"])
    filled = fit.imputations[0][absent].groupby("g").x
    assert filled.mean().std() == pytest.approx(d[absent].groupby("g").x.mean().std(), rel=0.25)
    assert (filled.nunique().max() == 1) == shared


def test_a_clusters_own_value_fills_its_other_rows():
    d = sample().assign(site=lambda d: d.site % 6, kind=lambda d: np.where(d.site < 3, "a", "b"))
    gaps = d.assign(kind=d.kind.mask(d.index % 3 == 0))
    fit = quietly(gl.mixed, "y ~ x + kind + (1 | site)", gaps, missing=QUICK)
    close(fit.coef, quietly(gl.mixed, "y ~ x + kind + (1 | site)", d).coef)


def test_informative_weights_are_allowed_for():
    d, absent = survey(np.random.default_rng(0), "binomial", 5)
    whole, fit = both(SURVEYED, d, absent)
    dropped = SURVEYED(d[~absent]).coef
    assert abs(fit.coef - whole.coef).max() < 0.1 < abs(dropped - whole.coef).max() / 3


def test_a_subpopulation_keeps_the_designs_degrees_of_freedom():
    d, absent = survey(np.random.default_rng(0), "binomial", 1)
    fit = SURVEYED(d.assign(x=d.x.mask(absent)), subset="z > 1", missing=QUICK)
    each = [SURVEYED(d.assign(x=rows.x), subset="z > 1") for rows in fit.imputations]
    close(fit.tidy(), gl.pool(each).tidy())
    share = 1 - np.mean([one.se**2 for one in each], axis=0) / fit.se**2
    df = each[0].df_residual
    assert df <= 30
    assert "and the sample's design" in words(fit.table())
    close(fit.tidy()["df"], 1 / (share**2 + (df + 3) / ((df + 1) * df * (1 - share))))


def test_the_scale_of_sampling_weights_changes_nothing():
    d, absent = survey(np.random.default_rng(0), "poisson", 1)
    gaps = d.assign(x=d.x.mask(absent), tiny=d.w / 1e7)
    with pytest.warns(gl.DataWarning, match="sampling weights"):
        fit = gl.glm("I(y > 0) ~ x", gaps, weights="w", missing=QUICK)
    close(fit.tidy(), fit.update(weights="tiny", vcov="HC1").tidy())
