"""Refits whose optimum lies on the edge of a link's range."""

import numpy as np
import pytest

import glmlogit as gl
from glmlogit.compute.threads import numerical
from tests.helpers import quietly, sample


@pytest.mark.parametrize("link", ["log", "identity"])
@numerical
def test_the_multiplier_is_the_slope_of_the_profile(link):
    d = sample(2000).assign(sure=lambda d: 1 * ((d.grade == 2) & (d.k == 1)))
    model = quietly(gl.glm, "y ~ x + g + sure", d, link=link)._model
    assert model.estimate.boundary
    row = model.combinations[-1:]
    b = row @ model.estimate.theta - 0.05
    below, at, above = (model.refit(row, b + np.array([h])) for h in (-1e-4, 0, 1e-4))
    assert at.slopes[0] == pytest.approx((above.rise - below.rise) / 2e-4, rel=1e-3)
