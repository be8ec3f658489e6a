"""An error names the innermost call that failed, once."""

import pickle

import pandas as pd
import pytest

import glmlogit as gl


@pytest.mark.parametrize("term", ["log(g)", "scale(log(g))", "I(x - mean(scale(log(g))))"])
def test_only_the_failing_call_is_named(term):
    d = pd.DataFrame({"y": [0, 1, 0, 1], "x": [1.0, 2, 3, 4], "g": list("abab")})
    with pytest.raises(gl.DataError, match=r"^Can't compute log\(g\): it needs numbers") as caught:
        gl.glm(f"y ~ {term}", d)
    assert pickle.loads(pickle.dumps(caught.value)).call == "log(g)"  # as from a Dask worker
