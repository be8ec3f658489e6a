"""From the user's data to blocks: choose the rows, learn the terms, survey, then encode."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import pandas as pd

from glmlogit.compute.products import NARROW
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import MAX_PATTERNS, Block, collapse
from glmlogit.design.layout import lay_out
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataError, NoVariationError, counted, listing
from glmlogit.formula import inputs
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import columns_of
from glmlogit.frame import text, variables
from glmlogit.frame.outcome_scan import OutcomeReader, are_counts
from glmlogit.frame.specification import Selection, Specification

MIN_ROWS_A_PATTERN = 8  # with fewer, collapsing costs more than it saves
MIN_ROWS_TO_COLLAPSE = 2_000
MAX_SPELT_OUT = 300_000  # numbers; in so small a design, the overhead of factor codes dominates


@dataclass(frozen=True)
class RowCounts:
    """How many rows were fitted, and how many were left out for which columns."""

    rows: int
    dropped: int
    missing: dict[str, int]
    fractional_weights: bool


@dataclass(frozen=True)
class ModelFrame:
    """The fitted rows: as tables, as blocks part for part, and as compactly as the fit allows."""

    selections: Source[Selection]
    blocks: Source[Block]
    compact: Source[Block]

    @property
    def tables(self) -> Source[Columns]:
        return self.selections.view(attrgetter("table"))

    def under(self, design: WorkingBasis, compact: Source[Block]) -> "ModelFrame":
        """Return the rows under the design that fitting ended with, whose blocks are `compact`."""
        if self.blocks is self.compact:
            return replace(self, blocks=compact, compact=compact)
        return replace(
            self, blocks=self.blocks.view(partial(Block.under, design=design)), compact=compact
        )

    def index(self) -> pd.Index:
        return join_labels(list(self.tables.map(attrgetter("index"))))

    def dropped(self) -> pd.Index:
        def labels(part: Selection) -> pd.Index:
            return part.table.labels[:0] if part.dropped is None else part.dropped

        return join_labels(list(self.selections.map(labels)))


def join_labels(parts: list[pd.Index]) -> pd.Index:
    return parts[0].append(parts[1:]) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Prepared:
    recipe: Recipe
    design: WorkingBasis
    rows: ModelFrame
    census: RowCounts
    notes: list[Warning]


def prepare(
    spec: Specification,
    reader: OutcomeReader,
    tables: Source[Columns],
    penalised: bool,
    strict: bool,
) -> Prepared:
    """Return the data ready to fit. If `strict`, a missing value is an error."""
    selections = _select_and_learn(spec, tables)
    fitted = selections.view(attrgetter("table"))
    rows, dropped, missing, seen, surveys, kinds, untidy = selections.total(
        partial(_survey, spec, reader)
    )
    _check_rows(rows, dropped, missing, strict)
    try:
        response, notes = reader.decide(spec, seen)
        coding, doubts = variables.decide(spec, surveys)
    except NoVariationError as error:
        cause = f" Missing values left out {counted(dropped, 'row')}: {missing_by_column(missing)}."
        raise DataError(f"{error}{cause if dropped else ''}") from None
    spellings = text.spellings(untidy, fitted)
    doubts += text.merged_spellings(spellings, columns_of(spec.formula.outcome, *spec.predictors))
    for name in spellings.keys() & columns_of(spec.formula.outcome)[:1]:
        response = replace(response, classes=text.as_in_data(response.classes, spellings[name]))
    spec.evaluator.inputs.update(inputs.decide(kinds))
    equations = reader.equations(response)
    one_outcome_a_row = response.has_labels and not penalised
    variables.check_size(coding, equations, rows if one_outcome_a_row else None)
    layout = lay_out(coding)
    if tables.resident:
        variables.check_memory(layout, rows)
    design = variables.centred_design(coding, layout, surveys)
    recipe = Recipe(spec, response, coding)
    blocks = fitted.view(partial(recipe.block, design))
    classes = len(response.classes) if response.several_classes else 0
    if response.can_collapse and _has_few_patterns(recipe, rows // max(classes, 1)):
        compact = collapse(blocks, design, classes)
    else:
        blocks = compact = fitted.transform(partial(recipe.block, design))
        is_small = layout.size <= NARROW and rows * layout.size < MAX_SPELT_OUT
        if blocks.resident and layout.pieces and is_small:
            compact = blocks.transform(lambda block: replace(block, X=block.X.spelt_out()))
    census = RowCounts(rows, dropped, missing, bool(seen["fractional weights"]))
    return Prepared(recipe, design, ModelFrame(selections, blocks, compact), census, notes + doubts)


def _select_and_learn(spec: Specification, tables: Source[Columns]) -> Source[Selection]:
    """Return the rows to fit, having learnt the terms on them."""
    undecided = spec.evaluator.is_undecided(spec.nodes)
    # Rows that aren't in memory are chosen anew on each pass, and mustn't change while learning.
    chooser = replace(spec, evaluator=Evaluator()) if undecided else spec
    selections = tables.transform(chooser.select)
    spec.evaluator.learn(spec.nodes, selections.view(attrgetter("table")))
    return tables.transform(spec.select) if undecided else selections


def _survey(spec: Specification, reader: OutcomeReader, part: Selection) -> tuple[Any, ...]:
    table, dropped = part.table, part.dropped_count
    if not len(table):
        return 0, dropped, part.missing, None, None, None, None
    spec.offset(table)  # only to check it, before anything is built
    surveys = tuple(variables.survey(spec, node, table) for node in spec.formula.variables)
    weight = spec.amount("weights", table)
    seen = reader.scan(spec, table, weight)
    seen["fractional weights"] = weight is not None and not are_counts(weight)
    untidy = text.untidy(table, spec.columns)
    return len(table), dropped, part.missing, seen, surveys, spec.survey_inputs(table), untidy


def _check_rows(rows: int, dropped: int, missing: dict[str, int], strict: bool) -> None:
    if dropped and strict:
        raise DataError(
            f"Values are missing in {counted(dropped, 'row')}: {missing_by_column(missing)}. Fill "
            "them in, or use missing='drop' to leave those rows out."
        )
    if dropped and not rows:
        raise DataError(f"No row is complete. Values are missing in {missing_by_column(missing)}.")
    if not rows:
        raise DataError("The data has no rows, or none with a weight and trials above zero.")


def missing_by_column(missing: dict[str, int]) -> str:
    ranked = sorted(missing.items(), key=lambda item: -item[1])
    return listing([f"{name} ({count:,})" for name, count in ranked], 8, quote=False) or "a term"


def _has_few_patterns(recipe: Recipe, rows: int) -> bool:
    """Return whether the model has only factors, and the rows repeat a few patterns of them."""
    coded = recipe.coding.variables
    if rows < MIN_ROWS_TO_COLLAPSE or recipe.spec.offsets or not all(v.levels for v in coded):
        return False
    patterns = math.prod(variable.size(False) for variable in coded)
    return 1 < patterns <= min(rows / MIN_ROWS_A_PATTERN, MAX_PATTERNS)
