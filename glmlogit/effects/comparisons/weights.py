"""What each row of a paper's table compares, as weights on the model's columns.

A coefficient's name doesn't say what it compares: that depends on the contrasts, on the other
terms, and on which columns were aliased. So each row is a difference between rows of the design,
x(level) − x(reference), and it is estimable if it is orthogonal to the design's null space.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from glmlogit.compute.linalg import Array, generic_weights
from glmlogit.data.columns import Label
from glmlogit.effects.comparisons.terms import Effect
from glmlogit.formula.coding import Coding, Product, first_fastest

Levels = tuple[tuple[int, Label], ...]  # factors, each with a level
Monomial = tuple[tuple[int, int], ...]  # numeric variables, each with a column of its basis
Weights = dict[int, float]  # by the model's column; those that are absent are 0

CANCELLED = 1e-10  # a smaller weight is what rounding left of a contrast matrix
ORTHOGONAL = 1e-7  # with the columns and the null vectors both scaled to a size of 1
MAX_TRIED = 50_000  # rows of one effect, in the search for a reference that has data


@dataclass(frozen=True)
class Comparison:
    """The cell `levels` against the cell `reference`, both `within` some levels of other factors.

    `weights` has one entry, or several for a curve, or none if nothing is estimable.
    """

    within: Levels
    levels: Levels
    reference: Levels
    weights: Sequence[Weights]

    @property
    def is_reference(self) -> bool:
        return bool(self.levels) and self.levels == self.reference


@dataclass(frozen=True)
class Comparer:
    """`null` has a column for each combination of the model's columns that is 0 in all the data.

    `extent` is the size of each of the model's columns.
    """

    coding: Coding
    null: sparse.csr_array
    extent: Array

    def rows(self, effect: Effect, modifiers: Sequence[int]) -> tuple[Levels, list[Comparison]]:
        """Return the first stratum of the modifiers where an effect is estimable, and its rows."""
        factors = [v for v in effect.variables if self.coding.variables[v].levels]
        size = math.prod(self.coding.variables[v].size(False) for v in factors)
        strata = list(itertools.islice(self._cells(modifiers), max(MAX_TRIED // size, 1)))
        tries = max(MAX_TRIED // (size * len(strata)), 1)
        for stratum in strata:
            rows = list(self._rows(effect, stratum, tries))
            if _has_weights(rows):
                return stratum, rows
        return strata[0], list(self._rows(effect, strata[0], 1))

    def _cells(self, factors: Sequence[int]) -> Iterator[Levels]:
        """Yield each combination of levels, starting with that of the reference levels."""
        by_factor = [
            [(v, x) for x in sorted(self._levels(v), key=lambda x: x != self._references[v])]
            for v in factors
        ]
        return itertools.product(*by_factor)

    def _levels(self, v: int) -> Sequence[Label]:
        return self.coding.variables[v].levels or ()

    @cached_property
    def _references(self) -> dict[int, Label]:
        """Each factor's reference level, which is the first if its contrasts have none."""
        factors = ((v, x) for v, x in enumerate(self.coding.variables) if x.levels)
        return {v: self._levels(v)[0] if x.reference is None else x.reference for v, x in factors}

    def _rows(self, effect: Effect, stratum: Levels, tries: int) -> Iterator[Comparison]:
        compared = [v for v in effect.compared if self._levels(v)]
        groups = itertools.product(*([(v, x) for x in self._levels(v)] for v in effect.within))
        for within in groups:
            references = itertools.islice(self._cells(compared), tries)
            candidates = (self._against(effect, stratum, within, cell) for cell in references)
            first = next(candidates)
            usable = (rows for rows in itertools.chain([first], candidates) if _has_weights(rows))
            # A group with no comparison at all has nothing to mark as its reference.
            bare = [replace(row, reference=()) for row in first if not effect.is_product]
            yield from next(usable, bare if within and bare else first)

    def _against(
        self, effect: Effect, stratum: Levels, within: Levels, reference: Levels
    ) -> list[Comparison]:
        """Return the comparison of each cell with this one."""
        by_factor = [
            [(v, x) for x in self._levels(v) if not (effect.is_product and x == base)]
            for v, base in reference
        ]
        monomials = self._monomials(effect)
        rows = []
        for levels in itertools.product(*by_factor):
            if effect.is_product:
                corners = list(_corners(levels, reference))
            elif levels:
                corners = [(1, levels), (-1, reference)]
            else:  # a slope
                corners = [(1, levels)]
            points = [(sign, dict(stratum + within + cell)) for sign, cell in corners]
            weights = [self._weights(monomial, points) for monomial in monomials]
            rows.append(Comparison(within, levels, reference, self._estimable(weights)))
        return rows

    def _monomials(self, effect: Effect) -> list[Monomial]:
        """Return the products of numeric columns that the effect has slopes for."""
        variables = self.coding.variables
        monomials = []
        for number in effect.terms:
            numeric = sorted(v for v in self.coding.terms[number] if not variables[v].levels)
            columns = [[(v, k) for k in range(variables[v].size(False))] for v in numeric]
            monomials += first_fastest(columns)
        return list(dict.fromkeys(monomials))

    @cached_property
    def _products(self) -> dict[frozenset[int], list[tuple[int, Product]]]:
        """The products, each with its first column, under their numeric variables."""
        found = defaultdict(list)
        start = 0
        for _, product in self.coding.products:
            found[frozenset(v for v, _ in product if not self._levels(v))].append((start, product))
            start += self.coding.size(product)
        return found

    def _weights(
        self, monomial: Monomial, points: Sequence[tuple[int, Mapping[int, Label]]]
    ) -> Weights:
        """Return Σ sign · ∂x/∂monomial over the points, where any other number is 0."""
        basis = dict(monomial)
        total = defaultdict[int, float](float)
        varied = {v for v, x in points[0][1].items() if any(p[v] != x for _, p in points)}
        for start, product in self._products[frozenset(basis)]:
            if varied and varied.isdisjoint(v for v, _ in product):
                continue
            for sign, point in points:
                for column, value in self._entries(product, basis, point):
                    total[start + column] += sign * value
        return {column: weight for column, weight in total.items() if abs(weight) > CANCELLED}

    def _entries(
        self, product: Product, basis: Mapping[int, int], point: Mapping[int, Label]
    ) -> list[tuple[int, float]]:
        """Return the columns of a product that are not 0 at a point, with their values."""
        entries = [(0, 1.0)]
        stride = 1
        for v, reduced in product:
            if v in basis:
                codes = [(basis[v], 1.0)]
            else:
                codes = self._codes(v, reduced, point.get(v, self._references[v]))
            entries = [(j + stride * k, a * b) for j, a in entries for k, b in codes]
            stride *= self.coding.variables[v].size(reduced)
        return entries

    def _codes(self, v: int, reduced: bool, level: Label) -> list[tuple[int, float]]:
        """Return the entries that are not 0 in a level's row of its factor's contrast matrix."""
        variable = self.coding.variables[v]
        place = variable.places[level]
        if not reduced:
            return [(place, 1.0)]
        if not variable.is_treatment:
            row = self._contrasts[v][place]
            return [(k, float(row[k])) for k in np.flatnonzero(row).tolist()]
        dropped = variable.places[self._references[v]]
        return [] if place == dropped else [(place - (place > dropped), 1.0)]

    @cached_property
    def _contrasts(self) -> dict[int, Array]:
        variables = enumerate(self.coding.variables)
        return {v: x.contrast_matrix() for v, x in variables if not x.is_treatment}

    @cached_property
    def _unit_null(self) -> sparse.csr_array:
        return sparse.csr_array(self.null.multiply(1 / (self.extent @ abs(self.null))))

    @cached_property
    def _generic_null(self) -> Array:
        """A generic null vector: what is orthogonal to it is orthogonal to them all."""
        return self._unit_null @ generic_weights(self.null.shape[1])

    def _estimable(self, rows: Sequence[Weights]) -> list[Weights]:
        """Return a basis of the combinations of these rows that the data identify."""
        rows = [row for row in rows if row]
        if not self.null.shape[1] or all(map(self._is_estimable, rows)):
            return rows
        if len(rows) == 1:
            return []
        columns = sorted({j for row in rows for j in row})
        matrix = np.array([[row.get(j, 0.0) for j in columns] for row in rows])
        matrix /= (abs(matrix) @ (1 / self.extent[columns]))[:, None]
        left, sizes, _ = linalg.svd(matrix @ self._unit_null[columns].toarray())
        free = left[:, np.count_nonzero(sizes > ORTHOGONAL) :]
        return [dict(zip(columns, row.tolist(), strict=True)) for row in free.T @ matrix]

    def _is_estimable(self, row: Weights) -> bool:
        product = sum(weight * self._generic_null[j] for j, weight in row.items())
        size = sum(abs(weight) / self.extent[j] for j, weight in row.items())
        return bool(abs(product) <= ORTHOGONAL * size)


def _has_weights(rows: Sequence[Comparison]) -> bool:
    return any(row.weights for row in rows)


def _corners(levels: Levels, reference: Levels) -> Iterator[tuple[int, Levels]]:
    """Yield the signed cells of a difference of differences: (b, v) − (b, u) − (a, v) + (a, u)."""
    sides = [((1, level), (-1, base)) for level, base in zip(levels, reference, strict=True)]
    for corner in itertools.product(*sides):
        yield math.prod(sign for sign, _ in corner), tuple(level for _, level in corner)
