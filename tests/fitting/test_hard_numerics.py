"""Ill-conditioned, aliased and bounded problems, against high-precision or independent answers."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit, xlogy

import glmlogit as gl
from glmlogit.compute.threads import numerical
from glmlogit.inference import profile
from tests.helpers import close, quietly, same_fit, sample


def exact_logit(X, y, trials, offset):
    """Return coefficients and standard errors by damped Newton steps in 60 digits."""
    with mpmath.workdps(60):
        X, beta = mpmath.matrix(X.tolist()), mpmath.matrix(X.shape[1], 1)
        beta[0] = -float(np.mean(offset))
        for _ in range(200):
            p = [
                1 / (1 + mpmath.exp(-e - o)) for e, o in zip(X * beta, offset.tolist(), strict=True)
            ]
            rows = list(zip(p, y.tolist(), trials.tolist(), strict=True))
            weighted = mpmath.matrix(
                [[n * q * (1 - q) * x for x in X[i, :]] for i, (q, _, n) in enumerate(rows)]
            )
            inverse = (X.T * weighted) ** -1
            step = inverse * (X.T * mpmath.matrix([s - n * q for q, s, n in rows]))
            size = max(map(abs, X * step))
            beta += step / max(1, size / 2)
            if size < 1e-20:
                return np.array(beta.tolist(), float)[:, 0], [
                    float(inverse[j, j] ** 0.5) for j in range(X.cols)
                ]
    raise AssertionError("the reference did not converge")


def hard_columns():
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, 60))
    year, t = rng.integers(2000, 2012, 60) * 1.0, 1.7e9 + rng.integers(0, 600, 60)
    group = rng.integers(0, 2, 60) * 1.0
    return {
        "mixed units": {"columns": [a * 1e-8, b * 1e10]},
        "timestamp": {"columns": [t, a]},
        "timestamp by group": {"columns": [t, group, t * group]},
        "raw cubic": {"columns": [year, year**2, year**3]},
        "near twins": {"columns": [a, a + 1e-8 * b]},
        "a billion trials": {"columns": [a, b], "trials": np.full(60, 10**9)},
        "unequal trials": {"columns": [a, group], "trials": np.where(group, 10**11, 3)},
        "large offset": {"columns": [a], "offset": 300 + 4 * b},
    }


@pytest.mark.parametrize("name", hard_columns())
def test_against_sixty_digits(name):
    case, rng = hard_columns()[name], np.random.default_rng(4)
    X = np.column_stack([np.ones(60), *case["columns"]])
    trials, offset = case.get("trials", np.ones(60, int)), case.get("offset", np.zeros(60))
    y = rng.binomial(trials, expit(0.3 + 0.5 * (X[:, 1] - X[:, 1].mean()) / X[:, 1].std()))
    d = pd.DataFrame(X[:, 1:]).add_prefix("x").assign(y=y)
    fit = gl.glm("y ~ .", d, trials=trials, offset=offset)
    coef, se = exact_logit(X, y, trials, offset)
    close((fit.coef - coef) / se, np.zeros(len(se)), atol=1e-5)
    close(fit.se, se, rtol=1e-5, atol=0)


@pytest.mark.parametrize("far", [40, 1e4, 1e12])
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_an_outlier_that_rounds_to_one_is_no_separation(d, link, far):
    fit = gl.glm("y ~ x + g", pd.concat([d, d.head(1).assign(x=far, y=1)]), link=link)
    assert fit.separation is None
    same_fit(fit, gl.glm("y ~ x + g", d, link=link), rtol=1e-6)


@pytest.mark.parametrize(
    "terms, aliased",
    [
        ("x + age + I(x + age)", ["I(x + age)"]),
        ("I(0 * x + 7) + x", ["I(0 * x + 7)"]),
        ("t + I(t / 86400) + x", ["I(t / 86400)"]),
        ("t + end + I(end - t)", ["I(end - t)"]),
        ("I(g == 'a') + g", ["g[T.c]"]),
        ("x + near + I(near - x)", ["I(near - x)"]),
    ],
)
def test_the_later_collinear_column_is_dropped(d, terms, aliased):
    d = d.assign(t=1.7e9 + 7.3 * d.age, near=d.x + 1e-7 * d.k)
    d = d.assign(end=d.t + d.k / 3)
    with pytest.warns(gl.DataWarning, match="Aliased"):
        fit = gl.glm(f"y ~ {terms}", d)
    assert fit.aliased == aliased
    assert fit.coef.isna().sum() == len(aliased)
    close(fit.predict(d), fit.fitted)
    assert fit.df_residual == len(d) - fit.coef.notna().sum()


def test_many_nested_levels_are_aliased_and_tested_as_in_r():
    d = sample(4000).assign(region=lambda d: (d.site // 3).astype(str).radd("r"))
    fit = quietly(gl.glm, "y ~ x + region + factor(site)", d)
    assert len(fit.aliased) == 9
    close(fit.deviance, gl.glm("y ~ x + factor(site)", d).deviance)
    assert fit.drop1()["df"].tolist() == [1, 0, 20]


def test_an_empty_cell_is_predicted_as_nan(d):
    empty = (d.g == "b") & (d.h == "yes")
    fit = quietly(gl.glm, "y ~ g * h + x", d[~empty])
    with pytest.warns(gl.DataWarning, match="identify"):
        assert fit.predict(d).isna().equals(empty)


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(8, 40))).add_prefix("x").assign(y=rng.integers(1, 9, 8))
    fit = quietly(gl.glm, "y ~ .", d, trials=np.full(8, 10))
    assert fit.aliased == [f"x{j}" for j in range(7, 40)]
    close(fit.fitted, d.y / 10)
    assert gl.glm("y ~ .", d, trials=np.full(8, 10), penalty=1).coef.notna().all()


BOUNDED = {
    "log": ("binomial", np.exp, -np.inf, 0),
    "identity": ("binomial", np.positive, 0, 1),
    "sqrt": ("poisson", np.square, 0, np.inf),
}


@pytest.mark.parametrize("link", BOUNDED)
@pytest.mark.parametrize("seed", range(4))
def test_a_boundary_optimum_matches_a_constrained_optimiser(link, seed):
    family, mean, low, high = BOUNDED[link]
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.uniform(size=150), "z": rng.integers(0, 2, 150)})
    risk = expit(12 * (d.x - 0.5))
    d["y"] = rng.binomial(1, risk) if family == "binomial" else rng.poisson(8 * risk**3)
    with pytest.warns(gl.BoundaryWarning, match="boundary"):
        fit = gl.glm("y ~ x + z", d, family, link=link)
    X = np.c_[np.ones(150), d.x, d.z]

    def loss(beta):
        mu = mean((X @ beta).clip(low + 1e-13, high - 1e-13))
        return -(xlogy(d.y, mu) + (xlogy(1 - d.y, 1 - mu) if family == "binomial" else -mu)).sum()

    start = [-0.7 if link == "log" else 0.5, 0, 0]
    best = minimize(
        loss, start, method="SLSQP", constraints=LinearConstraint(X, low, high), tol=1e-12
    )
    assert fit.converged and fit.boundary
    assert loss(fit.coef) <= best.fun + 1e-6
    close(fit.coef, best.x, atol=1e-3)
    assert fit.fitted.between(0, 1 if family == "binomial" else np.inf).all()
    lower, upper = numerical(profile.interval)(fit._model, 1, 0.95)  # of x alone: each is slow
    for b in lower, upper:
        if abs(b) < 1 or link != "identity":
            held = quietly(gl.glm, "y ~ z", d, family, link=link, offset=b * d.x)
            assert held.deviance - fit.deviance <= 3.841459 + 1e-3
    assert lower < fit.coef["x"] <= upper + 1e-6


@pytest.mark.parametrize("link", ["log", "identity"])
def test_a_bounded_link_needs_no_start_values(d, link):
    """Neither zeros nor the null model is feasible here."""
    plain = gl.glm("y ~ g + k", d, link=link)
    close(gl.glm("y ~ 0 + g + k + offset(3 * k)", d, link=link).fitted, plain.fitted, rtol=1e-6)


def test_a_model_that_cannot_stay_in_range_is_refused(d):
    with pytest.raises(gl.DataError, match="range"):
        gl.glm("y ~ 0 + x", d, link="identity")


def test_no_convergence_is_reported(d, monkeypatch):
    monkeypatch.setattr("glmlogit.fitting.solver.MAX_HALVINGS", 0)
    with pytest.warns(gl.ConvergenceWarning):
        fit = gl.glm("y ~ x", d)
    assert not fit.converged
    assert "converge" in str(fit.summary()).splitlines()[0]


@pytest.mark.parametrize("family, link", [("poisson", "log"), ("binomial", "cloglog")])
def test_a_start_high_on_an_exponential(d, family, link):
    plain = gl.glm("y ~ x", d, family, link=link)
    close(gl.glm("y ~ x", d, family, link=link, offset=500 * d.x).fitted, plain.fitted, rtol=1e-6)


def test_profiles_survive_a_huge_loss(d):
    fit = gl.glm("y ~ x + g", d, weights=np.full(len(d), 1e13), vcov="model")
    half = (fit.confint(method="profile").T - fit.coef) / fit.se
    close(half.abs(), np.full((2, 4), 1.959964), rtol=1e-4)


def test_an_average_slope_with_a_huge_coefficient(d):
    fit = gl.glm("y ~ x + twin", d.assign(twin=d.x + 1e-8 * d.age))
    want = fit.coef["x"] * (fit.fitted * (1 - fit.fitted)).mean()
    close(fit.marginal_effects("x").estimate, [want], rtol=1e-5)


def test_a_poisson_model_of_a_binary_outcome_gives_risk_ratios(d):
    risks = d.groupby("h").y.mean()
    found = gl.glm("y ~ h", d, "poisson", vcov="HC0").risk_ratios().risk_ratio
    close(found, [risks["no"], risks["yes"] / risks["no"]])


def exposed(seed, spread):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=30), "g": list("abc" * 10), "y": rng.poisson(2, 30)})
    return d.assign(y=d.y * (d.g != "c"), log_t=500 + spread * rng.normal(size=30))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore:The offset reaches")
def test_a_ridge_by_gradients_comes_down_from_wild_offsets(seed):
    fit = gl.glm("y ~ x * g", exposed(seed, 30), "poisson", offset="log_t", penalty=1)
    np.testing.assert_allclose(fit.update(solver="gradient").coef, fit.coef, 1e-5, 1e-5)


@pytest.mark.filterwarnings("error", "ignore::glmlogit.SeparationWarning")
def test_an_offset_only_shifts_the_limit_of_an_infinite_estimate():
    far, near = (
        quietly(gl.glm, "y ~ 0 + g + x", d, "poisson", offset="log_t")
        .confint()
        .loc["g[c]", "conf_high"]
        for d in (exposed(0, 1), exposed(0, 1).eval("log_t = log_t - 500"))
    )
    assert far == pytest.approx(near - 500, abs=1e-5)


@pytest.mark.filterwarnings("ignore::glmlogit.SeparationWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_separated_level_after_raw_cubes_leaves_the_slopes_finite(seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"year": rng.integers(2005, 2016, 120), "g": list("abc" * 40)})
    d["y"] = rng.integers(0, 2, 120) * (d.g != "c")
    fit = gl.glm("y ~ 0 + year + I(year^2) + I(year^3) + g", d)
    centred = gl.glm("y ~ poly(year - 2010, 3, raw=TRUE) + g", d[d.g != "c"])
    assert fit.separation.terms == ["g[c]"]
    assert fit.coef["I(year^3)"] == pytest.approx(centred.coef.iloc[3], rel=1e-5)
