"""GEE, against geepack and the textbook's equations."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly, same_fit, words

REFERENCE = Path(__file__).parents[1] / "reference"
D = pd.read_csv(REFERENCE / "designs.csv")
R = json.loads((REFERENCE / "designs.json").read_text())["gee"]


def gee(formula="y ~ x + g", family="binomial", data=D, cluster="id", **options):
    return gl.glm(formula, data, family, cluster=cluster, correlation="exchangeable", **options)


CASES = {
    "logit": gee,
    "probit": lambda: gee(link="probit", cluster="stratum:psu"),
    "rate": lambda: gee("visits ~ x + g", "poisson", exposure="k"),
    "gaussian": lambda: gee("cost ~ x + g", "gaussian", D.sample(frac=1, random_state=0)),
    "gamma": lambda: gee("cost ~ x + g", "gamma", link="log"),
    "inverse": lambda: gee("cost ~ x + g", "gamma"),
}


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_geepack(name):
    ours = quietly(CASES[name])
    close(ours.coef, R[name]["coef"], 1e-6)
    close(ours.se, R[name]["se"], 1e-6)
    close(ours.correlation, R[name]["correlation"], 1e-6)


@pytest.mark.parametrize(
    ("outcome", "family", "options", "variance"),
    [
        ("cost", "inverse_gaussian", {"link": "log"}, lambda mu, fit: mu**3),
        ("visits", "tweedie", {"power": 1.4}, lambda mu, fit: mu**1.4),
        ("visits", "negative_binomial", {}, lambda mu, fit: mu + mu**2 / fit.theta),
        ("cost", "gamma", {"link": "log", "weights": "k"}, lambda mu, fit: mu**2 / D.k),
    ],
)
def test_solves_the_estimating_equations(outcome, family, options, variance):
    fit = quietly(gee, f"{outcome} ~ x", family, **options)
    mu = fit.predict()
    sd = np.sqrt(variance(mu, fit))
    r = ((D[outcome] - mu) / sd).to_numpy()
    slopes = np.c_[mu / sd, D.x * mu / sd]
    information, scores, products = 0, [], []
    for rows in D.groupby("id").indices.values():
        weighted = slopes[rows].T @ np.linalg.inv(np.where(np.eye(len(rows)), 1, fit.correlation))
        information += weighted @ slopes[rows]
        scores.append(weighted @ r[rows])
        products += list(np.outer(r[rows], r[rows])[np.triu_indices(len(rows), 1)])
    influence = np.array(scores) @ np.linalg.inv(information)
    close(influence.sum(axis=0), [0, 0], atol=1e-7)
    close(fit.se, np.sqrt((influence**2).sum(axis=0) * 37 / 36))
    close(fit.correlation, np.mean(products) / np.mean(r**2))


def test_inference_is_that_of_clusters():
    fit = gee()
    close(fit.tidy()["p_value"], 2 * stats.t.sf(abs(fit.coef / fit.se), 36))
    close(gl.anova(gee("y ~ x"), fit)["p_value"].iloc[1], fit.anova().loc["g", "p_value"])
    close(fit.deviance, (fit.residuals() ** 2).sum())
    assert fit.drop1()[["deviance", "aic"]].isna().all(axis=None)
    assert np.isnan(fit.aic)
    assert "hat" not in fit.augment()
    same_fit(fit.update(correlation=None), gl.glm("y ~ x + g", D, cluster="id"))


def test_is_described_and_saved(tmp_path):
    fit = gee()
    assert f"exchangeable correlation {fit.correlation:.3f}" in words(fit.table())
    fit.save(tmp_path / "fit.json")
    for copy in gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert copy.correlation == fit.correlation
        assert str(copy.summary()) == str(fit.summary())


def test_parquet_agrees_with_memory(tmp_path):
    pytest.importorskip("pyarrow")
    D.sample(frac=1, random_state=0).to_parquet(tmp_path / "d.parquet", row_group_size=100)
    same_fit(gee("y ~ gappy + g", data=tmp_path / "d.parquet"), gee("y ~ gappy + g"))


def test_separated_rows_and_aliased_columns_are_set_aside():
    sure = (D.y == 1) & (D.k == 2)
    fit = quietly(gee, "y ~ x + sure + I(2 * x)", data=D.assign(sure=1 * sure))
    rest = gee("y ~ x", data=D[~sure])
    close(fit.coef, [*rest.coef, np.inf, np.nan], 1e-6)
    close(fit.se[:2], rest.se, 1e-6)
    close(fit.correlation, rest.correlation, 1e-6)


def test_one_treated_cluster_has_no_error_and_few_are_named():
    with pytest.warns(gl.DataWarning, match="one particular cluster"):
        assert list(gee("cost ~ x + I(id == 9)", "gaussian").se.isna()) == [False, False, True]
    with pytest.warns(gl.DataWarning, match="effective clusters"):
        gee("cost ~ x + I(id < 4)", "gaussian")


@pytest.mark.parametrize("side", ["above", "below"])
def test_a_correlation_out_of_range_is_reported(side):
    rng = np.random.default_rng(0)
    if side == "above":  # large clusters are extreme, and their pairs outweigh the single rows
        ids = np.r_[np.arange(20).repeat(5), 20 + np.arange(200)]
        y = np.where(ids < 20, 5.0 * (-1) ** ids, 0) + rng.normal(size=len(ids))
    else:  # pairs are opposed, which no cluster of six can be
        ids = np.r_[np.arange(200).repeat(2), [200] * 6]
        y = (-1.0) ** np.arange(len(ids)) + rng.normal(0, 0.3, len(ids))
    data = pd.DataFrame({"id": ids, "y": y})
    with pytest.warns((gl.BoundaryWarning, gl.DataWarning)) as log:
        fit = gee("y ~ 1", "gaussian", data)
    assert gl.BoundaryWarning in {warning.category for warning in log}
    assert fit.correlation == 0
    assert "outside the range" in words(fit.summary())
    same_fit(fit, quietly(fit.update, correlation=None))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gee(cluster=None), "needs one cluster="),
        (lambda: gee(cluster=["id", "g"]), "needs one cluster="),
        (lambda: gee(cluster=np.arange(len(D))), "No two rows"),
        (lambda: gee(data=D.assign(id=1)), "only one value"),
        (lambda: gee("cost ~ x | g", "gaussian"), "absorbed"),
        (lambda: gee(penalty=1), "penalty="),
        (lambda: gee().update(correlation="ar1"), "exchangeable"),
        (lambda: gee().bootstrap(), "GEE"),
        (lambda: gee().influence(), "GEE"),
        (lambda: gee().anova(test="lr"), "correlation="),
        (lambda: gl.glm("y ~ x", D).correlation, "Only GEE"),
    ],
)
def test_refusals_give_the_reason(call, message):
    with pytest.raises(gl.GlmError, match=message):
        call()


def test_converges_where_full_steps_swing_to_and_fro():
    rng = np.random.default_rng(11)
    ids, x = np.arange(40) // 4, rng.normal(size=40)
    data = {"id": ids, "x": x, "y": rng.gamma(3, np.exp(x / 6 + rng.normal(size=10)[ids]))}
    assert quietly(gee, "y ~ x", "inverse_gaussian", data).converged
