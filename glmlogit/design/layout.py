"""Where each stored column of a block sits among the design's raw columns.

A product of numbers alone is stored as a dense column. A product with factors is stored as one
cell number a row, and for each of its numeric columns (or for the constant 1) a `Piece` says which
raw column each cell feeds. Under treatment coding the raw columns are the model's own. Other
contrasts get a raw column for every level, and `contrasts` combines those.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.design.crossed import CrossedFactors, Piece, bundled
from glmlogit.formula.coding import Coding, Product, Variable, first_fastest

Monomial = tuple[tuple[int, int], ...]  # variables to multiply, each with the row of its basis


@dataclass(frozen=True)
class ColumnLayout:
    dense: list[Monomial]
    dense_raw: Array
    dense_model: Array
    groupings: list[tuple[int, ...]]
    multipliers: list[Monomial]
    pieces: list[Piece]
    size: int
    contrasts: sparse.csc_array | None
    intercept: bool
    levels: dict[int, int]  # of each factor
    level_columns: Array  # the raw columns that are indicators of factors' cells

    @functools.cached_property
    def bundles(self) -> CrossedFactors:
        return bundled(self.pieces, self.levels, self.size)

    def __getstate__(self) -> dict[str, object]:
        """Leave out the bundles, which are far larger than the rest and easy to rebuild."""
        return {name: value for name, value in vars(self).items() if name != "bundles"}


def lay_out(coding: Coding) -> ColumnLayout:
    """Return where the columns of each of the model's products are stored."""
    groupings: dict[tuple[int, ...], int] = {}
    multipliers: dict[Monomial, int] = {}
    pieces: list[Piece] = []
    dense: list[Monomial] = []
    dense_raw: list[int] = []
    dense_model: list[int] = []
    level_columns: list[int] = []
    raw = model = 0  # the next raw column, and the next column of the model
    for (_, product), width in zip(coding.products, coding.sizes, strict=True):
        factors = tuple(v for v, _ in product if coding.variables[v].levels)
        monomials = _monomials(coding, [v for v, _ in product if v not in factors])
        if factors:
            columns, size = _cell_columns(coding, product, raw)
            grouping = groupings.setdefault(factors, len(groupings))
            for monomial, cells in zip(monomials, columns, strict=True):
                number = multipliers.setdefault(monomial, len(multipliers)) if monomial else None
                pieces.append(Piece(grouping, factors, number, cells))
            if monomials == [()]:
                level_columns += range(raw, raw + size)
        else:
            size = len(monomials)
            dense += monomials
            dense_raw += range(raw, raw + size)
            dense_model += range(model, model + size)
        raw += size
        model += width
    return ColumnLayout(
        dense=dense,
        dense_raw=np.array(dense_raw, np.intp),
        dense_model=np.array(dense_model, np.intp),
        groupings=list(groupings),
        multipliers=list(multipliers),
        pieces=pieces,
        size=raw,
        contrasts=_contrasts(coding),
        intercept=coding.intercept,
        levels={v: len(x.levels) for v, x in enumerate(coding.variables) if x.levels},
        level_columns=np.array(level_columns, np.intp),
    )


def _monomials(coding: Coding, numeric: list[int]) -> list[Monomial]:
    """Return every product of one column from each of these numeric variables."""
    columns = [[(v, row) for row in range(coding.variables[v].size(False))] for v in numeric]
    return first_fastest(columns)


def _cell_columns(coding: Coding, product: Product, start: int) -> tuple[Array, int]:
    """Return a product's raw columns as (numeric columns, cells), and how many there are.

    A cell with a reference level feeds no column, and has −1.
    """
    variables = [coding.variables[v] for v, _ in product]
    kept = [_kept(coding.variables[v], reduced) for v, reduced in product]
    sizes = [len(positions) for positions in kept]
    if len(product) == 1:  # a main effect, for which the general case is several times slower
        columns = np.full((1, variables[0].size(False)), -1)
        columns[0, kept[0]] = np.arange(start, start + sizes[0])
        return columns, sizes[0]
    grid = np.full([x.size(False) for x in variables], -1)
    grid[np.ix_(*kept)] = start + np.arange(math.prod(sizes)).reshape(sizes, order="F")
    cells = math.prod(len(x.levels) for x in variables if x.levels)
    numbers_first = sorted(range(len(variables)), key=lambda i: bool(variables[i].levels))
    return grid.transpose(numbers_first).reshape(-1, cells, order="F").copy(), math.prod(sizes)


def _kept(variable: Variable, reduced: bool) -> list[int]:
    """Return the positions of the levels, or of the basis's columns, that get a raw column."""
    reference = variable.reference if reduced else None
    dropped = None if reference is None else variable.places[reference]
    return [i for i in range(variable.size(False)) if i != dropped]


def _contrasts(coding: Coding) -> sparse.csc_array | None:
    """Return the map from the model's coefficients to raw ones, or None for the identity."""
    if all(variable.is_treatment for variable in coding.variables):
        return None
    blocks = [_contrast_block(coding, product) for _, product in coding.products]
    return sparse.csc_array(sparse.block_diag(blocks))


def _contrast_block(coding: Coding, product: Product) -> sparse.csc_array:
    block = sparse.eye_array(1)
    for v, reduced in product:
        x = coding.variables[v]
        plain = x.is_treatment or not reduced
        block = sparse.kron(
            sparse.eye_array(x.size(reduced)) if plain else x.contrast_matrix(), block
        )
    return sparse.csc_array(block)
