"""Where two features meet: the answer is an equivalent fit's, or an error that says why not."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly
from tests.properties.kinds import DESIGN, KINDS, D, fitted, pooled

EFFECTS = {
    "contrast": lambda f: f.contrast("g"),
    "pairwise": lambda f: f.pairwise("g", adjust="holm"),
    "subgroups": lambda f: f.subgroups("g", "h").to_frame().select_dtypes("number"),
    "marginal": lambda f: f.marginal_effects("x"),
}
OTHERS = {
    **EFFECTS,
    "anova": lambda f: f.anova(),
    "profile": lambda f: f.confint(method="profile"),
    "add1": lambda f: f.add1("I(x^2)"),
    "step": lambda f: f.step(),
    "table": lambda f: f.table(crude=True, overall=True),
    "table_one": lambda f: f.table_one(),
    "equation": lambda f: f.equation(),
    "to_sql": lambda f: f.to_sql(),
    "predict": lambda f: f.predict(D),
}


REFUSALS = {
    "survey": {"profile", "step"},
    "gee": {"profile", "step"},
    "negative binomial": set(),
    "tweedie": {"step"},
    "absorbed": {"to_sql"},
    "conditional": {"marginal", "to_sql"},
    "mixed rates": {"to_sql"},
    "stepwise": set(),
    "lasso": {"subgroups", "anova", "profile", "add1", "step"},
    "imputed": {"profile", "add1", "step"},
    "pooled survey domain": {"profile", "add1", "step", "table_one"},
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_kind_refuses_just_what_it_is_said_to(name):
    refused = set()
    for method, call in OTHERS.items():
        try:
            quietly(call, fitted(name))
        except gl.GlmError:
            refused.add(method)
    assert refused == REFUSALS[name]


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_fit_answers_as_it_did_or_says_why_not(name, tmp_path):
    fit = fitted(name)
    quietly(fit.save, tmp_path / "fit.json")
    saved = quietly(gl.load, tmp_path / "fit.json")
    assert str(saved.summary()) == str(fit.summary())
    for call in OTHERS.values():
        try:
            answer = quietly(call, saved)
        except gl.GlmError:
            continue
        assert str(answer) == str(quietly(call, fit))


@pytest.mark.parametrize("method", EFFECTS)
def test_pooled_absorbed_effects_are_pooled_dummies(method):
    absorbed, dummies = (
        quietly(pooled(gl.glm), f"visits ~ x + g {term}", D, family="poisson", cluster="site")
        for term in ("| k", "+ factor(k)")
    )
    close(*(quietly(EFFECTS[method], fit) for fit in (absorbed, dummies)), rtol=1e-5)


@pytest.mark.parametrize(
    "model, formula, options",
    [
        (gl.glm, "y ~ x + g | k", {"cluster": "site"}),
        (gl.glm, "y ~ x + g", {"cluster": "site", "correlation": "exchangeable"}),
        (gl.conditional, "y ~ x + g", {"strata": "site"}),
        (gl.mixed, "y ~ x + g + (1 | age)", {}),
    ],
)
def test_a_subset_is_the_chosen_rows_in_every_refit(model, formula, options):
    subset = quietly(model, formula, D, subset="age > 30", **options)
    chosen = quietly(model, formula, D[D.age > 30], **options)
    for call in EFFECTS["subgroups"], OTHERS["add1"], OTHERS["anova"]:
        close(quietly(call, subset), quietly(call, chosen))


def test_an_imputed_fit_of_a_file_has_subgroups_of_any_column(tmp_path):
    gaps = D.assign(x=D.x.mask(D.k == 1))
    gaps.to_parquet(tmp_path / "gaps.parquet")
    fits = (
        quietly(gl.glm, "y ~ x + g", data, missing=gl.Impute(m=2, rounds=1))
        for data in (gaps, tmp_path / "gaps.parquet")
    )
    close(*(quietly(EFFECTS["subgroups"], fit) for fit in fits))


@pytest.mark.parametrize("name", ["absorbed", "gee", "mixed", "conditional"])
def test_a_model_that_takes_no_penalty_does_not_draw_the_path_of_one_that_does(name):
    with pytest.raises(gl.GlmError, match="no penalty"):
        fitted(name).plot.path()


@pytest.mark.parametrize("plot", ["roc", "calibration"])
def test_a_mixed_models_plot_of_its_own_rows_says_that_it_flatters(plot):
    draw = getattr(fitted("mixed").plot, plot)
    own, new = (" ".join(text.get_text() for text in draw(data).texts) for data in (None, D))
    plt.close("all")
    assert "flatters" in own
    assert "flatters" not in new


def test_fits_to_different_subsets_are_told_so():
    whole = fitted("weighted")
    with pytest.raises(gl.DataError, match="same subset="):
        gl.anova(whole.update(". ~ . - g", subset="age > 30"), whole)


def test_a_conditional_likelihood_is_not_set_beside_others_without_a_word():
    assert "can't be compared" in str(gl.table(fitted("conditional"), fitted("weighted")))
    assert "compared" not in str(gl.table(fitted("conditional"), fitted("conditional robust")))


@pytest.mark.parametrize("family, offset", [("inverse_gaussian", ""), ("gamma", "+ offset(k)")])
def test_absorbed_refits_start_where_an_inverse_link_has_a_mean(family, offset):
    rng = np.random.default_rng(0)
    u = rng.uniform(0, 3, len(D))
    eta = 0.2 + u + 2 * (D.g == "b")
    d = D.assign(u=u, v=u + rng.uniform(0, 1, len(D)), cost=rng.gamma(8, 1 / eta / 8))
    absorbed, dummies = (
        quietly(gl.glm, f"cost ~ u + v + g {offset} {term}", d, family)
        for term in ("| site", "+ factor(site)")
    )
    close(absorbed.drop1().statistic, dummies.drop1().statistic[:3], rtol=1e-4)


def test_a_fold_that_fails_is_named_by_its_plain_label():
    with pytest.raises(gl.GlmError, match="In the fold 1: "):
        quietly(gl.glm("y ~ x | k", D).cross_validate, folds="k")


def test_a_mixed_model_answers_habits_too():
    with pytest.raises(gl.GlmError, match="weights="):
        gl.mixed("y ~ x + (1 | site)", D, freq_weights="k")


@pytest.mark.parametrize("method", ["contrast", "pairwise", "subgroups"])
def test_absorbed_effects_beside_separation_are_dummies(method):
    absorbed, dummies = (
        quietly(gl.glm, f"y ~ x + g + sure {term}", D) for term in ("| k", "+ factor(k)")
    )
    close(*(quietly(EFFECTS[method], fit) for fit in (absorbed, dummies)), rtol=1e-5)


@pytest.mark.parametrize("term", ["| site", "+ factor(site)"])
def test_a_cluster_of_zeros_counts_in_the_small_sample_factor_and_not_in_the_df(term):
    d = D.assign(visits=D.visits * (D.site > 4))
    whole, informative = (
        quietly(gl.glm, f"visits ~ x {term}", rows, "poisson", cluster="site").tidy().loc["x"]
        for rows in (d, d[d.site > 4])
    )
    close(whole.std_error**2 / informative.std_error**2, (30 / 29) / (25 / 24))
    close(*((row.conf_high - row.estimate) / row.std_error for row in (whole, informative)))


def test_the_terms_of_an_aliased_mixed_model_add_up():
    fit = fitted("mixed")
    terms = fit.predict(D, type="terms")
    close(terms.sum(axis=1) + terms.attrs["constant"], fit.predict(D, "link", groups="typical"))


def test_the_notes_on_a_measured_outcome_name_no_events_or_sizes():
    assert "event" not in str(quietly(gl.glm, "age ~ g", D, "gamma", survey=DESIGN).table())
    assert "size" not in str(fitted("gaussian").table_one())
    assert "size" in str(fitted("tweedie").table_one())


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
@pytest.mark.parametrize(
    "judge",
    [
        lambda f: f.glance(),
        lambda f: f.metrics(),
        lambda f: f.calibration(D, bins=3),
        lambda f: f.gains(bins=3),
        lambda f: f.cross_validate(folds="g"),
        lambda f: f.validate(4),
    ],
)
def test_a_rate_weighted_by_its_exposure_is_judged_as_its_count(family, judge):
    rate = quietly(gl.glm, "visits / age ~ x", D, family, weights="age")
    count = quietly(gl.glm, "visits ~ x", D, family, exposure="age")
    pd.testing.assert_frame_equal(*(pd.DataFrame(quietly(judge, fit)) for fit in (rate, count)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda plot: plot.curve("x"),
        lambda plot: plot.curve("x", scale="ratio", reference=0),
    ],
)
def test_counts_by_class_draw_the_curves_of_their_observations(draw):
    rows = D.melt(["x", "g"], ["s", "k", "visits"], "level", "count")
    counts = gl.ordinal("cbind(s, k, visits) ~ x * g", D)
    weighted = gl.ordinal("level ~ x * g", rows, weights="count", order=["s", "k", "visits"])
    close(*(draw(fit.plot).lines[0].get_ydata()[[0, -1]] for fit in (counts, weighted)))
    plt.close("all")


@pytest.mark.parametrize("seed", [28, 35])
def test_a_refit_of_a_loss_with_several_minima_finds_that_of_a_fresh_fit(seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"u": rng.exponential(size=30).round(1), "g": rng.choice(list("abc"), 30)})
    d["cost"] = np.exp(0.8 * d.u + 2 * (d.g == "a") + rng.normal(size=30)).round(1) + 0.1
    fit = gl.glm("cost ~ u + g", d, "gaussian", link="log")
    close(fit.drop1().deviance["u"], fit.update(". ~ g").deviance)


def test_absorbed_effects_predict_with_contrasts_beside_an_aliased_column():
    summed, plain = (
        quietly(gl.glm, f"age ~ {term} + h | k^h", D, "gaussian")
        for term in ("C(g, contr.sum)", "g")
    )
    close(summed.predict(D), plain.predict(D))


@pytest.mark.parametrize(
    "call", [lambda f: f.equation(), lambda f: f.bootstrap(), lambda f: f.predict(type="terms")]
)
def test_firth_is_not_offered_to_a_model_that_refuses_it(call):
    fit = quietly(gl.glm, "I(visits * (g != 'c')) ~ g", D, "tweedie", power=1.5)
    with pytest.raises(gl.GlmError, match="merge sparse levels"):
        call(fit)
