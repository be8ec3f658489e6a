"""Robust errors: their degrees of freedom, and the coefficients that have none."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import glmlogit as gl

pytestmark = pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")


@pytest.fixture
def d():
    rng, n = np.random.default_rng(3), 1200
    site, x = np.arange(n) % 30, rng.normal(size=n)
    return pd.DataFrame(
        {
            "y": 1 * (rng.logistic(size=n) < x / 2),
            "k": rng.poisson(3, n) + 1,
            "x": x,
            "g": rng.choice(list("abc"), n),
            "site": site,
            "one": 1 * (site == 7),
            "few": 1 * (site < 3),
        }
    )


def implied_df(row):
    """Return the df at which t gives the row's limit."""
    return special.stdtridf(0.975, (row.conf_high - row.estimate) / row.std_error)


@pytest.mark.parametrize(
    "options, df",
    [({"cluster": "site"}, 29), ({"vcov": "HC3"}, 1196), ({"cluster": ["site", "z"]}, 22)],
)
def test_a_healthy_fit_uses_t_and_f_without_a_warning(d, options, df):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit = gl.glm("y ~ x + g", d.assign(z=d.index % 23), **options)
    tidy, beta = fit.tidy(), fit.coef.iloc[2:]
    assert_allclose(tidy.p_value, 2 * stats.t.sf(abs(tidy.statistic), df))
    assert_allclose(implied_df(tidy), df, rtol=1e-5)
    assert_allclose(implied_df(fit.predict_interval(d.head(), type="link")), df, rtol=1e-5)
    assert_allclose(implied_df(fit.marginal_effects()), df, rtol=1e-5)
    f = beta @ np.linalg.solve(fit.vcov.iloc[2:, 2:], beta) / 2
    assert_allclose(fit.anova().loc["g"], [2, f, stats.f.sf(f, 2, df)])
    assert_allclose(gl.anova(fit.update(". ~ x"), fit).iloc[1, 2:], fit.anova().loc["g"])
    assert repr(fit.wald_test("g")).startswith(f"F {f:.4g} on 2 and {df} df")
    assert f"on 3 and {df:,} df" in str(fit.summary())


def test_effective_clusters_follow_their_definition(d):
    with pytest.warns(gl.DataWarning, match="effective clusters inform 'few'"):
        fit = gl.glm("y ~ x + few", d, cluster="site")
    X, w = np.c_[np.ones(len(d)), d.x, d.few], (fit.fitted * (1 - fit.fitted)).to_numpy()
    variance = np.bincount(d.site, w * (X @ np.linalg.inv(X.T * w @ X)[2]) ** 2)
    df, row = variance.sum() ** 2 / (variance**2).sum() - 1, fit.tidy().loc["few"]
    assert_allclose(implied_df(fit.tidy()), [29, 29, df], rtol=1e-5)
    tests = fit.anova().p_value["few"], fit.wald_test("few = 0").p_value
    assert_allclose([*tests, fit.contrast("few").p_value.item()], row.p_value, rtol=1e-6)
    assert_allclose(implied_df(fit.marginal_effects()), [29, df], rtol=0.05)
    limits = fit.predict_interval({"x": 0, "few": [0, 1]}, type="link")
    assert_allclose(implied_df(limits), [29, df], rtol=0.25)


