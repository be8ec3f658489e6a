"""What a reader must know to read the rows of interactions and of aliased variables."""

from collections import Counter
from collections.abc import Iterator

from glmlogit.effects.comparisons.sections import Section, sections
from glmlogit.effects.comparisons.terms import Effect, Side, estimated_terms, redundant_terms
from glmlogit.errors import having, listing
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.report.wording import Wording

MAX_NAMED = 6  # of the variables or conditions that a note lists


def notes(model: Model, wording: Wording, is_ratio: bool) -> list[str]:
    """Return the notes that a table, its forest plot and that plot's caption all carry."""
    effects = [section.effect for section in sections(model)]
    interactions = *_strata(model, wording), *_products(effects, is_ratio)
    return [
        *(interactions if _keeps_interactions(model) else ()),
        *_shared_columns(model, wording, effects),
        *_redundant(model, wording, effects),
    ]


def _keeps_interactions(model: Model) -> bool:
    """Return False if a lasso has set every interaction to 0, so that none conditions a result."""
    terms = model.recipe.coding.terms
    kept = set(model.term_of_coefficient[~model.removed].tolist()) - {-1}
    return not model.removed.any() or any(len(terms[term]) > 1 for term in kept)


def _strata(model: Model, wording: Wording) -> Iterator[str]:
    """Say where each effect that is part of an interaction holds."""
    without_units = Wording(wording.labels, {})
    clauses = []
    for section in sections(model):
        if section.modifiers and not section.varies and any(row.weights for row in section.rows):
            where = " and ".join(_value(model, wording, section, x) for x in section.modifiers)
            clauses.append(f"for {without_units.effect(model, section.effect)} holds where {where}")
    if len(clauses) > MAX_NAMED and not model.aliased.any():
        yield (
            "With the interactions, each result holds where the variables that it interacts with "
            "are 0, or at their reference levels."
        )
    elif clauses:
        interactions = sum(len(section.effect.sides) > 1 for section in sections(model))
        noun = "interactions" if interactions > 1 else "interaction"
        yield f"With the {noun}, the result {'; that '.join(clauses)}."


def _value(model: Model, wording: Wording, section: Section, side: Side) -> str:
    (v,) = side.variables
    level = dict(section.stratum).get(v, 0)
    return having(wording.side(model, side), wording.level(model, v, level))


def _products(effects: list[Effect], is_ratio: bool) -> Iterator[str]:
    if not any(effect.is_product and not effect.is_curve for effect in effects):
        return
    if is_ratio:
        change = "A ratio of ratios (×) is the factor by which one variable's ratio changes"
    else:
        change = "A difference of effects (×) is how much one variable's effect changes"
    yield f"{change} between the levels named, or per unit, of another."


def _shared_columns(model: Model, wording: Wording, effects: list[Effect]) -> Iterator[str]:
    """Warn of `age + I(age * bmi)` and the like, where a row is only a part of the effect."""
    nodes = model.recipe.spec.formula.variables
    coding = model.recipe.coding
    estimated = {v for t in estimated_terms(model) for v in coding.terms[t]}
    columns = {v: columns_of(nodes[v]) for v in estimated if not coding.variables[v].levels}
    uses = Counter(column for used in columns.values() for column in used)
    slopes = [e.variables[0] for e in effects if len(e.sides) == 1 and not e.is_curve]
    shared = [v for v in slopes if any(uses[c] > 1 for c in columns.get(v, ()))]
    names = [wording.variable(model, v) for v in shared]
    if names:
        yield (
            "Some terms are made from the same column, and the estimate for each holds the others "
            f"fixed: {listing(names, MAX_NAMED, quote=False)}."
        )


def _redundant(model: Model, wording: Wording, effects: list[Effect]) -> Iterator[str]:
    redundant = redundant_terms(model)
    names = [wording.effect(model, x) for x in effects if not redundant.isdisjoint(x.terms)]
    listed = listing(names, MAX_NAMED, quote=False)
    if names and model.options.strata:
        yield f"The matching, or the other variables, already account for {listed}."
    elif names:
        yield (
            f"The other results are not adjusted for {listed}, which the data can't tell apart "
            "from the other variables."
        )
