"""Rows in the order of their predictions, from which ROC curves and calibration follow."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError, DataWarning, counted, warn
from glmlogit.evaluation import labelled
from glmlogit.frame.clusters import keys_of
from glmlogit.inference import statistics
from glmlogit.inference.clusters import FEW_CLUSTERS
from glmlogit.model import Model


@dataclass(frozen=True)
class Ranking:
    """The distinct predictions `p` in rising order, and the rows that have them."""

    p: Array
    eta: Array  # of each row
    counts: Array  # each row's non-events, and its events
    order: Array  # the rows, sorted by prediction
    starts: Array  # where in that order each distinct prediction begins
    scale: float  # by which the counts were multiplied

    @cached_property
    def totals(self) -> Array:
        """The non-events, and the events, at each distinct prediction."""
        return np.array([np.add.reduceat(n[self.order], self.starts) for n in self.counts])

    def by_row(self, by_prediction: Array) -> Array:
        """Return one value a row, from one for each distinct prediction, along the last axis."""
        places = np.empty(len(self.order), np.intp)
        places[self.order] = np.arange(len(self.p)).repeat(np.diff(self.starts, append=len(places)))
        return by_prediction.take(places, axis=-1)

    @cached_property
    def placements(self) -> Array:
        """The share of events above each prediction, and of non-events below. Ties count half."""
        others, events = ((n.cumsum() - n / 2) / n.sum() for n in self.totals)
        return np.stack([1 - events, others])

    def auc(self) -> float:
        return float(self.totals[1] @ self.placements[1] / self.totals[1].sum())


@dataclass(frozen=True)
class Dependence:
    """What makes observations vary more than independent trials would, as the fit's errors say.

    `dispersion` multiplies the variance of independent trials. With clusters, that is only a floor.
    """

    keys: list[Array]  # of each row's cluster, in each dimension
    dispersion: float = 1.0


def ranked(model: Model, blocks: Source[Block]) -> Ranking:
    family, light = model.binomial("A ranking by probability"), model.without_rows
    blocks.check_room(64 * blocks.total(len), "A ranking by probability, as for the AUC,")

    def of_block(block: Block) -> Array:
        eta = light.linear_predictor(block.X, block.offset)
        return np.vstack([eta, block.response.class_counts(2)])

    rows = np.concatenate(list(blocks.map(of_block)), axis=1)
    eta, counts = rows[0], rows[1:]
    if not len(eta):
        raise DataError("The data has no complete row to judge the predictions on.")
    scale = max(len(eta) / counts.sum(), 1)  # weights may have been scaled to be small
    counts *= scale
    order = eta.argsort()
    lower, upper = (rising := eta[order])[:-1], rising[1:]
    # BLAS may round identical rows differently, depending on where they fall in a block.
    rounding = 1e-3 * model.basis.rounding * (family.unit + np.minimum(abs(lower), abs(upper)))
    apart = (upper - lower > rounding) | (np.isinf(rounding) & (upper > lower))
    starts = np.flatnonzero(np.r_[True, apart])
    return Ranking(family.mean(rising[starts]), eta, counts, order, starts, scale)


def judged(model: Model, data: Any) -> tuple[Ranking, Dependence]:
    """Return the ranking of the fitted rows or of new ones, and how they depend on each other."""
    return judged_rows(model, labelled.rows_of(model, data), merged=not _by_sandwich(model))


def _by_sandwich(model: Model) -> bool:
    """Whether the spread must come from the rows. A quasi fit's weights may have any scale."""
    weighted = model.options.weights is not None and model.recipe.outcome.form != "proportion"
    return model.options.robust or (model.family.estimates_dispersion and weighted)


def judged_rows(model: Model, rows: labelled.Labelled, merged: bool) -> tuple[Ranking, Dependence]:
    """If `merged`, rows with the same predictors may have been made one."""
    ranking, keys = ranked(model, rows.compact if merged else rows.blocks), _clusters(rows)
    single = model.recipe.outcome.form == "classes"
    if single and model.options.weights is None:
        return ranking, Dependence(keys)  # one trial can't be overdispersed
    if _by_sandwich(model):
        each_row = [np.arange(len(ranking.eta), dtype=np.uint64)]
        mean_weight = ranking.counts.sum() / len(ranking.eta) if single else 1.0
        return ranking, Dependence(keys or each_row, mean_weight)
    scale = ranking.scale if model.family.estimates_dispersion else 1
    return ranking, Dependence([], statistics.dispersion(model) * scale)


def _clusters(rows: labelled.Labelled) -> list[Array]:
    found = []
    for name in rows.clusters:
        keys = np.concatenate(list(rows.tables.map(partial(keys_of, name=name))))
        if (count := len(pd.unique(keys))) < FEW_CLUSTERS:
            effect = "are taken as independent" if count == 1 else "may give too narrow limits"
            values = counted(count, "value")
            warn(DataWarning(f"The rows have only {values} of {name!r}, and {effect}."))
        found += [keys] * (count > 1)
    return found
