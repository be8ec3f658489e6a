"""Fits on a real cluster of worker processes."""

import itertools
import logging
import os
import pickle
import time

import dask
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, wait

import glmlogit as gl
from glmlogit.data.sources import tasks

from .test_sources import assert_same, assert_same_fit, halves, sample, write

FORMULA = "y ~ x + g"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("workers"),
        silence_logs=logging.CRITICAL,
    ) as client:
        yield client


@pytest.fixture(scope="module")
def d():
    return sample(160_000)


@pytest.fixture(scope="module")
def frame(client, d):
    frame = dd.from_pandas(d, npartitions=4).persist()
    wait(frame)
    return frame


@pytest.fixture(scope="module")
def fit(frame):
    return gl.glm(FORMULA, frame)


def test_fit_and_methods_match_pandas(d, frame, fit):
    want = gl.glm(FORMULA, d)
    assert_same_fit(fit, want)
    assert_same(fit.marginal_effects("g"), want.marginal_effects("g"))
    assert_same(fit.predict(frame), want.fitted)
    assert_same(pickle.loads(pickle.dumps(fit)).confusion(), want.confusion())


def test_only_sums_travel(frame, monkeypatch):
    results, pack, sizes = tasks.results, tasks.Portable.__reduce__, {"in": [], "out": []}

    def arriving(*args):
        for reply in results(*args):
            sizes["in"].append(len(pickle.dumps(reply)))
            yield reply

    def leaving(portable):
        sizes["out"].append(len(pack(portable)[1][0]))
        return pack(portable)

    monkeypatch.setattr(tasks, "results", arriving)
    monkeypatch.setattr(tasks.Portable, "__reduce__", leaving)
    fit = gl.glm(FORMULA, frame, vcov="HC3")
    fit.drop1(), fit.glance(), fit.marginal_means("g")
    assert max(sizes["in"]) < 5_000
    assert max(sizes["out"]) < 20_000


def test_an_error_on_a_worker_arrives_as_it_was_raised(d, frame):
    messages = []
    for data in frame, d:
        with pytest.raises(gl.DataError, match=r"log\(x\) has no finite value") as caught:
            gl.glm("y ~ log(x)", data)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_numpy_is_quiet_on_the_workers(frame):
    def checked(x):
        assert set(np.geterr().values()) == {"ignore"}
        return x

    assert gl.glm("y ~ checked(x)", frame).converged


def test_a_corrupt_file_is_traced_to_its_partition(client, tmp_path):
    frame = dd.read_parquet(write(halves(sample(400)), tmp_path))
    (tmp_path / "part-1.parquet").write_bytes(b"not Parquet")
    with pytest.raises(gl.DataError, match="Can't read partition 1"):
        gl.glm(FORMULA, frame)


def test_a_persisted_frame_needs_its_cluster(fit):
    with dask.config.set(scheduler="synchronous"), pytest.raises(gl.DataError, match="persisted"):
        fit.residuals()


def before_pass(monkeypatch, number, action):
    results, passes = tasks.results, itertools.count(1)

    def wrapped(*args):
        if next(passes) == number:
            action()
        return results(*args)

    monkeypatch.setattr(tasks, "results", wrapped)


def test_a_workers_warning_reaches_the_user(client, frame, fit):
    unseen = frame.partitions[0].assign(g="new")
    with pytest.warns(gl.DataWarning, match="prediction is NaN") as said:
        assert fit.predict(unseen, unseen="nan").isna().all().compute()
        for _ in range(500):  # it travels apart from the result
            time.sleep(0 if said.list else 0.01)


def test_a_worker_killed_in_a_pass_changes_nothing(client, frame, fit, tmp_path, monkeypatch):
    fuse, driver = tmp_path / "fuse", os.getpid()

    def fatal(x):
        if os.getpid() != driver:
            try:
                fuse.unlink()  # succeeds in one worker only
            except FileNotFoundError:
                return x
            os._exit(1)
        return x

    before = set(client.run(os.getpid).values())
    before_pass(monkeypatch, 3, fuse.touch)
    survivor = gl.glm("y ~ fatal(x) + g", frame)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert survivor.coef.tolist() == fit.coef.tolist()
    assert survivor.se.tolist() == fit.se.tolist()
