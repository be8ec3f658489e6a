"""A column of any type gives the same fit from every source."""

import datetime as dt
import decimal
import subprocess
import sys
import uuid

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import glmlogit as gl
from glmlogit.data.sources import frames
from tests.helpers import close, same_fit, sample

D = sample(240)[["y", "x", "k"]].sort_values("k", ignore_index=True)
GAPS = D.index < 80  # the whole of the first part
D_GAPS = D.assign(k=D.k.mask(GAPS))


def table(values, kind=None):
    """Return the data with a column `v` that has one of four values for each k, or is missing."""
    values = values if isinstance(values, pa.Array) else pa.array(values, kind)
    return pa.table({"y": D.y, "x": D.x, "v": values.take(pa.array(D.k - 1, mask=GAPS))})


def parquet(table, folder, **options):
    for part in range(3):
        pq.write_table(table.slice(80 * part, 80), folder / f"{part}.parquet", **options)
    return folder


def lazy(frame):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(frame, npartitions=3)


SOURCES = {
    "arrow": lambda table, _: table,
    "parquet": parquet,
    "polars": lambda table, _: pl.from_arrow(table),
    "pandas": lambda table, _: table.to_pandas(),
    "arrow-backed": lambda table, _: table.to_pandas(types_mapper=pd.ArrowDtype),
    "dict": lambda table, _: dict(zip(table.column_names, table.columns, strict=True)),
    "dask": lambda table, _: lazy(table.to_pandas()),
}
DAYS = [dt.date(1500, 1, 1), dt.date(2020, 2, 1), dt.date(2020, 3, 1), dt.date(9999, 12, 31)]
MOMENTS = [dt.datetime.combine(day, dt.time()) for day in DAYS]
NEAR = [dt.datetime(2020, month, 1) for month in (1, 2, 3, 4)]
TEMPORAL = {
    "date": (pa.array(DAYS), "2020-03-01"),
    "timestamp": (pa.array(MOMENTS), "2020-03-01"),
    "zoned": (pa.array(NEAR, pa.timestamp("us", "Asia/Tokyo")), "2020-03-01 09:00"),
    "duration": (pa.array([dt.timedelta(days) for days in range(4)]), "2 days"),
    "time": (pa.array([dt.time(hour) for hour in range(4)]), "02:00"),
    "period": (pa.array(pd.period_range("2020-01", periods=4, freq="M").array), "2020-03"),
}
LABELS = {
    "uuid": pa.array([uuid.UUID(int=i).bytes for i in range(4)], pa.uuid()),
    "binary": pa.array([bytes([255, i]) for i in range(4)]),
    "fixed binary": pa.array([bytes([0, i]) for i in (1, 2, 3, 32)], pa.binary(2)),
    "json": pa.array([f'{{"a": {i}}}' for i in range(4)], pa.json_()),
    "decimal": pa.array([decimal.Decimal(i) / 4 for i in range(4)]),
    **{name: values for name, (values, _) in TEMPORAL.items()},
}


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


UUIDS_BECOME_BYTES = isinstance(LABELS["uuid"].to_pandas()[0], bytes)


def from_source(source, kind, folder):
    if source == "polars" and kind in ("period", "uuid"):
        pytest.skip("polars has no such type")
    if source in ("pandas", "dask") and kind == "uuid" and UUIDS_BECOME_BYTES:
        pytest.skip("this pyarrow hands pandas only the bytes")
    return SOURCES[source](table(LABELS[kind]), folder)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", TEMPORAL)
def test_dates_compare_with_text(source, kind, tmp_path):
    data, third = from_source(source, kind, tmp_path), TEMPORAL[kind][1]
    got = gl.glm(f"y ~ I(v == '{third}') + I(v > '{third}') + x:I(v %in% c('{third}'))", data)
    same_fit(got, gl.glm("y ~ I(k == 3) + I(k > 3) + x:I(k == 3)", D_GAPS))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", LABELS)
