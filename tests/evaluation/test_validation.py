"""Judging predictions: on rows that are incomplete, clustered or overdispersed, and in folds."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly, sample

LIMITS = ["conf_low", "conf_high"]


@pytest.mark.parametrize("method", ["metrics", "confusion", "roc", "calibration_line"])
def test_incomplete_new_rows_are_counted(d, method):
    new = d.assign(x=d.x.mask(d.index < 200))
    with pytest.warns(gl.DataWarning, match=r"without 200 rows with missing values: x \(200\)"):
        getattr(gl.glm("y ~ x", d), method)(new)


@pytest.mark.parametrize("new", [False, True])
def test_copies_of_a_row_in_its_cluster_add_no_precision(d, new):
    copies = pd.concat([d.assign(id=d.index)] * 5)
    once, fit = gl.glm("y ~ x + age", d), gl.glm("y ~ x + age", copies, cluster="id")
    rows = copies if new else None
    close(fit.roc(rows).std_error, once.roc().std_error, rtol=0.01)
    close(fit.calibration(rows, 4)[LIMITS], once.calibration(bins=4)[LIMITS], atol=0.002)
    want = once.hosmer_lemeshow(4, d if new else None).statistic
    close(fit.hosmer_lemeshow(4, rows).statistic, want, rtol=0.15)
    close(fit.calibration_line(rows).std_error.iloc[1], fit.se["x"] / fit.coef["x"], rtol=0.25)
    close(
        gl.roc_test(fit.update(". ~ age"), fit, rows).std_error,
        gl.roc_test(once.update(". ~ age"), once).std_error,
        rtol=0.01,
    )


@pytest.mark.parametrize("options", [{"vcov": "HC1"}, {"family": "quasibinomial"}])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_scale_of_survey_weights_does_not_matter(d, options, scale):
    def results(fit):
        return [fit.roc().std_error, fit.roc(d).std_error, *fit.calibration_line().std_error]

    given, scaled = (quietly(gl.glm, "y ~ x", d, weights=d.k * s, **options) for s in (1, scale))
    close(results(scaled), results(given))
    close(scaled.hosmer_lemeshow().statistic, given.hosmer_lemeshow().statistic)
    assert scaled.roc().std_error > gl.glm("y ~ x", d).roc().std_error


def test_new_rows_from_one_cluster_are_taken_as_independent(d):
    fit = gl.glm("y ~ x", d, cluster="site")
    with pytest.warns(gl.DataWarning, match="only 1 value of 'site'"):
        assert fit.roc(d.assign(site=1)).std_error == fit.roc(d.drop(columns="site")).std_error
    with pytest.warns(gl.DataWarning, match="only 3 values of 'site', and may give too narrow"):
        fit.roc(d.assign(site=d.site % 3))


def test_the_test_of_two_areas_is_symmetric(d):
    a, b = gl.glm("s ~ x", d, trials="k"), gl.glm("s ~ age", d, "quasibinomial", trials="k")
    assert gl.roc_test(a, b).p_value == gl.roc_test(b, a).p_value
    with pytest.raises(gl.GlmError, match="different cluster="):
        gl.roc_test(a.update(cluster="site"), b.update(cluster="age"))


@pytest.mark.parametrize("method", ["calibration", "calibration_line", "hosmer_lemeshow"])
def test_risks_above_one_cannot_be_calibrated(d, method):
    with pytest.raises(gl.DataError, match="leave the range 0 to 1"):
        getattr(gl.glm("y ~ age", d, link="log"), method)(data=d.assign(age=9 * d.age))


def test_a_quasi_fit_allows_for_its_dispersion(d):
    with pytest.warns(gl.DataWarning, match="overdispersed"):
        plain = gl.glm("cbind(9 * s, 9 * (k - s)) ~ x", d)
    quasi = plain.update(family="quasibinomial")
    close(quasi.roc().std_error, plain.roc().std_error * quasi.dispersion**0.5)
    close(quasi.hosmer_lemeshow().statistic, plain.hosmer_lemeshow().statistic / quasi.dispersion)


def test_a_logit_fit_is_calibrated_on_its_own_rows(d):
    close(gl.glm("s ~ x + g", d, trials="k").calibration_line().estimate, [0, 1])


def test_two_areas_need_the_same_rows(d):
    with pytest.raises(gl.DataError, match="same rows"):
        gl.roc_test(gl.glm("y ~ x", d[1:]), gl.glm("y ~ age", d[:-1]))
    with pytest.raises(gl.DataError, match="same event"):
        gl.roc_test(gl.glm("y ~ x", d), gl.glm("y ~ age", d, event=0))
    assert gl.roc_test(gl.glm("y ~ x", d), gl.glm("y ~ exp(x)", d)).p_value == 1


@pytest.mark.parametrize("term", ["scale(rare)", "factor(rare)", "poly(rare, 1)"])
def test_a_column_may_be_constant_in_a_fold(d, term):
    d["rare"] = 1 * (d.index == 7)
    folds = gl.glm(f"y ~ x + {term}", d, penalty=1e3).cross_validate()
    close(folds.brier, gl.glm("y ~ x", d, penalty=1e3).cross_validate().brier, rtol=1e-3)


@pytest.mark.parametrize("solver", ["irls", "gradient"])
@pytest.mark.parametrize("model", [gl.glm, gl.multinomial, gl.ordinal, gl.one_vs_rest])
def test_standardising_is_a_ridge_on_scaled_columns(model, solver):
    d = sample().assign(constant=3.0)
    outcome, options = "y" if model is gl.glm else "grade", {"penalty": 30, "solver": solver}
    fit = model(f"{outcome} ~ x + age + C(h, contr.sum) + constant", d, standardize=True, **options)
    scaled = f"{outcome} ~ standardize(x) + standardize(age) + standardize(1 * (h == 'no'))"
    close(fit.predict(d), model(scaled, d, **options).predict(d), rtol=1e-6)


def test_a_standardised_search_ignores_units(d):
    fits = [gl.glm(f"y ~ x + I({u} * age)", d, penalty="cv", standardize=True) for u in (1, 1e4)]
    close(fits[0].penalty, fits[1].penalty)
    close(fits[0].fitted, fits[1].fitted, rtol=1e-6)
    assert "standardised columns, chosen" in str(fits[0].summary())


def test_brants_test_holds_its_size_and_finds_a_departure():
    def p_value(seed, drift):
        rng = np.random.default_rng(seed)
        x, off = rng.normal(size=(2, 400))
        latent = x + off + rng.normal(size=400)
        d = {"x": x, "off": off, "y": 1 * (latent > -1) + 1 * (latent + drift * x > 1)}
        return gl.ordinal("y ~ x", d, link="probit", offset="off").brant_test().p_value.iloc[0]

    assert 0.42 < np.mean([p_value(seed, 0) for seed in range(100)]) < 0.58
    assert p_value(0, -0.7) < 1e-3


def test_brants_test_survives_binary_fits_that_cross():
    rng = np.random.default_rng(113)
    d = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc"))
    d["y"] = np.digitize(d.a + rng.logistic(size=60), [-1.5, -1, -0.5, 0, 0.5, 1.5])
    with pytest.warns(gl.DataWarning, match="rejects too often"):
        statistic = gl.ordinal("y ~ .", d).brant_test().statistic
    assert 0 < statistic.iloc[1:].max() < statistic.iloc[0]


def test_brants_test_ignores_how_a_curve_is_written(d):
    d["year"] = 2010 + d.age // 6
    raw, orthogonal = (gl.ordinal(f"grade ~ x + poly(year, 3, raw={r})", d) for r in (True, False))
    close(raw.brant_test(), orthogonal.brant_test(), rtol=1e-4)
