"""Harrell's bootstrap, and folds, against the same steps taken by hand."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly


def measures(fit, data):
    found = fit.metrics(data)
    if "auc" in found:
        return np.r_[found[["auc", "brier"]], fit.calibration_line(data).estimate]
    names = ["mean_deviance", "actual_to_expected", "gini"]
    return found[names if "gini" in found else ["accuracy", "log_loss", "brier"]].to_numpy()


def by_hand(make, d, n):
    rng = np.random.default_rng(0)
    optimisms = []
    for _ in range(n):
        drawn = d.iloc[rng.integers(len(d), size=len(d))]
        fit = make(drawn)
        optimisms.append(measures(fit, drawn) - measures(fit, d))
    return np.mean(optimisms, axis=0)


@pytest.mark.parametrize(
    "make",
    [
        lambda d: gl.glm("y ~ x + age + g", d),
        lambda d: gl.glm("y ~ g * h", d, link="cloglog"),
        lambda d: gl.glm("y ~ x + g", d, method="firth"),
        lambda d: gl.glm("y ~ x + g", d, penalty=20),
        lambda d: gl.glm("y ~ x", d).step("~ . + age + g + h + k"),
        lambda d: gl.glm("visits ~ x + g", d, "quasipoisson", exposure="k"),
        lambda d: gl.glm("age ~ x + g", d, "gamma"),
        lambda d: gl.ordinal("grade ~ x + g", d),
        lambda d: gl.multinomial("grade ~ x + h + age", d).step(),
    ],
)
def test_it_is_the_bootstrap_done_by_hand(d, make):
    fit = make(d)
    table = fit.validate(4)
    close(table.apparent, measures(fit, d), atol=1e-6)
    close(table.optimism, by_hand(make, d, 4), atol=1e-5)
    close(table.corrected, table.apparent - table.optimism)


def test_copies_of_a_row_in_its_cluster_are_drawn_together(d):
    copies = pd.concat([d.assign(id=d.index)] * 10)
    formula = "y ~ ns(x, 4) * g + factor(k)"
    once, clustered, naive = (
        gl.glm(formula, rows, **options).validate(30).optimism["auc"]
        for rows, options in [(d, {}), (copies, {"cluster": "id"}), (copies, {})]
    )
    assert naive < once / 3 and 0.7 < clustered / once < 1.4


@pytest.mark.parametrize(
    "make",
    [
        lambda d: gl.glm("s ~ x + g", d, trials="k"),
        lambda d: gl.glm("I(s / k) ~ x + g", d, weights="k"),
        lambda d: gl.glm("y ~ x + g", d, weights="k"),
        lambda d: gl.multinomial("cbind(s, k, visits) ~ x + g", d),
    ],
)
def test_a_search_with_no_choice_draws_the_same_observations(d, make):
    fit = make(d)
    close(fit.step({"lower": "~ x + g"}).validate(3), fit.validate(3), atol=1e-5)


def test_the_search_for_a_penalty_is_repeated_with_copies_in_one_fold(d, monkeypatch):
    from glmlogit.fitting import tuning

    fit = quietly(gl.glm, "y ~ x", d.head(100), penalty="cv")
    folds_of_a_row = []

    def split(recipe, tables, *arguments, original=tuning.split):
        folds = original(recipe, tables, *arguments)
        (table,) = tables.map(lambda table: table)
        folds_of_a_row.append(
            pd.Series(folds.of_part[table.part]).groupby(table.index).nunique().max()
        )
        return folds

    monkeypatch.setattr(tuning, "split", split)
    quietly(fit.validate, 2)
    assert folds_of_a_row == [1, 1]


def test_resamples_that_lack_a_level_are_counted(d):
    fit = gl.glm("age ~ x + rare", d.assign(rare=d.index == 7), "gaussian")
    rng = np.random.default_rng(0)
    lacking = sum(7 not in rng.integers(len(d), size=len(d)) for _ in range(20))
    with pytest.warns(gl.DataWarning, match=f"Of the 20 resamples.*gini in {lacking}"):
        table = fit.validate(20)
    assert (table.failed == lacking).all() and np.isfinite(table.corrected).all()


def test_a_separated_resample_keeps_its_auc_and_loses_its_whole_slope():
    d = pd.DataFrame({"x": np.arange(12), "y": [0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1]})
    rng = np.random.default_rng(0)
    fits = [quietly(gl.glm, "y ~ x", d.iloc[rng.integers(12, size=12)]) for _ in range(20)]
    slopes = [0 if x.separation else x.calibration_line(d).estimate["slope"] for x in fits]
    with pytest.warns(gl.DataWarning, match=f"calibration_intercept in {slopes.count(0)}"):
        table = gl.glm("y ~ x", d).validate(20)
    assert table.failed.tolist() == [0, 0, slopes.count(0), 0]
    close(table.corrected["calibration_slope"], np.mean(slopes), 1e-4)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {}),
        ("y ~ x + g", {"method": "firth"}),
        ("k ~ x + g", {"family": "poisson", "exposure": "age"}),
    ],
)
def test_an_imputed_fit_judges_each_resample_on_another_completed_set(d, formula, options):
    gaps = d.assign(x=d.x.mask(d.index % 3 == 0))
    fit = quietly(gl.glm, formula, gaps, missing=gl.Impute(m=3, rounds=2), **options)
    sets = fit.imputations
    rng = np.random.default_rng(0)
    optimisms = []
    for i in 0, 0, 1, 2:
        drawn = sets[i].iloc[rng.integers(len(d), size=len(d))]
        inner = quietly(gl.glm, formula, drawn, **options)
        optimisms.append(measures(inner, drawn) - measures(inner, sets[i - 1]))
    table = fit.validate(4)
    close(table.apparent, np.mean([measures(fit, data) for data in sets], axis=0), atol=1e-6)
    close(table.optimism, np.mean(optimisms, axis=0), atol=1e-5)


def test_a_file_gives_what_memory_gives(d, tmp_path):
    pytest.importorskip("pyarrow")
    d.to_parquet(tmp_path / "d.parquet", row_group_size=150)
    fits = [gl.glm("y ~ x", data).step() for data in (d, tmp_path / "d.parquet")]
    close(*(fit.validate(1) for fit in fits), atol=1e-6)
    close(*(fit.cross_validate("h") for fit in fits))


def test_folds_by_a_column_repeat_the_selection(d):
    d.loc[:9, "age"] = np.nan

    def make(rows):
        return quietly(gl.glm("y ~ x", rows).step, "~ . + age + h + k")

    table = make(d).cross_validate("g")
    assert table.index.name == "g" and list(table.index) == ["a", "b", "c"]
    for level, row in table.iterrows():
        close(row, make(d[d.g != level]).metrics(d[d.g == level].dropna()))


def test_folds_by_a_column_say_what_is_wrong(d):
    fit = gl.glm("y ~ x + g", d.assign(one=1, gappy=d.h.mask(d.index < 3)), cluster="site")
    for name, message in {
        "sight": "no column",
        "one": "from 2 to",
        "gappy": "3 fitted rows",
    }.items():
        with pytest.raises(gl.DataError, match=message):
            fit.cross_validate(name)
    with pytest.warns(gl.DataWarning, match=r"divides .* clusters of 'site'"):
        fit.cross_validate("h")
    with pytest.raises(gl.DataError, match=r"the fold 'a'.*none of its rows"):
        quietly(fit.cross_validate, "g")


def test_a_mixed_models_groups_stay_whole(d):
    rng = np.random.default_rng(0)
    d["y"] = rng.random(len(d)) < np.where(d.site % 2, 0.9, 0.1)
    fit = gl.mixed("y ~ age + (1 | site)", d)
    assert quietly(fit.cross_validate, 2).auc.mean() < 0.65 < 0.85 < fit.metrics()["auc"]
