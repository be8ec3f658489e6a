"""The columns Z of a mixed model's random terms, and the groups that each varies by.

The fit works on standardised columns, so no unit or origin matters. Correlated terms are made
orthogonal, which their covariance absorbs. Independent ones can only be scaled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, solve_triangular

from glmlogit.compute.elimination import MAX_DENSE
from glmlogit.compute.groupings import Grouping, connected_sets, joined_columns
from glmlogit.compute.linalg import Array, lower_root
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.layout import lay_out
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataError, FormulaError
from glmlogit.formula.coding import Coding
from glmlogit.formula.terms import RandomTerm
from glmlogit.frame import variables
from glmlogit.frame.groups import number_groups
from glmlogit.frame.specification import Roles, Specification

MAX_TERMS = 12  # their covariance has up to 78 parameters
ALIASED = 1e-10  # the share of a column that the earlier ones must leave


def term_spec(spec: Specification, term: RandomTerm) -> Specification:
    """Return the specification of what stands before a term's bar."""
    return replace(spec, formula=term.effects, roles=Roles(), fallback=())


@dataclass(frozen=True)
class TermColumns:
    """The columns of one bracket of the formula."""

    term: RandomTerm
    recipe: Recipe

    @classmethod
    def coded(cls, model: Recipe, term: RandomTerm, coding: Coding) -> "TermColumns":
        return cls(term, Recipe(term_spec(model.spec, term), model.outcome, coding))

    @property
    def names(self) -> list[str]:
        return self.recipe.coding.names

    @property
    def block_sizes(self) -> list[int]:
        """The sizes of its sets of correlated columns."""
        return [1] * len(self.names) if self.term.independent else [len(self.names)]

    @cached_property
    def _basis(self) -> WorkingBasis:
        layout = lay_out(self.recipe.coding)
        centre = np.zeros(len(layout.dense))
        extent = np.ones(layout.size)
        return WorkingBasis(layout, centre, extent, layout.contrasts)

    def __call__(self, table: Columns, unmoved: Columns | None = None) -> Array:
        """Return the columns in the user's units: (columns, rows)."""
        if not self.term.effects.variables:
            return np.ones((1, len(table)))
        return self.recipe.predictors(self._basis, table, unmoved)[0].dot(np.eye(len(self.names)))


@dataclass(frozen=True)
class RandomFactor:
    """The terms that vary by one grouping, which has `count` groups.

    The standardised columns are `scaling` @ Z, so the user's effects are `scaling`ᵀ @ b.
    """

    terms: tuple[TermColumns, ...]
    count: int
    scaling: Array

    @property
    def columns(self) -> list[str]:
        return [node.value for node in self.terms[0].term.groups]

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]


@dataclass(frozen=True)
class RandomDesign:
    """The groupings, the largest first. Their terms are numbered in that order."""

    factors: tuple[RandomFactor, ...]

    @property
    def terms(self) -> list[TermColumns]:
        return [term for factor in self.factors for term in factor.terms]

    @cached_property
    def blocks(self) -> Array:
        """A number for each column, which those that are correlated share."""
        sizes = [size for term in self.terms for size in term.block_sizes]
        return np.arange(len(sizes)).repeat(sizes)

    @cached_property
    def slices(self) -> list[slice]:
        """Where each grouping's columns are."""
        ends = np.cumsum([0, *(len(factor.names) for factor in self.factors)]).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def scaling(self) -> Array:
        return block_diag(*(factor.scaling for factor in self.factors))

    @property
    def index(self) -> pd.MultiIndex:
        pairs = [(factor.name, name) for factor in self.factors for name in factor.names]
        return pd.MultiIndex.from_tuples(pairs, names=["group", "term"])

    def Z(self, table: Columns, unmoved: Columns | None = None) -> Array:
        """Return the standardised columns: (terms, rows)."""
        return np.dot(self.scaling, np.vstack([term(table, unmoved) for term in self.terms]))

    def groupings(self, codes: Sequence[Array]) -> list[Grouping]:
        pairs = zip(self.factors, codes, strict=True)
        return [Grouping(own, factor.count, len(factor.names)) for factor, own in pairs]


@dataclass(frozen=True)
class RandomRows:
    """The fitted rows' standardised columns, and their groups with the labels of those."""

    design: RandomDesign
    Z: Array
    groupings: list[Grouping]
    labels: list[pd.Index]