def test_any_type_can_be_a_factor(source, kind, tmp_path):
    got = gl.glm("y ~ x + factor(v)", from_source(source, kind, tmp_path))
    want = gl.glm("y ~ x + factor(k)", D_GAPS)
    close([got.deviance, got.coef["x"]], [want.deviance, want.coef["x"]])
    assert list(got.coef.index) == list(gl.glm("y ~ x + factor(v)", table(LABELS[kind])).coef.index)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_far_dates_count_their_days(source, kind, tmp_path):
    days = np.array([(day - dt.date(1970, 1, 1)).days for day in DAYS])
    want = gl.glm("y ~ v", D.assign(v=np.where(GAPS, np.nan, days[D.k - 1])))
    same_fit(gl.glm("y ~ as.numeric(v)", from_source(source, kind, tmp_path)), want)


@pytest.mark.parametrize("source", ["arrow", "polars", "pandas", "arrow-backed"])
def test_a_large_fit_can_take_up_an_unused_column_of_any_type(source, monkeypatch):
    monkeypatch.setattr(frames, "MAX_COPIED", 0)
    want = gl.glm("y ~ x + factor(k)", D_GAPS)
    others = [pa.array(list("abcd")).dictionary_encode(), pa.array([1, 2, 3, 4], pa.uint8())]
    for values in *LABELS.values(), *others:
        fit = gl.glm("y ~ x", SOURCES[source](table(values), None))
        close(fit.update(". ~ . + factor(v)").deviance, want.deviance)


def test_a_date_has_one_label_whatever_holds_it():
    fit = gl.glm("y ~ factor(v)", table(DAYS))
    assert fit.coef.index[-1] == "factor(v)[T.9999-12-31]"
    levels = "c('2020-02-01 00:00:00', '2020-03-01', '9999-12-31')"
    same_fit(gl.glm(f"y ~ factor(v, levels={levels})", table(DAYS)), fit)
    close(fit.predict(table(MOMENTS)), fit.predict(table(DAYS)))


@pytest.mark.parametrize("constant", ["'soon'", "18000"])
def test_a_constant_that_is_no_date_is_refused(constant):
    with pytest.raises(gl.DataError, match="needs a date"):
        gl.glm(f"y ~ I(v == {constant})", table(DAYS))


def test_far_dates_in_sparks_timestamps(tmp_path):
    parquet(table(MOMENTS), tmp_path, use_deprecated_int96_timestamps=True, store_schema=False)
    same_fit(gl.glm("y ~ I(v > '2021-01-01')", tmp_path), gl.glm("y ~ I(k == 4)", D_GAPS))


def test_periods_are_known_in_a_process_that_has_written_none(tmp_path):
    parquet(table(LABELS["period"]), tmp_path)
    script = "import glmlogit as gl; print(gl.glm('y ~ factor(v)', '.').coef.index[-1])"
    done = subprocess.run(
        [sys.executable, "-c", f"import os; os.chdir({str(tmp_path)!r}); {script}"],
        capture_output=True,
        text=True,
    )
    assert "[T.2020-04]" in done.stdout, done.stderr


def test_dictionaries_with_nulls_repeats_and_other_orders():
    labels = np.array([None, "b", "c", "b"])[D.k - 1]
    chunks = [
        pa.DictionaryArray.from_arrays(D.k[:100].to_numpy() - 1, [None, "b", "c", "b"]),
        pa.array(labels[100:][::-1]).dictionary_encode(null_encoding="encode")[::-1],
    ]
    coded = pa.chunked_array([chunk.cast(chunks[1].type) for chunk in chunks])
    want = gl.glm("y ~ v", D.assign(v=labels))
    for data in pa.table({"y": D.y, "v": coded}), D.assign(v=pd.arrays.ArrowExtensionArray(coded)):
        same_fit(gl.glm("y ~ v", data), want)


