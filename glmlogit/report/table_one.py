"""Table 1: the characteristics of the rows, in all and by group."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.data.columns import Column, Dates, Factor, as_label
from glmlogit.data.labels import level_name
from glmlogit.data.parts import join_as_factor
from glmlogit.errors import DataError, GlmError, counted, having, listing, warn
from glmlogit.formula.sample import Tally
from glmlogit.frame.text import level_warnings, refuse_disguised
from glmlogit.inference.baseline.cohort import Cohort
from glmlogit.report import characteristics, numbers
from glmlogit.report.characteristics import Characteristic, Unit
from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.table import Table
from glmlogit.report.wording import Wording

MAX_LEVELS = 100
MAX_LEVELS_UNASKED = 30  # a column with more may be of names or identifiers
FIGURES = ("n", "missing", "percent", "mean", "sd", "median", "q1", "q3", "smd", "p_value", "test")


@dataclass(frozen=True)
class Choices:
    """What to show. `columns` were named by the user if `are_asked`."""

    columns: Sequence[str]
    are_asked: bool
    categorical: Collection[str]
    median: bool | Collection[str] | None  # for all or some columns; None lets the skewness decide
    p_values: bool
    digits: int | None
    wording: Wording

    def by_median(self, name: str) -> bool | None:
        return self.median if isinstance(self.median, bool | None) else name in self.median


def table(cohort: Cohort, choices: Choices, notes: Sequence[str]) -> Table:
    if choices.p_values and len(cohort.groups.levels) < 2:
        raise GlmError("p_values=True compares groups, so it needs by= with two values or more.")
    read = {name: _characteristic(cohort, name, choices) for name in choices.columns}
    found = {name: x for name, x in read.items() if x}
    skipped = [name for name in read if name not in found]
    if not found:
        raise GlmError("There is no column to describe. Name some, as in columns=['age', 'sex'].")
    wording = choices.wording
    groups = _group_names(cohort, wording)
    extras = ["SMD"] * (len(groups) > 2) + ["p"] * choices.p_values
    sizes = np.bincount(cohort.groups.codes, cohort.frequency).tolist()
    sizes = [sum(sizes), *sizes][: len(groups)]
    headers = ["Variable", *(f"N = {numbers.count(size)}" for size in sizes), *extras]
    rows = [row for name, x in found.items() for row in _rows(name, x, len(extras), wording)]
    title = "Baseline characteristics" + (f", by {wording.column(cohort.by)}" if cohort.by else "")
    said = [" ".join(_legend(found, len(groups) - 1)), *_tests(cohort, found, wording)]
    said.append(" ".join([*notes, *_on_rows(cohort, skipped, wording)]))
    spans = ["", *groups, *[""] * len(extras)]
    layout = TableLayout([title], headers, rows, list(filter(None, said)), spans)
    return Table(layout, _frame(found, groups, wording))


def _characteristic(cohort: Cohort, name: str, choices: Choices) -> Characteristic | None:
    """Return a column's figures, or None if it was not asked for and has too many levels."""
    column = cohort.column(name)
    if _has_levels(name, column, choices):
        factor = join_as_factor([column]) if not isinstance(column, Factor) else column
        if not choices.are_asked and len(factor.levels) > MAX_LEVELS_UNASKED:
            return None
        _check_levels(name, factor, name in choices.categorical)
        return characteristics.of_levels(cohort, factor, choices.p_values)
    x = column.days() if isinstance(column, Dates) else np.asarray(column, float)
    if np.isinf(x).any():
        raise DataError(f"Column {name!r} has infinite values. Correct them, or make them NaN.")
    return characteristics.of_numbers(
        cohort, x, _unit(column), choices.by_median(name), choices.digits, choices.p_values
    )


def _unit(column: Column) -> Unit:
    if not isinstance(column, Dates):
        return None
    return "days" if column.values.dtype.kind == "m" or column.values.dtype == object else "date"


def _has_levels(name: str, column: Column, choices: Choices) -> bool:
    """Numbers are levels if they are two whole codes, such as 0 and 1, or if all have labels."""
    if isinstance(column, Factor) or name in choices.categorical:
        return True
    if isinstance(column, Dates) or (choices.median is not True and choices.by_median(name)):
        return False

    def are_codes(values: Any) -> bool:
        distinct = [as_label(x) for x in pd.unique(values)[: MAX_LEVELS + 2] if x == x]
        if len(distinct) <= 2 and all(isinstance(x, int) and abs(x) < 10 for x in distinct):
            return True
        return all(level_name(choices.wording.labels, [name], x) for x in distinct)

    return are_codes(column[:1000]) and are_codes(column)  # the first rows usually settle it


