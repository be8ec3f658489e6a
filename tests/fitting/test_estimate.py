"""Verdicts on separation, and what is refused because it can't be decided."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glmlogit as gl
from glmlogit.fitting.separation import recession

from ..benchmarks.stalls import SPARSE_FORMULA, sparse_interaction

pytestmark = pytest.mark.filterwarnings(
    "ignore::glmlogit.SeparationWarning", "ignore::glmlogit.DataWarning"
)


def test_the_search_in_a_sparse_interaction_keeps_to_the_cells_without_events(monkeypatch):
    d, find_limit = sparse_interaction(12, 120_000), recession.find_limit
    events = d.groupby(["g", "h"])["y"].transform("sum")

    def checked(loss, null, theta):
        assert null.shape[1] == len(d[events == 0].drop_duplicates(["g", "h"]))
        return find_limit(loss, null, theta)

    monkeypatch.setattr(recession, "find_limit", checked)
    assert_array_equal(gl.glm(SPARSE_FORMULA, d).separation.rows, d.index[events == 0])


def years(seed):
    """A polynomial in the year separates the outcomes, with ties at its roots."""
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([20, 60, 300]), rng.choice([4, 8, 15])
    t, g = rng.integers(-width, width + 1, rows), rng.choice(list("abc"), rows)
    roots = rng.choice(np.arange(-width, width + 1), 3)[: rng.choice([1, 2, 3, 3])]
    score = np.prod([t - root for root in roots], axis=0)
    y = (score > 0) | ((score == 0) & (rng.random(rows) < 0.5))
    indicators = {level: 1.0 * (g == level) for level in "abc"}
    return pd.DataFrame({"y": y, "t": t, "year": t + 2005, "g": g, **indicators})


@pytest.mark.parametrize("seed", [1, 2, 43, 61])
@pytest.mark.parametrize("constant", ["0 + g", "0 + a + b + c"])
def test_raw_powers_of_the_year_need_no_intercept_of_their_own(constant, seed):
    d = years(seed)
    raw = gl.glm(f"y ~ {constant} + year + I(year^2) + I(year^3)", d)
    centred = gl.glm("y ~ g + t + I(t^2) + I(t^3)", d)
    assert raw.converged
    assert_array_equal(raw.separation.rows, centred.separation.rows)
    assert_allclose(raw.coef.iloc[-1], centred.coef.iloc[-1])
    assert_allclose(raw.predict(), centred.predict(), atol=1e-6)


def test_centring_leaves_the_levels_their_own_coefficients():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=300), "g": rng.choice(list("abc"), 300)})
    d["y"] = (rng.random(300) < 0.4) & (d.g != "c")
    near, far = gl.glm("y ~ 0 + g + x", d).coef, gl.glm("y ~ 0 + g + I(x + 1e5)", d).coef
    assert_allclose(far, [*(near.iloc[:3] - 1e5 * near["x"]), near["x"]], rtol=1e-7)


def overlap(gap):
    return {"x": [-2, -1, 0, 1 + gap, 1, 2, 3, 4], "y": [0, 0, 0, 0, 1, 1, 1, 1]}


@pytest.mark.parametrize("gap", [1e-10, 1e-11, 1e-12])
@pytest.mark.parametrize("model", [gl.glm, gl.multinomial])
def test_an_overlap_too_fine_to_decide_is_not_called_separation(model, gap):
    with pytest.raises(gl.DataError, match="can't be decided"):
        model("y ~ x", overlap(gap))


def test_a_wider_overlap_is_fitted_and_one_of_rounding_is_a_tie():
    assert gl.glm("y ~ x", overlap(1e-9)).coef["x"] == pytest.approx(np.log(4e9), rel=1e-6)
    assert gl.glm("y ~ x", overlap(2.3e-16)).separation.kind == "quasi-complete"


@pytest.mark.parametrize("model", [gl.glm, partial(gl.glm, method="firth"), gl.multinomial])
def test_light_rows_keep_their_coefficients_or_the_weights_are_refused(model):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.random(120), "g": np.arange(120) % 2, "y": rng.random(120) < 0.4})
    light, model = d[d.g == 0], partial(model, vcov="model")
    fit = model("y ~ x * g", d, weights=1e10**d.g)
    assert_allclose(fit.predict(light), model("y ~ x", light).predict(light), atol=1e-6)
    for ratio in 1e12, 1e16, 1e30:
        with pytest.raises(gl.DataError, match="rest only on the light rows"):
            model("y ~ x * g", d, weights=ratio**d.g)
    negligible = model("y ~ x", d, weights=1e-30**d.g)
    assert_allclose(negligible.coef, model("y ~ x", light).coef, rtol=1e-8)


def test_a_poor_capped_step_does_not_shorten_the_later_ones():
    assert gl.glm(SPARSE_FORMULA, sparse_interaction(59, 120_000)).iterations < 25
