"""The rows of Table 1 for one column: its counts, its means or its medians."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Factor
from glmlogit.inference.baseline import summaries, tests
from glmlogit.inference.baseline.cohort import Cohort
from glmlogit.inference.baseline.summaries import Crosstab, Values
from glmlogit.report import numbers

SKEWED = 2  # an exponential distribution's skewness; beyond it, a mean describes few of the rows
SD = "SD = standard deviation"
QUARTILES = "Q1, Q3 = first and third quartiles"

Unit = Literal["days", "date"] | None  # a date is given in days since 1970


@dataclass(frozen=True)
class Characteristic:
    """A column as the table shows it. Each list has an entry for all rows, then one for each group.

    `cells` and `figures` are by level, or under None for numbers.
    """

    statistic: str
    cells: dict[Any, list[str]]
    figures: dict[Any, list[dict[str, float]]]
    missing: list[float]
    smd: float
    test: tests.Test
    abbreviations: str = ""


def of_levels(cohort: Cohort, factor: Factor, tested: bool) -> Characteristic:
    by_group = Crosstab.of(cohort, factor)
    table = by_group.with_overall() if cohort.by else by_group
    cells = {}
    figures = {}
    for level, counts, shares in zip(factor.levels, table.counts.T, table.shares.T, strict=True):
        pairs = list(zip(counts.tolist(), shares.tolist(), strict=True))
        cells[level] = [_count(n, share) for n, share in pairs]
        figures[level] = [{"n": n, "percent": 100 * share} for n, share in pairs]
    smd = summaries.smd_of_levels(by_group.shares) if len(cohort.groups.levels) > 1 else math.nan
    test = tests.of_levels(cohort, factor, by_group) if tested else tests.NO_TEST
    return Characteristic("n (%)", cells, figures, table.missing.tolist(), smd, test)


def _count(n: float, share: float) -> str:
    return "0" if math.isnan(share) else f"{numbers.count(n)} ({numbers.share(share)})"


def of_numbers(
    cohort: Cohort, x: Array, unit: Unit, by_median: bool | None, digits: int | None, tested: bool
) -> Characteristic:
    """`by_median` is None to let the skewness decide."""
    is_date = unit == "date"
    whole = Values.of(cohort, x, slice(None))
    groups = [Values.of(cohort, x, rows) for rows in cohort.members] if cohort.by else []
    shown = [whole, *groups]
    figures = [{"n": values.n, "mean": values.mean, "sd": values.sd} for values in shown]
    by_median = is_date or (abs(whole.skewness) > SKEWED if by_median is None else by_median)
    if by_median:
        for figure, values in zip(figures, shown, strict=True):
            figure.update(zip(("q1", "median", "q3"), values.quartiles, strict=True))
        q1, median, q3 = whole.quartiles
        decimals = _decimals(median, q3 - q1) if digits is None else digits
        cells = [_median(values.quartiles, None if is_date else decimals) for values in shown]
    else:
        decimals = _decimals(whole.mean, whole.sd) if digits is None else digits
        cells = [_mean(values, decimals) for values in shown]
    test = tests.NO_TEST
    if tested:
        test = tests.of_ranks(cohort, x) if by_median else tests.of_means(cohort, x, groups)
    statistic = "median (Q1 to Q3)" if by_median else "mean (SD)"
    return Characteristic(
        f"in days, {statistic}" if unit == "days" else statistic,
        {None: cells},
        {None: figures},
        [values.missing for values in shown],
        summaries.smd_of_numbers(groups) if len(groups) > 1 else math.nan,
        test,
        QUARTILES if by_median else SD,
    )


def _decimals(centre: float, spread: float) -> int:
    """Return 1, or the decimals that show the spread, and two digits of values below a half."""
    size = np.fmax(abs(centre), spread)
    for_size = 1 - math.floor(math.log10(size)) if 0 < size < 0.5 else 1
    for_spread = -math.floor(math.log10(spread)) if spread > 1e-12 * size else 1
    return max(for_size, for_spread)


def _fixed(x: float, decimals: int) -> str:
    return f"{x:.3e}" if abs(x) >= numbers.HUGE**2 else f"{x:z.{decimals}f}"


def _mean(values: Values, decimals: int) -> str:
    if not values.n:
        return ""
    mean = _fixed(values.mean, decimals)
    return mean if math.isnan(values.sd) else f"{mean} ({_fixed(values.sd, decimals)})"


def _median(quartiles: Array, decimals: int | None) -> str:
    """Write the quartiles to some decimals, or if there are none, as dates."""
    if np.isnan(quartiles).any():
        return ""
    if decimals is None:
        q1, median, q3 = (str(pd.Timestamp(math.floor(x), unit="D").date()) for x in quartiles)
    else:
        q1, median, q3 = (_fixed(x, decimals) for x in quartiles)
    return f"{median} ({q1} to {q3})"
