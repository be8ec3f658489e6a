"""Statistics of one expression over the fitted rows, each as a sum over parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source, add
from glmlogit.data.columns import Factor, Label, in_order
from glmlogit.data.parts import common_order
from glmlogit.errors import DataError
from glmlogit.formula.arithmetic import numbers
from glmlogit.formula.coding import Variable
from glmlogit.formula.factors import SizedContrast, level_of

SKETCH = 256  # order statistics that each part reports, to bracket a quantile


@dataclass(frozen=True)
class Tally:
    """How often each level of a factor occurs, and what decides the order of the levels."""

    counts: dict[Label, float]
    orders: frozenset[tuple[Label, ...]]
    origin: str
    reference: Label | None = None
    contrast: Any = None

    @classmethod
    def of(cls, factor: Factor, weight: Array | None = None) -> "Tally":
        counts = np.bincount(factor.codes, weight)
        used = counts.nonzero()[0]
        labels = [factor.levels[i] for i in used.tolist()]
        declared = [factor.levels] if factor.has_own_order else []
        found = dict(zip(labels, counts[used].tolist(), strict=True))
        return cls(found, frozenset(declared), factor.origin, factor.reference, factor.contrast)

    def __add__(self, other: "Tally") -> "Tally":
        counts = add(self.counts, other.counts)
        orders = self.orders | other.orders
        return Tally(counts, orders, self.origin, self.reference, self.contrast)

    def declared(self) -> tuple[Label, ...] | None:
        """Return the categories' own order, if the parts agree on one."""
        return common_order(self.orders, self.counts)

    def levels(self) -> tuple[Label, ...]:
        """Return the levels that occur, the reference first."""
        order = self.declared() or in_order(self.counts)
        levels = tuple(level for level in order if level in self.counts)
        if self.reference is None:
            return levels
        # A number is a position, as in R. One such as 2010 can only be a label.
        is_position = type(self.reference) is int and 1 <= self.reference <= len(order)
        first = level_of(order[int(self.reference) - 1] if is_position else self.reference, levels)
        return (first, *(level for level in levels if level != first))

    def variable(self, name: str) -> Variable:
        """Return the factor as a variable of the model."""
        levels = self.levels()
        if isinstance(self.contrast, SizedContrast):
            return Variable(name, levels, self.contrast.for_levels(levels))
        return Variable(name, levels, self.contrast)


@dataclass(frozen=True)
class Moments:
    """A sample's size, mean, sum of squares and range, from those of its parts.

    Each part has (Σw, ȳ, the rounding error of ȳ, the variance, min y, max y). They are pooled
    without forming Σwy², where digits would cancel.
    """

    parts: list[tuple[float, ...]]

    @classmethod
    def of(cls, y: Array, weight: Array | None = None) -> "Moments":
        mean, size = np.average(y, weights=weight, returned=True)
        deviations = y - mean
        error = np.average(deviations, weights=weight)
        variance = np.average(deviations**2, weights=weight)
        return cls([(size, mean, error, variance, y.min(), y.max())])

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.parts + other.parts)

    @property
    def size(self) -> float:
        return float(sum(part[0] for part in self.parts))

    @property
    def mean(self) -> float:
        sizes, means, errors, *_ = np.transpose(self.parts)
        rough = np.average(means, weights=sizes)
        # The second term restores the last digit, which decides `x > mean(x)` for tied values.
        return float(rough + np.average(means - rough + errors, weights=sizes))

    @property
    def range(self) -> tuple[float, float]:
        *_, lows, highs = np.transpose(self.parts)
        return float(lows.min()), float(highs.max())

    def squares(self, about: float) -> float:
        """Return Σ w (y − about)²."""
        sizes, means, _, variances, *_ = np.transpose(self.parts)
        return float(sizes @ (variances + (means - about) ** 2))


@dataclass(frozen=True)
class Sample:
    """The values of an expression, part by part, without the missing ones."""

    parts: Source[Any]

    def total(self, function: Callable[[Array], Any]) -> Any:
        """Return the sum over the parts of a function of the values as numbers."""

        def of_part(values: Any) -> Any:
            if not len(values):
                return None
            x = numbers(values)
            if x.ndim != 1 or not np.isfinite(x).all():
                raise DataError("it needs one column of finite numbers")
            return function(x)

        total = self.parts.total(of_part)
        if total is None:
            raise DataError("every value is missing")
        return total

    def values(self) -> Array:
        self.parts.check_room(8 * int(self.moments.size), "This term")
        return np.concatenate(self.total(lambda x: [x]))

    @cached_property
    def moments(self) -> Moments:
        return self.total(Moments.of)

    def variance(self, ddof: float = 1, about: float | None = None) -> float:
        """Return Σ (x − about)² / (n − ddof), about the mean by default."""
        about = self.moments.mean if about is None else about
        return float(self.moments.squares(about) / np.float64(self.moments.size - ddof))

    def quantiles(self, probabilities: Sequence[float] | Array) -> list[float]:
        """Return R's default (type 7) quantiles, exactly, without gathering the values.

        The first pass takes every k-th order statistic of each part, which bounds each quantile
        between two of them. The second counts the values below that bracket and lists those in it.
        """
        if not len(probabilities):
            return []
        grid, steps, slack = self.total(_sketch)  # each value's rank is known to within `slack`
        grid, cumulative = _merged(grid, steps)
        grid = np.r_[-np.inf, grid, np.inf]
        cumulative = np.r_[0, cumulative]
        # R counts from 1, and that addition can round a rank to a whole number.
        ranks = (1 + (self.moments.size - 1) * np.asarray(probabilities, float)) - 1
        lows = grid[np.maximum(cumulative.searchsorted(np.floor(ranks) - slack) - 1, 0)]
        highs = grid[cumulative.searchsorted(np.ceil(ranks) + 1)]
        brackets = list(zip(lows, highs, strict=True))
        found = self.total(lambda x: tuple(_inside(x, *bracket) for bracket in brackets))
        return [_order_statistic(rank, *part) for rank, part in zip(ranks, found, strict=True)]


def _sketch(x: Array) -> tuple[list[Array], list[Array], int]:
    """Return every k-th order statistic, k for each, and the most that a rank can be off by."""
    step = len(x) // SKETCH + 1
    grid = np.sort(x)[step - 1 :: step].copy()
    return [grid], [np.full(len(grid), step)], step - 1


def _merged(values: list[Array], counts: list[Array]) -> tuple[Array, Array]:
    """Return the values of all parts in order, with their cumulative counts."""
    joined = np.concatenate(values)
    order = np.argsort(joined)
    return joined[order], np.concatenate(counts)[order].cumsum()


def _inside(x: Array, low: float, high: float) -> tuple[int, list[Array], list[Array]]:
    """Return how many values lie below a bracket, and those inside it with their counts."""
    values, counts = np.unique(x[(x >= low) & (x <= high)], return_counts=True)
    return int(np.count_nonzero(x < low)), [values], [counts]


def _order_statistic(rank: float, below: int, values: list[Array], counts: list[Array]) -> float:
    """Return the value at a fractional rank, counted from 0, by linear interpolation."""
    ascending, cumulative = _merged(values, counts)
    places = (below + cumulative).searchsorted([np.floor(rank), np.ceil(rank)], side="right")
    low, high = ascending[places]
    fraction = rank % 1
    return float(low if low == high else (1 - fraction) * low + fraction * high)
