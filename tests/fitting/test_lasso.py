"""The lasso and the elastic net, against glmnet and the conditions for an optimum."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import glmlogit as gl
from glmlogit.fitting.shrinkage.quadratic import L1Quadratic

GLMNET = json.loads((Path(__file__).parents[1] / "reference" / "lasso.json").read_text())
D = pd.DataFrame(GLMNET["data"])
TERMS = " ~ a + b + c + g"

pytestmark = pytest.mark.filterwarnings("ignore:Cross-validation chose")


def lasso(formula="binomial" + TERMS, data=D, model=gl.glm, penalty=4, l1_ratio=1, **options):
    return model(formula, data, penalty=penalty, l1_ratio=l1_ratio, **options)


def simulated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    y = rng.random(rows) < expit(2 * X[:, 0] - 2 * X[:, 1])
    return pd.DataFrame(np.c_[y, X], columns=["y", *(f"x{j}" for j in range(columns))])


def assert_optimal(fit, X, score, l1_ratio=1):
    """`score` is each row's derivative of the log-likelihood by η."""
    X = np.asarray(X, float)
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    beta = fit.coef.to_numpy()[1:] * sd
    pull = np.asarray(score) @ X / sd / fit.penalty - (1 - l1_ratio) * beta
    assert fit.converged
    assert abs(np.sum(score)) < 1e-6
    assert_allclose(pull[beta != 0], l1_ratio * np.sign(beta[beta != 0]), atol=1e-5)
    assert (abs(pull[beta == 0]) <= l1_ratio + 1e-6).all()


@pytest.mark.parametrize("case", GLMNET["answers"], ids=lambda case: str([*case.values()][:3]))
def test_coefficients_and_zeros_are_glmnets(case):
    family = case["family"]
    options = {"family": family, "offset": "o", "link": "log" if family == "gamma" else None}
    options = {"model": gl.multinomial} if family == "multinomial" else options
    options |= {name: case[name] for name in ("l1_ratio", "standardize")}
    fit = lasso(family + TERMS, penalty=6, weights="w", **options)
    assert_allclose(fit.coef, case["coef"], rtol=1e-4, atol=1e-7)
    assert (fit.coef == 0).tolist() == [value == 0 for value in case["coef"]]


@pytest.mark.parametrize("seed", range(20))
def test_the_quadratic_step_is_the_best_of_all_patterns_of_signs(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(3, 4))
    origin = rng.normal(size=4) * rng.integers(0, 2, 4)
    H, g, w = root.T @ root + 1e-3 * np.eye(4), rng.normal(size=4), rng.uniform(0.1, 2, 4)
    problem = L1Quadratic(origin, g, H, w)
    values = []
    for signs in map(np.array, itertools.product((-1, 0, 1), repeat=4)):
        x, free = np.zeros(4), signs != 0
        x[free] = np.linalg.solve(H[free][:, free], (H @ origin - g - w * signs)[free])
        values.append(problem.rise(x))
    assert problem.rise(problem.minimum()) == pytest.approx(min(values), abs=1e-9)


@pytest.mark.parametrize("penalty, l1_ratio", [(3, 1), (1e-3, 1), (2, 0.3), ("cv", 1)])
def test_more_columns_than_rows(penalty, l1_ratio):
    d = simulated(40, 200).copy().assign(g=list("abcd") * 10)
    fit = lasso("y ~ .", d, penalty=penalty, l1_ratio=l1_ratio)
    assert_optimal(fit, pd.get_dummies(d.iloc[:, 1:], drop_first=True), d.y - fit.fitted, l1_ratio)
    if l1_ratio == 1:
        assert len(d) - fit.df_residual == np.count_nonzero(fit.coef) <= len(d)


def test_collinear_and_constant_columns():
    d = simulated(100, 3).assign(twin=lambda d: -3 * d.x0, total=lambda d: d.x1 + d.x2, one=0.1)
    fit = lasso("y ~ .", d, penalty=1)
    assert_optimal(fit, d.iloc[:, 1:], d.y - fit.fitted)
    assert fit.coef["one"] == 0
    without = fit.update(". ~ . - twin - one")
    assert_allclose(fit.fitted, without.fitted, rtol=1e-6)
    assert fit.df_residual == without.df_residual


@pytest.mark.parametrize(
    "outcome, options, score",
    [
        ("gamma", {"family": "gamma"}, lambda y, mu, fit: mu - y),
        ("gamma", {"family": "inverse_gaussian"}, lambda y, mu, fit: (mu - y) / 2),
        ("gamma", {"family": "tweedie", "power": 1.5}, lambda y, mu, fit: (y - mu) / mu**0.5),
        (
            "poisson",
            {"family": "negative_binomial"},
            lambda y, mu, fit: (y - mu) / (1 + mu / fit.theta),
        ),
    ],
)
def test_other_families(outcome, options, score):
    d = D.assign(poisson=D.poisson * D.w**2)
    fit = lasso(f"{outcome} ~ a + b + c", d, penalty=3, **options)
    assert_optimal(fit, d[["a", "b", "c"]], score(d[outcome], fit.fitted, fit))
    assert fit.coef["a"] != 0


