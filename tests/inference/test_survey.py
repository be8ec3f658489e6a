"""Survey designs, against the survey package and by identities."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import glmlogit as gl
from tests.helpers import close, quietly, same_fit, words

REFERENCE = Path(__file__).parents[1] / "reference"
D = pd.read_csv(REFERENCE / "designs.csv")
R = json.loads((REFERENCE / "designs.json").read_text())
FULL = gl.Survey(weights="w", cluster="psu", strata="stratum")
FINITE = replace(FULL, fpc="psus")
ROWS = gl.Survey(weights="w", strata="stratum", fpc="people")


def fit(formula="y ~ x + g", survey=FULL, data=D, **options):
    return gl.glm(formula, data, survey=survey, **options)


CASES = {
    "stratified": fit,
    "finite": lambda: fit(survey=FINITE),
    "rows": lambda: fit(survey=ROWS),
    "rows_domain": lambda: fit("y ~ gappy + g", ROWS, subset="k > 2"),
    "unstratified": lambda: fit(survey=gl.Survey("w", "id")),
    "domain": lambda: fit("y ~ x", FINITE, subset="x > 0.6 & g != 'a'"),
    "missing": lambda: fit("y ~ gappy + g"),
    "lonely": lambda: fit(survey=replace(FULL, lonely="centre"), data=D[D.id != 1]),
    "probit": lambda: fit(link="probit"),
    "grouped": lambda: fit("s ~ x + g", trials="k"),
    "fraction": lambda: fit("I(s / k) ~ x + g", family="quasibinomial"),
    "rate": lambda: fit("visits ~ x + g", family="poisson", exposure="k"),
    # Outcome times weight is whole, as if the weights were a rate's exposure.
    "halves": lambda: fit("I(visits / 2) ~ x + g", data=D.assign(w=2 * D.w), family="poisson"),
    "gaussian": lambda: fit("cost ~ x + g", FINITE, family="gaussian"),
    "gamma": lambda: fit("cost ~ x + g", family="gamma", link="log"),
    "ordinal": lambda: gl.ordinal("grade ~ x + g", D, survey=FULL),
}


def design_variance(values, rows=D):
    """The textbook's variance of a total under FULL, from the values of some rows."""
    totals = pd.Series(values, rows.index).reindex(D.index, fill_value=0).groupby(D.id).sum()
    strata = totals.groupby(D.groupby("id").stratum.first())
    return (strata.var() * strata.size()).sum()


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_r(name):
    ours, theirs = CASES[name](), R["survey"][name]
    rtol = 1e-4 if name == "ordinal" else 1e-6  # svyolr differentiates numerically
    close(ours.coef, theirs["coef"], rtol)
    close(ours.se, theirs["se"], rtol)
    assert ours.df_residual == ours.glance()["df_residual"].item() == theirs["df"]


@pytest.mark.parametrize("survey", [FINITE, ROWS])
@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_two_classes_are_a_logit(model, survey):
    ours = model("y ~ x + g", D, survey=survey)
    close(np.sort(ours.se.to_numpy().ravel()), np.sort(fit(survey=survey).se))


def test_order_and_scale_change_nothing():
    shuffled = D.sample(frac=1, random_state=0).assign(w=lambda d: d.w / 1e7)
    same_fit(fit(data=shuffled), fit())
    fractions = D.assign(psus=D.groupby("stratum").psu.transform("max") / D.psus)
    same_fit(fit(survey=FINITE, data=fractions), fit(survey=FINITE))


@pytest.mark.parametrize("gap", [0, np.nan])
def test_rows_without_weight_stay_in_the_design(gap):
    gone = D.id.isin([3, 12])
    same_fit(fit(data=D.assign(w=D.w.mask(gone, gap))), fit(subset=~gone))
    assert not np.allclose(fit(data=D[~gone]).se, fit(subset=~gone).se, 1e-3)


def test_rows_without_a_cluster_are_left_out():
    same_fit(fit(data=D.assign(psu=D.psu.mask(D.id == 12))), fit(data=D[D.id != 12]))


