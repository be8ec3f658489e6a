"""What a separated fit says and does."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly, sample

CUTOFF = 3.841458820694124


def test_the_message_names_the_rows_and_the_way_out(d):
    d["dia"] = 1 * ((d.y == 1) & (d.y.cumsum() <= 7))
    with pytest.warns(gl.SeparationWarning) as log:
        fit = gl.glm("y ~ x + dia", d.set_axis(d.index + 100))
    assert [str(w.message) for w in log] == [
        "Quasi-complete separation: all 7 rows with dia = 1 have y = 1, so the estimate for dia is "
        "+inf.\nThe other estimates come from the remaining 293 rows. For a finite estimate, use "
        'method="firth".'
    ]
    assert log[0].filename == __file__
    assert list(fit.separation.rows) == list(d.index[d.dia == 1] + 100)
    assert fit.separation.terms == ["dia"]


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ x + g", {}),
        ("y ~ h + g", {"link": "cloglog"}),
        ("y ~ x + g", {"cluster": "site", "vcov": "HC1"}),
        ("y ~ h + g", {"link": "log"}),
        ("visits ~ x + g", {"family": "quasipoisson"}),
    ],
)
def test_the_rest_is_the_fit_of_the_remaining_rows(rows, formula, options):
    d = sample(rows)
    d.loc[d.g == "c", ["y", "visits"]] = 0
    with pytest.warns(gl.SeparationWarning, match="g = c"):
        fit = gl.glm(formula, d, **options)
    rest = gl.glm(formula, d[d.g != "c"], **options)
    assert fit.coef["g[T.c]"] == -np.inf
    close(fit.tidy().iloc[:-1], rest.tidy(), rtol=1e-5)
    close(fit.deviance, rest.deviance)
    close(fit.fitted, rest.fitted.reindex(d.index, fill_value=0), rtol=1e-6)


@pytest.mark.parametrize("gap", [1, 1e-3, 1e-6, 1e-8])
@pytest.mark.parametrize("origin", [0, 1e3])
def test_a_narrow_gap_separates_and_a_narrow_overlap_does_not(gap, origin):
    x = origin + np.r_[np.arange(-20, 0), 0, gap, np.arange(2, 22)]
    y = 1 * (np.arange(42) > 20)
    fit = quietly(gl.glm, "y ~ x", {"x": x, "y": y})
    assert (fit.separation.kind, fit.coef["x"]) == ("complete", np.inf)
    assert (fit.fitted == y).all()
    y[[20, 21]] = 1, 0
    overlapping = gl.glm("y ~ x", {"x": x, "y": y})
    assert overlapping.converged and overlapping.separation is None


@pytest.mark.parametrize("scale", [1, 1e-8, 1e9])
def test_a_combination_with_rounded_ties(scale):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 8, (2, 400))
    y = np.where(a + b == 7, rng.integers(0, 2, 400), a + b > 7)
    fit = quietly(gl.glm, "y ~ a + b", {"a": a * 0.1 * scale, "b": b * 0.1 + 2020, "y": y})
    assert len(fit.separation.rows) == (a + b != 7).sum()
    assert fit.coef.tolist() == [-np.inf, np.inf, np.inf]


def test_more_rows_than_the_cone_takes_at_once():
    rng = np.random.default_rng(1)
    d = pd.DataFrame(rng.normal(size=(40_000, 4)), columns=list("abce"))
    fit = quietly(gl.glm, "y ~ .", d.assign(y=d.a - 2 * d.b > 0.5))
    assert fit.separation.kind == "complete"
    np.testing.assert_array_equal(fit.coef[:3], [-np.inf, np.inf, -np.inf])
    assert (fit.predict(type="class") == (d.a - 2 * d.b > 0.5)).all()
    close(fit.separation.direction, [-0.25, 0.5, -1, 0, 0], atol=0.01)


def test_hundreds_of_eventless_levels_give_a_short_message():
    d = sample(20_000).assign(shop=lambda d: pd.Categorical(d.index % 500))
    d.loc[d.index % 500 >= 200, "y"] = 0
    with pytest.warns(gl.SeparationWarning, match="298 more") as log:
        fit = gl.glm("y ~ x + shop", d)
    assert len(str(log[0].message)) < 450
    assert (fit.coef == -np.inf).sum() == 300


@pytest.mark.parametrize("split", ["alternate", "halves"])
def test_the_direction_classifies_unseen_digits(split):
    digits = gl.load_dataset("digits").query("label < 2")
    train = digits.iloc[::2] if split == "alternate" else digits.iloc[:180]
    fit, test = quietly(gl.glm, "label ~ .", train), digits.drop(train.index)
    assert fit.separation.kind == "complete"
    assert (fit.predict(test, type="class") == test.label).mean() > 0.97


@pytest.mark.parametrize("level", ["a", "c"])
def test_an_infinite_estimate_has_a_one_sided_interval_and_a_likelihood_ratio_test(d, level):
    d.loc[d.g == level, "y"] = 0
    d = d.assign(b=1 * (d.g == "b"), c=1 * (d.g == "c"))
    fit = quietly(gl.glm, "y ~ x + b + c", d)
    row = fit.tidy().loc["c"]
    finite = row.conf_high if level == "c" else row.conf_low
    assert row.estimate == (row.conf_low if level == "c" else row.conf_high)
    held = quietly(gl.glm, "y ~ x + b", d, offset=finite * d.c)
    close(held.deviance - fit.deviance, CUTOFF, rtol=1e-6)
    close(
        row.p_value,
        gl.anova(quietly(gl.glm, "y ~ x + b", d), fit).p_value.iloc[1],
        atol=0,
        rtol=1e-6,
    )


def test_profiles_under_complete_separation():
    d = pd.DataFrame({"x": np.arange(10.0), "y": np.arange(10) > 4})
    fit = quietly(gl.glm, "y ~ x", d)
    low, high = fit.confint().loc["x"]
    assert high == np.inf
    close(gl.glm("y ~ 1", d, offset=low * d.x).deviance, CUTOFF, rtol=1e-6)


def test_softmax_keeps_the_classes_that_overlap():
    iris = gl.load_dataset("iris")
    with pytest.warns(gl.SeparationWarning, match="50 rows"):
        fit = gl.multinomial("species ~ .", iris, reference="versicolor")
    pair = gl.glm("species ~ .", iris[50:], event="virginica")
    close(fit.coef["virginica"], pair.coef)
    close(fit.se["virginica"], pair.se)
    assert (fit.predict(iris[:50])["setosa"] == 1).all()


@pytest.mark.parametrize("options", [{"method": "firth"}, {"penalty": 0.1}])
def test_penalties_give_finite_estimates(options):
    fit = gl.glm("y ~ x", {"x": [0, 0, 0, 1, 1], "y": [0, 0, 0, 1, 1]}, **options)
    assert fit.separation is None and np.isfinite(fit.coef).all()
    if "method" in options:  # for one indicator, Firth's fit adds a half to each cell
        close(fit.coef, [np.log(0.5 / 3.5), np.log(2.5 / 0.5 * 3.5 / 0.5)])


@pytest.mark.parametrize("terms", ["x + age + g", "0 + g + x + age", "0 + x + age + g"])
@pytest.mark.parametrize("origin, unit", [(1.7e9, 100), (0, 1e-19)])
@pytest.mark.parametrize("level", ["a", "c"])
def test_units_and_origin_make_no_estimate_infinite(d, terms, origin, unit, level):
    d.loc[d.g == level, "y"] = 0
    plain, moved = (
        quietly(gl.glm, f"y ~ {terms}", d.assign(x=x)) for x in (d.x, origin + unit * d.x)
    )
    assert np.isfinite(moved.coef).equals(np.isfinite(plain.coef))
    close(moved.coef[["x", "age"]] * [unit, 1], plain.coef[["x", "age"]], rtol=1e-5)


def test_the_limiting_model_keeps_its_digits_under_unequal_weights(d):
    d = d.assign(y=d.y * (d.g != "c"), w=np.where(d.g == "b", 1e10, 1))
    fit, rest = (quietly(gl.glm, "y ~ x + g", rows, weights="w") for rows in (d, d[d.g != "c"]))
    close(fit.se[:-1], rest.se, rtol=1e-6, atol=0)


def test_an_outlier_beside_a_separated_reference_level(d):
    d = d.assign(y=d.y * (d.g != "a"), x=d.x.mask(d.index == d.g.eq("b").idxmax(), 1e4))
    fit = quietly(gl.glm, "y ~ x * g", d)
    assert fit.converged
    close(fit.deviance, gl.glm("y ~ x * g", d[d.g != "a"]).deviance)
