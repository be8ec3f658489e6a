"""The largest |t| of a family, against SciPy's studentised range and a one-factor integral."""

import numpy as np
import pytest
from scipy import special, stats

from glmlogit.inference import maxima
from tests.helpers import close

T = np.array([0, 0.5, 2.5, 4, 9])


@pytest.mark.parametrize(("levels", "df"), [(3, 1), (3, 40.5), (7, 4), (100, 2), (100, np.inf)])
def test_all_pairs_have_the_studentised_range(levels, df):
    inflation = maxima.of_all_pairs(levels)
    dfs = np.full(len(T), df)
    expected = stats.studentized_range.sf(np.sqrt(2) * T, levels, df)
    close(maxima.p_value(inflation, T, dfs), expected, 0, atol=1e-10)
    critical = maxima.critical_value(inflation, 0.9, dfs[:1], np.array([50.0 if df < 5 else 5.0]))
    close(stats.studentized_range.cdf(np.sqrt(2) * critical, levels, df), [0.9], 1e-9)


@pytest.mark.parametrize(("count", "rtol"), [(2, 1e-5), (4, 1e-3), (8, 5e-3)])
def test_correlated_comparisons_have_the_one_factor_integral(count, rtol):
    """With Zᵢ = λᵢF + √(1 − λᵢ²)·Eᵢ, the comparisons are independent given F."""
    loadings = np.linspace(-0.4, 0.9, count)
    correlation = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    factor, step = np.linspace(-14, 14, 1401, retstep=True)
    mean, sd = np.outer(factor, loadings), np.sqrt(1 - loadings**2)
    t = T[1:, None, None]
    beyond = special.ndtr((mean - t) / sd) + special.ndtr((-mean - t) / sd)
    some = -np.expm1(special.xlog1py(1, -beyond).sum(axis=2))
    found = maxima.p_value(maxima.of_correlated(correlation), T[1:], np.full(4, np.inf))
    close(found, step * some @ stats.norm.pdf(factor), rtol, atol=0)
