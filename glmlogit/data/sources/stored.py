"""What sources beyond memory share: the limit on what may be gathered, and parts with no values."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Factor, blank_like, is_blank
from glmlogit.errors import DataError

T = TypeVar("T")
R = TypeVar("R")

CONTAINER_LIMITS = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
WINDOWS_MEMORY = 16e9  # assumed, since the standard library can't ask there


def memory() -> float:
    """Return the bytes of memory that the machine, or the container, has."""
    if os.name != "posix":
        return WINDOWS_MEMORY
    limits = [Path(name).read_text().strip() for name in CONTAINER_LIMITS if os.path.exists(name)]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])


class Stored(Source[T]):
    """Parts that are read, or computed, again on every pass."""

    def map(self, function: Callable[[T], R]) -> list[R]:
        return self.total(lambda part: [function(part)])

    def check_room(self, size: int, what: str) -> None:
        if size > memory() / 2:  # joining the parts' results holds them twice
            raise DataError(
                f"{what} would need every row in memory at once: about {size / 1e9:,.3g} GB, which "
                f"is more than half of this machine's {memory() / 1e9:,.3g} GB. Use a sample of "
                "the rows. For predictions, pass a Dask DataFrame to predict(), which is lazy."
            )


def typed_like(example: Column, column: Column) -> Column:
    """Return a part's column, as the example's kind if it has no value or level to tell its own."""
    has_levels = isinstance(column, Factor) and column.levels
    return column if has_levels or not is_blank(column) else blank_like(example, len(column))
