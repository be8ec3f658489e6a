"""The first step of a fit: choose the rows, learn the terms, and scan the rows in one pass."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, check_distinct
from glmlogit.errors import DataError, NoVariationError, counted
from glmlogit.formula import inputs
from glmlogit.formula.coding import Coding
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import columns_of
from glmlogit.frame import cells, text, variables
from glmlogit.frame.outcome import Outcome
from glmlogit.frame.outcome_scan import OutcomeReader, are_counts
from glmlogit.frame.rows import RowCounts, Selection, check_rows, missing_by_column
from glmlogit.frame.specification import Specification


@dataclass(frozen=True)
class FrameScan:
    """The rows to fit, and what they show of the outcome and of each variable."""

    selections: Source[Selection]
    row_counts: RowCounts
    outcome: Outcome
    coding: Coding
    variables: tuple[variables.Scan, ...]
    notes: list[Warning]


def scan_frame(
    spec: Specification, reader: OutcomeReader, tables: Source[Columns], strict: bool
) -> FrameScan:
    """Return what the data shows. If `strict`, a missing value is an error."""
    selections = _select_and_learn(spec, tables)
    sums = selections.total(partial(_scan_part, spec, reader))
    fractional = "outcome" in sums and bool(sums["outcome"]["fractional weights"])
    counts = RowCounts(
        sums["rows"], sums["dropped"], sums["missing"], fractional, sums["further cells"]
    )
    check_rows(counts, strict)
    try:
        outcome, notes = reader.decide(spec, sums["outcome"])
        coding, on_levels = variables.decide(spec, sums["variables"])
    except NoVariationError as error:
        rows = counted(counts.dropped, "row")
        cause = f" Missing values left out {rows}: {missing_by_column(counts.missing)}."
        raise DataError(f"{error}{cause if counts.dropped else ''}") from None
    notes += on_levels
    if spec.roles.survey and spec.roles.weights:  # even if they are whole numbers
        outcome = replace(outcome, weighting="sampling")
    spec.evaluator.inputs.update(inputs.decide(sums["inputs"]))

    if sums["untidy"]:
        spellings = text.spellings(sums["untidy"], selections.view(attrgetter("table")))
        public = columns_of(spec.formula.outcome, *spec.predictors)
        notes += text.merged_spellings(spellings, public)
        for name in spellings.keys() & columns_of(spec.formula.outcome)[:1]:
            outcome = replace(outcome, classes=text.as_in_data(outcome.classes, spellings[name]))
    return FrameScan(selections, counts, outcome, coding, sums["variables"], notes)


def _select_and_learn(spec: Specification, tables: Source[Columns]) -> Source[Selection]:
    """Return the rows to fit, having learnt the terms on them."""
    calls = [node for node in spec.nodes if node.kind != "column"]
    undecided = spec.evaluator.is_undecided(calls)
    # Rows outside memory are selected again on each pass. An evaluator that learns nothing
    # selects the same ones every time.
    unlearnt = replace(spec, evaluator=Evaluator()) if undecided else spec
    selections = tables.transform(unlearnt.complete)
    spec.evaluator.learn(calls, selections.view(attrgetter("table")))
    return tables.transform(spec.select) if undecided or spec.counts_classes else selections


def _scan_part(spec: Specification, reader: OutcomeReader, part: Selection) -> dict[str, Any]:
    table = part.table
    sums: dict[str, Any] = {
        "rows": len(table),
        "dropped": part.dropped_count,
        "missing": part.missing,
        "further cells": int((~cells.firsts(table)).sum()) if spec.counts_classes else 0,
    }
    if not len(table):
        return sums
    spec.offset(table)  # only to check it, before anything is built
    nodes = spec.formula.variables
    sums["variables"] = tuple(variables.scan_variable(spec, node, table) for node in nodes)
    weight = spec.amount("weights", table)
    sums["outcome"] = reader.scan(spec, table, weight)
    sums["outcome"]["fractional weights"] = weight is not None and not are_counts(weight)
    sums["untidy"] = text.untidy(table, spec.columns)
    for name in spec.roles.cluster_columns:
        check_distinct(f"The cluster {name!r}", table[name])
    sums["inputs"] = inputs.scan(table, spec.predictors + spec.random_variables)
    return sums
