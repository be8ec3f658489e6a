"""Judging counts and amounts, against the definitions."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly, sample

FAMILIES = [
    ("visits", "poisson", {"exposure": "k"}),
    ("visits", "negative_binomial", {}),
    ("visits", "tweedie", {"power": 1.5, "weights": "k"}),
    ("age", "gamma", {"cluster": "site"}),
    ("age", "inverse_gaussian", {}),
    ("x", "gaussian", {"weights": "k"}),
]


@pytest.mark.parametrize("outcome, family, options", FAMILIES)
def test_every_family_is_judged(d, outcome, family, options, tmp_path):
    fit = quietly(gl.glm, f"{outcome} ~ y + g", d, family, **options)
    w = d.k if "weights" in options else 1
    totals = [(w * d[outcome]).sum(), (w * fit.fitted).sum()]
    close(fit.metrics()[["deviance", "actual", "expected"]], [fit.deviance, *totals])
    fit.save(tmp_path / "fit.json")
    loaded = gl.load(tmp_path / "fit.json")
    close(loaded.metrics(d), fit.metrics())
    table = loaded.calibration(d, 3)
    close(table[["actual", "expected"]].sum(), totals)
    assert ((table.conf_low < table.observed) & (table.observed < table.conf_high)).all()
    fit.report(tmp_path / "report.md", validation=d, plots=False)
    assert "Gini" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_gini_is_that_of_the_lorenz_curve_of_rates(d):
    fit = gl.glm("visits ~ g + h", d, "poisson", exposure="k")

    def lorenz(rate):
        shares = d[["k", "visits"]].groupby(rate.round(9)).sum().cumsum() / d[["k", "visits"]].sum()
        return 1 - 2 * np.trapezoid(np.r_[0, shares.visits], np.r_[0, shares.k])

    close(fit.metrics()["gini"], lorenz(fit.fitted / d.k) / lorenz(d.visits / d.k))


def test_gini_of_a_binary_outcome_follows_from_the_auc(d):
    close(gl.glm("y ~ x", d, "gaussian").metrics()["gini"], 2 * gl.glm("y ~ x", d).roc().auc - 1)


def test_rows_that_are_fitted_as_a_table_are_judged_one_by_one():
    d = pd.concat([sample()] * 100)
    fit = gl.glm("visits ~ g", d, "quasipoisson")
    close(fit.metrics()[["deviance", "mae"]], [fit.deviance, abs(fit.residuals("response")).mean()])


def test_an_impossible_prediction_has_an_infinite_deviance(d):
    fit = gl.glm("k ~ age", d.assign(k=d.age // 10), "poisson", link="identity")
    assert fit.metrics(d.assign(age=-1000))["deviance"] == np.inf


@pytest.mark.parametrize(
    "family, options", [("poisson", {}), ("quasipoisson", {}), ("poisson", {"vcov": "HC1"})]
)
def test_the_limits_of_calibration_cover_the_true_mean(family, options):
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.normal(size=20_000), "t": rng.uniform(0.5, 2, 20_000)})
    d["n"] = rng.poisson(d.t * np.exp(d.x / 2 - 1))
    table = gl.glm("n ~ x", d, family, exposure="t", **options).calibration(bins=400)
    assert 0.91 < table.predicted.between(table.conf_low, table.conf_high).mean() < 0.98


def test_each_class_is_calibrated_against_the_rest(d):
    table = gl.multinomial("y ~ x + g", d).calibration()
    close(table.loc[1], gl.glm("y ~ x + g", d).calibration(), rtol=1e-6)