def test_run_lengths_are_decoded():
    data = pa.table({"y": D.y, "k": pc.run_end_encode(pa.array(D.k))})
    same_fit(gl.glm("y ~ k", data), gl.glm("y ~ k", D))


def test_polars_objects_are_read_and_unused_columns_are_not():
    data = pl.from_pandas(D).with_columns(
        v=pl.Series([uuid.UUID(int=k) for k in D.k], dtype=pl.Object),
        wide=pl.Series([[2**100]] * len(D), dtype=pl.List(pl.Int128)),
    )
    same_fit(gl.glm("y ~ v", data), gl.glm("y ~ factor(k)", D))
    with pytest.raises(gl.DataError, match="'wide' holds values such as"):
        gl.glm("y ~ wide", data)


@pytest.mark.parametrize(
    "make", [pa.array, lambda v: pa.chunked_array([v[:9], v[9:]]), pl.Series, pd.array, list]
)
def test_arrays_of_any_library_as_weights_and_clusters(make):
    d = sample(240)
    sites = [None if site == 3 else f"s{site}" for site in d.site]
    weights = [None if age == 30 else k for age, k in zip(d.age, d.k, strict=True)]
    want = gl.glm("y ~ x", d.assign(s=sites, w=weights), cluster="s", weights="w")
    same_fit(gl.glm("y ~ x", d, cluster=make(sites), weights=make(weights)), want)


class TestOrder:
    d = sample(240).sort_values("k", ignore_index=True)
    d = d.assign(k=pd.Categorical(d.k, [4, 3, 2, 1], ordered=True))
    words = d.assign(k=d.k.cat.rename_categories(list("zabc")))

    @pytest.mark.parametrize(
        "save",
        [
            lambda d, path: d.to_parquet(path),
            lambda d, path: d.to_parquet(path, partition_cols=["k"]),
            lambda d, path: pq.write_table(pa.table(d).replace_schema_metadata(), path),
        ],
    )
    def test_the_order_of_numbers_is_not_guessed(self, save, tmp_path):
        save(self.d, path := tmp_path / "d")
        with pytest.raises(gl.DataError, match="order="):
            gl.ordinal("k ~ x", path)
        for term in "I(k > 2)", "as.numeric(k)":
            with pytest.raises(gl.DataError, match="order of the categories"):
                gl.glm(f"y ~ {term}", path)
        same_fit(gl.ordinal("k ~ x", path, order=[4, 3, 2, 1]), gl.ordinal("k ~ x", self.d))
        close(gl.glm("y ~ k", path).deviance, gl.glm("y ~ k", self.d).deviance)

    def test_the_order_of_text_needs_its_dictionary(self, tmp_path):
        self.words.to_parquet(tmp_path / "d.parquet", row_group_size=50)
        same_fit(gl.ordinal("k ~ x", tmp_path), gl.ordinal("k ~ x", self.d))
        self.words.to_parquet(tmp_path / "d.parquet", use_dictionary=False)
        with pytest.raises(gl.DataError, match="order="):
            gl.ordinal("k ~ x", tmp_path)

    def test_a_polars_enum_keeps_its_order_in_parquet(self, tmp_path):
        enum = pl.Series(self.words.k.tolist(), dtype=pl.Enum(list("zabc")))
        pl.DataFrame({"k": enum, "x": self.d.x}).write_parquet(tmp_path / "d", row_group_size=50)
        same_fit(gl.ordinal("k ~ x", tmp_path), gl.ordinal("k ~ x", self.d))

    def test_ordered_takes_its_levels_from_all_parts(self):
        d = sample(240).sort_values("g", ignore_index=True)
        parts = dd.from_pandas(d, npartitions=6)
        same_fit(gl.ordinal("ordered(g) ~ x", parts), gl.ordinal("g ~ x", d, order=list("abc")))
        same_fit(gl.glm("y ~ I(ordered(g) > 'b')", parts), gl.glm("y ~ I(g == 'c')", d))
