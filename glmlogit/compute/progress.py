"""Progress bars for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

DELAY = 1.5  # seconds of work before a bar that nobody asked for appears


def _is_watched() -> bool:
    try:
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    except (AttributeError, ValueError):  # a logger that only writes, or a closed stream
        return False


def tracked(items: Iterable[T], label: str, progress: bool | None, unit: str = "it") -> Iterable[T]:
    """Return the items behind a bar: always, never, or (None) when someone is there to wait."""
    if sys.stderr is None or not (_is_watched() if progress is None else progress):
        return items
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm's monitor thread would outlive the work

    return Bar(items, desc=label, unit=unit, delay=0 if progress else DELAY, leave=False)
