"""From the model frame to blocks that are ready to fit."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import pandas as pd

from glmlogit.compute.products import NARROW
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns
from glmlogit.data.parts import join_labels
from glmlogit.data.sources.base import Dataset
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block, collapse
from glmlogit.design.centring import centred_basis
from glmlogit.design.layout import ColumnLayout, lay_out
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataError
from glmlogit.frame.outcome_scan import OutcomeReader
from glmlogit.frame.rows import RowCounts, Selection
from glmlogit.frame.scan import FrameScan
from glmlogit.frame.specification import Specification
from glmlogit.frame.variables import check_size

MIN_ROWS_A_PATTERN = 8  # with fewer, collapsing costs more than it saves
MIN_ROWS_TO_COLLAPSE = 2_000
MAX_PATTERNS = 200_000
MAX_DENSE = 300_000  # numbers; in so small a design, the overhead of factor codes dominates
MAX_STORED = 2**31  # numbers held in memory: 16 GB


@dataclass(frozen=True)
class ModelFrame:
    """Complete rows: as tables, as blocks part for part, and as compactly as a fit allows."""

    selections: Source[Selection]
    blocks: Source[Block]
    compact: Source[Block]

    @property
    def tables(self) -> Source[Columns]:
        return self.selections.view(attrgetter("table"))

    def with_basis(self, basis: WorkingBasis, compact: Source[Block]) -> "ModelFrame":
        """Return the rows under the design that fitting ended with, whose blocks are `compact`."""
        if self.blocks is self.compact:
            return replace(self, blocks=compact, compact=compact)
        return replace(
            self, blocks=self.blocks.view(partial(Block.with_basis, basis=basis)), compact=compact
        )

    def index(self) -> pd.Index:
        return join_labels(list(self.tables.map(attrgetter("index"))))

    def dropped(self) -> pd.Index:
        def labels(part: Selection) -> pd.Index:
            return part.table.labels[:0] if part.dropped is None else part.dropped

        return join_labels(list(self.selections.map(labels)))


@dataclass(frozen=True)
class FitData:
    """The rows of a fit, and all that was learnt in preparing them.

    `basis` has all of the model's columns. A fitted model keeps `rows` in its own basis, which may
    have fewer. `dataset` holds the user's other columns too.
    """

    recipe: Recipe
    basis: WorkingBasis
    rows: ModelFrame
    row_counts: RowCounts
    notes: list[Warning]
    dataset: Dataset


def encode(
    spec: Specification, scan: FrameScan, reader: OutcomeReader, dataset: Dataset, penalised: bool
) -> FitData:
    """Return the frame as blocks, unless the model is past a limit on its size."""
    labelled_rows = scan.row_counts.rows if scan.outcome.has_labels and not penalised else None
    check_size(scan.coding, reader.equations(scan.outcome), labelled_rows)

    recipe = Recipe(spec, scan.outcome, scan.coding)
    basis, rows = _blocks(recipe, scan, reader.family.can_collapse)
    return FitData(recipe, basis, rows, scan.row_counts, scan.notes, dataset)


def _blocks(recipe: Recipe, scan: FrameScan, can_collapse: bool) -> tuple[WorkingBasis, ModelFrame]:
    tables = scan.selections.view(attrgetter("table"))
    rows = scan.row_counts.rows
    layout = lay_out(recipe.coding)
    if tables.resident:
        _check_memory(layout, rows)
    basis = centred_basis(recipe.coding, layout, scan.variables)
    classes = len(recipe.outcome.classes) if recipe.outcome.several_classes else 0
    can_collapse = can_collapse and recipe.outcome.can_collapse
    blocks = compact = tables.view(partial(recipe.block, basis))
    if can_collapse and _has_few_patterns(recipe, rows // max(classes, 1)):
        compact = collapse(blocks, basis, classes)
    elif blocks.resident:
        blocks = compact = Memory(blocks.gathered())  # copies, which need no check for changes
        if layout.pieces and layout.size <= NARROW and rows * layout.size < MAX_DENSE:
            compact = blocks.transform(lambda block: replace(block, X=block.X.to_dense()))
    return basis, ModelFrame(scan.selections, blocks, compact)


def _check_memory(layout: ColumnLayout, rows: int) -> None:
    columns = len(layout.dense) + len(layout.multipliers)
    if columns * rows > MAX_STORED:
        raise DataError(
            f"{rows:,} rows of {columns:,} numeric columns are more than the limit of 16 GB in "
            "memory. Save the data as Parquet and pass its path, which is read a block at a time."
        )


def _has_few_patterns(recipe: Recipe, rows: int) -> bool:
    """Return whether the model has only factors, and the rows repeat a few patterns of them."""
    coded = recipe.coding.variables
    if rows < MIN_ROWS_TO_COLLAPSE or recipe.spec.offsets or not all(v.levels for v in coded):
        return False
    patterns = math.prod(variable.size(False) for variable in coded)
    return 1 < patterns <= min(rows / MIN_ROWS_A_PATTERN, MAX_PATTERNS)
