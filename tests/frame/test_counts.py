"""An outcome of counts that are all far below 1."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import sample


def test_tiny_values_are_not_taken_for_zeros_and_ones():
    data = sample(200).assign(n=np.random.default_rng(0).poisson(2, 200))
    usual = gl.glm("n ~ x", data, family="quasipoisson")
    data["n"] *= 1e-12
    tiny = gl.glm("n ~ x", data, family="quasipoisson")
    assert tiny.coef["x"] == pytest.approx(usual.coef["x"], rel=1e-7)
    with pytest.raises(gl.DataError, match="fractional counts"):
        gl.glm("n ~ x", data, family="poisson")
