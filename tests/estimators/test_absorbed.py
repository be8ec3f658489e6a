"""Absorbed effects give what the same factors give as terms."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl

pytestmark = pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")


def panel(seed=0, firms=24, years=6, copies=2):
    rng = np.random.default_rng(seed)
    n = firms * years * copies
    d = pd.DataFrame({"firm": rng.integers(firms, size=n), "year": rng.integers(years, size=n)})
    d["region"] = rng.choice(list("nsew"), n)
    d["g"] = rng.choice(list("abc"), n)
    d["x"] = rng.normal(size=n) + d.firm / firms
    d["z"] = rng.normal(size=n)
    d["size"] = rng.normal(size=firms)[d.firm]
    d["w"] = rng.integers(1, 4, n)
    eta = 0.3 * d.x + 0.3 * d["size"] + 0.05 * d.year
    d["count"] = rng.poisson(3 * np.exp(eta) * rng.gamma(4, 1 / 4, n))
    d["amount"] = np.exp(eta / 2) * rng.gamma(12, 1 / 4, n)
    d["event"] = 1 * (rng.logistic(size=n) < eta - 0.3)
    return d


D = panel()


def both(left, effects="firm + year", data=D, *arguments, **options):
    """Return the absorbed fit, and the fit with its factors as the first terms."""
    outcome, terms = left.split("~")
    factors = [f"factor({x.strip()})".replace("^", "):factor(") for x in effects.split("+")]
    absorbed = gl.glm(f"{left} | {effects}", data, *arguments, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plain = gl.glm(f"{outcome} ~ {' + '.join(factors)} + {terms}", data, *arguments, **options)
    return absorbed, plain


def close(found, wanted, rtol=1e-6):
    assert np.size(found)
    assert_allclose(np.asarray(found, float), np.asarray(wanted, float), rtol=rtol, atol=1e-8)


def same_fit(absorbed, plain):
    assert absorbed.converged
    close(absorbed.tidy(), plain.tidy().loc[absorbed.coef.index], 1e-5)
    close(absorbed.glance(), plain.glance())
    close(absorbed.fitted, plain.fitted)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("count", {"family": "poisson"}),
        ("count", {"family": "poisson", "link": "sqrt"}),
        ("count", {"family": "poisson", "exposure": "amount", "weights": "w"}),
        ("count", {"family": "quasipoisson"}),
        ("count", {"family": "negative_binomial"}),
        ("count", {"family": "tweedie", "power": 1.4}),
        ("event", {}),
        ("event", {"link": "probit"}),
        ("event", {"link": "cloglog", "weights": "amount"}),
        ("cbind(count, w)", {"family": "quasibinomial"}),
        ("amount", {"family": "gaussian", "offset": "z"}),
        ("amount", {"family": "gaussian", "link": "log"}),
        ("amount", {"family": "gamma"}),
        ("amount", {"family": "gamma", "link": "log"}),
        ("amount", {"family": "inverse_gaussian"}),
        ("count", {"family": "poisson", "vcov": "HC1"}),
        ("count", {"family": "poisson", "vcov": "HC3"}),
        ("count", {"family": "poisson", "cluster": "firm", "vcov": "HC1"}),
        ("count", {"family": "poisson", "cluster": ["firm", "year"]}),
        ("count", {"family": "poisson", "subset": "year > 0"}),
    ],
)
def test_families_and_errors(outcome, options):
    same_fit(*both(f"{outcome} ~ x + g", **options))


@pytest.mark.parametrize(
    "effects",
    ["firm", "year + firm + region", "region^year + firm", "region^year + g^year + g^region"],
)
def test_any_factors(effects):
    absorbed, plain = both("count ~ x * z", effects, D, "poisson")
    same_fit(absorbed, plain)
    close(absorbed.influence(), plain.influence())
    close(absorbed.predict_interval(D[:5]), plain.predict_interval(D[:5]))


def test_effects_are_the_factors_coefficients():
    absorbed, plain = both("count ~ x + C(g, Sum)", "year + firm", D, "poisson")
    effects = absorbed.fixed_effects
    assert list(effects) == ["year", "firm"]
    close(effects["year"], plain.coef.iloc[0] + np.r_[0, plain.coef.filter(like="year")])
    close(effects["firm"], np.r_[0, plain.coef.filter(like="firm")])


def test_absorbed_columns_are_aliased():
    left = "count ~ size + x + I(x + year) + I(1e9 + z) + I(2 * z)"
    absorbed, plain = both(left, "firm + year", D.assign(z=D.z.round(1) * 10), "poisson")
    assert absorbed.aliased == ["size", "I(x + year)", "I(2 * z)"]
    same_fit(absorbed, plain)
    fit = gl.glm("count ~ size + x | firm", D, "poisson")
    close(fit.predict(D[:3]), fit.fitted[:3])
    assert fit.predict(D[:3].assign(size=9)).isna().all()


def test_nearly_collinear_columns():
    d = D.assign(t=2000 + D.z)
    absorbed = gl.glm("count ~ t + I(t^2) | firm + year", d, "poisson")
    centred = gl.glm("count ~ z + I(z^2) | firm + year", d, "poisson")
    close(absorbed.tidy().iloc[1], centred.tidy().iloc[1], 1e-5)
    close(absorbed.predict(d[:5]), centred.fitted[:5])


def test_levels_that_no_rows_connect(monkeypatch):
    monkeypatch.setattr("glmlogit.compute.elimination.MAX_DENSE", 12)
    d = D.assign(year=D.year + 10 * (D.firm % 3))
    absorbed, plain = both("count ~ x", "firm + year", d, "poisson")
    same_fit(absorbed, plain)
    close(absorbed.influence(), plain.influence())
    predicted = absorbed.predict({"x": 0, "firm": [0, 0], "year": [1, 11]})
    assert predicted.isna().tolist() == [False, True]


@pytest.mark.parametrize("options", [{}, {"cluster": "firm", "vcov": "HC1"}, {"vcov": "HC2"}])
def test_levels_without_events(options):
    d = D.assign(count=D["count"] * (D.firm > 1))
    absorbed, plain = both("count ~ x + g", "firm + year", d, "quasipoisson", **options)
    same_fit(absorbed, plain)
    close(absorbed.residuals(), plain.residuals())
    assert f"predict {(d.firm < 2).sum()} rows perfectly" in str(absorbed.summary())
    assert (absorbed.fixed_effects["firm"][:2] == -np.inf).all()
    assert absorbed.separation is None


def test_levels_that_are_perfect_once_others_are_gone():
    d = D.assign(event=np.where(D.firm == 0, 1, D.event * (D.year > 0)))
    same_fit(*both("event ~ x", "firm + year", d))


def test_rows_that_only_two_factors_together_separate():
    d = D.assign(year=D.year + 10 * (D.firm % 2))
    bridge = d[d.firm == 0].head(3).assign(year=11, count=0)
    absorbed, plain = both("count ~ x", "firm + year", pd.concat([d, bridge]), "poisson")
    same_fit(absorbed, plain)
    assert "predict 3 rows perfectly" in str(absorbed.summary())


@pytest.mark.parametrize(("outcome", "family"), [("count", "poisson"), ("event", "binomial")])
def test_separation_by_a_slope(outcome, family):
    rare = (D[outcome] == 0) & (D.z > 0.5)
    d = D.assign(rare=rare + D["size"])
    with pytest.warns(gl.SeparationWarning, match=f"rare predicts {outcome} perfectly"):
        absorbed, plain = both(f"{outcome} ~ x + rare", "firm + year", d, family)
    assert absorbed.coef["rare"] == -np.inf
    assert absorbed.separation.rows.equals(d.index[rare])
    close(absorbed.tidy(), plain.tidy().loc[["x", "rare"]], 1e-4)
    close(absorbed.predict(d), plain.fitted)
    close(absorbed.drop1(test="score"), plain.drop1(test="score").loc[["x", "rare"]], 1e-4)


def test_complete_separation():
    with pytest.warns(gl.SeparationWarning, match="Complete"):
        fit = gl.glm("I(x > size / 3 + 0.5) ~ x | firm", D)
    assert fit.coef["x"] == np.inf
    assert fit.deviance == 0


def test_one_treated_cluster_has_no_error():
    d = D.assign(treated=1 * ((D.firm == 3) & (D.year > 2)), once=1 * (D.index == 7))
    absorbed, plain = both("amount ~ x + treated", "firm + year", d, "gaussian", cluster="firm")
    assert absorbed.se.isna().tolist() == [False, True]
    same_fit(absorbed, plain)
    same_fit(*both("amount ~ x + once", "firm + year", d, "gaussian", vcov="HC1"))


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_refits(family):
    absorbed, plain = both("count ~ x + g", "firm + year", D, family)
    close(absorbed.drop1(), plain.drop1().loc[["x", "g"]], 1e-5)
    close(absorbed.anova(test="score"), plain.anova(test="score").loc[["x", "g"]], 1e-4)
    profile = absorbed.update(". ~ x").confint(method="profile")
    close(profile, plain.update(". ~ . - g").confint(method="profile").loc[["x"]], 1e-4)
    close(absorbed.bootstrap(3).draws, plain.bootstrap(3).draws[absorbed.coef.index], 1e-5)


@pytest.mark.parametrize(("link", "seed"), [("identity", 2), ("sqrt", 1)])
def test_refits_on_the_edge_of_the_range(link, seed):
    d = panel(seed, firms=6, years=3, copies=8)
    d["count"] //= 2
    absorbed, plain = both("count ~ x + g", "firm + year", d, "poisson", link=link)
    close(absorbed.drop1(), plain.drop1().loc[["x", "g"]], 1e-4)
    profile = absorbed.confint(method="profile")
    close(profile, plain.confint(method="profile").loc[profile.index], 1e-4)


def test_averages_with_few_clusters():
    absorbed, plain = both(
        "count ~ x + g", data=D.assign(c=D.firm % 3), family="poisson", cluster="c"
    )
    close(absorbed.marginal_effects(["x", "g"]), plain.marginal_effects(["x", "g"]), 1e-5)


def test_a_column_that_varies_only_in_perfect_rows_is_left_out():
    d = D.assign(count=D["count"] * (D.firm > 0), twin=D.x + D.z * (D.firm == 0))
    absorbed = gl.glm("count ~ x + twin | firm + year", d, "poisson")
    assert absorbed.aliased == ["twin"]
    close(absorbed.coef["x"], both("count ~ x", "firm + year", d, "poisson")[1].coef["x"])


def test_comparing_fits():
    large = both("count ~ x + g", "firm + year", D, "poisson")
    for left, effects, test in ("count ~ x", "firm", "lr"), ("count ~ 1", "firm + year", "wald"):
        small = both(left, effects, D, "poisson")
        close(gl.anova(small[0], large[0], test=test), gl.anova(small[1], large[1], test=test))
    pooled = gl.glm("count ~ x", D, "poisson")
    close(gl.anova(pooled, large[0]), gl.anova(pooled, large[1]))
    close(gl.anova(small[0], large[1]), gl.anova(small[1], large[1]))
    with pytest.raises(gl.DataError, match="not nested"):
        gl.anova(gl.glm("count ~ x | region", D, "poisson"), large[0])


@pytest.mark.parametrize("options", [{}, {"vcov": "HC3"}, {"cluster": "region:year"}])
def test_averages_allow_for_the_effects(options):
    absorbed, plain = both("event ~ x + g", **options)
    for average in (
        lambda fit: fit.marginal_effects(["x", "g"]),
        lambda fit: fit.marginal_means("g", by="year"),
        lambda fit: fit.contrast("g"),
    ):
        close(average(absorbed).iloc[:, :2], average(plain).iloc[:, :2], 1e-5)


def test_columns_are_the_users_own():
    absorbed, plain = both("count ~ x + g", family="poisson")
    close(absorbed.model_matrix(), plain.model_matrix()[absorbed.coef.index])
    effects = sum(x.to_numpy()[D[name]] for name, x in absorbed.fixed_effects.items())
    close(absorbed.predict(type="terms").sum(axis=1) + effects, plain.predict(type="link"))


def test_unseen_and_missing_levels():
    fit = gl.glm("count ~ x | region^year", D.assign(region=D.region.where(D.index > 2)), "poisson")
    assert fit.dropped.tolist() == [0, 1, 2]
    new = pd.DataFrame({"x": 0, "region": ["n", None, "n"], "year": [1, 1, 99]})
    assert fit.predict(new, unseen="nan").isna().tolist() == [False, True, True]
    with pytest.raises(gl.DataError, match=r"region\^year.*99"):
        fit.predict(new)


def test_saving(tmp_path):
    d = D.assign(firm="firm-" + D.firm.astype(str), count=D["count"] * (D.firm > 0))
    fit = gl.glm("count ~ x + g | region^year + firm", d, "poisson", cluster="firm")
    path = tmp_path / "fit.json"
    fit.save(path)
    assert "firm-" not in path.read_text()
    assert str(gl.load(path).summary()) == str(fit.summary())
    with pytest.raises(gl.GlmError, match="groups=True"):
        gl.load(path).predict(d)
    fit.save(path, groups=True)
    for copy in gl.load(path), pickle.loads(pickle.dumps(fit)):
        close(copy.predict(d), fit.fitted)
        assert str(copy.table()) == str(fit.table())
        assert all(copy.fixed_effects[name].equals(x) for name, x in fit.fixed_effects.items())


def test_parquet_in_parts(tmp_path):
    pytest.importorskip("pyarrow")
    D.to_parquet(tmp_path / "d.parquet", row_group_size=100)
    formula = "count ~ x + g | firm + year"
    fits = (gl.glm(formula, d, "poisson", cluster="firm") for d in (tmp_path / "d.parquet", D))
    same_fit(*fits)


def test_updates():
    fit = gl.glm("count ~ . | firm", D[["count", "x", "firm"]], "poisson").update(
        data=D, formula=". ~ ."
    )
    assert fit.formula == "count ~ x | firm"
    assert fit.update(". ~ . + z | . + region:year").formula == "count ~ x + z | firm + region^year"
    assert fit.update(". ~ . | 0").formula == fit.update("count ~ x").formula == "count ~ x"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gl.glm("event ~ x | firm^year", D), "bias a binomial.*gl.conditional"),
        (lambda: gl.glm("event ~ x | frim", D), "no column 'frim'"),
        (lambda: gl.glm("event ~ x | log(firm)", D), "can't be absorbed"),
        (lambda: gl.glm("event ~ x | firm", D, penalty=1), "penalty="),
        (lambda: gl.glm("event ~ x | firm", D, method="firth"), "firth"),
        (lambda: gl.mixed("event ~ x + (1 | year) | firm", D), "kind of model"),
        (lambda: gl.one_vs_rest("g ~ x | firm", D), "Only gl.glm"),
        (lambda: gl.multinomial("g ~ x | firm", D), "kind of model"),
        (lambda: gl.glm("I(firm > 3) ~ x | firm", D), "every row perfectly"),
        (lambda: gl.glm("event ~ x", D).fixed_effects, "no fixed effects"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(gl.GlmError, match=message):
        call()


def test_a_short_negative_binomial_panel_warns_of_its_theta():
    rng = np.random.default_rng(0)
    panel = {"firm": np.arange(400) // 4, "x": rng.normal(size=400)}
    panel["count"] = rng.negative_binomial(1, 0.05, 400)
    with pytest.warns(gl.DataWarning, match="θ is too large"):
        assert gl.glm("count ~ x | firm", panel, "negative_binomial").theta > 1.2
