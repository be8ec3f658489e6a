"""Parquet files and Dask frames give the results that pandas gives, or say why they can't."""

import itertools
import os
import pickle
import subprocess
import sys
import threading
import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import glmlogit as gl
from glmlogit.data.sources import files, open_data, stored
from glmlogit.data.sources.tasks import Portable
from tests.helpers import quietly

CUTS = [0, 0, 200, 400, 401, 900]


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    return pd.DataFrame(
        {
            "y": (rng.random(n) < 1 / (1 + np.exp(0.3 - x - 0.7 * (g == "b")))).astype(int),
            "x": x,
            "g": g,
            "k": rng.integers(1, 5, n),
            "site": rng.integers(30, size=n),
        }
    )


def write(parts, folder, **options):
    for number, part in enumerate(parts):
        part.to_parquet(folder / f"part-{number}.parquet", index=False, **options)
    return folder


def halves(frame):
    return [frame.iloc[: len(frame) // 2], frame.iloc[len(frame) // 2 :]]


def assert_same(got, want):
    got = got.compute() if dask.is_dask_collection(got) else got
    if isinstance(want, pd.DataFrame | pd.Series):
        check = pd.testing.assert_frame_equal if want.ndim == 2 else pd.testing.assert_series_equal
        check(got, want, rtol=1e-6, atol=1e-8, check_dtype=False)
    else:
        assert got == pytest.approx(want, rel=1e-7)


def assert_same_fit(got, want):
    assert_same(got.coef, want.coef)
    assert_same(got.se, want.se)
    assert_same([got.nobs, got.deviance], [want.nobs, want.deviance])


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def d():
    """Sorted, so that each part has other levels, another range and mostly one outcome."""
    d = sample(900).sort_values(["y", "g", "x"], ignore_index=True)
    rng = np.random.default_rng(1)
    d.loc[::97, "x"] = np.nan
    d = d.assign(
        b=pd.array(rng.random(900) < 0.4, "boolean"),
        t=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=900), "D"),
        c=pd.Categorical(rng.choice(list("zma"), 900), list("zqma"), ordered=True),
        sure=(d.y == 1) & (d.site == 3),
    )
    d.loc[200:399, ["g", "b", "t"]] = None
    return d


@pytest.fixture(scope="module", params=["parquet", "dask"])
def source(request, d, tmp_path_factory):
    """Parts that are empty, hold one row, have columns with no values, or differ in type."""
    parts = [d.iloc[start:stop] for start, stop in itertools.pairwise(CUTS)]
    parts[2] = parts[2].assign(g=np.nan, b=None, t=None)
    parts[4] = parts[4].astype({"k": float, "site": float})
    if request.param == "parquet":
        return write(parts, tmp_path_factory.mktemp("parts"), row_group_size=150)
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda i: parts[i], range(5), meta=d[:0], enforce_metadata=False)


@pytest.fixture(scope="module")
def fits(d, source):
    return gl.glm("y ~ x + g", source), gl.glm("y ~ x + g", d)


@pytest.mark.parametrize(
    "model, formula, options",
    [
        (gl.glm, "y ~ x * g + b + c + factor(k)", {}),
        (gl.glm, "y ~ ns(x, 3) + poly(k, 2) + scale(as.numeric(t))", {"link": "probit"}),
        (gl.glm, "k > 2 ~ is.na(g) + I(g == 'a' & b | is.na(b)) + I(x / np.std(x))", {}),
        (gl.glm, "y ~ 1", {}),
        (gl.glm, "y ~ x + g", {"weights": "k", "cluster": ["site", "t"]}),
        (gl.glm, "y ~ x + g", {"trials": "k", "vcov": "HC3"}),
        (gl.glm, "y ~ x + sure", {"method": "firth"}),
        (gl.glm, "y ~ x + g", {"penalty": 3.0, "solver": "gradient"}),
        (gl.glm, "k ~ x + offset(log(site + 1))", {"family": "quasipoisson"}),
        (gl.glm, "y ~ x + I(2 * x) + g", {}),
        (gl.glm, "y ~ x + sure", {}),
        (gl.multinomial, "g ~ x + b", {"cluster": "site"}),
        (gl.ordinal, "c ~ x + g", {}),
    ],
)
def test_fit_and_warnings_match_pandas(d, source, model, formula, options):
    found = []
    for data in source, d:
        with warnings.catch_warnings(record=True, action="always") as log:
            found.append((model(formula, data, **options), [str(w.message) for w in log]))
    (got, got_warnings), (want, want_warnings) = found
    assert_same_fit(got, want)
    assert got_warnings == want_warnings


