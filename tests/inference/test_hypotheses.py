"""Likelihood-ratio and Wald tests, checked by identities."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close


@pytest.mark.parametrize(
    "model, outcome", [(gl.glm, "y"), (gl.multinomial, "grade"), (gl.ordinal, "grade")]
)
@pytest.mark.parametrize("test", ["lr", "wald", "score"])
def test_drop1_agrees_with_comparing_two_fits(d, model, outcome, test):
    d.loc[:9, "x"] = np.nan
    fit = model(f"{outcome} ~ x + g + age", d)
    smaller = model(f"{outcome} ~ g + age", d.dropna())
    row = fit.drop1(test).loc["x"]
    close(
        row[:3],
        gl.anova(smaller, fit, test=test).iloc[1][["df", "statistic", "p_value"]],
        rtol=1e-6,
    )
    close(row[["deviance", "aic"]], [smaller.deviance, smaller.aic])


def test_nesting_is_judged_by_span(d):
    line, curve, fixed = (
        gl.glm(f"y ~ {terms}", d) for terms in ("age", "ns(age, 3)", "offset(age / 50)")
    )
    assert gl.anova(fixed, line, curve)["df"].tolist()[1:] == [1, 2]
    close(
        gl.anova(fixed, line, test="wald").statistic.iloc[1], line.wald_test("age = 0.02").statistic
    )
    for other, message in (
        (gl.glm("y ~ x + g", d), "not nested"),
        (gl.glm("y ~ age + x", d[1:]), "different rows"),
        (gl.glm("h ~ age + x", d), "different rows"),
        (gl.glm("y ~ age + x", d, weights="k"), "different rows"),
    ):
        with pytest.raises(gl.DataError, match=message):
            gl.anova(line, other)


def test_wald_hypotheses(d):
    fit = gl.glm("y ~ x + age + g", d, vcov="HC1")
    b, V, c = fit.coef.to_numpy(), fit.vcov.to_numpy(), np.array([0, 2, -0.5, 0, 0])
    close(fit.wald_test("2 * x - age / 2 = 1").statistic, (c @ b - 1) ** 2 / (c @ V @ c))
    joint = fit.wald_test(["g[T.b] = 0", "`g[T.c]`", "g[T.b] = g[T.c]"])
    assert joint.df == 2
    close([fit.wald_test("g").statistic, fit.anova().statistic["g"]], [joint.statistic] * 2)
    for text, message in (
        ("x * age = 0", "linear"),
        ("agee = 0", "'age'"),
        (["x = 0", "x = 1"], "contradict"),
    ):
        with pytest.raises(gl.GlmError, match=message):
            fit.wald_test(text)


@pytest.mark.parametrize(
    "ask",
    [
        lambda f: f.confint(method="profile"),
        lambda f: f.anova(test="lr"),
        lambda f: f.drop1("score"),
    ],
)
def test_likelihood_methods_refuse_robust_errors(d, ask):
    with pytest.raises(gl.GlmError, match="robust"):
        ask(gl.glm("y ~ x", d, cluster="site"))


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_class_models_share_the_sandwich(d, model):
    want = gl.glm("y ~ x + g", d, cluster="site").se
    close(np.sort(model("y ~ x + g", d, cluster="site").se), np.sort(want))
    by_row = model("grade ~ x + g", d, cluster=d.index.to_numpy()).se
    close(by_row, model("grade ~ x + g", d, vcov="HC0").se * np.sqrt(300 / 299))


def test_the_scale_of_survey_weights_does_not_matter(d):
    small, tiny = (
        gl.glm("y ~ x", d, weights=d.k / total, vcov="HC1") for total in (d.k.sum(), 1e10)
    )
    assert len(small.calibration()) == 10
    close(tiny.calibration(), small.calibration())
    close(tiny.roc().conf_low, small.roc().conf_low)


def test_a_term_is_found_however_it_is_spelt(d):
    fit = gl.glm("y ~ poly(age, 2) + x * g", d)
    assert [fit.wald_test(text).df for text in ("poly(age,2)", "g:x", "`g`")] == [2, 2, 2]
    numbered = gl.glm("y ~ .", d[["y", "x", "k"]].set_axis(["y", 1, 2], axis=1))
    close(numbered.wald_test("`1` = 2").estimate, numbered.coef["1"] - 2)


def test_a_quasi_fit_does_not_answer_a_chi_square_with_an_f(d):
    with pytest.raises(gl.GlmError, match="has F tests"):
        gl.glm("visits ~ x", d, "quasipoisson").anova(test="Chisq")
