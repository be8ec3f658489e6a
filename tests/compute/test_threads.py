"""Results don't depend on threads, and a fit leaves the process as it found it."""

import multiprocessing
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import glmlogit as gl
from glmlogit.compute import threads
from tests.helpers import sample

D = sample(150_000)


def answer(_=None):
    fit = gl.glm("y ~ x * g + poly(age, 2) + factor(site)", D)
    return np.r_[fit.coef, fit.se, fit.deviance].tobytes()


def test_the_same_bits_for_any_number_of_threads():
    answers = set()
    for limit in 1, 2, 5:
        with threadpool_limits(limit):
            answers.add(answer())
    assert len(answers) == 1


def test_fits_at_once_agree_and_restore_the_users_settings():
    want = answer()
    with threadpool_limits(3):
        before, running = threadpool_info(), set(threading.enumerate())
        with ThreadPoolExecutor(3) as pool:
            for got in pool.map(answer, range(3)):
                np.testing.assert_allclose(np.frombuffer(got), np.frombuffer(want), rtol=1e-9)
        with pytest.raises(gl.DataError):
            gl.glm("y ~ log(x)", D)
        assert threadpool_info() == before
        assert set(threading.enumerate()) <= running


def limits():
    return {blas["num_threads"] for blas in threadpool_info() if blas["user_api"] == "blas"}


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@threads.numerical
def threads_used():
    return set(threads.ordered_map(lambda _: threading.get_ident(), range(20)))


def test_fits_at_once_give_the_same_bits():
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(answer, range(2))) == {answer()}
    assert threadpool_info() == before


@pytest.mark.skipif(
    {blas.get("threading_layer") for blas in threadpool_info()} != {"pthreads"},
    reason="needs OpenBLAS with one limit for the process",
)
def test_another_threads_limit_is_left_alone():
    def set_limit():
        with threadpool_limits(5):
            return limits()

    with threadpool_limits(3):
        threads_used()
        assert in_thread(threads.numerical(limits)) == {3}
        assert in_thread(lambda: threads_used() == {threading.get_ident()})
        assert in_thread(set_limit) == {3}  # the user's block is still in control
    threads_used()
    assert in_thread(set_limit) == {5}  # and we keep no control


@pytest.mark.skipif(not limits(), reason="needs a BLAS that can be asked")
def test_a_limit_set_during_a_fit_stays():
    with threadpool_limits(2):
        threads.numerical(lambda: threadpool_limits(3))()
        assert limits() == {3}


@pytest.mark.parametrize("limit, is_alone", [("1", True), ("1,4", True), ("", False), ("x", False)])
def test_the_environment_sets_the_limit_where_no_blas_is_visible(monkeypatch, limit, is_alone):
    monkeypatch.setattr(threads, "_blas_libraries", lambda: ([], []))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert (threads_used() == {threading.get_ident()}) == is_alone


@pytest.mark.parametrize("allowed", [0, 1])
def test_a_fit_needs_no_threads(monkeypatch, allowed):
    want, start, room = answer(), threading.Thread.start, threading.active_count() + allowed

    def limited(thread):
        if threading.active_count() >= room:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    with threadpool_limits(3):
        assert answer() == want


class Log:
    def write(self, text):
        pass


@pytest.mark.parametrize("stream", [Log(), None])
@pytest.mark.parametrize("progress", [None, True])
def test_stderr_need_only_write(monkeypatch, stream, progress):
    monkeypatch.setattr(sys, "stderr", stream)
    assert len(gl.glm("y ~ x", D.head(100), progress=progress).bootstrap(20).draws) == 20


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_can_fit():
    want = answer()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answer).get(60) == want


def test_no_dummy_matrix_is_built():
    d = D.assign(shop=pd.Categorical(D.index % 800))  # as dummies, 960 MB
    tracemalloc.start()
    gl.glm("y ~ x + shop", d, vcov="HC3").influence()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120e6
