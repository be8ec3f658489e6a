"""One run of the benchmarks: its options, its failures and its printed tables."""

import os
import platform
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import metadata

from tabulate import tabulate

PACKAGES = ["glmlogit", "numpy", "scipy", "pandas", "statsmodels", "glum", "scikit-learn"]


class Skip(Exception):
    """A measurement that can't sensibly be made here. The message says why."""


class Disagreement(Exception):
    """Two programs gave different answers, so their times can't be compared."""


@dataclass
class Run:
    only: list[str] | None
    peers: bool
    r: bool
    scale: float
    patience: float
    sizes: list[int] | None
    shapes: list[str] | None
    calls: list[str] | None
    clock: Callable[[], float]
    measured: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def rows(self, full):
        return max(round(full * self.scale), min(full, 1000))

    def attempt(self, name, measure, *arguments):
        """Return `measure(*arguments)`, or None with a note for the next table."""
        print(f"... {name}", file=sys.stderr, flush=True)
        try:
            return measure(*arguments)
        except Skip as reason:
            self.notes.append(f"Skipped {name}: {reason}.")
        except Exception as error:  # The other rows are still worth having; the exit status tells.
            traceback.print_exc()
            self.failures.append(name)
            self.notes.append(f"**FAILED {name}**: {type(error).__name__}: {error}")
        return None

    def table(self, title, cases, measure, caption):
        """Print a row for each chosen case; `measure(name, case)` returns its cells by heading."""
        rows = []
        for name, case in cases.items():
            if self.only and not any(part in name for part in self.only):
                continue
            self.measured += 1
            if cells := self.attempt(name, measure, name, case):
                rows.append({"name": name, **cells})
        if not rows and not self.notes:
            return
        text = tabulate(rows, "keys", "github", disable_numparse=True)
        notes = "".join(f"\n- {note}" for note in self.notes)
        print(f"\n## {title}\n\n{caption}\n\n{text}\n{notes}".rstrip(), flush=True)
        self.notes.clear()


def figure(value):
    """Return three significant digits without an exponent, or a dash for None."""
    if value is None:
        return "-"
    return (
        f"{value:,.0f}" if value >= 100 else f"{float(f'{value:.3g}'):.9f}".rstrip("0").rstrip(".")
    )


def against(ratio, *, at_least=None, at_most=None):
    """Return the cells that set a ratio beside its target."""
    met = ratio >= at_least if at_most is None else ratio <= at_most
    target = f">= {at_least}" if at_most is None else f"<= {at_most}"
    return {"ratio": figure(ratio), "target": target, "met": "yes" if met else "NO"}


def describe_machine():
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    machine = f"{platform.system()} {platform.machine()}, {cores()} cores"
    return f"{machine}; Python {platform.python_version()}, {versions}."


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
