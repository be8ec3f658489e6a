"""Judging predictions against outcomes. A grouped or weighted row counts as its observations."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.effects import prediction
from glmlogit.effects.predictor import Predictor, predictor_of
from glmlogit.errors import DataError, GlmError, check_probability
from glmlogit.evaluation.labelled import rows_of
from glmlogit.evaluation.ranking import ranked
from glmlogit.inference.separation import direction
from glmlogit.model import Model


def cross_table(blocks: Source[Block], classify: prediction.ByRow, classes: int) -> Array:
    """Return the observations, with a row for each actual class and a column for each predicted."""

    def of_block(block: Block) -> Array:
        predicted = classify(block.X, block.offset).astype(int)
        actual = block.response.class_counts(classes)
        return np.array([np.bincount(predicted, n, classes) for n in actual])

    counts: Array = blocks.total(of_block)
    if not counts.any():
        raise DataError("The data has no complete row to judge the predictions on.")
    return counts


def confusion_frame(counts: Array, classes: Any) -> pd.DataFrame:
    whole = np.allclose(counts, counts.round(), rtol=1e-9, atol=0)
    actual, predicted = (pd.Index(classes, name=name) for name in ("actual", "predicted"))
    return pd.DataFrame(counts.round().astype(int) if whole else counts, actual, predicted)


def _confusion(model: Model, blocks: Source[Block], threshold: float) -> Array:
    classify = prediction.classifier(model, threshold)
    return cross_table(blocks, classify, len(model.recipe.outcome.classes))


def confusion(model: Model, data: Any, threshold: float) -> pd.DataFrame:
    counts = _confusion(model, rows_of(model, data).compact, threshold)
    return confusion_frame(counts, model.recipe.outcome.classes)


def metrics(model: Model, blocks: Source[Block], threshold: float) -> pd.Series:
    counts = _confusion(model, blocks, threshold)
    predictor = predictor_of(model.without_rows)
    log_loss, brier = blocks.total(partial(_losses, predictor)) / counts.sum()
    accuracy = counts.trace() / counts.sum()
    if model.recipe.outcome.several_classes:
        return pd.Series({"accuracy": accuracy, "log_loss": log_loss, "brier": brier})
    specificity, sensitivity = counts.diagonal() / counts.sum(axis=1)
    ranking = ranked(model, blocks)
    others, events = ranking.totals[:, ::-1].cumsum(axis=1)  # at each prediction or above it
    recall = events / events[-1]
    precision = events / (events + others)
    return pd.Series(
        {
            "accuracy": accuracy,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": counts[1, 1] / counts[:, 1].sum(),
            "log_loss": log_loss,
            "brier": brier / 2,  # of the event alone, where the sum ran over both classes
            "auc": ranking.auc(),
            "npv": counts[0, 0] / counts[:, 0].sum(),
            "f1": 2 * counts[1, 1] / (counts[1].sum() + counts[:, 1].sum()),
            "ks": abs(recall - others / others[-1]).max(),
            "average_precision": np.diff(recall, prepend=0) @ precision,
        }
    )


def _losses(predictor: Predictor, block: Block) -> Array:
    """Return the sums over observations of −log p(y), and of Σₖ (pₖ − [y = k])²."""
    eta = predictor.eta(block.X, block.offset)
    p = predictor.mean_at(eta)
    if p.ndim == 1:
        family = predictor.model.binomial("Log loss")
        link = family.link
        inside = family.inside(eta)
        losses = np.stack([link.minus_log_complement(inside)[0], link.minus_log_mean(inside)[0]])
        p = np.stack([1 - p, p])
        losses = np.where(np.isinf(eta), -np.log(p), losses)
    else:
        losses = -np.log(p)
    counts = block.response.class_counts(len(p))
    squares = (p**2).sum(axis=0) - 2 * p + 1
    return np.array([np.where(counts > 0, counts * losses, 0).sum(), (counts * squares).sum()])


def decision_boundary(model: Model, threshold: float) -> pd.Series:
    family = model.binomial("A decision boundary")
    check_probability("threshold", threshold)
    if model.likelihood.has_offset:
        raise GlmError("With an offset, each row has a decision boundary of its own.")
    model.check_offers("decision_boundary")
    if model.estimate.limit:
        return direction(model).rename("boundary")
    plane = pd.Series(np.nan_to_num(model.coefficients), model.names.view(), name="boundary")
    cut = float(family.link.link(np.array(threshold)))
    if not model.basis.layout.intercept:
        plane = plane.reindex(plane.index.insert(0, "Intercept"), fill_value=0.0)
    plane.iloc[0] -= cut
    return plane
