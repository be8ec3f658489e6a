"""The setting in which numerical work runs.

Blocks of rows go to a pool of threads while BLAS is held to one thread. The blocks and the order
in which their results are added never depend on the pool, so neither do the results.
"""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from glmlogit.habits import check_arguments

T = TypeVar("T")
R = TypeVar("R")

P = ParamSpec("P")

MAX_WORKERS = 8  # beyond this, threads mostly wait for the interpreter's lock


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _blas_libraries() -> tuple[list[Any], list[Any]]:
    """Return the libraries whose limit holds for the process, and those with one a thread."""
    libraries = _blas().lib_controllers
    local = [
        b
        for b in libraries
        if b.internal_api == "mkl" or b.info().get("threading_layer") == "openmp"
    ]
    return [blas for blas in libraries if blas not in local], local


def _set_threads(libraries: list[Any], counts: Iterable[int]) -> None:
    """Set the limits, unless another thread is inside `threadpool_limits`: then its limits hold."""
    for blas, count in zip(libraries, counts, strict=True):
        blas.set_num_threads(count)
    # Setting a limit reserves OpenBLAS for this thread, until a block of limits ends.
    with _no_libraries().limit():
        pass


@functools.cache
def _no_libraries() -> ThreadpoolController:
    return _blas().select(user_api=[])


def _one_thread(libraries: list[Any]) -> list[int]:
    """Hold the libraries to one thread, and return what they had."""
    before = [blas.get_num_threads() for blas in libraries]
    _set_threads(libraries, [1] * len(libraries))
    return before


def _restore(libraries: list[Any], before: Sequence[int]) -> None:
    """Undo `_one_thread`, but keep a limit that the user has set meanwhile."""
    now = [blas.get_num_threads() for blas in libraries]
    _set_threads(
        libraries, [old if new == 1 else new for old, new in zip(before, now, strict=True)]
    )


class _BlasHold:
    """Holds BLAS to one thread from the first caller's entry until the last one's exit."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.settings: list[int] = []

    def __enter__(self) -> None:
        shared, local = _blas_libraries()
        with self.lock:
            if not self.callers:
                self.settings = _one_thread(shared)
            self.callers += 1
            _scope.settings = _one_thread(local) if local else []

    def __exit__(self, *exception: object) -> None:
        shared, local = _blas_libraries()
        with self.lock:
            self.callers -= 1
            if not self.callers:
                _restore(shared, self.settings)
            if local:
                _restore(local, _scope.settings)

    def after_fork(self) -> None:
        """The parent's other threads don't exist in a child, so nobody would release the hold."""
        if self.callers:
            _restore(_blas_libraries()[0], self.settings)
        self.lock = threading.Lock()
        self.callers = 0


class _Scope(threading.local):
    active = False
    worker = False
    call: object = None
    settings: Sequence[int] = ()
    pool: ThreadPoolExecutor | None = None


_hold = _BlasHold()
_scope = _Scope()
if os.name == "posix":
    os.register_at_fork(after_in_child=_hold.after_fork)


@functools.cache
def keep_freed_memory() -> None:
    """Have glibc reuse freed arrays, as it does once it has seen a large one freed.

    Until then it hands each back to the system, and the page faults can double a fit's time. This
    array is never touched, so it takes no memory.
    """
    np.empty(30 * 2**20, np.uint8)


def numerical(function: Callable[P, R]) -> Callable[P, R]:
    """Run an entry point with numpy's warnings off and BLAS held, and leave no thread behind."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if _scope.active:
            return function(*args, **kwargs)
        with _hold, np.errstate(all="ignore"):
            try:
                _scope.active = True
                _scope.call = object()
                return function(*args, **kwargs)
            except TypeError:
                check_arguments(function, args, kwargs)
                raise
            finally:
                pool = _scope.pool
                _scope.pool = None
                _scope.active = False
                if pool:
                    pool.shutdown(cancel_futures=True)

    return run


def current_call() -> object:
    """Return a token that stays the same until the user's call returns."""
    return _scope.call if _scope.active and not _scope.worker else object()


def _start_worker() -> None:
    _scope.active = _scope.worker = True
    np.seterr(all="ignore")
    for blas in _blas_libraries()[1]:
        blas.set_num_threads(1)


def _workers() -> int:
    """Return how many threads we may use. The user's own limit on BLAS is the best word on that."""
    if any(blas.get_num_threads() > 1 for blas in _blas_libraries()[0]):
        return 1  # the user's limit has kept BLAS its threads, and ours would come on top
    return min(*([*_hold.settings, *_scope.settings] or [_limit_without_blas()]), MAX_WORKERS)


def _limit_without_blas() -> int:
    """Return the limit that the environment sets, for a BLAS that can't be asked, as Apple's."""
    names = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
    texts = [os.environ.get(name, "").split(",")[0].strip() for name in names]  # "4,2" nests
    limits = [int(text) for text in texts if text.isdecimal() and int(text)]
    return min([*limits, os.cpu_count() or 1])


def _started_pool(workers: int) -> ThreadPoolExecutor | None:
    """Return a pool with all its threads running, or None if the system won't start them."""
    pool = ThreadPoolExecutor(workers, initializer=_start_worker)
    started = threading.Event()
    try:
        for _ in range(workers):
            pool.submit(started.wait)  # keeps its thread busy, so the next needs a new one
    except RuntimeError:
        started.set()
        pool.shutdown(cancel_futures=True)
        return None
    finally:
        started.set()
    return pool


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function` of each item in order, working on a few items ahead in threads."""
    alone = isinstance(items, list) and len(items) < 2
    workers = 1 if alone or _scope.worker or not _scope.active else _workers()
    if workers > 1 and _scope.pool is None:
        _scope.pool = _started_pool(workers)
    pool = _scope.pool
    if workers == 1 or pool is None:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > 2 * workers:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
