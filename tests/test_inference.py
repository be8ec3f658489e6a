"""Tests, intervals, effects and resampling, checked by identities."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmlogit as gl
from tests.helpers import close, quietly, sample

CUTOFF = 3.841458820694124


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_profile_limits_are_roots_of_the_likelihood_ratio(rows, link):
    d = sample(rows)
    fit = gl.glm("y ~ x + age + g", d, link=link)
    for b in fit.confint(method="profile").loc["x"]:
        held = gl.glm("y ~ age + g", d, link=link, offset=b * d.x)
        close(held.deviance - fit.deviance, CUTOFF, rtol=1e-6)


def test_the_profile_of_the_only_coefficient(d):
    fit = gl.glm("y ~ 1", d)
    for b in fit.confint(method="profile").iloc[0]:
        close(
            gl.glm("y ~ 0", d, offset=np.full(len(d), b)).deviance - fit.deviance, CUTOFF, rtol=1e-6
        )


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


@pytest.mark.parametrize(
    "model, formula",
    [
        (gl.glm, "y ~ ns(age, 3) * g + log(age):x + offset(age / 90)"),
        (gl.multinomial, "grade ~ age + I(age^2) + g"),
        (gl.ordinal, "grade ~ sqrt(age) * g"),
    ],
)
def test_effects_are_differences_of_average_predictions(d, model, formula):
    fit = model(formula, d, weights="k")

    def average(**change):
        return np.atleast_1d(np.average(fit.predict(d.assign(**change)), axis=0, weights=d.k))

    slope = (average(age=d.age + 1e-4) - average(age=d.age - 1e-4)) / 2e-4
    close(fit.marginal_effects("age").estimate, slope, rtol=1e-5)
    close(fit.marginal_means("g").estimate, np.concatenate([average(g=g) for g in "abc"]))
    ratio = fit.marginal_effects("g", "ratio", at={"age": 50}).estimate
    close(ratio, np.concatenate([average(g=g, age=50) / average(g="a", age=50) for g in "bc"]))


def test_effects_by_group_and_through_steps(d):
    fit = gl.glm("y ~ x + cut(age, c(0, 50, 99)) + k + I(k > 2)", d)
    by_group = fit.marginal_effects("x", by="h").estimate
    slopes = fit.coef["x"] * fit.fitted * (1 - fit.fitted)
    close(by_group, slopes.groupby(d.h).mean(), rtol=1e-6)
    close(
        fit.marginal_effects("k").estimate,
        [slopes.mean() * fit.coef["k"] / fit.coef["x"]],
        rtol=1e-6,
    )
    jump = fit.predict(d.assign(age=70)).mean() - fit.predict(d.assign(age=30)).mean()
    close(fit.marginal_effects("age").estimate, [jump])


@pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")
def test_solve_inverts_the_prediction(d):
    fit = gl.glm("y ~ log(age) + g", d)
    for p in 0.05, 0.5, 0.9:
        age = fit.solve("age", p, at={"g": "b"}).estimate.item()
        close(fit.predict({"age": age, "g": "b"}), [p])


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


def test_the_ridge_optimum_has_no_gradient(d):
    fit = gl.glm("y ~ x + age + I(2 * age)", d, penalty=7)
    X = np.c_[np.ones(len(d)), d.x, d.age, 2 * d.age]
    close(X.T @ (d.y - expit(X @ fit.coef)), 7 * np.r_[0, fit.coef[1:]], atol=1e-7)
    assert fit.tidy().drop(columns="estimate").isna().all(axis=None)


def test_the_chosen_penalty_follows_the_units_and_is_inside_its_grid():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x")
    y = rng.random(200) < expit(X @ rng.normal(0, 0.3, 30))
    fit, scaled = (gl.glm("y ~ .", (X * unit).assign(y=y), penalty="cv") for unit in (1, 1e4))
    close(scaled.penalty, 1e8 * fit.penalty)
    assert (
        fit.cv.penalty.min()
        < fit.penalty
        == fit.cv.penalty[fit.cv.log_loss.idxmin()]
        < fit.cv.penalty.max()
    )
    alone = [
        quietly(fit.update, penalty=p).cross_validate().log_loss.mean() for p in fit.cv.penalty
    ]
    close(fit.cv.log_loss, alone, rtol=1e-3)


def test_a_penalty_at_the_edge_is_reported(d):
    with pytest.warns(gl.DataWarning, match="edge"):
        gl.glm("y ~ x", {"x": np.r_[-3:-1:20j, 1:3:20j], "y": [0] * 20 + [1] * 20}, penalty="cv")


def test_identical_rows_tie_in_the_roc_curve():
    rng = np.random.default_rng(0)
    patterns = pd.DataFrame(rng.normal(size=(37, 13))).add_prefix("x")
    d = patterns.sample(1001, replace=True, random_state=0).assign(y=rng.integers(0, 2, 1001))
    assert len(gl.glm("y ~ .", d).roc().curve) == 37 + 1


def test_the_decision_boundary_splits_the_classes(d):
    fit = gl.glm("y ~ x + age", d, link="probit")
    side = np.c_[np.ones(len(d)), d.x, d.age] @ fit.decision_boundary(0.3) > 0
    assert (side == fit.predict(type="class", threshold=0.3)).all()


def test_one_vs_rest_and_one_vs_one_are_their_binary_fits():
    iris = gl.load_dataset("iris")
    rest, pairs = (
        model("species ~ .", iris, penalty=2) for model in (gl.one_vs_rest, gl.one_vs_one)
    )
    close(
        rest.models["virginica"].coef, gl.glm("I(species == 'virginica') ~ .", iris, penalty=2).coef
    )
    alone = gl.glm("species ~ .", iris[50:], event="virginica", penalty=2)
    close(pairs.models["versicolor", "virginica"].coef, alone.coef)
    assert rest.predict(iris).idxmax(axis=1).equals(rest.predict(iris, "class").rename(None))
    with pytest.raises(gl.GlmError, match="no probabilities"):
        pairs.predict(iris)
    separated = quietly(gl.one_vs_one, "species ~ .", iris)
    assert separated.metrics().accuracy == 148 / 150


def test_an_ordinal_order_never_comes_from_the_alphabet(d):
    d["word"] = d.grade.map({0: "low", 1: "mid", 2: "high"})
    for data in d, d.astype({"word": "category"}):
        with pytest.raises(gl.DataError, match="order="):
            gl.ordinal("word ~ x", data)
    close(
        gl.ordinal("word ~ x", d, order=["low", "mid", "high"]).coef,
        gl.ordinal("grade ~ x", d).coef,
    )


def test_limits_of_a_dose_are_those_of_its_log():
    d = sample(2000)
    fit, on_log = gl.glm("y ~ log(age)", d), gl.glm("y ~ age", d.assign(age=np.log(d.age)))
    found, want = (f.solve("age", [0.4, 0.5]) for f in (fit, on_log))
    close(np.log(found.drop(columns="std_error")), want.drop(columns="std_error"))
    close(want.conf_high, want.estimate + CUTOFF**0.5 * want.std_error)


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


def test_effects_name_what_they_compare(d):
    fit = gl.glm("y ~ I(g == 'a') + ifelse(age > 50, 1, 0) + I(x > 0 & k > 1)", d)
    with pytest.warns(gl.DataWarning, match="Left out 'x'"):
        names = list(fit.marginal_effects().index)
    assert names == [
        "g[T.b]",
        "g[T.c]",
        "ifelse(age > 50, 1, 0)[T.1]",
        "k[T.2]",
        "k[T.3]",
        "k[T.4]",
    ]


@pytest.mark.parametrize("term", ["np.digitize(age, [40, 60])", "I(age %% 10)", "sqrt(age - 20)"])
def test_a_slope_that_does_not_exist_is_refused(d, term):
    with pytest.raises(gl.GlmError, match="no average slope"):
        gl.glm(f"y ~ {term}", d).marginal_effects("age")


def test_a_resample_without_the_reference_level_estimates_no_contrast(d):
    d["r"], d.loc[:1, ["y", "site"]] = d.h.mask(d.index < 2, "a"), [[0, 0], [1, 0]]
    draws = quietly(gl.glm("y ~ x + r", d, cluster="site").bootstrap, 20).draws
    assert draws["x"].notna().all()
    assert set(draws.isna().sum(axis=1)) == {0, 3}


def test_a_resample_without_a_class_is_no_separation(d):
    fit = gl.ordinal("grade ~ x", d.assign(grade=d.grade.mask(d.index == 0, 0.5)))
    found = quietly(fit.bootstrap, 20)
    assert found.separated == 0
    assert set(found.draws.isna().sum(axis=1)) == {0, 2}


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


def test_a_dose_without_a_clear_slope_has_no_limits():
    fit = gl.glm("y ~ log(dose)", {"dose": [1, 2, 4, 8], "y": [4, 5, 4, 6]}, trials=10)
    with pytest.warns(gl.DataWarning, match="slope of 'dose' may be 0"):
        assert fit.solve("dose")[["conf_low", "conf_high"]].values.tolist() == [[-np.inf, np.inf]]


def test_a_dose_beyond_the_data_is_flagged(d):
    with pytest.warns(gl.DataWarning, match="is outside the data's 'x'"):
        gl.glm("y ~ x", d).solve("x", p=0.99)


def test_a_separated_group_leaves_the_others_their_dose_slope_and_contrast(d):
    d["y"] = d.y.where(d.h == "no", 1 * (d.x > 0))
    fit, alone = quietly(gl.glm, "y ~ x * h", d), gl.glm("y ~ x", d[d.h == "no"])
    close(fit.solve("x", at={"h": "no"}), alone.solve("x"), rtol=1e-6)
    with pytest.raises(gl.GlmError, match="With h = yes: Separation makes the slope"):
        fit.solve("x", at={"h": "yes"})
    for method in "solve", "marginal_effects", "contrast":
        with pytest.warns(UserWarning, match="[Ss]eparat"):
            table = getattr(fit, method)("x", by="h")
        close(table.loc["no"], getattr(alone, method)("x"), rtol=1e-6)
        assert table.loc["yes"].isna().all(axis=None)


@pytest.mark.parametrize("options", [{}, {"family": "quasipoisson"}, {"cluster": "site"}])
def test_a_plain_contrast_is_the_coefficients_ratio(d, options):
    fit = gl.glm("y ~ x + g", d, **options)
    ratios = fit.risk_ratios() if "family" in options else fit.odds_ratios()
    pd.testing.assert_frame_equal(fit.contrast(), ratios[1:], rtol=1e-7, check_index_type=False)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_rare_mean_gets_its_limits_on_the_link_scale(family):
    fit = gl.glm("y ~ g", {"g": list("ab" * 20), "y": [1, 1] + [0, 1, 0, 0] * 9 + [0, 0]}, family)
    close(fit.marginal_means("g").loc[["a"]], fit.predict_interval({"g": "a"}))


def test_a_quasi_fit_does_not_answer_a_chi_square_with_an_f(d):
    with pytest.raises(gl.GlmError, match="has F tests"):
        gl.glm("visits ~ x", d, "quasipoisson").anova(test="Chisq")


def test_a_rate_ratio_holds_the_exposure_fixed(d):
    fit = gl.glm("visits ~ log(age) + offset(log(age))", d, "poisson")
    close(fit.contrast({"age": [30, 60]}), fit.rate_ratios(per={"log(age)": np.log(2)})[1:])


def test_a_comparison_with_an_unbounded_dose_is_unbounded(d):
    table = quietly(gl.glm("y ~ age * h", d).solve, "age", by="h", compare="difference")
    assert table[["conf_low", "conf_high"]].values.tolist() == [[-np.inf, np.inf]]


@pytest.mark.parametrize(
    "formula, by, message",
    [
        ("y ~ x", "gone", "by='gone' is missing in every"),
        ("y ~ x + twice", None, "needs an aliased coefficient"),
        ("I(xor) ~ x + I(x > 0)", None, "jumps past 0.5"),
    ],
)
def test_solve_says_why_there_is_no_value(d, formula, by, message):
    d = d.assign(gone=np.nan, twice=2 * d.x, xor=(d.x > 0) != (d.index % 9 == 0))
    with pytest.raises(gl.GlmError, match=message):
        quietly(gl.glm, formula, d).solve("x", by=by)
