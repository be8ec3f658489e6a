"""From terms and their variables to the model's columns, without building any of them."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.sentinels import UNSET

from glmlogit.columns import Label
from glmlogit.formula.factors import level_of
from glmlogit.linalg import Array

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
        if self.contrast is None:
            return self.levels[0]
        coded = self._contrast().get_coding_column_names(list(self.levels), reduced_rank=True)
        return next(iter(set(self.levels) - set(coded)))

    def _contrast(self) -> Any:
        base = getattr(self.contrast, "base", UNSET)
        if base is UNSET:
            return self.contrast
        return replace(self.contrast, base=level_of(base, self.levels or ()))

    def size(self, reduced: bool) -> int:
        return len(self.levels) - reduced if self.levels else self.width or 1

    def fields(self, reduced: bool) -> list[Any]:
        """Return what tells the variable's columns apart: levels, basis numbers, or None."""
        if not self.levels:
            return list(range(1, self.width + 1)) if self.width else [None]
        if not reduced or self.is_treatment:
            dropped = self.reference if reduced else None
            return [level for level in self.levels if level != dropped]
        return list(self.contrast.get_coding_column_names(list(self.levels), reduced_rank=True))

    def column_names(self, reduced: bool) -> list[str]:
        form = "{name}[{field}]" if self.levels or self.width else "{name}"
        if self.levels and reduced:
            contrast = self.contrast or TreatmentContrasts()
            form = contrast.get_factor_format(self.levels, reduced_rank=True)
        return [form.format(name=self.name, field=x) for x in self.fields(reduced)]

    def contrast_matrix(self) -> Array:
        return np.asarray(self.contrast.get_coding_matrix(list(self.levels or ())), float)


@dataclass(frozen=True)
class Coding:
    """The model's columns in R's order: each term is one or more products of variables."""

    variables: tuple[Variable, ...]
    terms: Terms
    intercept: bool

    def shared(self) -> "Coding":
        """Return the same coding of a recent fit, whose names and layout are worked out already."""
        # True is equal to 1, but is spelt differently.
        return _first(self, tuple(tuple(map(type, x.levels or ())) for x in self.variables))

    @functools.cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.names, name="term", dtype=object)

    @functools.cached_property
    def products(self) -> list[tuple[int, Product]]:
        """Each product with the number of its term. The intercept is the empty one, of term −1."""
        factors = frozenset(v for v, variable in enumerate(self.variables) if variable.levels)
        return _products(self.terms, factors, self.intercept)

    def size(self, product: Product) -> int:
        return math.prod(self.variables[v].size(reduced) for v, reduced in product)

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
        sizes = [self.size(product) for _, product in self.products]
        return np.array([term for term, _ in self.products], int).repeat(sizes)

    @property
    def term_names(self) -> list[str]:
        return [":".join(self.variables[v].name for v in term) for term in self.terms]


@functools.lru_cache(16)
def _first(coding: Coding, kinds: tuple[tuple[type, ...], ...]) -> Coding:
    return coding


def first_fastest(parts: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    return [combination[::-1] for combination in itertools.product(*parts[::-1])]


@functools.lru_cache(256)
def _products(terms: Terms, factors: frozenset[int], intercept: bool) -> list[tuple[int, Product]]:
    """Ask formulaic which factors drop a level in which term. That depends on no data."""
    coded = [term for term in terms if factors.intersection(term)]
    # A term of numbers alone matters only as the margin of a term that has a factor.
    margins = {tuple(v for v in term if v not in factors) for term in coded}
    asked = [term for term in terms if term in margins or factors.intersection(term)]
    answers = _full_rank_coding(asked, factors, intercept) if coded else {}
    products: list[tuple[int, Product]] = [(-1, ())] if intercept else []
    for number, term in enumerate(terms):
        plain = [tuple((v, False) for v in term)]
        products += [(number, product) for product in answers.get(term, plain)]
    return products


def _full_rank_coding(
    terms: list[tuple[int, ...]], factors: frozenset[int], intercept: bool
) -> dict[tuple[int, ...], list[Product]]:
    used = {v for term in terms for v in term}
    skeleton = {f"v{v}": pd.Categorical([0], [0, 1]) if v in factors else [1.0] for v in used}
    text = " + ".join([str(int(intercept)), *(":".join(f"v{v}" for v in t) for t in terms)])
    matrix = formulaic.model_matrix(text, pd.DataFrame(skeleton), context={}, output="numpy")
    return {
        term: [
            tuple(sorted((int(f.factor.expr[1:]), f.reduced) for f in scoped.factors))
            for scoped in structure.scoped_terms
        ]
        for term, structure in zip(terms, matrix.model_spec.structure[intercept:], strict=True)
    }
