"""A level whose outcome never varies must not pass for one that is known exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly

TRIAL = {"dose": ["a", "b", "c"], "cured": [4, 9, 0], "patients": [12, 12, 5]}
DROP = stats.chi2.ppf(0.95, 1) / 2


def trial(formula="cured ~ dose", data=TRIAL):
    return quietly(gl.glm, formula, data, trials="patients", link="identity")


def test_a_risk_of_zero_has_a_profile_limit_and_no_error():
    row = trial("cured ~ 0 + dose").tidy().iloc[2]
    assert np.isnan(row.std_error)
    close([row.conf_low, row.conf_high], [0, 1 - np.exp(-DROP / 5)], atol=1e-6)


def test_so_have_two_levels_at_opposite_ends():
    fit = trial("cured ~ 0 + dose", {"dose": ["a", "b"], "cured": [0, 5], "patients": [5, 5]})
    close(fit.confint(), [[0, 1 - np.exp(-DROP / 5)], [np.exp(-DROP / 5), 1]], atol=1e-6)


def test_only_the_difference_from_that_level_is_profiled():
    fit = trial()
    ratio_test = stats.chi2_contingency([[4, 8], [0, 5]], correction=False, lambda_=0).pvalue
    close(fit.p_values.iloc[2], ratio_test, rtol=1e-5)
    close(fit.tidy().iloc[:2], fit.tidy(method="wald").iloc[:2])
    for shown in (fit.summary(), fit.table()):
        assert "level at the end of its range" in " ".join(str(shown).split())


@pytest.mark.parametrize("formula", ["cured ~ dose", "cured ~ C(dose, contr.sum)"])
def test_a_saved_fit_keeps_those_profiles(formula, tmp_path):
    fit = trial(formula)
    fit.save(tmp_path / "fit.json")
    loaded = gl.load(tmp_path / "fit.json")
    close(loaded.tidy(), fit.tidy())
    assert str(loaded.table()) == str(fit.table())


@pytest.mark.parametrize("options", [{"link": "identity"}, {"method": "firth"}])
def test_the_bootstrap_has_no_interval_for_it(options):
    fit = quietly(
        gl.glm, "cured ~ dose", TRIAL | {"patients": [20] * 3}, trials="patients", **options
    )
    with pytest.warns(gl.DataWarning, match=r"no error or limits for 'dose\[T.c\]':"):
        found = fit.bootstrap(5)
    assert found.se.isna().tolist() == [False, False, True]
    assert found.confint().conf_low.isna().tolist() == [False, False, True]


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_firths_robust_error_takes_the_models_variance_for_it(scale):
    d = pd.DataFrame({"arm": np.repeat(["a", "b"], [20, 10]), "y": 1 * (np.arange(30) < 8)})
    d["w"] = scale * np.pi
    robust = quietly(gl.glm, "y ~ 0 + arm", d, method="firth", weights="w").tidy().std_error
    risk = 0.5 / 11
    close(robust["arm[b]"], 1 / np.sqrt(11 * risk * (1 - risk)), rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ 0 + g"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(
    "options", [{"vcov": "HC3"}, {"cluster": "site"}, {"survey": gl.Survey(weights="w")}]
)
def test_no_robust_error_is_made_of_rounding(formula, family, options):
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"g": np.repeat(list("abc"), 12), "site": np.arange(36) % 12})
    d = d.assign(y=np.where(d.g == "a", 3, rng.poisson(4, 36)), w=rng.uniform(1, 5, 36))
    fit = quietly(gl.glm, formula, d, family=family, **options)
    expected = [True, False, False]
    assert fit.tidy().std_error.isna().tolist() == expected
    assert fit.marginal_means("g").std_error.isna().tolist() == expected
    assert fit.predict_interval(d[::12]).std_error.isna().tolist() == expected
