"""The negative binomial's θ: estimated, fixed and infinite."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import glmlogit as gl
from glmlogit.compute.threads import numerical
from glmlogit.families import family_named
from glmlogit.families.response import Response
from glmlogit.report import goodness
from tests.helpers import close, quietly, same_fit, study, words

D = study(150)


def nb(formula="visits ~ x + g", data=D, **options):
    return gl.glm(formula, data, "negative_binomial", **options)


@pytest.mark.parametrize("theta", [1e-3, 0.7, 29.5, 1e4, 1e9])
def test_the_likelihood_and_its_derivatives_by_theta_keep_their_digits(theta):
    y = np.array([0.0, 1, 7, 100_000])
    mu = np.array([0.5, 9, 2, 90_000])

    def loglik(t):
        return sum(
            mp.log(mp.binomial(k + t - 1, k)) + t * mp.log(t / (t + m)) + k * mp.log(m / (t + m))
            for k, m in zip(map(mp.mpf, y), map(mp.mpf, mu), strict=True)
        )

    with mp.workdps(60):
        value, slope, curvature = map(float, mp.diffs(loglik, mp.mpf(theta), 2))
    family = family_named("negative_binomial", theta=theta)
    with np.errstate(all="ignore"):
        close(family.log_likelihood(np.log(mu), Response(y)), value, rtol=1e-10)
        close(family.shape_terms(np.log(mu), Response(y)), [slope, -curvature], atol=0)


def test_a_profile_limit_has_its_own_theta():
    fit = nb()
    for limit in fit.confint(method="profile").loc["x"]:
        held = nb("visits ~ g", offset=limit * D.x)
        close(2 * (fit.loglik - held.loglik), stats.chi2.ppf(0.95, 1), rtol=1e-5)


def test_a_fixed_theta_stays_and_is_not_counted():
    free = nb()
    fixed = nb(theta=free.theta)
    same_fit(fixed, free)
    close(fixed.aic, free.aic - 2)
    assert np.isnan(fixed.theta_se)
    assert fixed.update(". ~ 1").theta == free.theta
    assert "θ fixed at" in words(fixed.table())
    with pytest.raises(gl.DataError, match="different theta"):
        gl.anova(nb("visits ~ x"), fixed)


def test_without_overdispersion_the_fit_is_poissons():
    with pytest.warns(gl.BoundaryWarning, match="θ is infinite"):
        fit = nb("I(site %% 3 + 1) ~ x")
    assert fit.theta == np.inf
    same_fit(fit, fit.update(family="poisson"))
    close(fit.loglik, fit.update(family="poisson").loglik)
    assert "θ is infinite" in words(fit.table())


def test_one_huge_count_with_its_own_coefficient_does_not_hide_overdispersion():
    d = D.assign(alone=D.index == 0, visits=D.visits.mask(D.index == 0, 10**7))
    assert nb("visits ~ alone", d).theta == pytest.approx(nb("visits ~ 1", d[1:]).theta, rel=0.05)


def test_a_level_of_zeros_is_infinite_and_leaves_theta_to_the_rest():
    with pytest.warns(gl.SeparationWarning, match="g = b"):
        fit = nb(data=D.assign(visits=D.visits * (D.g != "b")))
    assert fit.coef["g[T.b]"] == -np.inf
    rest = nb(data=D[D.g != "b"])
    close([fit.theta, fit.theta_se, fit.loglik], [rest.theta, rest.theta_se, rest.loglik])


def test_a_rate_weighted_by_its_exposure_is_the_count_with_an_offset():
    d = D.assign(years=0.3 + D.site / 7)
    rate = nb("I(visits / years) ~ x", d, weights="years")
    count = nb("visits ~ x", d, exposure="years")
    same_fit(rate, count)
    close([rate.theta, rate.loglik], [count.theta, count.loglik])


def test_many_rows_of_few_patterns_are_not_summed():
    weighted = nb("visits ~ g", weights=[20] * len(D), vcov="model")
    same_fit(nb("visits ~ g", D.loc[D.index.repeat(20)]), weighted)


def test_large_counts_have_an_r_squared_that_says_what_is_explained():
    fit = quietly(gl.glm, "I(10000 * visits) ~ x", D, "poisson")
    assert "Nagelkerke" not in str(numerical(goodness.for_report)(fit._model))
    close(
        fit.glance()["r2_deviance"],
        quietly(gl.glm, "visits ~ x", D, "poisson").glance()["r2_deviance"],
    )
    close(fit.glance()["r2_deviance"].item(), 1 - fit.deviance / fit.null_deviance)


def test_a_ridge_is_tuned_at_about_its_own_theta():
    rng = np.random.default_rng(0)
    d = D.assign(visits=rng.negative_binomial(30, 30 / (30 + np.exp(5 + 0.03 * D.x))))
    fit = quietly(nb, data=d, penalty="cv")
    close(fit.coef, quietly(nb, data=d, penalty="cv", theta=fit.theta).coef, atol=2e-3)


def test_theta_is_the_same_from_files_and_after_saving(tmp_path):
    pytest.importorskip("pyarrow")
    D.to_parquet(tmp_path / "d.parquet", row_group_size=60)
    fit = nb(data=tmp_path / "d.parquet")
    fit.save(tmp_path / "fit.json")
    loaded = gl.load(tmp_path / "fit.json")
    close([loaded.theta, loaded.theta_se], [nb().theta, nb().theta_se])
    assert str(loaded.summary()) == str(fit.summary())


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("negative_binomial", {"theta": 0}, "above 0"),
        ("negative_binomial", {"theta": "2"}, "above 0"),
        ("poisson", {"theta": 2}, "is for family='negative_binomial'"),
        ("gamma", {"power": 1.5}, "is for family='tweedie'"),
        ("tweedie", {}, "needs power="),
        ("tweedie", {"power": 2}, "family='gamma'"),
    ],
)
def test_a_wrong_parameter_is_refused(family, options, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.glm("visits ~ x", D, family, **options)
