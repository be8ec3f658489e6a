"""gl.conditional, against survival::clogit (see reference/conditional.R) and identities."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import glmlogit as gl
from tests.helpers import quietly

REFERENCE = Path(__file__).parents[1] / "reference"
R = json.loads((REFERENCE / "conditional.json").read_text())
D = pd.read_csv(REFERENCE / "matched.csv")


@pytest.fixture(scope="module")
def fit():
    return gl.conditional("case ~ x + g + strata(set)", D)


def pairs(both=15, case_only=30, control_only=10, neither=45):
    kinds = np.repeat([(1, 1), (1, 0), (0, 1), (0, 0)], [both, case_only, control_only, neither], 0)
    n = len(kinds)
    return pd.DataFrame({"pair": np.arange(n).repeat(2), "case": [1, 0] * n, "e": kinds.ravel()})


@pytest.mark.parametrize("formula", R["fits"])
def test_estimates_are_clogits(formula):
    fit = gl.conditional(formula, D, strata="set")
    want = R["fits"][formula]
    assert_allclose([fit.coef, fit.se], [want["coef"], want["se"]], 1e-7)
    assert_allclose([-fit.null_deviance / 2, fit.loglik], want["loglik"], 1e-10)
    assert_allclose([fit.aic, fit.bic], [want["aic"], want["bic"]], 1e-10)


def test_tests_and_profiles_are_rs(fit):
    assert_allclose(fit.anova(1)["statistic"], R["sequential"], 1e-7)
    assert_allclose(fit.confint(method="profile").loc["x"], R["profile"], 1e-6)
    null = fit.update(". ~ 1")
    assert_allclose(gl.anova(null, fit, test="score")["statistic"].iloc[1], R["score"], 1e-7)
    reordered = fit.update(". ~ x", data=D[::-1])
    assert_allclose(gl.anova(reordered, fit)["statistic"].iloc[1], R["sequential"][1], 1e-7)


def test_fits_of_other_sets_or_terms_are_not_compared(fit):
    for other in fit.update(". ~ x", strata="centre"), fit.update(". ~ z"):
        with pytest.raises(gl.DataError):
            gl.anova(other, fit)
    with pytest.raises(gl.DataError, match="not nested"):
        gl.anova(gl.glm("case ~ x", D), fit)


def test_robust_errors_are_rs_with_the_factor_for_clusters():
    fit = gl.conditional("one ~ x + g", D, "set", vcov="HC0")
    assert_allclose(fit.se, R["robust"]["set"], 1e-7)
    assert_allclose(fit.update(vcov="HC1").se, fit.se * np.sqrt(63 / 60))
    assert "63 matched sets as the units" in " ".join(str(fit.summary()).split())
    for name in "centre", "person":
        G = D[name].nunique()
        clustered = quietly(fit.update, vcov=None, cluster=name)
        assert_allclose(clustered.se, np.multiply(R["robust"][name], np.sqrt(G / (G - 1))), 1e-7)


def test_robust_errors_of_several_cases_sum_the_sets_scores(fit):
    scores = fit.residuals().to_numpy()[:, None] * np.c_[D.x, D.g == "b", D.g == "c"]
    sums = pd.DataFrame(scores).groupby(D["set"]).sum().to_numpy()
    V = fit.vcov.to_numpy()
    assert_allclose(quietly(fit.update, vcov="HC0").vcov, V @ sums.T @ sums @ V, 1e-7)


def test_a_coefficient_of_one_set_has_no_robust_error():
    with pytest.warns(gl.DataWarning, match="(?s)No robust standard error.*only"):
        fit = gl.conditional(
            "one ~ x + only", D.assign(only=D.z * (D.set == 63)), "set", vcov="HC1"
        )
    assert fit.se.isna().tolist() == [False, True]


def test_pairs_give_the_ratio_of_discordant_pairs_and_count_the_rest():
    idle = pd.DataFrame({"pair": [-1, -1, -2], "case": [0, 0, 1], "e": [0, 1, 1]})
    fit = gl.conditional("case ~ e", pd.concat([pairs(), idle]), "pair")
    assert_allclose([fit.coef["e"], fit.se["e"]], [np.log(3), np.sqrt(1 / 30 + 1 / 10)])
    assert fit.sets.tolist() == [102, 1, 1, 60, 40]
    for output in fit.summary(), fit.table():
        assert "102 matched sets (pair), of which 62 carry no" in " ".join(str(output).split())


def test_a_matching_variable_is_aliased_but_can_modify_an_effect():
    d = D.assign(old=np.where(D.age > 50, "yes", "no"))
    with pytest.warns(gl.DataWarning, match="old.*constant within every matched set"):
        fit = gl.conditional("case ~ g * old", d, "set")
    assert fit.aliased == ["old[T.yes]"]
    apart = [gl.conditional("case ~ g", part, "set").odds_ratios() for _, part in d.groupby("old")]
    assert_allclose(fit.contrast("g", by="old"), pd.concat(apart), 1e-6)
    assert fit.predict(d).notna().all()
    assert "not adjusted" not in str(quietly(fit.update, ". ~ g + old").table())


def test_pairs_of_levels_are_contrasts(fit):
    ratios = fit.odds_ratios()["odds_ratio"]
    b, c = ratios["g[T.b]"], ratios["g[T.c]"]
    assert_allclose(fit.pairwise("g")["odds_ratio"], [b, c, c / b])


def test_aliasing_and_separation_together():
    d = D.assign(sure=D.case * (D.index % 9 == 0))
    fit = quietly(gl.conditional, "case ~ age + x + I(x + age) + sure", d, "set")
    assert_allclose(
        fit.coef, [np.nan, quietly(fit.update, ". ~ x + sure").coef["x"], np.nan, np.inf]
    )


def test_a_large_fit_keeps_its_sets_whole():
    fit = gl.conditional("case ~ e", pairs(4000, 6000, 2000, 4000), "pair")
    assert_allclose([fit.coef["e"], fit.se["e"]], [np.log(3), np.sqrt(1 / 6000 + 1 / 2000)], 1e-6)


def test_origins_units_and_the_intercept_change_nothing(fit):
    moved = D.assign(x=1.7e9 + 1000 * D.x + 1e6 * D.set)
    assert_allclose(fit.update(data=moved).coef * [1000, 1, 1], fit.coef, 1e-8)
    assert fit.update(". ~ . - 1").coef.equals(fit.coef)
    near = fit.update(". ~ x + I(x + 1e-6 * z) + C(g, contr.sum)")
    plain = fit.update(". ~ x + z + g")
    assert_allclose(near.predict(D), plain.fitted, atol=1e-8)
    assert gl.anova(near, plain.update(". ~ . + I(x^2)"))["df"].iloc[1] == 1


def test_every_way_to_name_the_sets(fit):
    d = D.assign(a=D.set // 8, b=(D.set % 8).astype(str))
    for formula, strata in [
        ("case ~ strata(a, b) + x + g", None),
        ("case ~ x + strata(a) + g + strata(b)", None),
        ("case ~ x + g", ["a", "b"]),
        ("case ~ x + g", d.set.to_numpy()),
        ("case ~ x + g + strata(factor(set))", "set"),
    ]:
        assert_allclose(gl.conditional(formula, d, strata).coef, fit.coef, 1e-10)
    assert_allclose(
        gl.conditional("case ~ . + strata(set)", D[["case", "x", "g", "set"]]).coef, fit.coef
    )
    assert fit.update("~ . + strata(centre)").sets["total"] == 25


@pytest.mark.parametrize(
    "formula, strata, message",
    [
        ("case ~ x", None, "needs its matched sets"),
        ("case ~ x + strata(set)", "centre", "different sets"),
        ("case ~ x * strata(set)", None, "can only be added"),
        ("case ~ x + strata(age > 50)", None, "must name columns"),
        ("case ~ x + strata(set) | centre", None, "absorbs no factors"),
        ("case ~ x", "sett", "no column 'sett'"),
        ("case ~ x", "case", "both a case and a control"),
        ("cbind(case, one) ~ x", "set", "a row for each case"),
    ],
)
def test_mistakes_are_named(formula, strata, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.conditional(formula, D, strata)


def test_missing_rows_leave_their_sets(fit):
    d = D.assign(
        x=D.x.mask(D.index < 9), set=D.set.mask(D.index == 20), case=D.case.mask(D.index == 30)
    )
    holed = fit.update(data=d)
    assert_allclose(holed.coef, fit.update(data=d.dropna()).coef)
    assert holed.predict(d).dropna().index.equals(holed.fitted.index)
    assert_allclose(holed.predict(d).dropna(), holed.fitted)


def test_a_prediction_is_the_probability_within_its_set(fit):
    assert_allclose(fit.fitted.groupby(D.set).sum(), D.groupby("set").case.sum(), atol=1e-10)
    assert_allclose(fit.fitted + fit.residuals(), D.case, atol=1e-10)
    odds = np.exp(fit.predict(D, "link"))
    assert_allclose(
        fit.predict(D.drop(columns="case")), odds / odds.groupby(D.set).transform("sum")
    )
    assert_allclose(fit.predict(D, cases=2).groupby(D.set).sum(), 2)
    assert_allclose(fit.update("one ~ .").predict(type="link"), R["link"], atol=1e-7)
    with pytest.warns(gl.DataWarning, match="1 row"):
        new = fit.predict({"set": [0, 0, 0], "x": [1, 1, 1], "g": ["a", "a", "?"]}, unseen="nan")
    assert_allclose(new, [0.5, 0.5, np.nan])


def test_separation_has_an_infinite_estimate_and_a_profile_limit():
    with pytest.warns(gl.SeparationWarning, match="within the matched sets, e predicts case"):
        fit = gl.conditional("case ~ e", pairs(control_only=0, case_only=8), "pair")
    low, high = fit.confint().loc["e"]
    assert fit.coef["e"] == high == np.inf
    assert_allclose(16 * np.log1p(np.exp(-low)), 3.841458821, 1e-6)
    assert fit.separation.rows.tolist() == list(range(30, 46))
    assert fit.fitted[28:32].tolist() == [0.5, 0.5, 1, 0]


def test_the_other_estimates_come_from_the_rows_that_separation_leaves():
    d = D.assign(sure=D.case * (D.index % 9 == 0))
    fit = quietly(gl.conditional, "case ~ x + sure", d, "set")
    rest = gl.conditional("case ~ x", d[d.sure == 0], "set")
    assert_allclose(fit.tidy().loc["x"], rest.tidy().loc["x"], 1e-6)
    assert_allclose(
        gl.anova(fit.update(". ~ x"), fit)["statistic"].iloc[1], fit.anova()["statistic"]["sure"]
    )


def signs_by_linear_programme(d, columns):
    cases, controls = d[d.case == 1], d[d.case == 0]
    both = cases.merge(controls, on="set")
    A = np.column_stack([both[f"{c}_x"] - both[f"{c}_y"] for c in columns])
    moves = [
        [linprog(-s * unit, -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-7 for s in (1, -1)]
        for unit in np.eye(len(columns))
    ]
    return [np.nan if up and down else up - 1.0 * down for up, down in moves]


@pytest.mark.parametrize("seed", range(25))
def test_separation_agrees_with_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    sets = np.arange(4).repeat(rng.integers(3, 7, 4))
    d = pd.DataFrame(rng.integers(0, [2, 3, 4], (len(sets), 3)), columns=list("abc")).assign(
        set=sets
    )
    d["case"] = 1 * ((2.0 * d.a + d.b + rng.logistic(size=len(d))).groupby(sets).rank() > 2)
    fit = quietly(gl.conditional, "case ~ a + b + c", d, "set")
    assert fit.converged
    assert_allclose(
        np.sign(fit.coef.mask(np.isfinite(fit.coef), 0)), signs_by_linear_programme(d, "abc")
    )


def test_sets_may_be_spread_over_files_and_partitions(fit, tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    d = D.assign(set="s" + D.set.astype(str))
    d.to_parquet(tmp_path / "d.parquet", row_group_size=70)
    for source in tmp_path / "d.parquet", dask.from_pandas(d, 3):
        other = fit.update(data=source)
        assert_allclose(other.tidy(), fit.tidy(), 1e-8)
        assert_allclose(other.predict(source), fit.fitted, atol=1e-9)


@pytest.mark.parametrize(
    "terms, options", [("x + g + age", {}), ("x + sure", {"cluster": "centre"})]
)
def test_a_saved_fit_is_whole_and_holds_no_label(terms, options, tmp_path):
    d = D.assign(set="secret" + D.set.astype(str), sure=D.case * (D.index % 9 == 0))
    fit = quietly(gl.conditional, f"case ~ {terms}", d, "set", **options)
    fit.save(tmp_path / "fit.json")
    assert "secret" not in (tmp_path / "fit.json").read_text()
    for again in gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert str(again.summary()) == str(fit.summary())
        assert str(again.table()) == str(fit.table())
        assert again.predict(d).equals(fit.fitted)


def test_crude_ratios_and_the_report_keep_the_sets(fit, tmp_path):
    ratio = fit.update(". ~ x").odds_ratios()["odds_ratio"].item()
    crude = fit.table(crude=True).to_frame(formatted=True)["Crude: OR (95% CI)"]
    assert crude.iloc[0].startswith(f"{ratio:.2f} (")
    fit.report(tmp_path / "r.md", plots=False)
    assert "gl.conditional('case ~ x + g', data, strata=['set'])" in (tmp_path / "r.md").read_text()


def test_what_needs_a_baseline_risk_is_refused(fit):
    for method in fit.marginal_effects, fit.metrics, fit.roc, lambda: fit.plot.curve("x"):
        with pytest.raises(gl.GlmError, match="no baseline risk"):
            method()
