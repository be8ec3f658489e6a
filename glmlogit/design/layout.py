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

from glmlogit.design.bundles import Bundles, Piece, bundled
from glmlogit.formula.coding import Coding, Product, Variable, first_fastest
from glmlogit.linalg import Array

Monomial = tuple[tuple[int, int], ...]  # variables to multiply, each with the row of its basis


@dataclass(frozen=True)
class Layout:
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

    @functools.cached_property
    def bundles(self) -> Bundles:
        return bundled(self.pieces, self.levels, self.size)

    def __getstate__(self) -> dict[str, object]:
        """Leave out the bundles, which are far larger than the rest and easy to rebuild."""
        return {name: value for name, value in vars(self).items() if name != "bundles"}


@functools.lru_cache(16)
def lay_out(coding: Coding) -> Layout:
    groupings: dict[tuple[int, ...], int] = {}
    multipliers: dict[Monomial, int] = {}
    dense, pieces, dense_raw, dense_model = [], [], list[int](), list[int]()
    raw = model = 0
    for _, product in coding.products:
        variables = [(v, coding.variables[v], reduced) for v, reduced in product]
        rows = [[(v, row) for row in range(x.size(False))] for v, x, _ in variables if not x.levels]
        monomials = first_fastest(rows)
        factors = tuple(v for v, x, _ in variables if x.levels)
        if factors:
            columns, size = _cell_columns(variables, raw)
            grouping = groupings.setdefault(factors, len(groupings))
            for monomial, cells in zip(monomials, columns, strict=True):
                number = multipliers.setdefault(monomial, len(multipliers)) if monomial else None
                pieces.append(Piece(grouping, factors, number, cells))
        else:
            size = len(monomials)
            dense += monomials
            dense_raw += range(raw, raw + size)
            dense_model += range(model, model + size)
        raw, model = raw + size, model + coding.size(product)
    contrasts = None
    if not all(variable.is_treatment for variable in coding.variables):
        blocks = [_contrast_block(coding, product) for _, product in coding.products]
        contrasts = sparse.csc_array(sparse.block_diag(blocks))
    return Layout(
        dense,
        np.array(dense_raw, np.intp),
        np.array(dense_model, np.intp),
        list(groupings),
        list(multipliers),
        pieces,
        raw,
        contrasts,
        coding.intercept,
        {v: len(x.levels) for v, x in enumerate(coding.variables) if x.levels},
    )


def _cell_columns(variables: list[tuple[int, Variable, bool]], start: int) -> tuple[Array, int]:
    """Return a product's raw columns as (numeric columns, cells), and how many there are."""
    shape = tuple(x.size(False) for _, x, _ in variables)
    dropped = tuple(
        x.places[x.reference] if reduced and x.reference is not None else None
        for _, x, reduced in variables
    )
    return _grid(shape, dropped, tuple(bool(x.levels) for _, x, _ in variables), start)


@functools.lru_cache(256)
def _grid(
    shape: tuple[int, ...], dropped: tuple[int | None, ...], is_factor: tuple[bool, ...], start: int
) -> tuple[Array, int]:
    kept = [
        [i for i in range(size) if i != drop] for size, drop in zip(shape, dropped, strict=True)
    ]
    sizes = [len(levels) for levels in kept]
    grid = np.full(shape, -1)
    grid[np.ix_(*kept)] = start + np.arange(math.prod(sizes)).reshape(sizes, order="F")
    cells = math.prod(size for size, factor in zip(shape, is_factor, strict=True) if factor)
    numbers_first = np.argsort(is_factor, kind="stable")
    return grid.transpose(numbers_first).reshape(-1, cells, order="F").copy(), math.prod(sizes)


def _contrast_block(coding: Coding, product: Product) -> sparse.csc_array:
    block = sparse.eye_array(1)
    for v, reduced in product:
        x = coding.variables[v]
        plain = x.is_treatment or not reduced
        block = sparse.kron(
            sparse.eye_array(x.size(reduced)) if plain else x.contrast_matrix(), block
        )
    return sparse.csc_array(block)