METHODS = {
    "fitted": lambda fit, _: fit.fitted,
    "dropped": lambda fit, _: fit.dropped.tolist(),
    "glance": lambda fit, _: fit.glance(),
    "augment": lambda fit, _: fit.augment(),
    "anova": lambda fit, _: fit.anova(),
    "nested": lambda fit, _: gl.anova(fit.update(". ~ . - x + offset(0 * x)"), fit),
    "profile": lambda fit, _: fit.confint(method="profile"),
    "effects": lambda fit, _: fit.marginal_effects(by="b"),
    "bootstrap": lambda fit, _: fit.bootstrap(3).draws,
    "cross_validate": lambda fit, _: fit.cross_validate(2),
    "predict": lambda fit, data: fit.predict(data),
    "classes": lambda fit, data: fit.predict(data, type="class"),
    "interval": lambda fit, data: fit.predict_interval(data),
    "metrics": lambda fit, data: quietly(fit.metrics, data),
    "pickle": lambda fit, _: pickle.loads(pickle.dumps(fit)).residuals(),
}


@pytest.mark.parametrize("name", METHODS)
def test_method_matches_pandas(d, source, fits, name):
    assert_same(METHODS[name](fits[0], source), METHODS[name](fits[1], d))


def test_one_vs_one_matches_pandas(d, source):
    got, want = (gl.one_vs_one("g ~ x + k", data) for data in (source, d))
    assert_same(got.confusion(), want.confusion())


def test_a_fit_refers_to_no_rows_when_sent_to_a_worker():
    model = gl.glm("y ~ x + g", dd.from_pandas(sample(50_000), npartitions=2))._model
    assert len(pickle.dumps(model)) > 1_000_000
    assert len(pickle.dumps(Portable(lambda block: model.eta(block)))) < 10_000


def test_results_by_row_are_refused_when_they_would_not_fit(source, fits, monkeypatch):
    monkeypatch.setattr(stored, "memory", lambda: 1000)
    fit = fits[0]
    for method in fit.predict, fit.residuals, fit.augment, fit.roc, fit.bootstrap:
        with pytest.raises(gl.DataError, match="every row in memory"):
            method()
    assert_same(fit.confusion(), fits[1].confusion())


def test_a_bad_value_is_cited_by_its_row(d, source):
    with pytest.raises(gl.DataError, match=f"site = 0.* in rows? {d.site.idxmin()}") as caught:
        gl.glm("y ~ log(site)", source)
    assert caught.type is gl.DataError


def test_weights_must_name_a_column(source):
    with pytest.raises(gl.DataError, match="weights must name a column"):
        gl.glm("y ~ x", source, weights=np.ones(900))


def test_progress_is_shown_on_request(source, capsys):
    gl.glm("y ~ x", source)
    assert capsys.readouterr().err == ""
    gl.glm("y ~ x", source, progress=True)
    assert "Reading" in capsys.readouterr().err


def test_parts_have_distinct_and_lasting_names(source):
    tables = open_data(source).tables(["x"])
    names = tables.map(lambda table: table.part)
    assert len(set(names)) == len(names) >= 4
    assert names == tables.map(lambda table: table.part)


