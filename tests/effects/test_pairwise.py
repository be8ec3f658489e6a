import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly
from tests.reference.everyday import PATIENTS, R


@pytest.mark.parametrize("adjust", R["logistic_pairs"])
def test_pairs_are_those_of_emmeans(adjust):
    table = gl.glm("ill ~ age + arm + sex", PATIENTS).pairwise("arm", adjust)
    assert list(table.index) == ["low vs high", "placebo vs high", "placebo vs low"]
    close(np.c_[np.log(table.iloc[:, :3]), table["p_value"]], R["logistic_pairs"][adjust], 1e-5)
    linear = gl.glm("glucose ~ age + arm + sex", PATIENTS[:30], "gaussian")
    close(linear.pairwise("arm", adjust), R["linear_pairs"][adjust], 1e-5)


def test_comparisons_with_a_control_are_those_of_multcomp():
    table = gl.glm("ill ~ age + arm + sex", PATIENTS).pairwise("arm", control="placebo")
    assert list(table.index) == ["high vs placebo", "low vs placebo"]
    close(np.c_[np.log(table.iloc[:, :3]), table["p_value"]], R["logistic_control"], 1e-5)
    linear = gl.glm("glucose ~ age + relevel(arm, 'placebo') + sex", PATIENTS[:30], "gaussian")
    close(linear.pairwise("arm", "dunnett"), R["linear_control"], 1e-5)


def test_a_control_counts_only_its_own_comparisons(d):
    fit = gl.glm("y ~ g", d)
    plain = fit.pairwise("g", "none", control="b")["p_value"]
    close(plain, fit.pairwise("g", "none")["p_value"].iloc[[0, 2]])
    close(fit.pairwise("g", "bonferroni", control="b")["p_value"], (2 * plain).clip(upper=1))
    with pytest.raises(gl.GlmError, match="not a level of 'g', which has 'a', 'b', 'c'"):
        fit.pairwise("g", control="z")
    with pytest.raises(gl.GlmError, match="all pairs"):
        fit.pairwise("g", "tukey", control="a")


def test_one_slope_compared_twice_is_one_test(d):
    fit = gl.glm("y ~ x", d)
    plain = fit.pairwise({"x": [0, 1, 2]}, "none", control=0)
    close(fit.pairwise({"x": [0, 1, 2]}, control=0), plain, 1e-3)


def test_dunnett_takes_the_indefinite_covariance_of_crossed_clusters():
    rng = np.random.default_rng(0)
    d = {"g": rng.choice(list("abcdef"), 120), "c": rng.integers(3, size=120)}
    d |= {"e": rng.integers(4, size=120), "y": rng.normal(size=120)}
    fit = quietly(gl.glm, "y ~ g", d, "gaussian", cluster=["c", "e"])
    assert np.linalg.eigvalsh(fit.vcov.iloc[1:, 1:])[0] < -1e-6
    low, p, high = (
        fit.pairwise("g", adjust, control="a")["p_value"].dropna()
        for adjust in ("none", "dunnett", "bonferroni")
    )
    assert len(p) > 2 and (low < p).all() and (p <= high).all()


def test_a_pair_needs_no_estimate_of_the_first_level(d):
    fit = quietly(gl.glm, "y ~ g * h", d, subset="!(g == 'a' & h == 'yes')")
    with pytest.warns(gl.DataWarning, match="NaN"):
        table = fit.pairwise("g", by="h").loc["yes", "odds_ratio"]
    odds = d[d.h == "yes"].groupby("g").y.agg(lambda y: y.sum() / (1 - y).sum())
    close(table, [np.nan, np.nan, odds["c"] / odds["b"]])


def test_a_tiny_p_value_keeps_its_size():
    fit = gl.glm("s ~ g", {"s": [100, 500, 900], "g": list("abc")}, trials=1000)
    close(fit.pairwise("g")["p_value"], 3 * fit.pairwise("g", "none")["p_value"], atol=0)


def test_a_slope_has_no_pairs(d):
    with pytest.raises(gl.GlmError, match="Name the values"):
        gl.glm("y ~ x", d).pairwise("x")
