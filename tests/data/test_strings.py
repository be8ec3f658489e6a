"""The quick ways of coding long text columns give what pandas' own coding gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from glmlogit.data import reading
from glmlogit.data.columns import as_series, tidy
from glmlogit.data.reading import read_column

ROWS = 2 * reading.MIN_ROWS_TO_SHARE + 11


def column(values, dtype, seed=0):
    drawn = np.random.default_rng(seed).integers(len(values), size=ROWS)
    return pd.Series(values, dtype=dtype).take(drawn).reset_index(drop=True)


def check(series):
    got = as_series(read_column(series, "g")).to_numpy(object, na_value=None)
    assert got.tolist() == list(map(tidy, series.to_numpy(object, na_value=None)))


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
@given(st.lists(st.none() | st.text(max_size=4), min_size=1, max_size=6), st.booleans())
@example(["", None, "\0", "ÿ", "12345678"], True)
def test_any_text_keeps_its_values(storage, values, in_order):
    pytest.importorskip("pyarrow")
    series = column(values, pd.StringDtype(storage))
    series = series.sort_values() if in_order else series
    check(pd.concat([series[7:], series[:-9]]) if in_order else series[5:])


@pytest.mark.parametrize("values", [["a", None, "b"], [True, False, None], [1.5, 2, None]])
def test_shared_objects_keep_their_kind(values):
    series = column(values, object)[::2]
    assert reading.shared_objects(series.to_numpy())
    check(series)
