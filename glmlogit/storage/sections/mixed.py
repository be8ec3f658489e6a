"""The key "random": a mixed model's random terms, and on request its groups' own effects."""

from typing import Any

import numpy as np

from glmlogit.compute.records import converted
from glmlogit.design.random import (
    MAX_TERMS,
    RandomDesign,
    RandomFactor,
    TermColumns,
    by_grouping,
    term_spec,
)
from glmlogit.design.recipe import Recipe
from glmlogit.formula.terms import RandomTerm
from glmlogit.inference.mixed import variances
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.inference.mixed.recipe import GroupEffects
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.mixed import MixedLikelihood
from glmlogit.model import Model
from glmlogit.storage.document import Field, group_labels
from glmlogit.storage.predictors import read_variable, write_variables
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return bool(model.recipe.spec.formula.random)


def write(model: MixedModel) -> dict[str, Any]:
    groupings = [
        {
            "terms": {term.term.text: write_variables(term.recipe) for term in factor.terms},
            "count": factor.count,
            "scaling": factor.scaling,
        }
        for factor in model.random.factors
    ]
    return {
        "points": model.points,
        "groupings": groupings,
        "limits": variances.limits(model),
        "groups": None,
    }


def write_groups(model: MixedModel) -> list[dict[str, Any]]:
    return [
        {
            "labels": group_labels(effects.labels),
            "estimates": effects.estimates.T,
            "std_errors": effects.std_errors.T,
        }
        for effects in model.group_effects
    ]


def read_likelihood(file: Field, recipe: Recipe, fixed: Likelihood) -> Likelihood:
    if not recipe.spec.formula.random:
        return fixed
    file["call"]["family"].check(isinstance(fixed, GlmLikelihood), "one that a mixed model takes")
    assert isinstance(fixed, GlmLikelihood)
    return MixedLikelihood.around(fixed, _read_design(file["random"]["groupings"], recipe).blocks)


def read(file: Field, model: Model) -> Model:
    stored = file["random"]
    design = _read_design(stored["groupings"], model.recipe)
    stored["points"].check(stored["points"].whole(), "above 0")
    effects = None
    if stored["groups"].value is not None:
        entries = stored["groups"].items(len(design.factors))
        effects = tuple(map(_read_effects, entries, design.factors))
    points = stored["points"].whole()
    mixed = converted(model, MixedModel, random=design, points=points, effects=effects)
    mixed.remember(stored["limits"].array(len(design.blocks), 2, finite=False), variances.limits)
    return mixed


def _read_design(stored: Field, recipe: Recipe) -> RandomDesign:
    groupings = by_grouping(recipe.spec.formula.random)
    formula = {frozenset(term.text for term in own): own for own in groupings}
    factors = []
    for entry in stored.items(len(formula)):
        texts = frozenset(entry["terms"].entries())
        entry["terms"].check(texts in formula, "the formula's terms for one grouping")
        terms = tuple(_read_term(entry["terms"][t.text], recipe, t) for t in formula.pop(texts))
        size = sum(len(term.names) for term in terms)
        entry["terms"].check(size <= MAX_TERMS, f"at most {MAX_TERMS} columns")
        scaling = entry["scaling"].array(size, size)
        is_lower = (scaling.diagonal() > 0).all() and not np.triu(scaling, 1).any()
        entry["scaling"].check(is_lower, "lower triangular, with a diagonal above 0")
        factors.append(RandomFactor(terms, entry["count"].whole(), scaling))
    return RandomDesign(tuple(factors))


def _read_term(stored: Field, recipe: Recipe, term: RandomTerm) -> TermColumns:
    spec = term_spec(recipe.spec, term)
    nodes = term.effects.variables
    pairs = zip(nodes, stored.items(len(nodes)), strict=True)
    coding = spec.coding(tuple(read_variable(spec, node, entry) for node, entry in pairs))
    return TermColumns.coded(recipe, term, coding)


def _read_effects(stored: Field, factor: RandomFactor) -> GroupEffects:
    labels = stored["labels"].groups(factor.count, [None] * len(factor.columns))
    shape = len(factor.names), factor.count
    estimates, errors = (stored[key].array(*shape).T for key in ("estimates", "std_errors"))
    return GroupEffects(labels, estimates, errors)


SECTION = Section("random", write, read, applies, read_likelihood, write_groups)
