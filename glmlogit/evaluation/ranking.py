"""Rows in the order of their predictions, from which ROC curves and calibration follow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import ModelFrame
from glmlogit.effects.predictor import predictor_of
from glmlogit.errors import DataError, DataWarning, counted, warn
from glmlogit.evaluation import labelled
from glmlogit.frame.clusters import all_keys
from glmlogit.inference import covariance, statistics
from glmlogit.inference.clusters import FEW_CLUSTERS, covariance_of_sums
from glmlogit.inference.sample_design import SampledRows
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
        """DeLong's V: the share of events above each prediction, and of non-events below it."""
        others, events = ((n.cumsum() - n / 2) / n.sum() for n in self.totals)  # ties count half
        return np.stack([1 - events, others])

    def auc(self) -> float:
        return float(self.totals[1] @ self.placements[1] / self.totals[1].sum())


@dataclass(frozen=True)
class Dependence:
    """The clusters, survey design or overdispersion that the fit's own errors allow for.

    `dispersion` multiplies the binomial variance. With clusters, that is the least variance.
    """

    keys: list[Array]  # of each row's cluster, in each dimension
    dispersion: float = 1.0
    sample: SampledRows | None = None  # in a survey, whose units are then the `keys`
    df: float = np.inf  # of limits and tests

    def covariance_of_sums(self, values: Array, groups: Array | None = None) -> Any:
        """Return the sparse covariance of each group's sum of the rows' centred values."""
        if self.sample:
            return sparse.csr_array(self.sample.covariance_of_sums(values, groups))
        return covariance_of_sums(self.keys, values, groups)


def ranked(model: Model, blocks: Source[Block], outcome: int | None = None) -> Ranking:
    """Sort the rows by η. Predictions that differ only by rounding count as tied.

    Among several classes, `outcome` is the event, and the log of its probability stands for η.
    """
    family = model.binomial("A ranking by probability") if outcome is None else model.family
    predictor = predictor_of(model.without_rows)
    blocks.check_room(64 * blocks.total(len), "A ranking by probability, as for the AUC,")

    def of_block(block: Block) -> Array:
        eta = predictor.eta(block.X, block.offset)
        if outcome is None:
            return np.vstack([eta, block.response.class_counts(2)])
        is_event = replace(block.response, y=block.response.y == outcome)
        return np.vstack([np.log(predictor.mean_at(eta)[outcome]), is_event.class_counts(2)])

    rows = blocks.concatenated(of_block)
    eta = rows[0]
    counts = rows[1:]
    if not len(eta):
        raise DataError("The data has no complete row to judge the predictions on.")
    scale = max(len(eta) / counts.sum(), 1)  # weights may have been scaled to be small
    counts *= scale
    order = eta.argsort()
    rising = eta[order]
    lower, upper = rising[:-1], rising[1:]
    # BLAS may round identical rows differently, depending on where they fall in a block.
    rounding = 1e-3 * model.basis.rounding * (family.unit + np.minimum(abs(lower), abs(upper)))
    apart = (upper - lower > rounding) | (np.isinf(rounding) & (upper > lower))
    starts = np.flatnonzero(np.r_[True, apart])
    p = predictor.mean_at(rising[starts]) if outcome is None else np.exp(rising[starts])
    return Ranking(p, eta, counts, order, starts, scale)


def judged(model: Model, data: Any, outcome: int | None = None) -> tuple[Ranking, Dependence]:
    """Return the ranking of the fitted rows or of new ones, and how they depend on each other."""
    clusters = labelled.clusters_of(model, data)
    rows = labelled.rows_of(model, data, clusters)
    ranking = ranked(model, rows.blocks if _by_sandwich(model) else rows.compact, outcome)
    return ranking, dependence_of(model, data, ranking, rows, clusters)


def _by_sandwich(model: Model) -> bool:
    """Whether variances need the residuals. So they do if a quasi fit has weights of any scale."""
    if not covariance.kind_of(model).trusts_likelihood:
        return True
    weighted = model.options.weights is not None and not model.recipe.outcome.weights_are_trials
    return weighted and model.family.estimates_dispersion


def dependence_of(
    model: Model, data: Any, ranking: Ranking, rows: ModelFrame, clusters: tuple[str, ...]
) -> Dependence:
    """Return how the ranked rows depend on each other."""
    sample = labelled.sampled_rows(model, data, rows)
    keys = [sample.units] if sample else cluster_keys(rows, clusters)
    df = sample.df() if sample else min((len(pd.unique(key)) - 1 for key in keys), default=np.inf)
    one_trial = model.recipe.outcome.has_labels
    if one_trial and model.options.weights is None:
        return Dependence(keys, sample=sample, df=df)  # one trial can't be overdispersed
    if _by_sandwich(model):
        each_row = [np.arange(len(ranking.eta), dtype=np.uint64)]
        mean_weight = ranking.counts.sum() / len(ranking.eta) if one_trial else 1.0
        return Dependence(keys or each_row, mean_weight, sample, df)
    scale = ranking.scale if model.family.estimates_dispersion else 1
    return Dependence([], statistics.dispersion(model) * scale)


def cluster_keys(rows: ModelFrame, clusters: tuple[str, ...]) -> list[Array]:
    """Return each row's cluster, in each dimension that has more than one."""
    found = []
    for name in clusters:
        keys = all_keys(rows.tables, name)
        if (count := len(pd.unique(keys))) < FEW_CLUSTERS:
            effect = "are taken as independent" if count == 1 else "may give too narrow limits"
            values = counted(count, "value")
            warn(DataWarning(f"The rows have only {values} of {name!r}, and {effect}."))
        if count > 1:
            found.append(keys)
    return found
