"""A write to the user's arrays leaves a fit's later results as they were, or is reported."""

import gc
import pickle
import tracemalloc
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import glmlogit as gl
from glmlogit.compute.sums import Checked
from glmlogit.data.sources import frames, snapshots
from tests.helpers import quietly, same_fit, sample
from tests.properties.kinds import KINDS
from tests.properties.kinds import D as GRID_DATA

SHARING = {
    "pandas": lambda columns: pd.DataFrame(columns, copy=False),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
}
D = sample(3000)[["y", "x", "age", "k"]]


@pytest.mark.parametrize("library", SHARING)
@pytest.mark.parametrize("large", [False, True])
def test_one_written_value_is_never_used(library, large, monkeypatch):
    monkeypatch.setattr(frames, "MAX_COPIED", 0 if large else D.size)
    columns = {name: D[name].to_numpy(copy=True) for name in D}
    fit = gl.glm("y ~ x", SHARING[library](columns))
    columns["x"][7] = columns["age"][7] = 500
    for kept in fit, pickle.loads(pickle.dumps(fit)):
        same_fit(kept.update(". ~ . + k"), gl.glm("y ~ x + k", D))
        if large:
            with pytest.raises(gl.DataError, match="'age' has been changed"):
                kept.update(". ~ . + age")
        else:
            same_fit(kept.update(". ~ . + age"), gl.glm("y ~ x + age", D))


@pytest.fixture
def sharing(monkeypatch):
    """Treat every frame as one whose numeric columns are too large to copy."""
    monkeypatch.setattr(frames, "MAX_COPIED", 0)
    monkeypatch.setattr(frames, "MAX_COPIED_NUMBERS", 0)


@pytest.mark.parametrize("library", SHARING)
def test_a_write_to_a_column_too_large_to_copy_is_reported(library, sharing):
    columns = {name: D[name].to_numpy(copy=True) for name in D}
    fit = gl.glm("y ~ x", SHARING[library](columns))
    columns["age"][7] = 500
    same_fit(fit.update(". ~ . + k"), gl.glm("y ~ x + k", D))
    columns["x"][7] = 500
    for kept in fit, pickle.loads(pickle.dumps(fit)):
        with pytest.raises(gl.DataError, match="'x' has been changed"):
            kept.marginal_effects()


@pytest.mark.parametrize("name", KINDS)
def test_a_fit_reaches_shared_memory_only_through_the_check(name, sharing):
    kind = KINDS[name]
    data = GRID_DATA.copy()
    fit = quietly(kind.model, kind.formula, data, **kind.options)
    numbers = [data[column].to_numpy() for column in data.select_dtypes("number")]
    arrays = list(unguarded_arrays(fit, set()))
    assert arrays
    assert not any(np.may_share_memory(array, own) for array in arrays for own in numbers)


def unguarded_arrays(holder, seen):
    """Yield every array that can be reached from an object without passing a checksum."""
    if id(holder) in seen or isinstance(holder, Checked | frames.Frame | type | ModuleType):
        return
    seen.add(id(holder))
    if isinstance(holder, np.ndarray):
        yield holder
        return
    is_function = isinstance(holder, FunctionType)  # whose globals would lead everywhere
    for part in (holder.__closure__ or ()) if is_function else gc.get_referents(holder):
        yield from unguarded_arrays(part, seen)


def test_a_large_fit_holds_its_numbers_once(sharing):
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 40))).add_prefix("x")
    d["y"] = d.pop("x0") > 0
    tracemalloc.start()
    fit = gl.glm("y ~ .", d)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert fit.converged
    assert held < 1.3 * 8 * d.size


def test_edits_to_labels_and_the_index_do_not_reach_a_large_fit(monkeypatch):
    monkeypatch.setattr(frames, "MAX_COPIED", 0)
    labels = np.arange(300) * 2
    d = sample(300).astype({"g": "category", "h": object}).set_axis(pd.Index(labels, copy=False))
    fit, want = gl.glm("y ~ g", d), gl.glm("y ~ g + h", d)
    d["g"].array[:100], d["h"].array[:100], labels[:] = "a", "no", 0
    same_fit(fit.update(". ~ . + h"), want)
    assert fit.fitted.index[-1] == 598


@pytest.mark.parametrize("change", [np.negative, np.sort, np.flip, lambda x: 2 * x])
def test_the_checksum_shows_a_change_to_every_value(change):
    x = np.random.default_rng(0).normal(size=4 * snapshots.PERIOD)
    assert snapshots.checksum(x) != snapshots.checksum(change(x))


@pytest.mark.parametrize("start", [0, 1, 500])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_the_checksum_shows_changes_of_sign_that_cancel_in_its_sums(start, step):
    x = np.random.default_rng(0).random(8 * snapshots.PERIOD)
    changed = x.copy()
    changed[start : start + 2 * step * snapshots.PERIOD : step] *= -1
    assert snapshots.checksum(x) != snapshots.checksum(changed)


def test_unused_numbers_are_not_copied():
    wide = pd.DataFrame(np.ones((3000, 1000))).add_prefix("z").join(D)
    tracemalloc.start()
    gl.glm("y ~ x", wide).predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * wide.size / 4
