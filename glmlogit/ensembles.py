"""Several classes from binary fits: one-vs-rest and one-vs-one."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.call import read_call
from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Label
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.prepare import FitData, ModelFrame
from glmlogit.design.recipe import Recipe
from glmlogit.effects import prediction
from glmlogit.errors import GlmError, check_choice, listing, warn
from glmlogit.evaluation import classification, labelled
from glmlogit.families.response import Response
from glmlogit.frame.outcome import TwoLabels
from glmlogit.frame.outcome_scan import ClassReader
from glmlogit.frame.rows import Selection
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.pipeline import fit_data, prepare

FAR = 1e9  # beyond any finite score, so that distances along a separating direction rank first


@dataclass(frozen=True)
class Ensemble:
    """Binary models on one shared design, keyed by their class, or by their pair of classes."""

    prepared: FitData
    models: dict[Any, Model]
    pairwise: bool

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.prepared.recipe.outcome.classes


@numerical
def fit_ensemble(formula: str, data: Any, options: Options, pairwise: bool) -> Ensemble:
    call = read_call(formula, data, options)
    options = call.options
    if call.spec.formula.absorbed:
        raise GlmError("Only gl.glm absorbs fixed effects. Write them as terms, with factor().")
    if options.imputation:
        raise GlmError("Binary fits have no joint likelihood to impute by. Use gl.multinomial.")
    prepared = prepare(call, call.tables(), ClassReader(options.model_family()))
    classes = prepared.recipe.outcome.classes
    numbers = range(len(classes))
    pairs = itertools.combinations(numbers, 2) if pairwise else ((None, k) for k in numbers)
    models = {}
    for other, event in tracked(list(pairs), "Fitting", options.progress):
        key = classes[event] if other is None else (classes[other], classes[event])
        quiet = replace(options, event=classes[event], progress=False)
        binary = _binary_data(prepared, other, event)
        model = fit_data(replace(call, options=quiet, notes=()), binary)
        models[key] = replace(model, ensemble=("one_vs_one" if pairwise else "one_vs_rest", key))
    for note in [*call.notes, *prepared.notes, *_merged_notes(models)]:
        warn(note)
    return Ensemble(prepared, models, pairwise)


def _merged_notes(models: Mapping[Any, Model]) -> list[Warning]:
    """Return one warning of each kind: the first model's, and the names of the others."""
    by_kind: dict[type[Warning], dict[Any, Warning]] = {}
    for key, model in models.items():
        for note in model.notes:
            by_kind.setdefault(type(note), {}).setdefault(key, note)
    merged = []
    for kind, found in by_kind.items():
        noun = "model" if len(found) == 1 else "models"
        first = next(iter(found.values()))
        merged.append(kind(f"In the {noun} for {listing(found)} (see .models). {first}"))
    return merged


def _binary_data(prepared: FitData, other: int | None, event: int) -> FitData:
    """Return the data of one binary model: an event class against another, or against the rest."""
    recipe = prepared.recipe
    rows = prepared.rows
    classes = recipe.outcome.classes
    totals = recipe.outcome.totals
    against = [k for k in range(len(classes)) if k != event] if other is None else [other]
    label = f"not {classes[event]}" if len(against) > 1 else classes[against[0]]
    codes = {x: int(k == event) for x, k in recipe.outcome.codes.items() if k in [*against, event]}
    binary = TwoLabels(
        totals=(sum(totals[k] for k in against), totals[event]),
        classes=(label, classes[event]),
        codes=codes,
    )
    selections = rows.selections
    if other is not None:
        selections = selections.transform(partial(_of_classes, recipe, (other, event)))
    recode = partial(_recoded, other, event)
    compact = rows.compact.transform(recode)
    blocks = compact if rows.blocks is rows.compact else rows.blocks.view(recode)
    row_counts = replace(prepared.row_counts, rows=selections.view(attrgetter("table")).total(len))
    rows = ModelFrame(selections, blocks, compact)
    recipe = replace(recipe, outcome=binary)
    return replace(prepared, recipe=recipe, rows=rows, row_counts=row_counts, notes=[])


