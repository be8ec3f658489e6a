"""Which files a path means, and the columns that their folders give."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import glmlogit as gl
from glmlogit.data.sources.keys import key_column
from tests.helpers import close, same_fit, sample

D = sample(200)[["y", "x", "k"]]


def save(path, frame=D):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path)


@pytest.mark.parametrize(
    "values, kind",
    [
        (["1", "-20", None], pa.int64()),
        (["1", "0.5", "1e-07", "1.0E10"], pa.float64()),
        (["true", "false"], pa.bool_()),
        (["2020-01-01"], pa.date32()),
        (["2020-01-01 08:00:00"], pa.timestamp("us")),
        (["250.0", "250.00"], pa.string()),
        (["01", "1"], pa.string()),
        (["02134", "10001"], pa.string()),
        (["nan", "1"], pa.string()),
        (["inf", "1"], pa.string()),
        (["0x10", "2E3"], pa.string()),
        (["true", "True"], pa.string()),
        (["2020-13-45"], pa.string()),
        ([str(10**20), "1"], pa.string()),
    ],
)
def test_a_keys_type_follows_from_its_spelling(values, kind):
    assert key_column(values, None).type == kind


@pytest.mark.parametrize(
    "values",
    [
        pd.array(["1", "2", "nan", "true"], "string"),
        np.float32([0.1, 0.2, 3, 1e20]),
        pd.date_range("2020", periods=4, freq="9h").array,
        pd.date_range("2020", periods=4, tz="Europe/Paris").array,
        np.array([dt.date(2020, 1, day) for day in (1, 2, 3, 4)]),
        pd.Categorical(["01", "02", "1", "2"]),
    ],
)
def test_a_key_written_by_pandas_keeps_its_type(values, tmp_path):
    d = D.assign(v=values[D.k.to_numpy() - 1])
    d.to_parquet(tmp_path, partition_cols=["v"])
    got, want = (gl.glm("y ~ x + factor(v)", data) for data in (tmp_path, d))
    same_fit(got, want)
    assert list(got.coef.index) == list(want.coef.index)
    close(got.predict(d), want.fitted)


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet", "**", "*/*.parquet"])
def test_unfinished_files_are_passed_over(pattern, tmp_path):
    folder = tmp_path / "my_temporary_data"
    save(folder / "_year=1" / "0.parquet")
    for hidden in "_temporary/0.parquet", "_year=1/_temporary/0/0.parquet", ".staging/0.parquet":
        save(folder / hidden)
    assert gl.glm("y ~ x", folder / pattern).nobs == len(D)
    assert gl.glm("y ~ x", folder / "_temporary").nobs == len(D)


@pytest.mark.parametrize(
    "marker, name",
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused(marker, name, tmp_path):
    table = tmp_path / "table"
    save(file := table / "data" / "year=1" / "0.parquet")
    (table / marker).parent.mkdir()
    (table / marker).touch()
    for path in tmp_path, table, table / "data", file.parent, table / "**/*.parquet":
        with pytest.raises(gl.DataError, match=name):
            gl.glm("y ~ x", path)
    assert gl.glm("y ~ x", file).nobs == len(D)
