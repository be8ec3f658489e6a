"""A Firth fit's profile limits and tests, against constrained refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.fitting import objectives, profiles

from ..benchmarks.stalls import rare_events

pytestmark = pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows, numbers, levels", [(200, 2, ()), (600, 2, (5,))])
def test_limits_and_tests_are_those_of_refits(seed, rows, numbers, levels, monkeypatch):
    d = rare_events(seed, rows, numbers, levels)
    d.loc[0, "y"] = True
    direct = gl.glm("y ~ .", d, method="firth").tidy()
    monkeypatch.setattr(profiles, "MAX_STEPS", 0)
    refitted = gl.glm("y ~ .", d, method="firth").tidy()
    assert_allclose(direct, refitted, rtol=1e-4, atol=1e-5)


def test_a_coefficient_takes_about_ten_evaluations(monkeypatch):
    fit, calls = gl.glm("y ~ .", rare_events(0, 1500, 20), method="firth"), []
    evaluate = objectives.Loss.__call__
    monkeypatch.setattr(objectives.Loss, "__call__", lambda *a: calls.append(1) or evaluate(*a))
    assert np.isfinite(fit.confint()).all(axis=None)
    assert 21 < len(calls) < 12 * 21


def test_a_profile_with_several_local_minima_is_left_to_refits():
    rng = np.random.default_rng(4)
    rows = rng.choice([10, 20, 50])
    x, z, g = rng.standard_t(3, rows), rng.normal(size=rows), rng.choice(list("abc"), rows)
    y = rng.choice([0, 1, 30]) * x + rng.logistic(size=rows) > 1
    fit = gl.glm("y ~ x + z + g", {"x": x, "z": z, "g": g, "y": y}, method="firth")
    assert fit.confint()["conf_low"].min() < -28  # unchecked steps end at -20.1
