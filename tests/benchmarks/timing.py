"""Seconds and memory of one piece of work."""

import gc
import time
import tracemalloc
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

RUN_ONCE_ABOVE = 2.0  # seconds; peers.R follows the same rules
ONE_SETTING_ABOVE = 5.0  # seconds; work this long gains from BLAS's threads
MIN_REPEATS = 3
MAX_REPEATS = 500
MIN_TOTAL = 1.5  # seconds; quick work is repeated more, because its timings are noisier


class Timed(NamedTuple):
    seconds: float
    answer: Any


def best_time(work, setup=tuple):
    """Return the least time of `work(*setup())`. `setup` runs before each repeat, untimed."""
    gc.collect()
    times = []
    began = time.perf_counter()
    while True:
        arguments = setup()
        start = time.perf_counter()
        answer = work(*arguments)
        end = time.perf_counter()
        times.append(end - start)
        enough = len(times) >= MIN_REPEATS and end - began > MIN_TOTAL
        if enough or min(times) > RUN_ONCE_ABOVE or len(times) == MAX_REPEATS:
            return Timed(min(times), answer)
        del answer, arguments


def peer_time(work):
    """Return the better of the times with BLAS's own threads and with one.

    numpy and scipy each bring a BLAS, whose idle threads slow a program that alternates them.
    """
    threaded = best_time(work)
    if threaded.seconds > ONE_SETTING_ABOVE:
        return threaded
    with threadpool_limits(1, "blas"):
        return min(threaded, best_time(work), key=lambda timed: timed.seconds)


def added_megabytes(work, setup=tuple):
    """Return the peak that `work` adds in Python objects and numpy arrays, in a run of its own.

    Buffers that compiled libraries allocate for themselves (BLAS, Arrow, HiGHS) are not seen.
    """
    arguments = setup()
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