def test_effective_clusters_of_a_large_factor_follow_it_too(d):
    d = d.assign(f=d.index // 40, site=np.random.default_rng(0).integers(0, 12, len(d)))
    fit = gl.glm("k ~ x + factor(f)", d, "poisson", cluster="site")
    X, w = np.c_[np.ones(len(d)), d.x, np.eye(30)[d.f, 1:]], fit.fitted.to_numpy()
    by_row = w[:, None] * (X @ np.linalg.inv(X.T * w @ X)) ** 2
    variance = pd.DataFrame(by_row).groupby(d.site).sum()
    effective = variance.sum() ** 2 / (variance**2).sum()
    assert 0 < (effective < 10).sum() < len(effective)
    assert_allclose(implied_df(fit.tidy()), np.where(effective < 10, effective - 1, 11), rtol=1e-5)


@pytest.mark.parametrize("make", [gl.multinomial, gl.ordinal])
def test_models_of_classes_have_the_same_rules(d, make):
    order = {"order": [0, 1]} if make is gl.ordinal else {}
    binary, same = (
        f("y ~ x + few + one", d, cluster="site", **o) for f, o in [(gl.glm, {}), (make, order)]
    )
    assert_allclose(
        same.tidy().iloc[slice(0, 3) if order else slice(1, 4)], binary.tidy().iloc[1:], rtol=1e-5
    )
    fit = make("g ~ x + one", d, cluster="site", **({"order": list("abc")} if order else {}))
    assert (fit.se.isna() == (fit.se.index.get_level_values("term") == "one")).all()


@pytest.mark.parametrize("seed", range(30))
def test_errors_are_missing_just_where_leaving_a_unit_out_would_alias(seed):
    rng, n = np.random.default_rng(seed), 40
    d = pd.DataFrame(
        {"k": rng.poisson(9, n) + 1, "x": rng.normal(50, 9, n), "site": rng.integers(0, 12, n)}
    )
    d["g"] = rng.permutation(list("abcd"))[rng.choice(4, n, p=[0.6, 0.3, 0.06, 0.04])]
    d["arm"] = 1 * (d.site < rng.integers(1, 4))
    clustered = seed % 2
    options = {"cluster": "site"} if clustered else {"vcov": f"HC{seed // 2 % 4}"}
    fit = gl.glm("k ~ x * arm + g", d, "poisson", **options)
    columns = d[["x", "arm"]].assign(**{"Intercept": 1, "x:arm": d.x * d.arm})
    columns = columns.join(pd.get_dummies(d.g).rename(columns="g[T.{}]".format))
    se = fit.se[fit.coef.notna()]
    X, unit = columns[se.index].to_numpy(float), d.site if clustered else d.index
    lost = np.zeros(len(se), bool)
    for left_out in set(unit):
        rest = X[unit != left_out]
        lost |= (np.linalg.pinv(rest, 1e-10) @ rest).diagonal() < 1 - 1e-9
    assert se.isna().tolist() == lost.tolist()


def test_only_what_needs_a_lone_cluster_is_missing(d):
    with pytest.warns(gl.DataWarning, match="holds for 'one'\\.") as caught:
        fit = gl.glm("y ~ x + g + one", d, cluster="site")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fit.anova().p_value.isna().tolist() == [False, False, True]
        assert np.isnan(fit.wald_test("one = x").p_value)
    assert len(caught) == 1
    assert fit.vcov["one"].isna().all() and fit.vcov.iloc[:4, :4].notna().all(axis=None)
    assert fit.marginal_effects().std_error.isna().tolist() == [False, False, False, True]
    assert fit.marginal_means("one").std_error.isna().tolist() == [False, True]
    assert fit.marginal_means("g").std_error.notna().all()
    assert fit.contrast("one").p_value.isna().all()
    assert (fit.predict_interval().conf_low.isna() == d.one).all()


def test_a_lone_reference_level_leaves_the_other_levels_comparable(d):
    fit = gl.glm("k ~ x + g", d.assign(g=d.g.mask(d.index == 0, "A0")), "poisson", vcov="HC3")
    assert fit.se.notna().tolist() == [False, True, False, False, False]
    without = gl.glm("k ~ x + g", d.iloc[1:], "poisson", vcov="HC3")
    assert fit.wald_test("g[T.b] = g[T.a]").std_error == pytest.approx(without.se["g[T.b]"])


@pytest.mark.parametrize(
    "options", [{"method": "firth"}, {"link": "cloglog"}, {"solver": "gradient"}, {"weights": "w"}]
)
def test_every_way_of_fitting_finds_the_lone_cluster(d, options):
    fit = gl.glm("y ~ x + one", d.assign(w=d.k * 1e4 / 3), cluster="site", **options)
    assert fit.se.isna().tolist() == [False, False, True]


def test_a_separated_fit_finds_it_among_the_remaining_rows(d):
    d = d.assign(sure=d.y * (d.index < 40))
    with pytest.warns(gl.SeparationWarning):
        fit = gl.glm("y ~ x + sure + one + few", d, cluster="site")
    rest = gl.glm("y ~ x + one + few", d[d.sure == 0], cluster="site")
    assert_allclose(fit.tidy().drop("sure"), rest.tidy(), rtol=1e-5)


def test_files_give_what_memory_does(d, tmp_path):
    pytest.importorskip("pyarrow")
    for i in range(3):
        d.iloc[400 * i : 400 * (i + 1)].to_parquet(tmp_path / f"{i}.parquet")
    fits = [gl.glm("y ~ x + one + few", data, cluster="site") for data in (d, tmp_path)]
    assert_allclose(fits[1].tidy(), fits[0].tidy(), rtol=1e-6)


def test_a_frequency_table_is_named(d):
    table = d.groupby(["g", "few", "y"]).size().reset_index(name="n")
    with pytest.warns(gl.DataWarning, match="each of the 12 rows as one unit"):
        gl.glm("y ~ g + few", table, weights="n", vcov="HC1")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gl.glm("y ~ g + few", d, weights="k", vcov="HC1")


def test_clusters_may_be_combinations(d):
    d = d.assign(centre=d.site // 10, id=d.site % 10)
    fit, plain = (gl.glm("y ~ x", d, cluster=name) for name in ("centre:id", "site"))
    assert_allclose(fit.tidy(), plain.tidy())
    assert_allclose(fit.roc(d).conf_low, plain.roc(d).conf_low)
    assert_allclose(fit.cross_validate(folds=30).mean(), plain.cross_validate(folds=30).mean())
    assert fit.bootstrap(5).se.notna().all()
    assert_allclose(gl.glm("y ~ x", d.assign(**{"g:id": d.site}), cluster="g:id").se, plain.se)
    with pytest.raises(gl.GlmError, match="'idd'"):
        gl.glm("y ~ x", d, cluster="centre:idd")


def test_four_way_clusters_match_inclusion_and_exclusion(d):
    labels = np.random.default_rng(0).integers(0, 4, (len(d), 4))
    d[list("pqrs")] = labels
    fit = gl.glm("y ~ x", d, cluster=list("pqrs"))
    X, mu = np.c_[np.ones(len(d)), d.x], fit.fitted.to_numpy()
    influence = pd.DataFrame(
        (d.y - mu).to_numpy()[:, None] * X @ np.linalg.inv(X.T * (mu * (1 - mu)) @ X)
    )
    expected = 0
    for size in range(1, 5):
        for subset in itertools.combinations(labels.T, size):
            sums = influence.groupby(list(subset)).sum().to_numpy()
            expected -= (-1) ** size * len(sums) / (len(sums) - 1) * sums.T @ sums
    assert_allclose(fit.vcov, expected, rtol=1e-6)


def test_the_boundary_warning_gives_advice_that_works(d):
    d = d.assign(z=d.x.clip(-1, 1), y=np.where(d.x > 0, 1, d.y))
    with pytest.warns(gl.BoundaryWarning, match=r"bootstrap\(\)"):
        fit = gl.glm("y ~ z", d, link="log", vcov="HC0")
    assert np.isfinite(fit.bootstrap(5).se).all()


def test_a_refused_profile_says_how_to_undo_the_default_for_sampling_weights():
    rows = {"y": [0, 1, 0, 1, 1, 0], "x": range(6), "w": [0.5, 1.5] * 3}
    with pytest.warns(gl.DataWarning, match="sampling weights"):
        fit = gl.glm("y ~ x", rows, weights="w")
    with pytest.raises(gl.GlmError, match="fit with vcov='model'"):
        fit.confint(method="profile")
    with pytest.raises(gl.GlmError, match="fit without vcov="):
        fit.update(weights=None, vcov="HC1").confint(method="profile")
