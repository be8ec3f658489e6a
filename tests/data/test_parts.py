"""The parts of a column join into what the whole column would have been."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.data.parts import join_columns
from glmlogit.data.reading import read_column


def joined(*parts, **options):
    return join_columns([read_column(pd.Series(part), "x") for part in parts], **options)


def test_levels_keep_an_order_that_the_parts_agree_on():
    parts = pd.Categorical(["a"], ["z", "m", "a"]), pd.Categorical(["z", None], ["z", "a"])
    assert joined(*parts).levels == ("z", "a")
    assert joined(*parts, keep_unused=True).levels == ("z", "m", "a")
    assert joined(*parts).labels().tolist() == ["a", "z", None]


def test_an_order_that_the_parts_dispute_is_dropped():
    factor = joined(*(pd.Categorical(list(x), list(x), ordered=True) for x in ("ba", "ab")))
    assert (factor.levels, factor.origin) == (("a", "b"), "category")


def test_a_part_with_no_values_takes_the_kind_of_the_others():
    assert joined([np.nan], ["b", "a"]).labels().tolist() == [None, "b", "a"]
    assert joined([np.nan], pd.to_datetime(["1970-01-03"])).days()[1] == 2
    assert joined(np.zeros(0), [2**60 + 1]).tolist() == [2**60 + 1]


def test_imputing_keeps_the_reference_where_files_have_their_own_categories(tmp_path):
    pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    for name, levels in ("1", ["b", "c"]), ("2", ["a", "b"]):
        g = pd.Categorical(rng.choice(levels, 40))
        x = np.r_[np.nan, rng.normal(size=39)]
        pd.DataFrame({"y": rng.integers(2, size=40), "x": x, "g": g}).to_parquet(tmp_path / name)
    imputed = gl.glm("y ~ x + g", tmp_path, missing=gl.Impute(m=2, rounds=1))
    assert list(imputed.coef.index) == list(gl.glm("y ~ x + g", tmp_path).coef.index)
