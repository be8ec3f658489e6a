"""Blocks that keep groups whole."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.call import read_call
from glmlogit.data import parts
from glmlogit.data.sources import stored
from glmlogit.design.groups import group_rows
from glmlogit.families import family_named
from glmlogit.frame.groups import number_groups
from glmlogit.frame.outcome_scan import reader_for
from glmlogit.options import Options
from glmlogit.pipeline import prepare
from tests.helpers import sample


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(parts, "MIN_WORK_FOR_THREADS", 0)
    monkeypatch.setattr(parts, "BLOCK_ROWS", 16)


@pytest.fixture
def panel():
    data = sample(600)[["y", "x", "g", "h"]]
    data["id"] = np.random.default_rng(1).integers(0, 90, 600) * 10.0
    data.loc[100:400:2, "id"] = 5  # larger than a block
    data.loc[::17, "id"] = data.loc[::23, "x"] = np.nan
    return data


def prepared(data, columns, formula="y ~ x + g"):
    call = read_call(formula, data, Options(cluster=list(columns)))
    reader = reader_for(family_named("binomial"))
    return prepare(call, call.tables(), reader)


def grouped(data, columns, formula="y ~ x + g"):
    return group_rows(prepared(data, columns, formula), columns, "This model")


def events_by_group(part):
    return part.sets.sum(1.0 * part.block.response.y)


@pytest.mark.parametrize("source", ["memory", "parquet", "dask"])
@pytest.mark.parametrize("columns", [["id"], ["h", "id"]])
def test_sums_by_group_agree_with_pandas(panel, source, columns, tmp_path):
    data = panel
    if source == "parquet":
        data = tmp_path / "panel.parquet"
        panel.to_parquet(data, row_group_size=100)
    elif source == "dask":
        data = dd.from_pandas(panel, npartitions=3)
    rows = grouped(data, columns)
    complete = panel.dropna()
    want = complete.groupby(columns)["y"].sum()

    assert len(rows) > 2
    assert np.concatenate(list(map(events_by_group, rows))).tolist() == want.tolist()
    for part in rows:
        assert events_by_group(part).tolist() == want.iloc[part.groups].tolist()
    centred = np.concatenate([part.block.X.dense[1] for part in rows])
    assert np.ptp(centred - complete.sort_values(columns, kind="stable")["x"]) < 1e-12


def test_rows_that_a_fit_would_collapse_stay_apart():
    data = sample(3000)
    y = np.concatenate([part.block.response.y for part in grouped(data, ["h"], "y ~ g")])
    assert y.tolist() == (data.sort_values("h", kind="stable")["y"] == 1).tolist()


def test_categories_keep_their_order_and_unused_ones_are_no_groups(panel):
    panel["site"] = pd.Categorical(["b", "a"] * 300, ["b", "unused", "a"])
    tables = prepared(panel, ["site"]).rows.tables
    assert number_groups(tables, ["site"])[1].tolist() == ["b", "a"]


def test_data_beyond_memory_is_refused(panel, tmp_path, monkeypatch):
    panel.to_parquet(tmp_path / "panel.parquet")
    monkeypatch.setattr(stored, "memory", lambda: 10_000)
    with pytest.raises(gl.DataError, match="This model would need every row in memory"):
        grouped(tmp_path / "panel.parquet", ["id"])
