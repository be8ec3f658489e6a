"""What the fitted rows show of each variable: its levels, or its range and a central value."""

import math
from typing import Any

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Factor, bounds
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.layout import ColumnLayout, Monomial
from glmlogit.errors import DataError, FormulaError, NoVariationError, counted, listing
from glmlogit.formula.coding import MAX_COEFFICIENTS, Coding, Variable
from glmlogit.formula.sample import Tally
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import label
from glmlogit.frame import text
from glmlogit.frame.specification import LARGEST, Specification

MAX_STORED = 2**31  # numbers held in memory: 16 GB
MIN_IDENTIFIERS = 100  # fewer levels, one to a row, may be a small table of groups

FIRST_ROWS = 4096  # these usually show every level

Span = tuple[float, float, float]  # smallest, largest, central


def survey(spec: Specification, node: Node, table: Columns) -> dict[int | str | None, Any]:
    """Return a tally under the key "levels", or the columns' spans under the basis's width."""
    if node.kind == "column" and isinstance(table.columns[node.value], np.ndarray):
        few = (
            table.take(np.arange(0, len(table), len(table) // 15 + 1))
            if table.rows is not None
            else table
        )
        width, spans = None, [(*table.bounds(node.value), _central(np.asarray(few[node.value])))]
    elif isinstance(value := spec.value(node, table), Factor):
        return {"levels": _tally(node, value)}
    else:
        width = len(value) if value.ndim == 2 else None
        spans = [(*bounds(row), _central(row)) for row in np.atleast_2d(value)]
    if not all(low > -LARGEST and high < LARGEST for low, high, _ in spans):
        spec.check_finite(node, table, spec.numbers(node, table))
    return {width: [spans]}


def _tally(node: Node, factor: Factor) -> Tally:
    if len(factor) > FIRST_ROWS > 8 * len(factor.levels) and not text.may_be_disguised(factor):
        tally = Tally.of(factor[:FIRST_ROWS])
        if len(tally.counts) == len(factor.levels):  # how often each occurs doesn't matter
            return tally
    tally = Tally.of(factor)
    if len(tally.counts) > MAX_COEFFICIENTS:
        _variable(node, {"levels": tally})  # refuses it, before the parts' tallies grow
    return tally


def _central(x: Array) -> float:
    # A value of the data is a better centre than the mean: outliers don't move it, subtracting
    # it from its neighbours is exact, and a rare indicator stays mostly zero.
    few = sorted(x[:: len(x) // 16 + 1].tolist())
    return float(few[len(few) // 2])


def _variable(node: Node, found: dict[Any, Any]) -> tuple[Variable, list[Warning]]:
    name = label(node)
    if len(found) > 1:
        raise DataError(f"{name!r} holds numbers in some parts of the data and text in others.")
    if "levels" not in found:
        return Variable(name, width=next(iter(found))), []
    tally: Tally = found["levels"]
    if tally.origin == "text" and node.kind == "column":
        text.refuse_disguised(name, tally)
    if len(tally.counts) > MAX_COEFFICIENTS:
        raise DataError(
            f"{name!r} has more than {MAX_COEFFICIENTS:,} levels ({listing(tally.counts, 3)}), "
            f"which is the limit on coefficients. If it identifies rows, take it out of the "
            f"formula with - {node.text}, or use it as cluster=."
        )
    try:
        variable = Variable(name, tally.levels(), tally.contrast)
        variable.reference  # noqa: B018  (a contrast's base level must exist)
    except DataError as error:
        raise DataError(f"In {node.text}, the reference {error}") from None
    if len(tally.counts) == 1:
        raise NoVariationError(
            f"{name!r} has only one level, {listing(tally.counts)}, in the fitted rows, so it has "
            "no effect to estimate. Take it out of the formula."
        )
    declared = tally.origin != "text" or node.calls("ifelse", "fillna")
    return variable, text.doubts(name, tally, declared=declared)


def _is_one_level(found: dict[Any, Any]) -> bool:
    return "levels" in found and len(found["levels"].counts) == 1


def decide(spec: Specification, surveys: tuple[Any, ...]) -> tuple[Coding, list[Warning]]:
    formula = spec.formula
    decided = [
        (spec.fallback[v], []) if spec.fallback and _is_one_level(found) else _variable(node, found)
        for v, (node, found) in enumerate(zip(formula.variables, surveys, strict=True))
    ]
    coding = Coding(tuple(variable for variable, _ in decided), formula.terms, formula.intercept)
    return coding, [note for _, notes in decided for note in notes]


def check_size(coding: Coding, equations: int, identifiers: int | None) -> None:
    """Refuse a model past the limits. `identifiers` levels would give every outcome its own."""
    sizes = [coding.size(product) for _, product in coding.products]
    if sum(sizes) * equations > MAX_COEFFICIENTS:
        term = coding.products[int(np.argmax(sizes))][0]
        raise DataError(
            f"The model has {counted(sum(sizes) * equations, 'coefficient')}, and the limit is "
            f"{MAX_COEFFICIENTS:,}. Its largest term is {coding.term_names[term]!r}, with "
            f"{counted(max(sizes), 'column')}. Merge rare levels, or leave terms out."
        )
    for variable in coding.variables:
        if variable.levels and MIN_IDENTIFIERS <= len(variable.levels) == identifiers:
            raise DataError(
                f"{variable.name!r} has a different level in each row "
                f"({listing(variable.levels, 3)}), so it identifies rows and explains nothing. "
                "Take it out of the formula."
            )
    if len(set(coding.names)) < len(coding.names):
        twice = next(name for name in coding.names if coding.names.count(name) > 1)
        raise FormulaError(f"Two coefficients would be called {twice!r}. Rename a column or level.")


def check_memory(layout: ColumnLayout, rows: int) -> None:
    if (columns := len(layout.dense) + len(layout.multipliers)) * rows > MAX_STORED:
        raise DataError(
            f"{rows:,} rows of {columns:,} numeric columns are more than the limit of 16 GB in "
            "memory. Save the data as Parquet and pass its path, which is read a block at a time."
        )


def centred_design(coding: Coding, layout: ColumnLayout, surveys: tuple[Any, ...]) -> WorkingBasis:
    """Return the design with its columns' centres, and bounds on their sizes."""

    def span(monomial: Monomial) -> Span:
        low = high = centre = 1.0
        for v, row in monomial:
            parts = [spans[row] for spans in surveys[v][coding.variables[v].width]]
            lows, highs, centres = zip(*parts, strict=True)
            corners = [a * b for a in (low, high) for b in (min(lows), max(highs))]
            low, high, centre = (
                min(corners),
                max(corners),
                centre * sorted(centres)[len(parts) // 2],
            )
        if not (low == high == 0 or 1 / LARGEST < max(-low, high) < LARGEST):
            name = ":".join(coding.variables[v].name for v, _ in monomial)
            raise DataError(f"The values of {name!r} are too large or too small. Change its unit.")
        return low, high, centre if monomial and coding.intercept else 0.0

    spans = [span(monomial) for monomial in layout.dense]
    extent = np.ones(layout.size + 1)
    extent[layout.dense_raw] = [
        max(high - centre, centre - low, 1e-7 * abs(centre)) or 1 for low, high, centre in spans
    ]
    for piece in layout.pieces:
        if piece.multiplier is not None:
            extent[piece.columns] = (
                max(map(math.fabs, span(layout.multipliers[piece.multiplier])[:2])) or 1
            )
    return WorkingBasis(
        layout, np.array([centre for *_, centre in spans]), extent[:-1], layout.contrasts
    )
