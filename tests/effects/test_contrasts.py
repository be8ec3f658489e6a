"""A contrast is given if the model estimated it, and only then."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly


@pytest.mark.parametrize("backup", ["backup", "C(backup, contr.sum)"])
def test_a_ratio_is_estimable_beside_a_level_that_two_columns_share(d, backup):
    d["net"], d["backup"] = d.g, d.h.mask(d.g == "c", "offline")
    fit = quietly(gl.glm, f"y ~ x + net + {backup}", d)
    want = gl.glm("y ~ x + g + yes", d.assign(yes=1 * (d.backup == "yes"))).odds_ratios()
    with pytest.warns(gl.DataWarning, match="don't identify"):
        found = fit.contrast()
    close(found.loc[["x", "net[T.b]", "backup[T.yes]"]], want.loc[["x", "g[T.b]", "yes"]])
    assert found.loc[["net[T.c]", "backup[T.offline]"]].isna().all(axis=None)


def test_a_slope_is_estimable_at_an_empty_cell(d):
    fit = quietly(gl.glm, "y ~ x + g * h", d[(d.g != "c") | (d.h != "no")])
    close(fit.contrast("x", at={"g": "c", "h": "no"}), fit.odds_ratios().loc[["x"]])


@pytest.mark.parametrize("term", ["z", "log(z)"])
def test_an_aliased_slope_is_not_estimable_however_skewed(d, term):
    d["z"] = np.exp(4 * d.x)
    d["copy"] = d.z if term == "z" else np.log(d.z)
    fit = quietly(gl.glm, f"y ~ {term} + copy", d)
    assert quietly(fit.marginal_effects, "z").isna().all(axis=None)


@pytest.mark.parametrize("by", ["h", "site", ["g", "h"]])
def test_groups_must_interact(d, by):
    with pytest.raises(gl.GlmError, match=r"does not interact.*update\('\. ~ \. \+ x \* "):
        gl.glm("y ~ x * g + h", d).contrast("x", by=by)


def test_without_a_name_the_columns_that_interact_are_compared(d):
    fit = gl.glm("y ~ x * g + h", d)
    pd.testing.assert_frame_equal(fit.contrast(by="g"), fit.contrast("x", by="g"))


@pytest.mark.parametrize(
    "terms", ["ns(age, 3)", "age + I(age^2)", "log(age)", "age + I(age > 50)", "age:log(age)"]
)
def test_a_curve_needs_values(d, terms):
    fit = gl.glm(f"y ~ x + {terms}", d)
    with pytest.raises(gl.GlmError, match=r"contrast\(\{'age': \[40, 59\]\}\)"):
        fit.contrast("age")
    with pytest.warns(gl.DataWarning, match="Left out 'age'"):
        assert fit.contrast().index.tolist() == ["x"]
    eta = fit.predict({"age": [40, 59], "x": [0, 0]}, type="link")
    close(fit.contrast({"age": [40, 59]}).iloc[0, 0], np.exp(eta[1] - eta[0]))


@pytest.mark.parametrize("term", ["scale(age)", "I((age - mean(age)) / 10)", "poly(age, 1)"])
def test_a_rescaled_column_is_no_curve(d, term):
    close(gl.glm(f"y ~ {term}", d).contrast("age"), gl.glm("y ~ age", d).contrast("age"))


def test_doses_of_groups_are_adjusted(d):
    d["group"] = np.where(d.age + 10 * d.k > 75, "old", "young")
    fit = gl.glm("y ~ x + age + group", d)
    gap = fit.solve("x", by="group", compare="difference").estimate.item()
    close(gap, -fit.coef["group[T.young]"] / fit.coef["x"])
    with pytest.raises(gl.GlmError, match="'h' is not in the model"):
        fit.solve("x", by="h")


def test_the_odds_ratio_of_a_contrast(d):
    fit = gl.glm("y ~ age * h", d)
    found = fit.marginal_effects({"age": [60, 70]}, "odds_ratio", at={"h": "yes"}).iloc[0]
    test = fit.wald_test("10 * age + 10 * age:h[T.yes] = 0")
    close(
        [np.log(found.estimate), found.std_error / found.estimate], [test.estimate, test.std_error]
    )
    slope = fit.marginal_effects("age", "odds_ratio", at={"h": "no", "age": 50})
    slope = slope[["estimate", "conf_low", "conf_high"]]
    close(slope.iloc[0], fit.odds_ratios().loc["age"][:3], rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"family": "quasipoisson"}, {"cluster": "site"}])
def test_a_plain_contrast_is_the_coefficients_ratio(d, options):
    fit = gl.glm("y ~ x + g", d, **options)
    ratios = fit.risk_ratios() if "family" in options else fit.odds_ratios()
    pd.testing.assert_frame_equal(fit.contrast(), ratios[1:], rtol=1e-7, check_index_type=False)


@pytest.mark.parametrize("form", [pd.Timestamp, np.datetime64, str])
def test_a_date_is_labelled_without_midnight(d, form):
    d["day"] = pd.to_datetime(d.g.map({"a": "2020-01-01", "b": "2020-02-01", "c": "2020-03-01"}))
    fit = gl.glm("y ~ x + C(day)", d)
    days = {"day": [form("2020-01-01"), form("2020-03-01")]}
    assert list(fit.marginal_effects(days).index) == ["day[T.2020-03-01]"]
    assert list(fit.contrast(days).index) == ["day[T.2020-03-01]"]
    close(fit.contrast(days).iloc[0, 0], np.exp(fit.coef.iloc[-1]))


def test_an_ordinal_fit_has_one_ratio_for_all_its_cuts(d):
    fit = gl.ordinal("grade ~ x + g * h", d)
    ratios = fit.odds_ratios()
    close(fit.contrast(["x", "g"], at={"h": "no"}), ratios.iloc[:3], 1e-6)
    other = gl.ordinal("grade ~ x + C(g, contr.treatment('b')) * h", d).odds_ratios()
    close(fit.pairwise("g", "none", by="h").loc[("no", "c vs b")], other.iloc[2], 1e-6)
    close(fit.subgroups("g", by=["h"]).to_frame()["estimate"].iloc[2:4], ratios.iloc[1:3, 0], 1e-6)


def test_an_ordinal_curve_of_ratios_is_for_the_higher_classes(d):
    ax = pytest.importorskip("matplotlib.figure").Figure().subplots()
    gl.ordinal("grade ~ ns(age, 2)", d).plot.curve("age", scale="ratio", ax=ax)
    assert ax.get_ylabel().startswith("Odds ratio for higher grade")
