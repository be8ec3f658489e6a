"""The summary: its layout, its notes, its numbers, and the user's text in every format."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.inference import coefficients
from glmlogit.report import numbers
from glmlogit.report.render import html, latex
from tests.helpers import study, words

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ADS = """\
Logistic regression: bought ~ ads
7 rows, 700 trials, 349 events

             Estimate    Std. error      z       p    Odds ratio          95% CI
---------  ----------  ------------  -----  ------  ------------  --------------
Intercept     -0.0081        0.0900  -0.09   0.928         0.992  0.831 to 1.183
ads            0.6717        0.0525  12.80  <0.001         1.957  1.766 to 2.170

Deviance 2.45 on 5 df (null: 229.47 on 6 df); AIC 39.04
Likelihood-ratio test against the null model: chi-square 227.02 on 1 df, p <0.001"""


def test_the_advertising_summary_has_its_layout():
    fit = gl.glm("bought ~ ads", gl.load_dataset("ads"), trials="shown")
    assert str(fit.summary()) == repr(fit.summary()) == ADS
    assert repr(fit).splitlines() == [
        *ADS.split("\n")[:2],
        "Estimates: Intercept -0.0081, ads 0.6717",
    ]
    pd.testing.assert_frame_equal(fit.summary(0.9).to_frame(), fit.tidy(0.9))


@pytest.mark.parametrize(
    "formula, arguments, note",
    [
        ("y ~ x", {"event": 0}, "events (y = 0)"),
        ("x > 0 ~ g", {}, "events (x > 0)"),
        ("x > 0 ~ g", {"event": False}, "events (x > 0 is False)"),
        ("y ~ relevel(g, ref='b')", {}, "Reference level: relevel(g, ref='b') = b."),
        ("y ~ age", {}, "Left out 5 rows with missing values: age (5)."),
        ("y ~ x + I(2 * x)", {}, "I(2 * x) aliased Deviance"),
        ("y ~ x + rare", {}, "all 7 rows with rare = 1 have y = 1"),
        ("y ~ x + rare", {}, "an infinite estimate has a profile limit"),
        ("y ~ x", {"link": "log"}, "on the boundary of the log link's range"),
        ("y ~ x", {"vcov": "HC3"}, "Standard errors are robust (HC3)."),
        ("y ~ x", {"cluster": "site"}, "clustered by site (25 clusters)."),
        ("y ~ x", {"cluster": "site"}, "Wald test against the null model"),
        ("y ~ rare", {"method": "firth"}, "from the penalised profile likelihood"),
        ("y ~ x", {"penalty": 2}, "Ridge penalty 2. The estimates are shrunk on purpose"),
        ("y ~ x", {"penalty": "cv"}, "chosen by cross-validated log loss"),
        ("visits ~ x", {"family": "poisson"}, "The outcome is overdispersed"),
        ("visits ~ x", {"family": "quasipoisson"}, "on 1 and 398 df"),
        ("y ~ x + rare", {"family": "quasibinomial"}, "have the 391 df of the other 393 rows"),
        ("visits ~ x", {"family": "quasipoisson"}, "The dispersion, by Pearson's statistic, is"),
    ],
)
def test_notes(formula, arguments, note):
    assert note in words(gl.glm(formula, study(), **arguments).summary())


@pytest.mark.parametrize("number", [np.float64, np.float32, np.int64])
def test_a_numpy_penalty_prints_as_pythons_does(number):
    for fit_with, formula in (gl.glm, "y ~ x"), (gl.multinomial, "g ~ x"):
        fit, plain = (fit_with(formula, study(), penalty=value) for value in (number(2), 2))
        assert str(fit.summary(max_rows=np.int64(9))) == str(plain.summary())
        assert str(fit.table(np.True_)) == str(plain.table(True))


@pytest.mark.parametrize(
    "terms, is_uneven",
    [("x + I(100 * age)", True), ("g + age", True), ("x + g", False), ("x + I(0 * x + 5)", False)],
)
def test_a_ridge_summary_warns_of_columns_in_uneven_units(terms, is_uneven):
    summary = gl.glm(f"y ~ {terms}", study(), penalty=1).summary()
    assert ("acts on the columns in their own units" in words(summary)) == is_uneven


def test_a_firth_summary_has_no_z_beside_its_likelihood_p_values():
    cells = gl.glm("y ~ rare", study(), method="firth").summary().to_frame(formatted=True)
    assert cells.columns.tolist() == ["Estimate", "Std. error", "p", "Odds ratio", "95% CI"]


def test_a_perfect_fit_has_a_deviance_of_zero():
    doses = {"dose": [1, 2, 4, 8, 16], "x": [0, 0, 4, 10, 10]}
    assert "Deviance 0.00 on 3 df" in str(gl.glm("cbind(x, 10 - x) ~ dose", doses).summary())


def test_a_limit_shows_which_side_of_one_it_is_on():
    assert numbers.with_limits(0.986, 0.975, 0.996, 2, True) == ("0.986", "0.975 to 0.996")
    assert numbers.with_limits(2.5, 1.003, 6.2, 2, True) == ("2.500", "1.003 to 6.200")
    assert numbers.with_limits(2.5, 1.0, 6.2, 2, True) == ("2.50", "1.00 to 6.20")


def test_no_convergence_is_the_first_line():
    model = gl.glm("y ~ x", study())._model
    stopped = gl.Fit(replace(model, estimate=replace(model.estimate, converged=False)))
    for text in str(stopped.summary()), repr(stopped):
        assert text.startswith("WARNING: The fit did not converge")


def test_class_models_have_headings():
    housing, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
    softmax = gl.multinomial("satisfaction ~ contact", housing, weights="count", reference="Low")
    labels = softmax.summary().to_frame(formatted=True).index.tolist()
    assert labels[::3] == ["High vs Low", "Medium vs Low"]
    ordinal = gl.ordinal("satisfaction ~ contact", housing, weights="count", order=order)
    cells = ordinal.summary().to_frame(formatted=True)
    assert cells.index.tolist()[1:] == ["Cutpoints", "  Low|Medium", "  Medium|High"]
    assert cells["Odds ratio"].tolist() == [f"{np.exp(ordinal.coef.iloc[0]):.3f}", "", "", ""]
    assert "72 rows, total weight 1,681, 3 classes" in str(ordinal.summary())


@pytest.mark.parametrize(
    "value, text",
    [
        (0.0, "0.0000"),
        (-0.0, "0.0000"),
        (0.00023184, "0.000232"),
        (-3.033e-6, "-3.03e-06"),
        (12345.6, "12345.6000"),
        (4.2e30, "4.20e+30"),
        (np.inf, "+inf"),
        (np.nan, ""),
    ],
)
def test_estimates_keep_their_digits(value, text):
    assert numbers.estimate(value) == text


def test_ratios_get_the_decimals_that_tell_their_limits_apart():
    assert numbers.with_limits(1.00575, 1.0053, 1.0062, 2, True) == ("1.0057", "1.0053 to 1.0062")
    assert numbers.with_limits(0.0213, 0, 431.6, 2, True) == ("0.021", "0 to 432")
    assert html.number("-1.5e-07 to +inf") == "−1.5×10<sup>−7</sup> to ∞"
    assert latex.number("-inf to 2e+10") == r"$-\infty$ to 2$\times10^{10}$"


def test_a_big_factor_is_shortened_and_leaves_the_other_terms():
    fit = gl.glm("y ~ factor(site) + x", study())
    labels = fit.summary(max_rows=8).to_frame(formatted=True).index.tolist()
    assert labels[-3:] == ["factor(site)[T.6]", "... 18 more", "x"]
    assert "For all 26 coefficients, use summary(max_rows=None)" in str(fit.summary(max_rows=8))
    assert len(fit.summary(max_rows=None).to_frame(formatted=True)) == 26
    with pytest.raises(gl.GlmError, match="max_rows"):
        fit.summary(max_rows=0)


def test_shortening_keeps_each_row_under_its_own_class():
    digits = gl.load_dataset("digits").query("label < 3")
    cells = gl.multinomial("label ~ .", digits, penalty=1).summary(max_rows=8).to_frame(True)
    assert cells.index.tolist()[-4:] == ["2 vs 0", "  ... 63 more", "  pixel_62", "  pixel_63"]


def test_only_some_of_many_infinite_estimates_are_profiled():
    cells = pd.DataFrame({"g": np.arange(120) // 2, "y": [0, 1] * 10 + [0] * 100})
    summary = gl.glm("y ~ factor(g)", cells).summary()
    assert "30 infinite estimates got no limit or p-value here; tidy() has them" in words(summary)
    assert summary.to_frame()["p_value"].isna().sum() == 30


def test_a_firth_fit_is_profiled_whatever_its_size():
    fit = gl.glm("y ~ rare", study(), method="firth")
    huge = replace(fit._model, row_counts=replace(fit._model.row_counts, rows=10**9))
    assert coefficients.affordable(huge).tolist() == [0, 1]
    pd.testing.assert_frame_equal(fit.summary().to_frame(), fit.tidy(method="profile"))


AWKWARD = ["007", "1e3", "[0, 5)", "a\nb", "b|c \\ *d* <i>", "≥5% & $x_1$"]


def awkward_table():
    data = study().assign(g=np.resize(AWKWARD, 400))
    return gl.glm("y ~ g", data).table()


def test_text_keeps_each_label_on_its_line():
    lines = str(awkward_table()).splitlines()[5:11]
    assert [line.split("  ")[1] for line in lines] == [x.replace("\n", "\\n") for x in AWKWARD]


def test_html_shows_labels_as_they_are():
    class Text(HTMLParser):
        def handle_data(self, data):
            found.append(data)

    found, table = [], awkward_table()
    Text().feed(table._repr_html_())
    assert {x.replace("\n", "\\n") for x in AWKWARD} <= set(found)


def test_markdown_and_latex_escape_their_own_signs():
    table = awkward_table()
    for label in r"\[0, 5)", r"a\\nb", r"b\|c \\ \*d\* \<i\>", r"≥5% \& \$x_1\$", "1e3 ":
        assert f"| &emsp;{label}" in table.to_markdown()
    for label in "{[}0, 5)", r"a\textbackslash{}nb", r"$\geq$5\% \& \$x\_1\$", "1e3 ", "007":
        assert rf"\quad {label}" in table.to_latex()
