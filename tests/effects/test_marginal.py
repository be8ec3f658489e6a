"""Marginal means and effects: several columns, rates, and tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close


def test_several_columns_are_crossed(d):
    fit = gl.glm("y ~ g * h + age", d)
    means = fit.marginal_means(["g", "h"])
    assert means.index.names == ["g", "h"]
    close(means.estimate, [fit.predict(d.assign(g=g, h=h)).mean() for g, h in means.index])
    assert len(means) == 6


def test_means_at_given_values(d):
    fit = gl.glm("y ~ g + age", d)
    means = fit.marginal_means({"age": [50, 60]})
    close(means.estimate, [fit.predict(d.assign(age=age)).mean() for age in (50, 60)])
    close(means, fit.marginal_means("age", at={"age": [50, 60]}))


def test_dates_can_be_typed_as_text(d):
    d["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(d.age, unit="D")
    means = gl.glm("y ~ as.numeric(day)", d).marginal_means({"day": ["2020-01-31"]})
    close(means, gl.glm("y ~ age", d).marginal_means({"age": 30}))


def test_a_rate_weighted_by_exposure_has_the_means_of_an_offset(d):
    d["t"] = d.age / 37
    weighted = gl.glm("visits / t ~ h + x", d, "poisson", weights="t")
    offset = gl.glm("visits ~ h + x + offset(log(t))", d, "poisson")
    close(weighted.marginal_means("h", rate=True), offset.marginal_means("h", rate=True), 1e-6)


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_an_effect_is_tested_against_none(d, scale):
    fit = gl.glm("y ~ x + h", d)
    effect = fit.marginal_effects("h", scale).iloc[0]
    close(effect.p_value, 2 * stats.norm.sf(abs(effect.statistic)))
    at_p = fit.marginal_effects("h", scale, level=1 - effect.p_value)
    close(at_p.conf_low.item(), scale == "ratio")


def test_rates_are_events_over_exposure(d):
    fit = gl.glm("visits ~ h + x + offset(log(age))", d, "poisson", weights="k")
    exposure = (d.k * d.age).sum()
    rates = [fit.predict(d.assign(h=h)) @ d.k / exposure for h in ("no", "yes")]
    close(fit.marginal_means("h", rate=True).estimate, rates)
    slope = fit.coef["x"] * fit.fitted @ d.k / exposure
    close(fit.marginal_effects(rate=True).estimate, [rates[1] - rates[0], slope])
    per_row = fit.marginal_means("h").std_error
    close(fit.marginal_means("h", rate=True).std_error, per_row * d.k.sum() / exposure)


def test_the_rate_of_a_group_has_the_groups_exposure(d):
    fit = gl.glm("visits ~ h * g + offset(log(age))", d, "poisson")
    totals = d.groupby(["g", "h"])[["visits", "age"]].sum()
    close(fit.marginal_means("h", by="g", rate=True).estimate, totals.visits / totals.age)


@pytest.mark.parametrize(
    "formula, variable, message",
    [
        ("visits ~ h", "h", "needs a model with the log link and an exposure"),
        ("visits ~ h + offset(log(k))", "k", "only in the offset"),
        ("visits ~ h + offset(log(k))", ["h", "h"], "each named once"),
    ],
)
def test_rates_that_mean_nothing_are_refused(d, formula, variable, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.glm(formula, d, "poisson").marginal_means(variable, rate=True)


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


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_rare_mean_gets_its_limits_on_the_link_scale(family):
    fit = gl.glm("y ~ g", {"g": list("ab" * 20), "y": [1, 1] + [0, 1, 0, 0] * 9 + [0, 0]}, family)
    close(fit.marginal_means("g").loc[["a"]], fit.predict_interval({"g": "a"}))


def test_a_rate_ratio_holds_the_exposure_fixed(d):
    fit = gl.glm("visits ~ log(age) + offset(log(age))", d, "poisson")
    close(fit.contrast({"age": [30, 60]}), fit.rate_ratios(per={"log(age)": np.log(2)})[1:])


def test_limits_are_possible_values(d):
    risks = gl.glm("y ~ g", d.head(25))
    rows = pd.DataFrame({"g": list("abc")})
    close(risks.marginal_means("g"), risks.predict_interval(rows))
    counts = gl.glm("k ~ g", d, "poisson")
    close(counts.marginal_means("g"), counts.predict_interval(rows))
    few = {"arm": list("aaaabbbb"), "y": [0, 0, 0, 1, 0, 1, 1, 1]}
    linear = gl.glm("y ~ arm", few, link="identity")
    limits = linear.predict_interval({"arm": ["a", "b"]})
    assert (limits["conf_low"].min(), limits["conf_high"].max()) == (0, 1)
    effect = linear.marginal_effects().iloc[0]
    assert effect["conf_high"] == 1
    close(effect["conf_low"], 0.5 - stats.norm.ppf(0.975) * effect["std_error"])


def test_rates_per_thousand(d):
    fit = gl.glm("k ~ g + x", d, "poisson", exposure="age")
    close(fit.marginal_means("g", rate=1000), 1000 * fit.marginal_means("g", rate=True))
    effects = fit.marginal_effects("g", rate=1000)
    close(effects, fit.marginal_effects("g", rate=True) * [1000, 1000, 1000, 1000, 1, 1])
    close(*(fit.marginal_effects("g", "ratio", rate=rate) for rate in (1000, True)))
    table = fit.table(show="effects", rate=1000)
    close(table.to_frame().query("level in ['b', 'c']")["estimate"], effects["estimate"])
    totals = d.groupby("g")[["k", "age"]].sum()
    shown = table.to_frame(formatted=True)["Rate per 1,000"][1:4]
    assert shown.tolist() == [f"{rate:.1f}" for rate in 1000 * totals.k / totals.age]
    for call in lambda: fit.table(rate=-1), lambda: gl.glm("y ~ g", d).table(rate=1000):
        with pytest.raises(gl.GlmError, match="rate="):
            call()
