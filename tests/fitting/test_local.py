"""Profiles from the rows that a level moves, against those from all the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.compute.threads import numerical
from glmlogit.fitting.local import LocalProfiler
from glmlogit.inference import profile
from tests.helpers import quietly


def many_levels(empty):
    rng = np.random.default_rng(0)
    g, x = rng.integers(40, size=8000), rng.normal(size=8000)
    latent = np.where(np.isin(g, empty), -9, 0.3 * x + rng.logistic(size=8000))
    grade = np.digitize(latent, [0, 1])
    return pd.DataFrame({"g": pd.Categorical(g), "x": x, "y": grade > 0, "grade": grade})


@pytest.mark.parametrize(
    "fitter, outcome, options, empty, j",
    [
        (gl.glm, "y", {"link": "probit"}, [], 6),
        (gl.glm, "y", {"method": "firth"}, [5], 6),
        (gl.glm, "y", {}, [5, 7], 6),
        (gl.glm, "y", {}, [0, 7], 6),  # every level is infinite against the reference
        (gl.glm, "grade", {"family": "quasipoisson"}, [5], 6),
        (gl.ordinal, "grade", {}, [5, 7], 5),
        (gl.multinomial, "grade", {}, [5, 7], 6),
    ],
)
@numerical
def test_a_level_has_the_profile_of_the_whole_model(fitter, outcome, options, empty, j):
    model = quietly(fitter, f"{outcome} ~ x + g", many_levels(empty), **options)._model
    local = profile._profilers(model)[0]
    assert isinstance(local, LocalProfiler)
    row = model.combinations[j]

    def rise(b):
        return model.refit(row[None], np.array([b])).rise

    limits = np.array(local.limits(row, 2.0))
    assert limits[0] <= model.coefficients[j] <= limits[1]
    assert np.isinf(limits).sum() == np.isinf(model.coefficients[j])
    assert_allclose([rise(b) for b in limits[np.isfinite(limits)]], 2.0, rtol=5e-5)
    b = limits[np.isfinite(limits)][0] + 0.3
    assert_allclose(local.rise(row, b), rise(b), rtol=5e-5)


@numerical
def test_a_slope_moves_every_row_and_so_is_left_to_refits():
    model = gl.glm("y ~ x + g", many_levels([]))._model
    assert profile._profilers(model)[0].limits(model.combinations[1], 2.0) is None


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_a_level_like_the_reference_has_a_p_value_of_one(method):
    d = pd.DataFrame({"g": np.arange(8000) // 200, "x": np.arange(8000) % 4})
    d["y"] = np.arange(8000) % 200 < 50 + d.g // 2
    model = gl.glm("y ~ x + factor(g)", d, method=method)._model
    assert numerical(profile.p_value)(model, 2) == pytest.approx(1, abs=1e-5)
