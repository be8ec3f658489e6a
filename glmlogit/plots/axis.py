"""A column as the axis of a curve: levels, numbers, numbers on a log scale, or dates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Dates, Factor, Label, as_factor, as_label
from glmlogit.effects.averages import present_levels
from glmlogit.effects.focal import MAX_VALUES, FocalVariable, focal_variable
from glmlogit.errors import GlmError
from glmlogit.formula.syntax import Node
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report.wording import Wording

MAX_LEVELS = 60  # more can't be labelled
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Axis:
    """A column. It has `levels` if its values are few, and is `continuous` if a line joins them.

    A position is the value on the scale that is drawn: the number itself, its log, or a count of
    days. `low` and `high` are positions.
    """

    name: str
    levels: tuple[Label, ...] | None
    continuous: bool
    low: float = np.nan
    high: float = np.nan

    def label(self, wording: Wording) -> str:
        return wording.column(self.name)

    def positions(self, column: Column) -> Array:
        return np.asarray(column)

    def values(self, positions: Array) -> list[Any]:
        """Return the column's values at these positions."""
        return list(self.drawn(positions).tolist() if self.continuous else self.levels or ())

    def drawn(self, positions: Array) -> Array:
        """Return what matplotlib is given for these positions."""
        return positions

    def set_ticks(self, ax: Axes, wording: Wording) -> None:
        if self.continuous:
            return
        labels = [wording.value(self.name, level) for level in self.levels or ()]
        crowded = len(labels) * (max(map(len, labels)) + 1) > 55
        slant: dict[str, Any] = {"rotation": 90, "fontsize": "x-small"} if crowded else {}
        ax.set_xticks(range(len(labels)), labels, **slant, **canvas.LITERAL)
        ax.set_xlim(-0.5, len(labels) - 0.5)


@dataclass(frozen=True)
class LogAxis(Axis):
    """Positions are log(x + shift). The shift is the formula's, and only if x reaches 0."""

    shift: float = 0.0

    def positions(self, column: Column) -> Array:
        return np.log(np.asarray(column, float) + self.shift)

    def drawn(self, positions: Array) -> Array:
        return np.exp(positions) - self.shift

    def set_ticks(self, ax: Axes, wording: Wording) -> None:
        from matplotlib import ticker

        decades = (self.high - self.low) / np.log(10)
        if self.shift:
            ax.set_xscale("symlog", linthresh=self.shift, linscale=0.4)
            margin = 0.04 * (self.high - self.low)
            ax.set_xlim(*self.drawn(np.array([self.low - margin, self.high + margin])))
        else:
            ax.set_xscale("log")
            if decades < 3:
                locator = ticker.LogLocator(subs=(1, 2, 5)) if decades > 1 else ticker.AutoLocator()
                ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
        if decades < 7:
            canvas.plain_ticks(ax.xaxis)


@dataclass(frozen=True)
class DateAxis(Axis):
    """Positions are days since `origin`: the first date, or a duration of 0."""

    origin: Any = None
    dates: tuple[Any, ...] = ()  # the values of the levels, if there are levels

    def label(self, wording: Wording) -> str:
        name = wording.column(self.name)
        return f"{name} (days)" if self._is_duration else name

    @property
    def _is_duration(self) -> bool:
        return isinstance(self.origin, pd.Timedelta)

    def positions(self, column: Column) -> Array:
        assert isinstance(column, Dates)
        return ((_times(column) - self.origin) / DAY).to_numpy(float, na_value=np.nan)

    def values(self, positions: Array) -> list[Any]:
        return list(self._at(positions) if self.continuous else self.dates)

    def _at(self, positions: Array) -> Any:
        return self.origin + pd.to_timedelta(positions, unit="D").round("us")

    def drawn(self, positions: Array) -> Array:
        if self._is_duration or not self.continuous:
            return positions
        return self._at(positions).tz_localize(None).to_numpy()

    def set_ticks(self, ax: Axes, wording: Wording) -> None:
        from matplotlib import dates

        super().set_ticks(ax, wording)
        if self.continuous and not self._is_duration:
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))