class TestParquet:
    def test_file_folder_and_glob(self, tmp_path, monkeypatch):
        d, folder = sample(400), tmp_path / "data [1]"
        folder.mkdir()
        write(halves(d), folder)
        (folder / "_SUCCESS").touch()
        monkeypatch.chdir(tmp_path)
        paths = [folder, "data [1]", "data [1]/*", folder / "part-?.parquet", "**/*.parquet"]
        for path in paths:
            assert_same_fit(gl.glm("y ~ .", path), gl.glm("y ~ .", d))
        fit = gl.glm("y ~ x", "data [1]/part-0.parquet")
        monkeypatch.chdir(folder)
        assert_same(fit.fitted, gl.glm("y ~ x", d[:200]).fitted)

    def test_hive_keys_are_columns_of_their_own_kind(self, tmp_path):
        d = sample(600).assign(high=lambda d: d.site > 9, half=lambda d: d.k / 2)
        d = d.assign(g=d.g.replace({"a": "01", "b": "02", "c": None}))
        d.to_parquet(tmp_path, partition_cols=["g", "half", "high"])
        formula = "y ~ x + g + half + high"
        for path in tmp_path, tmp_path / "g=*/**/*.parquet":
            assert_same_fit(gl.glm(formula, path), gl.glm(formula, d))
        assert gl.glm("y ~ half", tmp_path).predict(tmp_path).nunique() == 4

    def test_a_stored_index_is_not_a_column(self, tmp_path):
        d = sample(300)[["y", "x"]].sample(frac=1, random_state=0)
        d.to_parquet(tmp_path / "d.parquet")
        assert_same(
            gl.glm("y ~ .", tmp_path).fitted, gl.glm("y ~ .", d).fitted.set_axis(range(300))
        )

    def test_categoricals_stay_factors(self, tmp_path):
        d = sample(400).astype({"k": "category", "g": pd.CategoricalDtype(list("cab"))})
        assert_same_fit(gl.glm("y ~ g + k", write(halves(d), tmp_path)), gl.glm("y ~ g + k", d))

    def test_dictionaries_in_different_orders_give_sorted_levels(self, tmp_path):
        d = sample(400)
        orders = [pd.CategoricalDtype(list(order)) for order in ("cab", "bca")]
        write([p.astype({"g": o}) for p, o in zip(halves(d), orders, strict=True)], tmp_path)
        assert_same_fit(gl.glm("y ~ g", tmp_path), gl.glm("y ~ g", d))

    def test_a_large_fit_reads_the_models_columns_at_most_six_times(self, tmp_path, monkeypatch):
        d = sample(600_000).assign(patient=lambda d: (d.index // 2).astype(str))
        write(halves(d), tmp_path, row_group_size=290_000)
        read, rows = files.File.read, []

        def counting(*args):
            for batch in read(*args):
                assert set(batch.schema.names) == {"y", "x", "g"}
                rows.append(batch.num_rows)
                yield batch

        monkeypatch.setattr(files.File, "read", counting)
        fit = gl.glm("y ~ x + g", tmp_path)
        assert_same_fit(fit, gl.glm("y ~ x + g", d))
        assert sum(rows) <= 6 * len(d)
        assert max(rows) < 200_000
        assert fit.fitted.index.equals(d.index)

    def test_text_with_more_labels_than_a_batch_has_rows(self, tmp_path, monkeypatch):
        monkeypatch.setattr(files, "BATCH_ROWS", 100)
        d = sample(1000).assign(patient=lambda d: "p" + (d.index // 2).astype(str))
        got, want = (gl.glm("y ~ x", data, cluster="patient") for data in (write([d], tmp_path), d))
        assert_same_fit(got, want)

    @pytest.mark.parametrize(
        "name, message",
        [
            ("d.csv", r"pandas.read_csv\("),
            ("nowhere", "matches no file"),
            ("*.parquet", "matches no file"),
            ("", "holds no files"),
        ],
    )
    def test_a_path_without_parquet_is_explained(self, tmp_path, name, message):
        with pytest.raises(gl.DataError, match=message):
            gl.glm("y ~ x", tmp_path / name)

    def test_files_without_rows(self, tmp_path):
        d = sample(100)
        write([d[:0]], tmp_path)
        with pytest.raises(gl.DataError, match="has no rows"):
            gl.glm("y ~ x + g", tmp_path)
        assert gl.glm("y ~ x + g", d).predict(tmp_path).tolist() == []

    @pytest.mark.parametrize("damaged", [slice(-6, None), slice(4, 200)], ids=["footer", "page"])
    def test_a_corrupt_file_is_named(self, tmp_path, damaged):
        path = write(halves(sample(400)), tmp_path) / "part-1.parquet"
        content = bytearray(path.read_bytes())
        content[damaged] = b"\xff" * len(content[damaged])
        path.write_bytes(content)
        with pytest.raises(gl.DataError, match=r"Can't read .*part-1\.parquet"):
            gl.glm("y ~ x", tmp_path)

    def test_a_file_without_a_column_is_named(self, tmp_path):
        first, second = halves(sample(400))
        write([first.drop(columns="x"), second], tmp_path)
        with pytest.raises(gl.DataError, match=r"part-0\.parquet' has no column 'x'"):
            gl.glm("y ~ x", tmp_path)
        assert gl.glm("y ~ g", tmp_path).nobs == 400

    def test_files_that_disagree_on_a_type_are_named(self, tmp_path):
        first, second = halves(sample(400))
        write([first, second.astype({"k": str})], tmp_path)
        with pytest.raises(gl.DataError, match=r"'k' holds numbers in .*part-0.* labels in .*rt-1"):
            gl.glm("y ~ k", tmp_path)

    def test_arrows_own_types(self, tmp_path):
        d = sample(300).assign(day=lambda d: d.site.astype("int32"))
        table = pa.table(
            {
                "y": d.y == 1,
                "x": pa.array(d.k.astype(str)).cast(pa.decimal128(5, 2)),
                "g": pa.array(d.g.tolist()).dictionary_encode(),
                "day": pa.array(d.day).cast(pa.date32()),
                "nested": [[1]] * 300,
            }
        )
        pq.write_table(table, tmp_path / "d.parquet")
        got = gl.glm("y ~ x + g + as.numeric(day)", tmp_path)
        assert_same(got.coef.tolist(), gl.glm("y ~ k + g + day", d).coef.tolist())
        with pytest.raises(gl.DataError, match="'nested' holds values such as"):
            gl.glm("y ~ nested", tmp_path)

    def test_a_file_that_changes_during_the_fit_is_an_error(self, tmp_path):
        path = write(halves(sample(400)), tmp_path) / "part-0.parquet"
        once = iter([sample(300, seed=1)])

        def rewriting(x):
            for other in once:
                other.to_parquet(path)
            return x

        with pytest.raises(gl.DataError, match=r"part-0\.parquet' has been changed"):
            gl.glm("y ~ rewriting(x)", tmp_path)

    def test_later_calls_ignore_a_new_file_and_refuse_a_lost_one(self, tmp_path):
        d = sample(400)
        fit = gl.glm("y ~ x", write(halves(d), tmp_path))
        d.to_parquet(tmp_path / "new.parquet")
        assert len(fit.residuals()) == 400
        os.remove(tmp_path / "part-1.parquet")
        for method in fit.residuals, fit.update:
            with pytest.raises(gl.DataError, match=r"part-1\.parquet' has been changed or removed"):
                method()
        assert_same(pickle.loads(pickle.dumps(fit)).predict(d), gl.glm("y ~ x", d).fitted)

    def test_an_interrupt_leaves_no_threads_or_files(self, tmp_path):
        write([sample(300, seed) for seed in range(8)], tmp_path)
        calls, threads = itertools.count(), set(threading.enumerate())

        def interrupted(x):
            if next(calls) == 50:
                raise KeyboardInterrupt
            return x

        with pytest.raises(KeyboardInterrupt):
            gl.glm("y ~ interrupted(x)", tmp_path)
        assert set(threading.enumerate()) <= threads
        process = pytest.importorskip("psutil").Process()
        assert not [file for file in process.open_files() if file.path.endswith(".parquet")]


class TestDask:
    def test_predictions_are_lazy_and_keep_the_index(self):
        d, computed = sample(300).set_axis([f"r{i:03}" for i in range(300)]), []

        def load(number):
            computed.append(number)
            return halves(d)[number]

        fit = gl.glm("y ~ x + g", d)
        lazy = fit.predict(dd.from_map(load, [0, 1], meta=d[:0]))
        assert isinstance(lazy, dd.Series) and not computed
        assert lazy.compute().to_dict() == pytest.approx(fit.fitted.to_dict())

    def test_class_probabilities_are_a_lazy_frame(self):
        d = sample(300)
        fit = gl.multinomial("g ~ x", d)
        lazy = fit.predict(dd.from_pandas(d, npartitions=3))
        assert_same(lazy["b"], fit.fitted["b"])

    def test_schedulers_agree_to_the_last_bit(self):
        d = sample(40_000)
        frame = dd.from_pandas(d, npartitions=35)
        alone = gl.glm("y ~ x + g", frame)
        with dask.config.set(scheduler="threads"):
            assert gl.glm("y ~ x + g", frame).coef.equals(alone.coef)
        assert_same_fit(alone, gl.glm("y ~ x + g", d))

    def test_later_edits_do_not_reach_the_fit(self):
        d = sample(300)
        frame = dd.from_pandas(d, npartitions=2)
        fit = gl.glm("y ~ x", frame)
        frame["x"] = 0.0
        assert_same(fit.update().fitted, gl.glm("y ~ x", d).fitted)

    def test_an_unreadable_partition_is_named(self):
        def load(number):
            return sample(100, number).drop(columns=["x"] * (number == 3))

        frame = dd.from_map(load, range(5), meta=sample(0), enforce_metadata=False)
        with pytest.raises(gl.DataError, match=r"Can't read partition 3 .*KeyError.*'x'"):
            gl.glm("y ~ x", frame)

    def test_a_changed_file_is_an_error(self, tmp_path):
        first, second = halves(sample(400))
        fit = gl.glm("y ~ x", dd.read_parquet(write([first, second], tmp_path)))
        write([first, second.assign(y=second.y.to_numpy()[::-1])], tmp_path)
        with pytest.raises(gl.DataError, match="has changed since"):
            fit.residuals()
        write([first.assign(x=-first.x), second], tmp_path)
        with pytest.raises(gl.DataError, match="has changed in column 'x'"):
            fit.marginal_effects(by="g")

    def test_rows_in_changing_order_fit_but_give_no_result_by_row(self):
        d, rng = sample(400), np.random.default_rng(0)
        frame = dd.from_pandas(d, npartitions=2)
        shuffled = frame.map_partitions(lambda p: p.sample(frac=1, random_state=rng), meta=d[:0])
        fit, want = gl.glm("y ~ x + g", shuffled), gl.glm("y ~ x + g", d)
        assert_same_fit(fit, want)
        with pytest.raises(gl.DataError, match="another order"):
            fit.residuals()
        assert_same(pickle.loads(pickle.dumps(fit)).drop1(), want.drop1())


def test_the_extras_are_imported_only_when_needed():
    script = """
import sys
sys.modules["pyarrow"] = None
import glmlogit as gl
assert "dask" not in sys.modules
try:
    gl.glm("y ~ x", "claims.parquet")
except ImportError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install pyarrow" in done.stdout, done.stderr


def test_lazy_predictions_warn_of_unidentified_rows_when_computed():
    d = pd.DataFrame({"g": list("abc" * 8), "h": ["no", "yes"] * 12, "y": [0] * 12 + [1] * 12})
    fit = quietly(gl.glm, "y ~ g * h", d[(d.g != "c") | (d.h != "yes")])
    lazy = fit.predict(dd.from_pandas(d, npartitions=1))
    with pytest.warns(gl.DataWarning, match="The prediction is NaN"):
        assert lazy.compute().isna().equals((d.g == "c") & (d.h == "yes"))


def test_a_frame_that_dask_joins_anew_for_each_choice_of_columns(tmp_path):
    d = sample(600)
    write([d[start : start + 30] for start in range(0, 600, 30)], tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame = frame[frame.x > -9]
    assert len(frame[["y", "x"]].to_delayed()) < len(frame[["y", "x", "g", "k"]].to_delayed())
    fit, want = gl.glm("y ~ x + g + k", frame), gl.glm("y ~ x + g + k", frame.compute())
    assert_same(fit.update(". ~ x").fitted, want.update(". ~ x").fitted)
    assert_same(gl.anova(fit.update(". ~ x"), fit), gl.anova(want.update(". ~ x"), want))
    (tmp_path / "part-9.parquet").write_bytes(b"not Parquet")
    with pytest.raises(gl.DataError, match="partition 9 "):
        fit.update(". ~ x")
