"""Text and other objects keep their values when they are coded."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from glmlogit.data.columns import as_series, tidy
from glmlogit.data.reading import read_column

ROWS = 111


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


@pytest.mark.parametrize(
    "values", [["a", None, "b"], ["a", np.nan, pd.NA, "b"], [True, False, None], [1.5, 2, None]]
)
def test_objects_keep_their_kind(values):
    series = column(values, object)[::2]
    check(series)