def _of_classes(recipe: Recipe, pair: tuple[int, int], part: Selection) -> Selection:
    y = recipe.outcome.response(recipe.spec, part.table).y
    return replace(part, table=part.table.take(np.isin(y, pair)))


def _recoded(other: int | None, event: int, block: Block) -> Block:
    if other is not None:
        block = block[np.isin(block.response.y, (other, event))]
    response = Response(block.response.y == event, weight=block.response.weight)
    return replace(block, response=response)


def _score(model: Model, X: DesignMatrix, offset: Array | None) -> Array:
    """Return η, with an infinite one replaced by a large number that grows with its distance."""
    X = X.with_basis(model.basis)
    eta = model.linear_predictor(X, offset)
    if not (limit := model.estimate.limit):
        return eta
    slopes = (limit.direction * model.likelihood.extent)[~model.likelihood.intercepts]
    distance = X.dot(limit.direction) / (np.linalg.norm(slopes) or 1.0)
    return np.where(np.isinf(eta), FAR * (np.sign(eta) + distance), eta)


@dataclass(frozen=True)
class _Classifier:
    """What prediction needs of an ensemble, without its rows."""

    models: list[Model]
    classes: int
    pairwise: bool

    def scores(self, X: DesignMatrix, offset: Array | None) -> Array:
        """Return a score for each class. The most votes win, and the sum of η breaks a tie."""
        scores = np.array([_score(model, X, offset) for model in self.models])
        if not self.pairwise:
            return scores
        votes, sums = np.zeros((2, self.classes, len(X)))
        pairs = itertools.combinations(range(self.classes), 2)
        for (other, event), score in zip(pairs, scores, strict=True):
            votes[event] += score > 0
            votes[other] += score <= 0
            sums[event] += score
            sums[other] -= score
        return np.where(votes == votes.max(axis=0), sums, -np.inf)

    def winners(self, X: DesignMatrix, offset: Array | None) -> Array:
        return 1.0 * self.scores(X, offset).argmax(axis=0)

    def probabilities(self, X: DesignMatrix, offset: Array | None) -> Array:
        """Return each class's probability against the rest, scaled to add up to 1."""
        scores = self.scores(X, offset)
        link = self.models[0].single("One-vs-rest").family.link
        log_p = -link.minus_log_mean(scores.ravel())[0].reshape(scores.shape)
        p = np.exp(log_p - log_p.max(axis=0))
        return p / p.sum(axis=0)

    def links(self, X: DesignMatrix, offset: Array | None) -> Array:
        return np.array([m.linear_predictor(X.with_basis(m.basis), offset) for m in self.models])


def _classifier(ensemble: Ensemble) -> tuple[_Classifier, Model]:
    """Return the classifier, and a model that reads rows under the shared design."""
    models = [model.without_rows for model in ensemble.models.values()]
    prepared = ensemble.prepared
    reader = replace(
        models[0],
        recipe=prepared.recipe,
        likelihood=replace(models[0].likelihood, basis=prepared.basis),
        row_counts=prepared.row_counts,
        training=prepared,
        known={},
    )
    return _Classifier(models, len(ensemble.classes), ensemble.pairwise), reader


def predict(
    ensemble: Ensemble, data: Any, kind: str, gaps: prediction.Gaps = prediction.STRICT
) -> Any:
    check_choice("type", kind, ("response", "link", "class"))
    if kind == "response" and ensemble.pairwise:
        raise GlmError(
            "One-vs-one votes, and has no probabilities. Use type='class', or gl.multinomial."
        )
    classifier, reader = _classifier(ensemble)
    if kind == "class":
        labels = partial(prediction.as_labels, ensemble.classes, reader.outcome_name)
        return prediction.for_rows(reader, data, classifier.winners, labels, gaps)
    function = classifier.links if kind == "link" else classifier.probabilities
    columns = list(ensemble.models) if kind == "link" else ensemble.classes
    return prediction.for_rows(reader, data, function, partial(prediction.frame, columns), gaps)


def confusion(ensemble: Ensemble, data: Any) -> pd.DataFrame:
    classifier, reader = _classifier(ensemble)
    blocks = labelled.rows_of(reader, data).compact
    counts = classification.cross_table(blocks, classifier.winners, classifier.classes)
    return classification.confusion_frame(counts, ensemble.classes)