def axis_for(model: Model, name: str) -> Axis:
    x = focal_variable(model, name)
    tables = model.population.rows.tables
    kinds = tables.total(lambda table: {type(table.columns[name]): 1})
    if Dates in kinds:
        return _date_axis(tables, x)
    if Factor in kinds:
        return Axis(name, levels_of(tables, x), continuous=False)
    return _number_axis(model, tables, x)


def _number_axis(model: Model, tables: Source[Columns], x: FocalVariable) -> Axis:
    name = x.name
    ends = pd.Series(tables.total(lambda table: _ends(pd.Series(table[name]))), dtype=float)
    low, high = ends.min(), ends.max()
    most = max(MAX_VALUES, len(x.settings or ()))
    many = tables.total(lambda table: len(as_factor(table[name][:2000]).levels) > most)
    levels = None if many or not x.settings else levels_of(tables, x)
    continuous = not levels or x.has_slope
    shifts = [s for n in model.recipe.spec.formula.variables for s in log_shifts(n, name)]
    if continuous and shifts:
        shift = 0 if low > 0 else min(shifts)
        if low + shift > 0:
            return LogAxis(name, levels, True, np.log(low + shift), np.log(high + shift), shift)
    return Axis(name, levels, continuous, low, high)


def _date_axis(tables: Source[Columns], x: FocalVariable) -> Axis:
    if x.settings and _has_only_settings(tables, x):
        return DateAxis(x.name, levels_of(tables, x), False, dates=values_of(tables, x))
    ends = tables.total(lambda table: _ends(_times(table[x.name])))
    first, last = min(ends), max(ends)
    origin = pd.Timedelta(0) if isinstance(first, pd.Timedelta) else first
    return DateAxis(x.name, None, True, (first - origin) / DAY, (last - origin) / DAY, origin)


def _has_only_settings(tables: Source[Columns], x: FocalVariable) -> bool:
    """Return whether every value of the column is one of the focal variable's settings."""
    labels = {as_label(value) for value in (x.settings or {}).values()}
    return not tables.total(lambda table: not labels.issuperset(as_factor(table[x.name]).levels))


def _times(column: Any) -> pd.Series:
    """Return dates or durations in one of pandas' own types."""
    return column.values if column.values.dtype.kind == "m" else pd.to_datetime(column.values)


def _ends(values: pd.Series) -> list[Any]:
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values.dropna()
    return [values.min(), values.max()] if len(values) else []


def log_shifts(term: Node, name: str) -> list[float]:
    """Return c for each log(x + c) of the column in a term: 0 for log(x) or log(x / 10)."""
    shifts = []
    for node in term.walk():
        if not node.calls("log", "log2", "log10", "log1p") or not node.args:
            continue
        inner = node.args[0]
        shift = 1.0 if node.calls("log1p") else 0.0
        constants = [arg.value for arg in inner.args if arg.kind == "literal"]
        if inner.calls("+", "*", "/") and len(inner.args) == 2 and len(constants) == 1:
            shift += constants[0] if inner.calls("+") else 0
            inner = next(arg for arg in inner.args if arg.kind != "literal")
        if inner.kind == "column" and inner.value == name:
            shifts.append(shift)
    return shifts


def values_of(tables: Source[Columns], x: FocalVariable) -> tuple[Any, ...]:
    """Return what to set the column to for each level: a date's label is only text."""
    by_label = {as_label(value): value for value in (x.settings or {}).values()}
    return tuple(by_label.get(level, level) for level in levels_of(tables, x))


def levels_of(tables: Source[Columns], x: FocalVariable) -> tuple[Label, ...]:
    """Return the column's values, in the order of the model's levels if they are those."""
    levels = present_levels(tables, x.name)
    if len(levels) > MAX_LEVELS:
        raise GlmError(
            f"{x.name!r} has {len(levels):,} values, and a plot can show {MAX_LEVELS} as levels. "
            "See fit.marginal_means() for a table."
        )
    in_model = tuple(as_label(value) for value in (x.settings or {}).values())
    return in_model if x.term is None and set(in_model) == set(levels) else levels
