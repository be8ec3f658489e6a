"""The verdict on separation against an independent linear programme, on small random tables.

GLMLOGIT_TABLES=5000 runs that many in place of the usual few hundred.
"""

import os
import warnings

import numpy as np
import pytest

import glmlogit as gl
from tests.properties.oracles import limit_signs, random_case, separated_margins

TABLES = int(os.environ.get("GLMLOGIT_TABLES", "400"))


def usable(seed):
    _, formula, d, options, _, _, kept = random_case(seed)
    has_both = (d.y > 0).any() and (d.y < d.get("n", 3)).any()
    log_without_intercept = options.get("link") == "log" and "0 + x" in formula
    return has_both and kept.any() and not log_without_intercept


@pytest.mark.parametrize("seed", list(filter(usable, range(TABLES))))
def test_verdict_rows_and_signs(seed):
    model, formula, d, options, A, row_of_margin, kept = random_case(seed)
    with warnings.catch_warnings(record=True) as log:
        warnings.simplefilter("always")
        fit = getattr(gl, model)(formula, d, **options)
    separated = separated_margins(A)

    assert fit.converged
    assert sum(w.category is gl.SeparationWarning for w in log) == separated.any()
    assert (fit.separation is not None) == separated.any()
    signs = np.where(np.isfinite(fit.coef), 0, np.sign(fit.coef))
    assert np.isnan(signs[~kept]).all()
    np.testing.assert_array_equal(signs[kept], limit_signs(A, separated))
    if fit.separation:
        open_rows = set(row_of_margin[~separated])
        assert set(fit.separation.rows) == set(row_of_margin[separated]) - open_rows
        along = A @ fit.separation.direction.to_numpy()[kept]
        assert (along[separated] > 1e-9).all()
        np.testing.assert_allclose(along[~separated], 0, atol=1e-9)