def by_grouping(terms: Sequence[RandomTerm]) -> list[list[RandomTerm]]:
    """Return the terms of each grouping. a:b and b:a are the same one."""
    found: dict[frozenset[str], list[RandomTerm]] = {}
    for term in terms:
        found.setdefault(frozenset(node.value for node in term.groups), []).append(term)
    return list(found.values())


def learn(recipe: Recipe, tables: Source[Columns]) -> RandomRows:
    """Return the random terms of the fitted rows, unless they are past a limit."""
    grouped = by_grouping(recipe.spec.formula.random)
    coded = [tuple(_coded(recipe, term, tables) for term in terms) for terms in grouped]
    size = sum(len(term.names) for terms in coded for term in terms)
    if size > MAX_TERMS:
        raise DataError(
            f"The model has {size:,} random terms, and the limit is {MAX_TERMS}. A factor before "
            "the bar makes one for each level; (1 | g) + (1 | g:f) needs only two."
        )
    found = sorted((_factor(terms, tables) for terms in coded), key=_columns, reverse=True)
    factors, Z, codes, labels = zip(*found, strict=True)
    design = RandomDesign(factors)
    groupings = design.groupings(codes)
    _check_crossing(design, groupings)
    return RandomRows(design, np.vstack(Z), groupings, list(labels))


def _columns(found: tuple[RandomFactor, Array, Array, pd.Index]) -> int:
    return found[0].count * len(found[0].names)


def _coded(recipe: Recipe, term: RandomTerm, tables: Source[Columns]) -> TermColumns:
    spec = term_spec(recipe.spec, term)
    scans = tables.total(partial(_scan, spec)) if term.effects.variables else ()
    return TermColumns.coded(recipe, term, variables.decide(spec, scans)[0])


def _scan(spec: Specification, table: Columns) -> tuple[variables.Scan, ...] | None:
    if not len(table):
        return None
    return tuple(variables.scan_variable(spec, node, table) for node in spec.formula.variables)


def _factor(
    terms: tuple[TermColumns, ...], tables: Source[Columns]
) -> tuple[RandomFactor, Array, Array, pd.Index]:
    codes, labels = number_groups(tables, [node.value for node in terms[0].term.groups])
    Z = np.vstack([tables.concatenated(term) for term in terms])
    _check_independent(terms, Z)
    ends = np.cumsum([size for term in terms for size in term.block_sizes])
    scaling = block_diag(*map(_orthonormalising, np.split(Z, ends[:-1])))
    return RandomFactor(terms, len(labels), scaling), np.dot(scaling, Z), codes, labels


def _root(Z: Array) -> Array:
    """Return the Cholesky factor of the mean of the columns' products."""
    root = np.sqrt(Z @ Z.T) if len(Z) == 1 else lower_root(Z)
    return root / np.sqrt(Z.shape[1])


def _orthonormalising(Z: Array) -> Array:
    return solve_triangular(_root(Z), np.eye(len(Z)), lower=True)


def _check_independent(terms: Sequence[TermColumns], Z: Array) -> None:
    if len(Z) > Z.shape[1]:
        raise DataError(f"{terms[0].term.text} has more terms than the data has rows.")
    root = _root(Z)
    lost = np.flatnonzero(root.diagonal() <= ALIASED * np.linalg.norm(root, axis=1))
    if len(lost):
        name, term = [(name, term.term) for term in terms for name in term.names][lost[0]]
        raise FormulaError(
            f"In {term.text}, {name!r} is a combination of the other terms for those groups, or is "
            "0, so its variance can't be estimated. Leave it out. A slope without an intercept "
            "is written (0 + x | g)."
        )


def _check_crossing(design: RandomDesign, groupings: Sequence[Grouping]) -> None:
    if sum(grouping.size for grouping in groupings[1:]) <= MAX_DENSE:
        return
    joined = joined_columns(connected_sets(groupings), groupings).max()
    if joined > MAX_DENSE:
        first, *others = (factor.name for factor in design.factors)
        raise DataError(
            f"{joined:,} random effects of {' and '.join(others)} are crossed with {first}, and "
            f"the limit is {MAX_DENSE:,}. The largest grouping has no limit, and nor have nested "
            "ones. Merge groups, or fit a sample of them."
        )
