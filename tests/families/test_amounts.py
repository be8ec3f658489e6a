"""Gaussian, gamma, inverse Gaussian and Tweedie fits: starts, units, limits and accuracy."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import glmlogit as gl
from glmlogit.families import GLM_FAMILIES
from glmlogit.families.tweedie import Tweedie
from tests.helpers import close, quietly, same_fit, sample, words

RNG = np.random.default_rng(5)
D = sample(120).assign(cost=lambda d: RNG.gamma(4, np.exp(0.3 * d.x)), noise=RNG.normal(size=120))
AMOUNTS = [
    (name, link)
    for name, family in GLM_FAMILIES.items()
    if family.support.kind == "amounts"
    for link in family.links
]


def fit_of(formula, data, family, link=None, **options):
    power = 1.4 if family == "tweedie" else None
    return gl.glm(formula, data, family, link=link, power=power, **options)


@pytest.mark.parametrize(("family", "link"), AMOUNTS)
def test_the_unit_does_not_matter(family, link):
    want = fit_of("cost ~ x + g", D, family, link)
    for unit in 1e-12, 1e12:
        fit = fit_of("cost ~ x + g", D.assign(cost=D.cost * unit), family, link)
        close(fit.predict() / unit, want.predict())
        close(fit.tidy()["statistic"][1:], want.tidy()["statistic"][1:], rtol=1e-6)
        close(fit.drop1()["statistic"], want.drop1()["statistic"], rtol=1e-6)


@pytest.mark.parametrize(("family", "link"), AMOUNTS)
def test_an_offset_that_a_term_cancels_changes_no_mean(family, link):
    shifted = fit_of("cost ~ x + offset(5 * x)", D, family, link)
    close(shifted.predict(), fit_of("cost ~ x", D, family, link).predict())


@pytest.mark.parametrize("link", ["inverse", "identity"])
def test_a_start_is_found_when_an_offset_leaves_the_range(link):
    fit = fit_of("cost ~ x + g", D, "gamma", link, offset=3 * D.noise)
    smaller = fit.update(". ~ g")
    assert fit.converged
    assert (fit.predict() > 0).all()
    close(fit.drop1().loc["x", "deviance"], smaller.deviance)
    with pytest.raises(gl.DataError, match="positive mean"):
        fit_of("cost ~ 0 + x", D, "gamma", link)


def test_the_origin_does_not_matter():
    d = D.assign(cost=(D.cost + 1e10) - 1e10)
    fit, far = (gl.glm(f"I(cost + {origin}) ~ x + g", d, "gaussian") for origin in (0, 1e10))
    close(far.tidy()["statistic"][1:], fit.tidy()["statistic"][1:], rtol=1e-5)


def test_tweedie_lies_between_quasi_poisson_and_gamma():
    for power, family in (1 + 1e-9, "quasipoisson"), (2 - 1e-9, "gamma"):
        fit = gl.glm("cost ~ x + g", D, "tweedie", power=power)
        near = fit.update(family=family, link="log")
        same_fit(fit, near, rtol=1e-6)
        close(fit.deviance, near.deviance, rtol=1e-6)


def test_a_tweedie_level_of_zeros_is_infinite():
    with pytest.warns(gl.SeparationWarning, match="g = b"):
        fit = fit_of("I(cost * (g != 'b')) ~ x + g", D, "tweedie")
    assert fit.mean_ratios().loc["g[T.b]", "mean_ratio"] == 0
    close(fit.se["x"], fit_of("cost ~ x + g", D[D.g != "b"], "tweedie").se["x"])


@pytest.mark.parametrize("level", ["a", "b"])
@pytest.mark.parametrize(("mean", "spread"), [(0, 0), (-1, 1), (-90, 50)])
def test_a_gaussian_level_without_a_positive_mean_is_infinite(level, mean, spread):
    low = D.g == level
    d = D.assign(cost=D.cost.mask(low, mean + spread * D.noise))
    with pytest.warns(gl.SeparationWarning, match=f"no positive mean where g = {level}"):
        fit = gl.glm("cost ~ x + g", d, "gaussian", link="log")
    rest = gl.glm("cost ~ x + g", d[~low], "gaussian", link="log")
    assert (fit.predict()[low] == 0).all()
    close(fit.coef["x"], rest.coef["x"])
    close(fit.residuals("response")[low], d.cost[low])
    close(fit.deviance, rest.deviance + (d.cost[low] ** 2).sum())
    close(fit.dispersion, fit.deviance / fit.df_residual)
    close(fit.null_deviance, ((d.cost - max(d.cost.mean(), 0)) ** 2).sum())
    assert quietly(fit.update, cluster="site").se["x"] > 0


def test_the_gaussian_inverse_link_fits_means_of_both_signs():
    d = D.assign(cost=np.where(D.g == "b", -1, 1) + 0.1 * D.noise)
    fit = gl.glm("cost ~ g", d, "gaussian", link="inverse")
    close(fit.predict(), d.groupby("g")["cost"].transform("mean"))


def test_a_tiny_positive_mean_is_finite():
    d = D.assign(cost=D.cost.mask(D.g == "a", 1e-6))
    close(np.exp(gl.glm("cost ~ g", d, "gaussian", link="log").coef["Intercept"]), 1e-6, atol=0)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("I(0.1 + 0.3 * x) ~ x + g", "gaussian", {}),
        ("I(1e9 + 0.3 * x) ~ x + g", "gaussian", {"vcov": "HC1"}),
        ("I(0.1 * (x + 2000) - 200) ~ I(x + 2000)", "gaussian", {}),
        ("exp(20 + x) ~ x + g", "gamma", {"link": "log"}),
    ],
)
def test_a_perfect_fit_has_no_tests(formula, family, options):
    with pytest.warns(gl.DataWarning, match="fit is perfect"):
        fit = gl.glm(formula, D, family, **options)
    assert fit.deviance == fit.dispersion == 0
    assert fit.tidy()["p_value"].isna().all()
    assert quietly(fit.anova)["p_value"].isna().all()
    assert "fit is perfect" in words(fit.table())


def test_dropping_an_idle_term_from_a_perfect_fit_leaves_no_deviance():
    dropped = quietly(gl.glm, "I(1 + 2 * x) ~ x + noise + g", D, "gaussian").drop1()
    close(dropped["deviance"]["x"], gl.glm("I(2 * x) ~ noise + g", D, "gaussian").deviance)
    assert dropped["deviance"].tolist()[1:] == [0, 0]


def test_an_inverse_gaussian_optimum_can_have_an_infinite_mean():
    x = np.linspace(0, 1, 8)
    d = {"x": x, "y": np.array([2.0, 400, 30, 2, 1, 0.5, 0.3, 0.2])}
    with pytest.warns(gl.BoundaryWarning, match="inf in 1 row"):
        fit = gl.glm("y ~ x", d, "inverse_gaussian", link="inverse")
    # The deviance is Σ(yη − 1)²/y, and η is 0 in the first row.
    close(fit.coef, [0, x.sum() / (d["y"] @ x**2)], atol=1e-8)
    close(fit.drop1()["deviance"]["x"], fit.null_deviance)


def test_a_very_close_fit_is_not_perfect():
    fit = gl.glm("I(1 + x + 1e-11 * noise) ~ x", D, "gaussian")
    close(fit.se * 1e11, gl.glm("noise ~ x", D, "gaussian").se, rtol=1e-4)


def hard_designs():
    """Return trending series like Longley's, and a polynomial of degree 10 like Filip's."""
    rng = np.random.default_rng(1)
    year = np.arange(1947.0, 1963)
    series = [size * (1 + (year - 1940) / 20 + rng.normal(0, 1e-3, 16)) for size in (1e2, 1e5, 1e6)]
    x = rng.uniform(-8.8, -3.1, 82)
    curve = 0.85 + 0.07 * np.tanh(2 * (x + 6)) + rng.normal(0, 0.0033, 82)
    return [
        (np.c_[year, *series], 700 * year + rng.normal(0, 300, 16), 1e-9),
        (x[:, None] ** np.arange(1, 11), curve, 1e-5),
    ]


@pytest.mark.parametrize(("X", "y", "tolerance"), hard_designs(), ids=["series", "polynomial"])
def test_ill_conditioned_regressions_match_high_precision(X, y, tolerance):
    fit = gl.glm("y ~ .", {"y": y, **{f"x{j}": x for j, x in enumerate(X.T)}}, "gaussian")
    with mp.workdps(60):
        A = mp.matrix(np.c_[np.ones(len(y)), X].tolist())
        inverse = (A.T * A) ** -1
        beta = inverse * (A.T * mp.matrix(y.tolist()))
        variance = mp.norm(mp.matrix(y.tolist()) - A * beta) ** 2 / (A.rows - A.cols)
        se = np.array([float(mp.sqrt(variance * inverse[j, j])) for j in range(A.cols)])
    close(fit.coef / se, np.array(list(map(float, beta))) / se, rtol=0, atol=tolerance)
    close(fit.se, se, rtol=tolerance, atol=0)


def test_the_gaussian_summary_states_its_spread_once():
    text = words(gl.glm("cost ~ x", D, "gaussian").summary())
    assert "Residual SD" in text
    assert "Adjusted R²" in text
    assert "dispersion" not in text


def test_the_quantile_plot_shows_the_sorted_residuals():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    fit = gl.glm("cost ~ x", D, "gaussian")
    x, y = fit.plot.qq(ax=Figure().add_subplot()).lines[0].get_data()
    close(y, np.sort(fit.influence()["std_residual"]))
    close(x, stats.probplot(y)[0][0], atol=0.04)
    with pytest.raises(gl.GlmError, match="not normal"):
        gl.glm("y ~ x", D).plot.qq()


@pytest.mark.parametrize(
    ("outcome", "family", "message"),
    [
        ("cost", "binomial", "family='gaussian'.*'gamma'"),
        ("age", "binomial", "family='poisson'.*family='gaussian'"),
        ("visits", "gamma", "visits = 0.*'tweedie'"),
        ("noise", "tweedie", "noise = -.*'gaussian'"),
        ("noise", "poisson", "noise = -.*'gaussian'"),
        ("cost", "poisson", "cost = .*vcov='HC1'"),
        ("cost", "negative_binomial", "cost = .*'tweedie'"),
    ],
)
def test_an_outcome_out_of_range_names_a_family_for_it(outcome, family, message):
    with pytest.raises(gl.DataError, match=message):
        fit_of(f"{outcome} ~ x", D, family)


@pytest.mark.parametrize("errors", [{"vcov": "HC1"}, {"cluster": "site"}])
def test_poisson_with_robust_errors_takes_any_amount(errors):
    fit = gl.glm("I(1e-9 * cost) ~ x", D, "poisson", **errors)
    close(fit.tidy().loc["x"], gl.glm("cost ~ x", D, "quasipoisson", **errors).tidy().loc["x"])
    assert np.isnan(fit.aic)


@pytest.mark.parametrize("power", [1.01, 1.5, 1.99, 2 - 1e-7])
def test_tweedie_deviances_keep_their_digits_near_and_far(power):
    y = 3 * np.array([0, 1e-9, 0.2, 0.9, 0.999, 1.03, 1.07, 1.3, 50, 1e12])
    with mp.workdps(50):
        p, mu = mp.mpf(power), mp.mpf(3)
        exact = [
            2 * (v ** (2 - p) / (1 - p) / (2 - p) - v * mu ** (1 - p) / (1 - p))
            + 2 * mu ** (2 - p) / (2 - p)
            for v in map(mp.mpf, y)
        ]
    with np.errstate(divide="ignore"):
        found = Tweedie("log", power=power).unit_deviance(y, np.full(len(y), 3.0))
    np.testing.assert_allclose(found, np.array(exact, float), rtol=1e-10)
