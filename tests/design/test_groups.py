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


def grouped(data, columns, formula="y ~ x + g"):
    call = read_call(formula, data, Options(cluster=list(columns)))
    reader = reader_for(family_named("binomial"))
    ready = prepare(call, call.tables(), reader)
    return group_rows(ready, columns, "This model")


def events_by_group(part):
    return part.sum_by_group(1.0 * part.block.response.y)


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

    assert len(rows.blocks.parts) > 2
    assert rows.labels.tolist() == want.index.tolist()
    assert rows.labels.names == columns
    for part in rows.blocks.parts:
        assert events_by_group(part).tolist() == want.iloc[part.groups].tolist()
    totals = rows.by_row(lambda part: part.repeat_by_row(events_by_group(part)))
    assert totals.tolist() == complete.groupby(columns)["y"].transform("sum").tolist()
    centred = rows.by_row(lambda part: part.block.X.dense)[1]
    assert np.ptp(centred - complete["x"]) < 1e-12


def test_rows_that_a_fit_would_collapse_stay_apart():
    data = sample(3000)
    rows = grouped(data, ["h"], "y ~ g")
    assert rows.by_row(lambda part: part.block.response.y).tolist() == (data["y"] == 1).tolist()


def test_categories_keep_their_order_and_unused_ones_are_no_groups(panel):
    panel["site"] = pd.Categorical(["b", "a"] * 300, ["b", "unused", "a"])
    assert grouped(panel, ["site"]).labels.tolist() == ["b", "a"]


def test_data_beyond_memory_is_refused(panel, tmp_path, monkeypatch):
    panel.to_parquet(tmp_path / "panel.parquet")
    monkeypatch.setattr(stored, "memory", lambda: 10_000)
    with pytest.raises(gl.DataError, match="This model would need every row in memory"):
        grouped(tmp_path / "panel.parquet", ["id"])
