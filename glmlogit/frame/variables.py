"""What the fitted rows show of each variable: its levels, or its range and a central value."""

from typing import Any, NamedTuple

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, bounds
from glmlogit.errors import DataError, FormulaError, NoVariationError, counted, listing
from glmlogit.formula.coding import MAX_COEFFICIENTS, Coding, Variable
from glmlogit.formula.sample import Tally
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import label
from glmlogit.frame import text
from glmlogit.frame.specification import LARGEST, Specification

MIN_IDENTIFIERS = 100  # fewer levels, one to a row, may be a small table of groups
FIRST_ROWS = 4096  # if every level occurs in so many rows, the rest need not be counted


class Span(NamedTuple):
    """The range of a numeric column, and a value near its middle."""

    low: float
    high: float
    centre: float


Scan = dict[Any, Any]  # parts that differ in kind or width add up to several keys


def scan_variable(spec: Specification, node: Node, table: Columns) -> Scan:
    """Return {"levels": tally} for a factor, or {width: [each column's span]} for numbers."""
    width = None
    if node.kind == "column" and isinstance(table.columns[node.value], np.ndarray):
        spans = [_column_span(table, node.value)]
    else:
        value = spec.value(node, table)
        if isinstance(value, Factor):
            return {"levels": _tally(node, value)}
        if value.ndim == 2:
            width = len(value)
        spans = [Span(*bounds(row), _central(row)) for row in np.atleast_2d(value)]
    for span in spans:
        if not -LARGEST < span.low <= span.high < LARGEST:
            spec.check_finite(node, table, spec.numbers(node, table))
    return {width: [spans]}


def _column_span(table: Columns, name: str) -> Span:
    """Reuse the bounds that the search for missing values found, and copy only a few rows."""
    few = table
    if table.rows is not None:
        few = table.take(np.arange(0, len(table), len(table) // 15 + 1))
    return Span(*table.bounds(name), _central(np.asarray(few[name])))


def pooled_span(scan: Scan, variable: Variable, column: int) -> Span:
    """Return the span over all parts of one of a numeric variable's columns."""
    spans = [of_part[column] for of_part in scan[variable.width]]
    if len(spans) == 1:
        return spans[0]
    lows, highs, centres = zip(*spans, strict=True)
    return Span(min(lows), max(highs), sorted(centres)[len(centres) // 2])


def _tally(node: Node, factor: Factor) -> Tally:
    if len(factor) > FIRST_ROWS > 8 * len(factor.levels) and not text.may_be_disguised(factor):
        tally = Tally.of(factor[:FIRST_ROWS])
        if len(tally.counts) == len(factor.levels):  # how often each occurs doesn't matter
            return tally
    tally = Tally.of(factor)
    if len(tally.counts) > MAX_COEFFICIENTS:
        _factor(node, tally)  # refuses it, before the parts' tallies grow
    return tally


def _central(x: Array) -> float:
    # A value of the data is a better centre than the mean: outliers don't move it, subtracting
    # it from its neighbours is exact, and a rare indicator stays mostly zero.
    few = sorted(x[:: len(x) // 16 + 1].tolist())
    return float(few[len(few) // 2])


def _factor(node: Node, tally: Tally) -> Variable:
    """Return a factor as a variable of the model, or refuse it."""
    name = label(node)
    if tally.origin == "text" and node.kind == "column":
        text.refuse_disguised(name, tally)
    if len(tally.counts) > MAX_COEFFICIENTS:
        raise DataError(
            f"{name!r} has more than {MAX_COEFFICIENTS:,} levels ({listing(tally.counts, 3)}), "
            f"which is the limit on coefficients. gl.glm can absorb its effects, as in "
            f"'y ~ x | {name}'. If it identifies rows, take it out of the "
            f"formula with - {node.text}, or use it as cluster=."
        )
    try:
        variable = tally.variable(name)
        variable.reference  # noqa: B018  (a contrast's base level must exist)
    except DataError as error:
        raise DataError(f"In {node.text}, the reference {error}") from None
    if len(tally.counts) == 1:
        raise NoVariationError(
            f"{name!r} has only one level, {listing(tally.counts)}, in the fitted rows, so it has "
            "no effect to estimate. Take it out of the formula."
        )
    return variable


def decide(spec: Specification, scans: tuple[Scan, ...]) -> tuple[Coding, list[Warning]]:
    """Return how the variables are coded, and what the user should know of their levels."""
    fallback = {variable.name: variable for variable in spec.fallback}
    variables, notes = [], []
    for node, scan in zip(spec.formula.variables, scans, strict=True):
        name = label(node)
        if len(scan) > 1:
            raise DataError(f"{name!r} holds numbers in some parts of the data and text in others.")
        if "levels" not in scan:
            variables.append(Variable(name, width=next(iter(scan))))
        elif name in fallback and len(scan["levels"].counts) == 1:
            variables.append(fallback[name])
        else:
            variables.append(_factor(node, scan["levels"]))
            declared = scan["levels"].origin != "text" or node.calls("ifelse", "fillna")
            notes += text.level_warnings(name, scan["levels"], declared)
    return spec.coding(tuple(variables)), notes


def check_size(coding: Coding, equations: int, labelled_rows: int | None) -> None:
    """Refuse a model past the limits, or with a level for each of its `labelled_rows`."""
    sizes = coding.sizes
    if sum(sizes) * equations > MAX_COEFFICIENTS:
        term = coding.products[int(np.argmax(sizes))][0]
        raise DataError(
            f"The model has {counted(sum(sizes) * equations, 'coefficient')}, and the limit is "
            f"{MAX_COEFFICIENTS:,}. Its largest term is {coding.term_names[term]!r}, with "
            f"{counted(max(sizes), 'column')}. Merge rare levels, leave terms out, or in gl.glm "
            "absorb large factors, as in 'y ~ x | firm + year'."
        )
    for variable in coding.variables:
        if variable.levels and MIN_IDENTIFIERS <= len(variable.levels) == labelled_rows:
            raise DataError(
                f"{variable.name!r} has a different level in each row "
                f"({listing(variable.levels, 3)}), so it identifies rows and explains nothing. "
                "Take it out of the formula."
            )
    if len(set(coding.names)) < len(coding.names):
        twice = next(name for name in coding.names if coding.names.count(name) > 1)
        raise FormulaError(f"Two coefficients would be called {twice!r}. Rename a column or level.")