def test_an_optimum_on_the_edge_of_the_range():
    with pytest.warns(gl.BoundaryWarning):
        fit = lasso(link="log", penalty=0.1)
    assert fit.converged
    assert fit.fitted.max() == pytest.approx(1)


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_two_classes_give_the_logistic_fit(model):
    assert_allclose(lasso(model=model).fitted[1], lasso().fitted, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_the_reference_class_changes_no_prediction(l1_ratio):
    fit = lasso("multinomial" + TERMS, model=gl.multinomial, l1_ratio=l1_ratio)
    assert_allclose(fit.update(reference=3).fitted, fit.fitted, rtol=1e-6)
    observed = fit.fitted.to_numpy()[np.arange(len(D)), D.multinomial - 1]
    assert fit.deviance == pytest.approx(-2 * np.log(observed).sum())


def test_an_ordinal_fit_runs_from_the_plain_fit_to_its_cutpoints():
    fit = lasso("multinomial" + TERMS, model=gl.ordinal, penalty=1e-7, offset="o")
    assert_allclose(fit.coef, fit.update(penalty=None).coef, atol=1e-6)
    assert (fit.update(penalty=1e3).coef == 0).tolist() == [True] * 5 + [False] * 3


def test_no_unit_or_origin_changes_the_search():
    fit = lasso(penalty="cv")
    moved = fit.update(data=D.assign(a=1e-9 * D.a, b=1e9 + D.b))
    assert_allclose(moved.fitted, fit.fitted, rtol=1e-6)
    amount = lasso("gaussian" + TERMS, family="gaussian", penalty="cv")
    scaled = amount.update(data=D.assign(gaussian=1e8 * D.gaussian))
    assert_allclose(scaled.coef, 1e8 * amount.coef, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_rule_of_one_standard_error(l1_ratio):
    fit = lasso("y ~ .", simulated(150, 8), penalty="cv1se", l1_ratio=l1_ratio)
    best = fit.cv.loc[fit.cv.log_loss.idxmin()]
    near = fit.cv[fit.cv.log_loss <= best.log_loss + best.std_error]
    assert fit.penalty == near.penalty.max() > best.penalty
    assert_allclose(fit.coef, fit.update(penalty=fit.penalty).coef, rtol=1e-6)


def test_the_search_starts_where_the_first_slope_enters():
    top = lasso(penalty="cv", offset="o").cv.penalty[0]
    kept = [np.count_nonzero(lasso(penalty=x * top, offset="o").coef[1:]) for x in (1, 0.999)]
    assert kept == [0, 1]


def test_parquet_gives_the_same_fit(tmp_path):
    pytest.importorskip("pyarrow")
    D.to_parquet(tmp_path / "d.parquet")
    assert_allclose(lasso(data=tmp_path / "d.parquet").coef, lasso().coef, rtol=1e-7)


def test_outputs_list_what_was_kept(tmp_path):
    fit = lasso(penalty=7)
    kept = fit.coef.index[fit.coef != 0].tolist()
    assert "a" in kept and "c" not in kept
    fit.save(tmp_path / "fit.json")
    for same in fit, gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        text = str(same.summary())
        starts = [line.split()[0] for line in text.splitlines() if line.strip()]
        assert [name for name in fit.coef.index if name in starts] == kept
        assert f"Kept {len(kept) - 1} of 5 slopes" in " ".join(text.split())
        assert "c" not in set(same.table().to_frame()["variable"])
        assert same.tidy()["p_value"].isna().all()
        assert_allclose(same.predict(D), fit.fitted)


def test_a_fit_that_keeps_nothing_can_be_shown():
    fit = lasso(penalty=1e3)
    assert "Kept 0 of 5" in " ".join(str(fit.table()).split())
    assert_allclose(fit.fitted, D.binomial.mean())


def test_the_path_goes_through_the_fit():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    fit = lasso()
    ax = fit.plot.path(ax=Figure().subplots())
    lines = [line for line in ax.lines if len(line.get_xdata()) > 2]
    at_fit = [line.get_ydata()[line.get_xdata() == 4].item() for line in lines]
    assert_allclose(sorted(at_fit), sorted(fit.coef[1:]), atol=1e-3)
    assert ax.get_xlabel() == "Lasso penalty λ"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"l1_ratio": 1.5}, "from 0 .ridge. to 1"),
        ({"l1_ratio": np.nan}, "from 0 .ridge. to 1"),
        ({"l1_ratio": "lasso"}, "from 0 .ridge. to 1"),
        ({"penalty": None}, "needs a penalty"),
        ({"vcov": "HC1"}, "no standard errors"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gl.GlmError, match=message):
        lasso(**options)
