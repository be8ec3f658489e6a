import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, same_fit, words

CLASSES = ["low", "mid", "high"]
FORMULA = "cbind(low, mid, high) ~ x"
WIDE = pd.DataFrame(np.random.default_rng(0).poisson(2, (20, 3)), columns=CLASSES).assign(
    x=np.arange(20.0), high=lambda t: t.high + 1
)


@pytest.mark.parametrize("function", [gl.multinomial, gl.ordinal])
def test_counts_fit_as_their_observations_do(function, tmp_path):
    long = WIDE.melt("x", var_name="y")
    long = long.loc[long.index.repeat(long.value)]
    fit = function(FORMULA, WIDE)
    want = function("y ~ x", long.assign(y=pd.Categorical(long.y, CLASSES, ordered=True)))
    same_fit(fit, want)
    close(fit.aic, want.aic)
    assert fit.classes == CLASSES
    assert fit.fitted.index.equals(WIDE.index)
    close(fit.fitted, fit.predict(WIDE))
    assert "of low / mid / high" in words(fit.table())
    fit.save(tmp_path / "fit.json")
    assert gl.load(tmp_path / "fit.json").nobs == fit.nobs == len(WIDE)


def test_terms_are_learnt_on_the_rows():
    fit = gl.multinomial("cbind(low, mid, high) ~ scale(x)", WIDE)
    close(fit.model_matrix()["scale(x)"], (WIDE.x - WIDE.x.mean()) / WIDE.x.std())


@pytest.mark.parametrize("bad", [-1, 0.5, np.inf])
def test_counts_are_whole(bad):
    with pytest.raises(gl.DataError, match="whole counts"):
        gl.multinomial(FORMULA, WIDE.assign(low=bad))


def test_a_row_is_never_split_into_units():
    with pytest.raises(gl.GlmError, match="cluster="):
        gl.multinomial(FORMULA, WIDE, vcov="HC0")
