"""The key "absorbed": the sizes of the absorbed factors and, on request, their levels' effects."""

from dataclasses import replace
from typing import Any

from glmlogit.compute.records import converted
from glmlogit.design.recipe import Recipe
from glmlogit.design.within import AbsorbedRecipe, LevelEffects
from glmlogit.frame.groups import AbsorbedFactor, name_of
from glmlogit.inference.absorbed.model import AbsorbedModel, perfect_rows
from glmlogit.inference.absorbed.statistics import effects
from glmlogit.likelihoods.absorbed import AbsorbedLikelihood
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model
from glmlogit.storage.document import Field, group_labels
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return bool(model.recipe.spec.formula.absorbed)


def write(model: AbsorbedModel) -> dict[str, Any]:
    return {"levels": model.level_counts, "perfect_rows": perfect_rows(model), "groups": None}


def write_groups(model: AbsorbedModel) -> dict[str, Any]:
    fitted = model.recipe.fitted_effects
    return {
        "labels": {name_of(x.columns): group_labels(x.labels) for x in model.recipe.factors},
        "estimates": effects(model),
        "offsets": fitted.a,
        "column_effects": fitted.gamma,
        "drift": fitted.drift,
        "unidentified": fitted.probe,
    }


def likelihood(file: Field, recipe: Recipe, plain: Likelihood) -> Likelihood:
    if not recipe.spec.formula.absorbed:
        return plain
    file["call"]["family"].check(plain.has_one_predictor, "a family that can absorb effects")
    return converted(plain, AbsorbedLikelihood)


def read(file: Field, model: Model) -> Model:
    stored = file["absorbed"]
    absorbed = model.recipe.spec.formula.absorbed
    counts = {name: stored["levels"][name].whole() for name in map(name_of, absorbed)}
    model.remember(stored["perfect_rows"].whole(), perfect_rows)
    recipe = converted(model.recipe, AbsorbedRecipe)
    groups = stored["groups"]
    if groups.value is not None:
        by_size = sorted(absorbed, key=lambda columns: -counts[name_of(columns)])
        size = sum(counts.values())
        labels = (groups["labels"][name_of(x)].groups(counts[name_of(x)], x) for x in by_size)
        factors = tuple(map(AbsorbedFactor, labels, by_size))
        fitted = LevelEffects(
            a=groups["offsets"].array(size),
            gamma=groups["column_effects"].array(model.basis.layout.size, size),
            drift=groups["drift"].array(size),
            probe=groups["unidentified"].array(size),
        )
        recipe = replace(recipe, factors=factors, effects=fitted)
        model.remember(groups["estimates"].array(size, finite=False), effects)
    return converted(model, AbsorbedModel, recipe=recipe, level_counts=counts)


SECTION = Section("absorbed", write, read, applies, likelihood, write_groups)
