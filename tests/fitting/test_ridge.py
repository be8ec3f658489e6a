"""The ridge's optimum, and the choice of its penalty."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmlogit as gl
from tests.helpers import close, quietly


def test_the_ridge_optimum_has_no_gradient(d):
    fit = gl.glm("y ~ x + age + I(2 * age)", d, penalty=7)
    X = np.c_[np.ones(len(d)), d.x, d.age, 2 * d.age]
    close(X.T @ (d.y - expit(X @ fit.coef)), 7 * np.r_[0, fit.coef[1:]], atol=1e-7)
    assert fit.tidy().drop(columns="estimate").isna().all(axis=None)


def test_the_chosen_penalty_follows_the_units_and_is_inside_its_grid():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x")
    y = rng.random(200) < expit(X @ rng.normal(0, 0.3, 30))
    fit, scaled = (gl.glm("y ~ .", (X * unit).assign(y=y), penalty="cv") for unit in (1, 1e4))
    close(scaled.penalty, 1e8 * fit.penalty)
    assert (
        fit.cv.penalty.min()
        < fit.penalty
        == fit.cv.penalty[fit.cv.log_loss.idxmin()]
        < fit.cv.penalty.max()
    )
    alone = [
        quietly(fit.update, penalty=p).cross_validate().log_loss.mean() for p in fit.cv.penalty
    ]
    close(fit.cv.log_loss, alone, rtol=1e-3)


def test_a_penalty_at_the_edge_is_reported(d):
    with pytest.warns(gl.DataWarning, match="edge"):
        gl.glm("y ~ x", {"x": np.r_[-3:-1:20j, 1:3:20j], "y": [0] * 20 + [1] * 20}, penalty="cv")