def _check_levels(name: str, factor: Factor, is_declared: bool) -> None:
    if factor.origin == "text" and not is_declared:
        tally = Tally.of(factor[factor.codes >= 0])
        refuse_disguised(name, tally, way_out="list it in categorical=")
        for note in level_warnings(name, tally, declared=False):
            warn(note)
    if len(factor.levels) > MAX_LEVELS:
        raise DataError(
            f"Column {name!r} has {len(factor.levels):,} levels, and Table 1 shows at most "
            f"{MAX_LEVELS}. Group them, or leave it out."
        )


def _group_names(cohort: Cohort, wording: Wording) -> list[str]:
    by = cohort.by
    if by is None:
        return ["Overall"]

    def name(level: Any) -> str:
        text = wording.value(by, level)
        is_bare = not isinstance(level, str) and text == str(level)
        return having(wording.column(by), text) if is_bare or text in ("", "Overall") else text

    return ["Overall", *map(name, cohort.groups.levels)]


def _rows(name: str, found: Characteristic, extras: int, wording: Wording) -> Iterator[Row]:
    smd = "" if math.isnan(found.smd) else f"{found.smd:.2f}"
    comparison = [smd, numbers.p_value(found.test[1])][:extras]
    own = found.cells.get(None, [""] * len(found.missing))
    yield Row(f"{wording.column(name)}, {found.statistic}", [*own, *comparison])
    for level, cells in found.cells.items():
        if level is not None:
            yield Row(wording.value(name, level), cells, indent=1)
    if found.missing[0]:
        yield Row("Missing", [numbers.count(n) for n in found.missing], indent=1)


def _legend(found: Mapping[str, Characteristic], groups: int) -> Iterator[str]:
    shown = {x.abbreviations for x in found.values()}
    meanings = [text for text in (characteristics.SD, characteristics.QUARTILES) if text in shown]
    if groups > 1:
        pairs = ", averaged over the pairs of groups" if groups > 2 else ""
        meanings.append(f"SMD = absolute standardised mean difference{pairs}")
    if meanings:
        yield "; ".join(meanings) + "."
    if any(x.missing[0] for x in found.values()):
        yield "Percentages and other figures are of the values that are not missing."


def _tests(cohort: Cohort, found: Mapping[str, Characteristic], wording: Wording) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for name, x in found.items():
        if not math.isnan(x.test[1]):
            users.setdefault(x.test[0], []).append(wording.column(name))
    if users:
        used = (f"{test} ({listing(names, 30, False)})" for test, names in users.items())
        independent = "" if cohort.survey else " They take the observations as independent."
        yield f"Tests: {'; '.join(used)}.{independent}"


def _on_rows(cohort: Cohort, skipped: list[str], wording: Wording) -> Iterator[str]:
    if cohort.weights and cohort.survey:
        yield "Counts are unweighted; the other figures use the sampling weights."
    elif cohort.weights:
        yield f"The weights are taken as counts, in {counted(cohort.size, 'row')}."
    if cohort.dropped:
        needed = ("weight" if x == cohort.weights else wording.column(x) for x in cohort.incomplete)
        yield f"Left out {counted(cohort.dropped, 'row')} with missing {' or '.join(needed)}."
    if skipped:
        names = listing(skipped, 10, quote=False)
        yield f"Left out for having over {MAX_LEVELS_UNASKED} levels: {names}."


def _frame(
    found: Mapping[str, Characteristic], groups: list[str], wording: Wording
) -> pd.DataFrame:
    """Return a row for each variable, level and group, without the columns that don't apply."""
    records = [
        {"variable": wording.column(name), "group": group, "missing": missing}
        | {"level": None if level is None else wording.value(name, level)}
        | {"smd": x.smd, "test": x.test[0] or None, "p_value": x.test[1]}
        | figure
        for name, x in found.items()
        for level, figures in x.figures.items()
        for group, missing, figure in zip(groups, x.missing, figures, strict=True)
    ]
    frame = pd.DataFrame(records, columns=["variable", "level", "group", *FIGURES])
    return frame.drop(columns=[name for name in FIGURES if frame[name].isna().all()])
