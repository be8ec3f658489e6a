"""Running tasks on whichever scheduler the user has given Dask."""

import contextlib
import io
import operator
import pickle
import re
import sys
import uuid
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any

import cloudpickle
import dask
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed

from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Source
from glmlogit.compute.threads import numerical
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import DataError, GlmError, warn

READ_ERRORS = OSError, ValueError, LookupError, TypeError


class _WithoutRows(cloudpickle.Pickler):
    """Pickles a function without the data that its model refers to: it is given its own part."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Source | Dataset):
            return type(None), ()
        return super().reducer_override(obj)


@dataclass(frozen=True)
class Portable:
    """A function for the workers: it travels without any rows, and runs with numpy quiet."""

    function: Callable[..., Any]

    def __call__(self, *args: Any) -> Any:
        return numerical(self.function)(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        packed = io.BytesIO()
        _WithoutRows(packed).dump(self.function)
        return _unpacked, (packed.getvalue(),)

    def __dask_tokenize__(self) -> str:
        return uuid.uuid4().hex


def _unpacked(packed: bytes) -> Portable:
    return Portable(pickle.loads(packed))


def warn_user(warning: Warning) -> None:
    """Warn from inside a task. On a cluster, a plain warning would stay in the worker's log."""
    if distributed := sys.modules.get("distributed"):
        distributed.warn(warning)
    else:
        warn(warning)


def for_each(function: Callable[[int, Any], Any], pieces: list[Delayed]) -> list[Delayed]:
    """Return the tasks of `function(number, piece)`. They share one copy of the function."""
    name = uuid.uuid4().hex
    portable = dask.delayed(Portable(function), name=f"glmlogit_function-{name}", traverse=False)
    call = dask.delayed(operator.call)
    return [
        call(portable, number, piece, dask_key_name=(f"glmlogit-{name}", number))
        for number, piece in enumerate(pieces)
    ]


def results(tasks: list[Delayed], progress: bool | None) -> Generator[Any, None, None]:
    """Yield the tasks' results in order. An error or an interrupt cancels those that are left."""
    client: Any = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "gather"):
        yield from _local_results(tasks, progress)
        return
    futures = client.compute(tasks)
    try:
        for future in tracked(futures, "Reading", progress, "part"):
            yield future.result()
    finally:
        for future in futures:
            future.release()


def _local_results(tasks: list[Delayed], progress: bool | None) -> tuple[Any, ...]:
    keys = {task.key for task in tasks}
    bar = iter(tracked(range(len(tasks)), "Reading", progress, "part"))
    next(bar)

    def finished(key: Any, *_: Any) -> None:
        if key in keys:
            next(bar, None)

    return dask.compute(*tasks, callbacks=[*Callback.active, (None, None, None, finished, None)])


@contextlib.contextmanager
def naming_unreadable(frame: Any) -> Iterator[None]:
    """Dask doesn't say which of a frame's partitions failed, so find it by bisection."""
    try:
        yield
    except GlmError:
        raise
    except READ_ERRORS as error:
        low, high = 0, frame.npartitions
        while high - low > 1:
            middle = (low + high) // 2
            if _failure(frame, low, middle):
                high = middle
            else:
                low = middle
        if not (cause := _failure(frame, low, high)):
            raise
        # Dask's words for a future whose cluster has gone.
        lost = re.search("Missing dependency|no accessible jobs", str(cause)) is not None
        hint = "It was persisted on a cluster, which must still be running. " if lost else ""
        raise DataError(
            f"Can't read partition {low} of the Dask DataFrame. {hint}Computing .partitions[{low}] "
            f"gives {type(cause).__name__}: {cause}"
        ) from error


def _failure(frame: Any, start: int, stop: int) -> Exception | None:
    try:
        partitions = frame.partitions[start:stop].to_delayed()
        dask.compute(*map(dask.delayed(len), partitions))
    except READ_ERRORS as error:
        return error
    return None
