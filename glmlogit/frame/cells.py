"""An outcome of counts by class, `cbind(a, b, c)`, as one weighted row for each count above 0."""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Column, Columns, Factor
from glmlogit.errors import DataError, FormulaError
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import label

# The columns that a table of cells has besides the data's. FIRST is 1 in each row's first cell.
CLASS = "(class)"
COUNT = "(count)"
FIRST = "(first)"


def are_cells(table: Columns) -> bool:
    return CLASS in table.columns


def as_cells(outcome: Node, counts: Array, table: Columns) -> Columns:
    """Return the table's cells. `counts` has a row for each class, from lowest to highest."""
    classes = tuple(map(label, outcome.args))
    if len(classes) != len(counts) or len(set(classes)) < len(classes):
        raise FormulaError(f"{outcome.text} must name one column of counts for each class, once.")
    is_count = np.isfinite(counts) & (counts > -1e-6) & (abs(counts - counts.round()) < 1e-6)
    if not is_count.all():
        where = table.cite(np.asarray(~is_count.all(axis=0)), columns_of(outcome))
        raise DataError(f"{outcome.text} must hold whole counts, 0 or more: {where}.")
    rows, codes = np.nonzero(counts.round().T)
    added: dict[str, Column] = {
        CLASS: Factor(codes, classes, "ordered"),
        COUNT: counts[codes, rows].round(),
        FIRST: 1.0 * (np.diff(rows, prepend=-1) > 0),
    }
    return replace(table.take(rows).assign(added), part=table.part)


def firsts(table: Columns) -> Array:
    """Mark one cell for each row of the data; in a table that has no cells, every row."""
    return np.asarray(table[FIRST]) > 0 if are_cells(table) else np.ones(len(table), bool)
