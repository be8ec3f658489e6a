"""A paper's table, of one fit or of several."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from tests.helpers import study, words

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LIMITS = ["estimate", "conf_low", "conf_high", "p_value"]


def test_the_credit_table():
    fit = gl.glm("default ~ student + balance", gl.load_dataset("default"))
    labels = {"student": "Student", ("student", "No"): "Not a student"}
    cells = fit.table(True, labels=labels, per={"balance": 100}).to_frame(formatted=True)
    assert cells.reset_index().to_numpy().tolist() == [
        ["Student", "", "", "", "", ""],
        ["  Not a student", "206/7,056 (2.9%)", "Reference", "", "Reference", ""],
        [
            "  Yes",
            "127/2,944 (4.3%)",
            "1.50 (1.20 to 1.88)",
            "<0.001",
            "0.49 (0.37 to 0.65)",
            "<0.001",
        ],
        ["balance, per 100", "", "1.73 (1.66 to 1.81)", "<0.001", "1.78 (1.70 to 1.86)", "<0.001"],
    ]


@pytest.mark.parametrize(
    "arguments", [{}, {"cluster": "site"}, {"method": "firth"}, {"offset": "rare", "event": 0}]
)
def test_crude_models_have_the_rows_and_options_of_the_full_one(arguments):
    data = study()
    table = gl.glm("y ~ x + age + g", data, **arguments).table(crude=True, level=0.9).to_frame()
    alone = gl.glm("y ~ x", data.dropna(), **arguments).odds_ratios(0.9)
    assert_allclose(table.query("model == 'Crude' and variable == 'x'")[LIMITS], alone[1:], 1e-6)


def test_terms_of_one_column_share_their_crude_model():
    table = gl.glm("y ~ x + g + I(x^2)", study()).table(crude=True).to_frame()
    crude = table.query("model == 'Crude' and variable != 'g'")
    alone = gl.glm("y ~ x + I(x^2)", study()).wald_test(["x = 0", "`I(x^2)` = 0"])
    assert_allclose(crude["p_value"], [alone.p_value], 1e-6)


@pytest.mark.parametrize("second", ["I(age^2)", "log(age)", "pmax(age - 50, 0)", "age:log(age)"])
def test_a_column_in_several_numeric_terms_is_one_curve(second):
    fit = gl.glm(f"y ~ age + x + {second}", study())
    found = fit.table(labels={"age": "Age"}, per={"age": 10}).to_frame()
    assert found[["variable", "kind"]].to_numpy().tolist() == [
        ["Age (curve, 2 df)", "curve"],
        ["x", "estimate"],
    ]
    joint = fit.wald_test([f"`{name}` = 0" for name in fit.coef.index[[1, 3]]])
    assert_allclose(found["p_value"][0], joint.p_value)
    assert np.isnan(found["estimate"][0])


@pytest.mark.parametrize(
    "terms", ["log(age)", "age + I(age > 50)", "as.numeric(g == 'a') + as.numeric(g == 'b')"]
)
def test_lone_terms_and_indicators_keep_their_ratios(terms):
    fit = gl.glm(f"y ~ {terms}", study())
    found = fit.table().to_frame().query("kind == 'estimate'")
    assert_allclose(found[LIMITS], fit.odds_ratios()[1:])


def test_a_line_and_a_curve_in_one_column_have_their_own_rows():
    line = gl.glm("y ~ age", study())
    cells = gl.table(line, line.update(". ~ . + I(age^2)"), per={"age": 10}).to_frame(True)
    assert cells.index.tolist()[:2] == ["age, per 10", "age (curve, 2 df)"]
    assert cells["Model 2: OR (95% CI)"].tolist()[:2] == ["", "Curve"]


@pytest.mark.parametrize("curve", ["ns(age, 3)", "poly(age, 2)", "(age + I(age^2))"])
def test_what_interacts_with_a_curve_has_no_single_ratio(curve):
    table = gl.glm(f"y ~ {curve} * g", study()).table()
    found = table.to_frame()
    assert found["kind"].tolist() == ["curve", "reference", "varies", "varies", "curve", "curve"]
    assert found[LIMITS][2:4].isna().all(axis=None)
    assert "df) holds where g = a." in words(table)
    assert "for g holds" not in words(table)


@pytest.mark.parametrize(
    "terms, note",
    [
        ("x * relevel(g, ref='b')", "for x holds where g = b; that for g holds where x = 0."),
        ("log(age) * I(x > 0)", "where x > 0 is False; that for x > 0 holds where log(age) = 0."),
        ("x * C(g, contr.sum)", "for x holds where g = a;"),
        ("age + I(age * x)", "the estimate for each holds the others fixed: age, age * x."),
    ],
)
def test_the_footnote_says_where_an_estimate_holds(terms, note):
    assert note in words(gl.glm(f"y ~ {terms}", study()).table())


def test_a_poisson_model_of_a_binary_outcome_has_risk_ratios():
    data = study()
    table = gl.glm("y ~ rare", data, "poisson", event=1, vcov="HC0").table()
    cells = table.to_frame(formatted=True)
    assert cells.columns.tolist() == ["Events/N", "RR (95% CI)", "p"]
    assert cells.iloc[2, 1].startswith(f"{1 / data.y[data.rare == 0].mean():.2f} (")
    assert "RR = risk ratio" in words(table)


def test_grouped_fits_show_the_rows_that_bic_counts_and_name_their_outcome():
    fit = gl.glm("cbind(bought, shown - bought) ~ ads", gl.load_dataset("ads"))
    table = gl.table(fit, labels={"bought": "purchases"})
    assert table.to_frame(formatted=True).iloc[1:3, 0].to_dict() == {"N": "700", "Rows": "7"}
    assert "Where Rows is given, it is the sample size in BIC" in words(table)
    assert str(table).startswith("Models of purchases\n")
    assert str(fit.table()).startswith("Logistic regression of bought\n")


def test_counts_add_up_trials_and_weights():
    data = pd.DataFrame(
        {"g": list("aabb"), "s": [1, 2, 3, 4], "n": [5, 6, 7, 8], "w": [1, 2, 1, 2]}
    )
    table = gl.glm("s ~ g", data, trials="n", weights="w").table().to_frame()
    assert table[["events", "n"]].to_numpy().tolist() == [[5, 17], [11, 23]]
    rates = gl.glm("s ~ g", data, "poisson").table().to_frame(formatted=True)
    assert rates["Events/rows"].tolist() == ["", "3/2", "7/2"]
    assert rates["IRR (95% CI)"].iloc[2].startswith("2.33 (")


def test_interactions_splines_infinite_and_aliased_terms():
    fit = gl.glm("y ~ x * relevel(g, ref='b') + ns(age, 3) + rare + I(2 * x)", study())
    table = fit.table(labels={"age": "Age"})
    cells = table.to_frame(formatted=True)
    assert cells.index.tolist() == [
        *("x", "g", "  b", "  a", "  c", "Age (spline, 3 df)", "rare", "  0", "  1", "2 * x"),
        *("x × g (ratio of ratios)", "  a vs b", "  c vs b"),
    ]
    assert cells.loc["  1", "Events/N"] == "7/7 (100.0%)"
    low = np.exp(fit.confint().loc["rare", "conf_low"])
    assert cells.loc["  1", "OR (95% CI)"] == f"inf ({low:.2f} to inf)"
    assert cells.loc["2 * x", "OR (95% CI)"] == "Not estimable"
    curve = table.to_frame().query("kind == 'curve'")["p_value"]
    assert_allclose(curve, fit.wald_test("ns(age, 3)").p_value)
    assert "the outcome is predicted perfectly in 7 rows" in words(table)
    assert "[T." not in str(table)


def test_a_link_without_ratios_shows_coefficients():
    fit = gl.glm("y ~ x", study(), link="probit")
    assert_allclose(fit.table().to_frame()[LIMITS], fit.tidy()[LIMITS][1:])
    assert "coefficient on the probit scale" in words(fit.table())


def test_class_models():
    housing, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
    softmax = gl.multinomial("satisfaction ~ contact", housing, weights="count", reference="Low")
    found = softmax.table().to_frame().query("kind == 'estimate'")
    assert found["outcome"].tolist() == ["High vs Low", "Medium vs Low"]
    assert found[["events", "n"]].to_numpy().tolist() == [[273, 713], [178, 713]]
    assert_allclose(found[LIMITS], softmax.odds_ratios()[1::2])
    ordinal = gl.ordinal("satisfaction ~ contact", housing, weights="count", order=order)
    assert_allclose(ordinal.table().to_frame()[LIMITS][1:], ordinal.odds_ratios()[:1])
    assert ordinal.table().to_frame(formatted=True)["N"].tolist() == ["", "968", "713"]


def test_models_side_by_side_share_rows_and_keep_their_own_references():
    small, large = gl.glm("y ~ g", study()), gl.glm("y ~ age + relevel(g, ref='c')", study())
    table = gl.table(small, large, names=["Small", "Large"], per={"age": 10})
    cells = table.to_frame(formatted=True)
    assert cells.index.tolist()[:6] == ["g", "  a", "  b", "  c", "age, per 10", "N"]
    assert cells.loc["  a", "Small: OR (95% CI)"] == "Reference"
    assert cells.loc["  c", "Large: OR (95% CI)"] == "Reference"
    assert cells.loc["N"].tolist() == ["400", "", "395", ""]
    assert cells.loc["AIC"].tolist() == [f"{small.aic:.2f}", "", f"{large.aic:.2f}", ""]
    assert "Large: Left out 5 rows" in words(table)
    assert r"\cmidrule(lr){2-3} \cmidrule(lr){4-5}" in table.to_latex()


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda fit: fit.table(per={"g": 10}), "'g'.*per=|per=.*'g'"),
        (lambda fit: fit.table(per=10), "takes a dict"),
        (lambda fit: fit.table(level=95), "between 0 and 1"),
        (lambda fit: fit.update("y ~ 1").table(), "no terms"),
        (lambda fit: gl.table([fit]), "one or more fits"),
        (lambda fit: gl.table(fit, fit, names=["A", "A"]), "a different name for each"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(gl.GlmError, match=message):
        make(gl.glm("y ~ age + g", study()))
