"""Matched sets that are fitted as a factor."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl

pytestmark = pytest.mark.filterwarnings("error::glmlogit.DataWarning")


def pairs():
    """The conditional odds ratio is 12/4."""
    exposed = [1, 0] * 12 + [0, 1] * 4
    return pd.DataFrame({"case": [1, 0] * 16, "exposed": exposed, "pair": np.arange(32) // 2})


def test_pairs_square_the_odds_ratio_and_are_called_biased():
    with pytest.warns(gl.DataWarning, match="16 levels with 2.0 observations.*biased"):
        fit = gl.glm("case ~ exposed + factor(pair)", pairs())
    assert np.exp(fit.coef["exposed"]) == pytest.approx(9)
    assert "biased" in str(fit.table())


def test_trials_and_counts_are_observations():
    d = pairs().assign(n=4, s=lambda d: 1 + 2 * d.case)
    for fit in (
        gl.glm("case ~ exposed + factor(pair)", d, weights="n"),
        gl.glm("s ~ exposed + factor(pair)", d, trials="n"),
        gl.glm("case ~ exposed + factor(pair)", d, "poisson"),
    ):
        assert "biased" not in str(fit.summary())


def test_strata_does_not_recommend_a_factor():
    with pytest.raises(gl.FormulaError, match=r"factor\(\).*biased"):
        gl.glm("case ~ exposed + strata(pair)", pairs())