@pytest.mark.parametrize("survey", [FINITE, ROWS])
def test_parquet_and_dask_agree_with_memory(survey, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    parts = dd.from_pandas(D.sample(frac=1, random_state=0).reset_index(drop=True), 3)
    parts.to_parquet(tmp_path)
    want = fit("y ~ gappy + g", survey, subset="k > 2")
    for data in parts, tmp_path:
        got = fit("y ~ gappy + g", survey, data, subset="k > 2")
        same_fit(got, want)
        assert got.df_residual == want.df_residual
        close(got.roc().std_error, want.roc().std_error)


def test_tests_and_effects_use_the_design():
    model = fit("y ~ g")
    means = model.marginal_means("g")
    close(means["estimate"], R["by_level"]["share"])
    close(means["std_error"], R["by_level"]["share_se"], 1e-6)
    test = model.anova().loc["g"]
    close(test["p_value"], stats.f.sf(test["statistic"], 2, 30))
    assert list(gl.anova(fit("y ~ 1"), model)["df_residual"]) == [30, 30]
    assert np.isnan(model.aic)
    with pytest.raises(gl.GlmError, match="survey="):
        model.confint(method="profile")
    with pytest.raises(gl.GlmError, match="survey="):
        gl.anova(fit("y ~ 1", FINITE), model)


def test_auc_and_calibration_use_the_design():
    model, rows = fit(subset="id != 12"), D[D.id != 12]
    p, w, y = model.predict().to_numpy(), rows.w.to_numpy(), rows.y.to_numpy() == 1
    wins = np.sign(p[:, None] - p) / 2 + 0.5
    events, others = w * y / w[y].sum(), w * ~y / w[~y].sum()
    auc = events @ wins @ others
    influence = events * (wins @ others - auc) + others * (events @ wins - auc)
    se = np.sqrt(design_variance(influence, rows))
    roc = model.roc()
    close([roc.auc, roc.std_error, roc.conf_high], [auc, se, auc + stats.t.isf(0.025, 29) * se])
    line = fit("y ~ lp", data=D.assign(lp=special.logit(model.predict())))
    close(model.calibration_line().loc["slope", "std_error"], line.se["lp"], 1e-6)
    close(fit().roc(D).std_error, fit().roc().std_error)


@pytest.mark.parametrize("survey", [FINITE, ROWS])
def test_bootstrap_has_the_designs_spread(survey):
    model = fit("x ~ 1", survey, family="gaussian", subset="id != 12")
    close(model.bootstrap(300).se, model.se, 0.15)


def test_tables_count_rows_and_weight_percentages(tmp_path):
    model, level = fit(), D[D.g == "b"]
    text = words(model.table(crude=True))
    assert f"{level.y.sum()}/{len(level)} ({R['by_level']['share'][1]:.1%})" in text
    assert "weighted %" in text
    assert "37 clusters (psu) in 7 strata (stratum)" in text
    amounts = fit("cost ~ g", family="gaussian").table().to_frame()
    close(amounts["mean"].dropna(), R["by_level"]["mean"])
    model.save(tmp_path / "fit.json")
    for copy in gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(model)):
        assert str(copy.table()) == str(model.table())
        assert str(copy.summary()) == str(model.summary())
        assert copy.df_residual == 30


def test_update_can_change_or_drop_the_design():
    same_fit(fit().update(survey=ROWS), fit(survey=ROWS))
    same_fit(fit().update(survey=None), gl.glm("y ~ x + g", D))
    assert fit("y ~ .", data=D[["y", "x", "w", "psu", "stratum"]]).coef.size == 2


def test_a_level_in_one_cluster_has_no_error():
    with pytest.warns(gl.DataWarning, match="one particular cluster"):
        model = fit("cost ~ x + I(id == 9)", family="gaussian")
    assert list(model.se.isna()) == [False, False, True]


def test_separated_rows_stay_in_the_design():
    sure = (D.id == 9) & (D.y == 1) | (D.id == 30) & (D.y == 1)
    model, rest = (
        quietly(fit, "y ~ x + sure", data=D.assign(sure=1 * sure)),
        fit("y ~ x", subset=~sure),
    )
    close(model.se[:2], rest.se, 1e-6)
    assert model.df_residual == 30


def test_a_design_without_df_says_so():
    with pytest.warns(gl.DataWarning, match="no degrees of freedom"):
        model = fit("y ~ x", subset="psu == 1")
    assert model.tidy()["p_value"].isna().all()


def test_a_stratum_taken_whole_may_have_one_cluster():
    data = D.assign(psu=D.psu.mask(D.stratum == "A", 1), psus=D.psus.mask(D.stratum == "A", 1))
    same_fit(fit(survey=FINITE, data=data), fit(survey=FINITE))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(data=D[D.id != 1]), "only one cluster in stratum 'A'"),
        (lambda: fit(survey=FINITE, data=D.assign(psus=D.psus + D.psu)), "varies within"),
        (lambda: fit(survey=FINITE, data=D.assign(psus=8)), "stratum 'F'.* sampled more"),
        (lambda: fit(survey=FINITE, data=D.assign(psus=D.psus.mask(D.id == 5))), "above 0"),
        (lambda: fit(survey=replace(FULL, fpc="g")), "as fpc="),
        (lambda: fit(survey=replace(FULL, strata="strata")), "strata"),
        (lambda: fit(data=D.assign(w=-D.w)), "negative"),
        (lambda: fit(weights="k"), "inside gl.Survey"),
        (lambda: fit(cluster="id"), "inside gl.Survey"),
        (lambda: fit(vcov="model"), "no vcov="),
        (lambda: fit(penalty=1), "penalised"),
        (lambda: gl.ordinal("cbind(s, k) ~ x", D, survey=FULL), "each respondent"),
        (lambda: fit(survey="w"), "takes a design"),
        (lambda: gl.Survey(weights=D.w), "name of a column"),
        (lambda: gl.Survey(cluster=["psu", "id"]), "first stage"),
        (lambda: gl.Survey(strata="stratum", fpc="psus"), "need weights="),
        (lambda: gl.Survey("w", lonely="remove"), "centre"),
    ],
)
def test_bad_designs_are_named(call, message):
    with pytest.raises(gl.GlmError, match=message):
        call()
