"""Which terms a paper shows as one effect, and which effects depend on other variables."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from glmlogit.formula.coding import Coding
from glmlogit.formula.names import columns_of
from glmlogit.model import Model


@dataclass(frozen=True)
class Side:
    """One side of an interaction: a variable, or several that draw a curve in one column."""

    variables: tuple[int, ...]
    is_curve: bool


@dataclass(frozen=True)
class Effect:
    """A term, or terms such as `age + I(age^2)`, of which none can change without the others.

    What its rows compare depends on which of its margins the model has. `g:h` is a ratio of
    ratios in `g * h`; it is `h` `within` each level of `g` in `g / h`; and alone it `has_cells`,
    each of which is compared with one reference cell.
    """

    terms: tuple[int, ...]
    sides: dict[Hashable, Side]  # by the column or the variable that each comes from
    within: tuple[int, ...]
    has_cells: bool

    @property
    def is_curve(self) -> bool:
        return any(side.is_curve for side in self.sides.values())

    @property
    def variables(self) -> list[int]:
        return [v for side in self.sides.values() for v in side.variables]

    @property
    def compared(self) -> list[int]:
        return [v for v in self.variables if v not in self.within]

    @property
    def compared_sides(self) -> dict[Hashable, Side]:
        sides = self.sides.items()
        return {source: side for source, side in sides if side.variables[0] not in self.within}

    @property
    def is_product(self) -> bool:
        """Whether its rows are ratios of ratios."""
        return len(self.compared_sides) > 1 and not self.has_cells

    def modifiers(self, effects: Collection["Effect"]) -> list[Side]:
        """Return what the effect changes with: the other sides of the interactions it is in."""
        own = self.compared_sides
        enters = any if self.has_cells else all
        wider = (other for other in effects if enters(source in other.sides for source in own))
        sides = (item for other in wider for item in other.sides.items())
        return list(dict.fromkeys(side for source, side in sides if source not in self.sides))


def effects_of(model: Model, two_valued: Collection[str]) -> list[Effect]:
    """Return the effects in the order of their terms. A 0/1 variable is never part of a curve."""
    coding = model.recipe.coding
    sources = _sources(model, two_valued)
    estimated = estimated_terms(model)
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for number, term in enumerate(coding.terms):
        key = frozenset(sources[v] for v in term) if number in estimated else number
        groups[key].append(number)

    def effect(terms: list[int]) -> Effect:
        members: dict[Hashable, list[int]] = defaultdict(list)
        for v in sorted({v for number in terms for v in coding.terms[number]}):
            members[sources[v]].append(v)
        sides = {
            source: Side(tuple(vs), len(vs) > 1 or bool(coding.variables[vs[0]].width))
            for source, vs in members.items()
        }
        return Effect(tuple(terms), sides, *_roles(coding, terms[0]))

    return [effect(terms) for terms in groups.values()]


def _roles(coding: Coding, number: int) -> tuple[tuple[int, ...], bool]:
    """Return the factors that a term is nested within, and whether it compares whole cells."""
    term = set(coding.terms[number])
    factors = {v for v in term if coding.variables[v].levels}
    if len(term) == 1 or not factors:
        return (), False

    def is_spanned(margin: set[int]) -> bool:
        earlier = (set(other) for other in coding.terms[:number] if margin.issubset(other))
        return any(all(coding.variables[v].levels for v in other - margin) for other in earlier)

    within = tuple(v for v in sorted(factors) if not is_spanned(term - {v}))
    return ((), True) if len(within) == len(term) else (within, False)


def redundant_terms(model: Model) -> set[int]:
    """Return the terms of any variable that adds nothing to the others, such as a copy of one.

    A table is of the model without them, and says so.
    """
    terms = model.recipe.coding.terms
    needed = {v for number in estimated_terms(model) for v in terms[number]}
    return {number for number, term in enumerate(terms) if not needed.issuperset(term)}


def estimated_terms(model: Model) -> set[int]:
    """Return the terms that are not wholly aliased."""
    return set(model.term_of_coefficient[~model.aliased].tolist()) - {-1}


def _sources(model: Model, two_valued: Collection[str]) -> list[Hashable]:
    """Return the column of each variable that is a number made from one, and else its position."""
    sources: list[Hashable] = []
    for v, variable in enumerate(model.recipe.coding.variables):
        column, *others = columns_of(model.recipe.spec.formula.variables[v])
        stands_alone = others or variable.levels or variable.name in two_valued
        sources.append(v if stands_alone else column)
    return sources
