"""From terms and their variables to the model's columns, without building any of them."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import SASContrasts, TreatmentContrasts

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Label
from glmlogit.errors import DataError
from glmlogit.formula.factors import level_of

MAX_COEFFICIENTS = 10_000  # their covariance matrix alone takes 800 MB
_TREATMENT = TreatmentContrasts()

Terms = tuple[tuple[int, ...], ...]
Product = tuple[tuple[int, bool], ...]  # variables, each with whether it drops a reference level


@dataclass(frozen=True)
class Variable:
    """A factor if it has `levels`; else one column of numbers, or a basis of `width` columns."""

    name: str
    levels: tuple[Label, ...] | None = None
    contrast: Any = field(default=None, hash=False)
    width: int | None = None

    @functools.cached_property
    def places(self) -> dict[Label, int]:
        return {level: place for place, level in enumerate(self.levels or ())}

    @property
    def is_treatment(self) -> bool:
        return self.contrast is None or isinstance(self.contrast, TreatmentContrasts)

    @property
    def reference(self) -> Label | None:
        """The level that treatment coding compares the others with."""
        if not self.levels or not self.is_treatment:
            return None
        if self.contrast is not None and self.contrast.base is not _TREATMENT.base:
            return level_of(self.contrast.base, self.levels)
        return self.levels[-1 if isinstance(self.contrast, SASContrasts) else 0]

    def size(self, reduced: bool) -> int:
        """Return the number of columns. A `reduced` factor has one fewer than it has levels."""
        if not self.levels:
            return self.width or 1
        return len(self.levels) - 1 if reduced else len(self.levels)

    def fields(self, reduced: bool) -> list[Any]:
        """Return what tells the variable's columns apart: levels, basis numbers, or None."""
        if not self.levels:
            return list(range(1, self.width + 1)) if self.width else [None]
        if not reduced or self.is_treatment:
            dropped = self.reference if reduced else None
            return [level for level in self.levels if level != dropped]
        return list(self.contrast.get_coding_column_names(list(self.levels), reduced_rank=True))

    def column_names(self, reduced: bool) -> list[str]:
        if not self.levels and not self.width:
            return [self.name]
        form = "{name}[{field}]"
        if self.levels and reduced:
            form = (self.contrast or _TREATMENT).get_factor_format(self.levels, reduced_rank=True)
        return [form.format(name=self.name, field=x) for x in self.fields(reduced)]

    def contrast_matrix(self) -> Array:
        return np.asarray(self.contrast.get_coding_matrix(list(self.levels or ())), float)


@dataclass(frozen=True)
class Coding:
    """The model's columns, in R's order.

    A term is one product of variables, or several if its margins are not in the model: without
    main effects, `a:b` is the contrasts of b, and the contrasts of a within each level of b.
    """

    variables: tuple[Variable, ...]
    terms: Terms
    intercept: bool
    constant_absorbed: bool = False  # by groups: there is no intercept, yet factors have references

    @functools.cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.names, name="term", dtype=object)

    @functools.cached_property
    def products(self) -> list[tuple[int, Product]]:
        """Each product with the number of its term. The intercept is the empty one, of term −1."""
        products: list[tuple[int, Product]] = [(-1, ())] if self.intercept else []
        spanned: set[Product] = {()} if self.intercept or self.constant_absorbed else set()
        for number, term in enumerate(self.terms):
            factors = [v for v in term if self.variables[v].levels]
            whole = tuple([(v, v in factors) for v in sorted(term)])
            if max(2 ** len(factors), len(spanned)) > MAX_COEFFICIENTS:  # k factors: 2^k margins
                raise self._too_large(number, len(spanned))
            new = _new_margins(whole, spanned)
            spanned.update(new)
            products += [(number, product) for product in _merged(new)]
        return products

    def _too_large(self, number: int, so_far: int) -> DataError:
        cells = self.size(tuple((v, False) for v in self.terms[number]))
        return DataError(
            f"With the term {self.term_names[number]!r}, the model has at least "
            f"{max(cells, so_far):,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            "Leave terms out, or in gl.glm absorb their effects, as in 'y ~ x | a^b'."
        )

    def size(self, product: Product) -> int:
        return math.prod([self.variables[v].size(reduced) for v, reduced in product])

    @functools.cached_property
    def sizes(self) -> list[int]:
        """The number of columns of each product."""
        return [self.size(product) for _, product in self.products]

    @functools.cached_property
    def names(self) -> list[str]:
        names = []
        for _, product in self.products:
            parts = [self.variables[v].column_names(reduced) for v, reduced in product]
            names += [":".join(column) or "Intercept" for column in first_fastest(parts)]
        return names

    @functools.cached_property
    def fields(self) -> list[tuple[tuple[int, Any], ...]]:
        """For each column, its variables with the level or basis number of each."""
        fields = []
        for _, product in self.products:
            parts = [[(v, f) for f in self.variables[v].fields(reduced)] for v, reduced in product]
            fields += first_fastest(parts)
        return fields

    @functools.cached_property
    def term_of_column(self) -> Array:
        return np.array([term for term, _ in self.products], int).repeat(self.sizes)

    @property
    def term_names(self) -> list[str]:
        return [":".join(self.variables[v].name for v in term) for term in self.terms]


def first_fastest(parts: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Return the Cartesian product in R's order, where the first part varies fastest."""
    if len(parts) == 1:
        return list(zip(parts[0], strict=True))
    return [combination[::-1] for combination in itertools.product(*parts[::-1])]


def _new_margins(whole: Product, spanned: set[Product]) -> list[Product]:
    """Return the parts of a term's column space that no earlier term spans, lowest order first.

    A factor spans the constant and its contrasts, so a:b spans 1, a, b and a:b in contrasts.
    """
    if all(margin in spanned for _, margin in _margins(whole)):
        return [] if whole in spanned else [whole]
    choices = [[(entry,), ()] if entry[1] else [(entry,)] for entry in whole]
    parts = (sum(choice, ()) for choice in itertools.product(*choices))
    return sorted((part for part in parts if part not in spanned), key=len)


def _margins(product: Product) -> list[tuple[int, Product]]:
    """Return the product without each factor that is in contrasts, and that factor's position."""
    return [
        (i, product[:i] + product[i + 1 :]) for i, (_, reduced) in enumerate(product) if reduced
    ]


def _merged(parts: list[Product]) -> list[Product]:
    """Join each product with a margin of it, by giving that factor a column for every level.

    The earliest margin is taken first, which gives formulaic's full-rank coding.
    """
    if len(parts) == 1:
        return parts
    kept: dict[Product, int] = {}
    for order, product in enumerate(parts):
        while found := [(kept[m], i, m) for i, m in _margins(product) if m in kept]:
            _, i, margin = min(found)
            del kept[margin]
            product = (*product[:i], (product[i][0], False), *product[i + 1 :])
        kept[product] = order
    return list(kept)
