"""Which weights count observations, and what follows for those that don't."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.inference import patterns

pytestmark = pytest.mark.filterwarnings("error::glmlogit.DataWarning")


def survey(seed=0, n=600):
    rng = np.random.default_rng(seed)
    columns = {
        "x": rng.normal(size=n),
        "age": rng.integers(20, 80, n),
        "g": rng.choice(list("abc"), n),
        "site": rng.integers(0, 40, n),
        "y": rng.integers(0, 2, n),
        "k": rng.poisson(2, n),
        "grade": rng.integers(0, 3, n),
        "s": rng.binomial(5, 0.4, n),
        "w": rng.integers(500, 30_000, n),
        "years": rng.uniform(0.8, 1.4, n),
    }
    return pd.DataFrame(columns).assign(tiny=lambda d: d.w / 7e11)


def by_default(model, *args, **options):
    with pytest.warns(gl.DataWarning, match="sampling weights") as log:
        fit = model(*args, **options)
    assert len(log) == 1
    return fit


MODELS = [
    (gl.glm, "y ~ age + g", {}),
    (gl.glm, "y ~ x + g", {"method": "firth"}),
    (gl.glm, "y ~ x + g", {"family": "quasibinomial"}),
    (gl.glm, "k ~ age + g", {"family": "poisson"}),
    (gl.glm, "cbind(s, 5 - s) ~ x + g", {}),
    (gl.multinomial, "grade ~ x + g", {}),
    (gl.ordinal, "grade ~ age + g", {}),
]


@pytest.mark.parametrize(("model", "formula", "options"), MODELS)
def test_nothing_depends_on_the_scale_of_sampling_weights(model, formula, options, tmp_path):
    d = survey()
    fit = by_default(model, formula, d, weights="w", **options)
    scaled = model(formula, d, weights="tiny", vcov="HC1", **options)
    assert_allclose(fit.tidy(), scaled.tidy(), rtol=1e-5)
    assert_allclose(fit.glance(), scaled.glance(), rtol=1e-6)
    assert str(fit.table()) == str(scaled.table())
    if model is gl.glm:
        assert_allclose(fit.influence(), scaled.influence(), rtol=1e-5)
    fit.save(tmp_path / "fit.json")
    loaded = gl.load(tmp_path / "fit.json")
    assert str(loaded.summary()) == str(fit.summary())
    assert str(loaded.table()) == str(fit.table())


def test_default_errors_are_the_weighted_sandwich():
    d = survey()
    fit = by_default(gl.glm, "y ~ x", d, weights="w")
    X, p, w = np.c_[np.ones(len(d)), d.x], fit.fitted.to_numpy(), d.w.to_numpy()
    bread = np.linalg.inv(X.T * (w * p * (1 - p)) @ X)
    meat = X.T * (w * (d.y.to_numpy() - p)) ** 2 @ X
    assert_allclose(fit.vcov, bread @ meat @ bread * 600 / 598, rtol=1e-6)
    assert_allclose(fit.update(vcov="model").vcov, bread, rtol=1e-6)


@pytest.mark.parametrize("options", [{"cluster": "site"}, {"vcov": "HC1"}])
def test_tables_count_rows_under_robust_errors_with_only_factors(options):
    d = survey()
    fit = gl.glm("y ~ g", d, weights="w", **options)
    rows = fit.table().to_frame()
    assert rows["n"].tolist() == d.groupby("g").size().tolist()
    assert rows["events"].tolist() == d.groupby("g").y.sum().tolist()
    assert fit.influence()["std_residual"].abs().max() < 3


def test_update_and_crude_ratios_inherit_the_choice():
    d = survey()
    fit = by_default(gl.glm, "y ~ x + g", d, weights="w")
    alone = gl.glm("y ~ g", d, weights="tiny", vcov="HC1")
    smaller = by_default(fit.update, ". ~ g")
    assert_allclose(smaller.se, alone.se)
    crude = fit.table(crude=True).to_frame().query("model == 'Crude' and kind == 'estimate'")
    assert_allclose(crude["p_value"].iloc[1:], alone.tidy()["p_value"][1:])
    assert gl.anova(smaller, fit)["p_value"].iloc[1] == pytest.approx(fit.anova()["p_value"]["x"])


def test_other_weights_or_data_are_judged_afresh():
    d = survey()
    fit = by_default(gl.glm, "y ~ x", d, weights="w")
    plain = gl.glm("y ~ x", d)
    assert_allclose(fit.update(weights=None).se, plain.se)
    assert_allclose(fit.update(data=d.assign(w=4)).se, plain.se / 2)
    assert_allclose(fit.update(penalty=1).coef, gl.glm("y ~ x", d, weights="w", penalty=1).coef)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("formula", ["y ~ age", "y ~ age + g", "y ~ g"])
def test_frequency_tables_keep_the_models_errors(seed, formula):
    d = survey(seed, 20_000)
    d["y"] |= d.age % 7 == 0  # which no model here fits
    table = d.groupby(["age", "g", "y"]).size().reset_index(name="n")
    fit = gl.glm(formula, table, weights="n")
    assert_allclose(fit.se, gl.glm(formula, d).se, rtol=1e-6)
    assert "20,000 observations" in " ".join(str(fit.table()).split())


def test_the_choice_is_the_same_from_a_sample_of_patterns_and_from_parquet(monkeypatch, tmp_path):
    pytest.importorskip("pyarrow")
    d = survey()
    fit = by_default(gl.glm, "y ~ x + g", d, weights="w")
    monkeypatch.setattr(patterns, "MAX_KEYS", 100)
    d.to_parquet(tmp_path / "d.parquet", row_group_size=200)
    for data in d, tmp_path / "d.parquet":
        assert_allclose(by_default(gl.glm, "y ~ x + g", data, weights="w").se, fit.se)


@pytest.mark.parametrize("years", [None, [0.25, 0.5, 1], [2, 3]])
def test_a_rate_weighted_by_exposure_is_the_count_with_an_offset(years, tmp_path):
    d = survey()
    if years:
        d["years"] = np.resize(years, len(d))
    d["k"] = np.random.default_rng(1).poisson(2 * d.years)
    rate = gl.glm("k / years ~ x + g", d, "poisson", weights="years")
    count = gl.glm("k ~ x + g + offset(log(years))", d, "poisson")
    assert_allclose(rate.tidy(), count.tidy(), rtol=1e-6)
    assert_allclose(rate.glance(), count.glance(), rtol=1e-6)
    assert_allclose(rate.influence(), count.influence(), rtol=1e-5)
    assert_allclose(rate.bootstrap(10).se, count.bootstrap(10).se, rtol=1e-4)
    rate.save(tmp_path / "fit.json")
    assert str(gl.load(tmp_path / "fit.json").table()) == str(rate.table())


def test_a_fractional_outcome_that_is_no_rate_is_refused_or_left_to_its_dispersion():
    d = survey().assign(cost=lambda d: abs(d.x))
    for weights in "years", "tiny":
        with pytest.raises(gl.DataError, match="fractional counts"):
            gl.glm("cost ~ g", d, "poisson", weights=weights)
    fit = gl.glm("cost ~ g", d, "quasipoisson", weights="years")
    assert_allclose(fit.se, fit.update(vcov="model").se)


@pytest.mark.parametrize("ensemble", [gl.one_vs_rest, gl.one_vs_one])
def test_an_ensembles_models_get_the_same_errors_as_alone(ensemble):
    d = survey()
    key, rows = (2, d) if ensemble is gl.one_vs_rest else ((1, 2), d[d.grade > 0])
    for vcov in "HC1", "model":
        alone = gl.glm("I(grade == 2) ~ x", rows, weights="w", vcov=vcov)
        assert_allclose(ensemble("grade ~ x", d, weights="w", vcov=vcov).models[key].se, alone.se)
    chosen = by_default(ensemble, "grade ~ x", d, weights="w").models[key]
    assert_allclose(chosen.se, alone.update(vcov="HC1").se)


@pytest.mark.parametrize("terms", ["1", "g", "g * I(x > 0)"])
@pytest.mark.parametrize(
    ("model", "outcome", "options"),
    [
        (gl.glm, "y", {}),
        (gl.glm, "k", {"family": "poisson"}),
        (gl.multinomial, "grade", {}),
        (gl.ordinal, "grade", {}),
    ],
)
def test_whole_survey_weights_are_recognised_with_only_factors(model, outcome, options, terms):
    d = survey(n=1500)
    fit = by_default(model, f"{outcome} ~ {terms}", d, weights="w", **options)
    assert_allclose(fit.se, fit.update(weights="tiny", vcov="HC1").se, rtol=1e-5)


@pytest.mark.parametrize("risk", [0.005, 0.05, 0.5])
@pytest.mark.parametrize("terms", ["1", "g"])
def test_a_finer_table_without_its_empty_cells_keeps_the_models_errors(risk, terms):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"g": rng.choice(list("abc"), 150), "size": rng.integers(100, 900, 150)})
    events = rng.binomial(cells["size"], risk)
    table = pd.concat([cells.assign(y=1, n=events), cells.assign(y=0, n=cells["size"] - events)])
    fit = gl.glm(f"y ~ {terms}", table[table.n > 0], weights="n")
    assert_allclose(fit.se, gl.glm(f"s ~ {terms}", cells.assign(s=events), trials="size").se)


@pytest.mark.parametrize(("model", "outcome"), [(gl.glm, "y"), (gl.ordinal, "grade")])
def test_robust_errors_warn_on_a_table_of_more_variables_than_the_model_has(model, outcome):
    d = survey(n=3000).assign(old=lambda d: d.age > 50)
    table = d.groupby(["g", "old", outcome]).size().reset_index(name="n")
    with pytest.warns(gl.DataWarning, match="frequency table"):
        model(f"{outcome} ~ g", table, weights="n", vcov="HC1")


def test_rows_that_tie_by_chance_make_no_table():
    d = pd.DataFrame({"g": ["a"] * 100 + ["b"] * 120, "y": [0, 1] * 50 + [0, 0, 1] * 40})
    by_default(gl.glm, "y ~ g", d, weights=np.arange(1000, 1220))
    fit = gl.glm("y ~ 1", d[:100], weights=np.arange(100) % 3 + 1, vcov="HC1")
    assert "frequency" not in str(fit.summary())


@pytest.mark.parametrize("n", [80, 400])
def test_whole_weights_of_a_small_survey_are_recognised(n):
    weights = np.ceil(np.random.default_rng(0).lognormal(3.7, 0.8, n))
    by_default(gl.glm, "I(k > 2) ~ g + I(x > 0)", survey(n=n), weights=weights)


def test_a_finer_table_with_impossible_cells_keeps_the_models_errors():
    """The Titanic's passengers and crew, by class and sex: no child of two classes died."""
    counts = {
        ("child", 0): [35, 17],
        ("child", 1): [5, 11, 13, 1, 13, 14],
        ("adult", 0): [118, 154, 387, 670, 4, 13, 89, 3],
        ("adult", 1): [57, 14, 75, 192, 140, 80, 76, 20],
    }
    rows = [(*key, n) for key, cells in counts.items() for n in cells]
    fit = gl.glm("y ~ age", pd.DataFrame(rows, columns=["age", "y", "n"]), weights="n")
    assert_allclose(fit.se.iloc[1], np.sqrt(sum(1 / sum(cells) for cells in counts.values())))
