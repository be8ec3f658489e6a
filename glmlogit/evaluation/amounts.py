"""Judging predicted counts and amounts: deviance, actual against expected, and Gini's index."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.effects.predictor import predictor_of
from glmlogit.errors import DataError, GlmError, check_count
from glmlogit.evaluation import labelled, measures
from glmlogit.evaluation.ranking import Dependence, cluster_keys
from glmlogit.families.response import Response
from glmlogit.fitting.reweighted import Responses
from glmlogit.inference import covariance, statistics
from glmlogit.model import Model

MAX_BINS = 1_000


@dataclass(frozen=True)
class Amounts:
    """Each row's prediction and outcome. `exposure` is exp(offset) under the log link, or 1."""

    eta: Array
    mean: Array
    y: Array
    weight: Array
    exposure: Array

    @property
    def size(self) -> Array:
        return self.weight * self.exposure

    @property
    def rate(self) -> Array:
        return self.mean / self.exposure

    @property
    def actual(self) -> Array:
        return self.weight * self.y

    @property
    def expected(self) -> Array:
        return self.weight * self.mean


def has_exposure(model: Model) -> bool:
    return model.family.link.is_log and bool(model.recipe.spec.offsets)


def exposure_of(model: Model, table: Columns) -> Array:
    offset = model.recipe.spec.offset(table) if has_exposure(model) else None
    return np.ones(len(table)) if offset is None else np.exp(offset)


def amounts(model: Model, blocks: Source[Block], tables: Source[Columns]) -> Amounts:
    """Gather the predictions for some rows, which are given both as blocks and as tables."""
    light = model.without_rows
    predictor = predictor_of(light)
    blocks.check_room(160 * blocks.total(len), "A ranking by prediction")

    def of_block(block: Block) -> Array:
        weight = block.response.weighted(np.ones(len(block)))
        return np.vstack([predictor.eta(block.X, block.offset), block.response.y, weight])

    eta, y, weight = blocks.concatenated(of_block)
    if not len(eta):
        raise DataError("The data has no complete row to judge the predictions on.")
    exposure = tables.concatenated(partial(exposure_of, light))
    return Amounts(eta, predictor.mean_at(eta), y, weight, exposure)


def metrics(model: Model, rows: Amounts) -> pd.Series:
    family = model.single("The deviance").family
    responses = Responses.of([Response(rows.y, weight=rows.weight)])
    (found,) = measures.of_amounts(family, rows.eta[None], rows.exposure, [responses])
    n = rows.weight.sum()
    error = rows.y - rows.mean
    return pd.Series(
        {
            "deviance": found["mean_deviance"][0] * n,
            "mean_deviance": found["mean_deviance"][0],
            "actual": rows.actual.sum(),
            "expected": rows.expected.sum(),
            "actual_to_expected": found["actual_to_expected"][0],
            "gini": found["gini"][0],
            "rmse": np.sqrt(rows.weight @ error**2 / n),
            "mae": rows.weight @ abs(error) / n,
        }
    )


def equal_bins(score: Array, size: Array, count: int) -> Array:
    """Number bins of about equal total size from 0, by rising score. Ties share a bin."""
    ranks = measures.Ranks(score[None])
    group = ranks.is_first.cumsum() - 1
    sizes = np.bincount(group, size[ranks.order])
    middle = (sizes.cumsum() - sizes / 2) / sizes.sum()
    bins = np.unique(np.floor(middle * count).clip(max=count - 1), return_inverse=True)[1]
    of_row = np.empty(len(score), np.intp)
    of_row[ranks.order] = bins[group]
    return of_row


def calibration(model: Model, data: Any, count: int) -> pd.DataFrame:
    """Return the means per unit of exposure in bins of about equal exposure, with 95% limits."""
    check_count("bins", count, 1)
    if count > MAX_BINS:
        raise GlmError(f"For counts and amounts, bins= is at most {MAX_BINS:,}.")
    clusters = labelled.clusters_of(model, data)
    frame = labelled.rows_of(model, data, clusters)
    rows = amounts(model, frame.blocks, frame.tables)
    bins = equal_bins(rows.rate, rows.size, count)
    sums = (np.bincount(bins, x) for x in (rows.size, rows.actual, rows.expected))
    size, actual, expected = sums
    family = model.single("Calibration").family
    if covariance.kind_of(model).trusts_likelihood:
        variances = statistics.dispersion(model) * rows.weight * family.variance(rows.mean)
        variance = np.bincount(bins, variances)
        total = expected
    else:
        sample = labelled.sampled_rows(model, data, frame)
        keys = [sample.units] if sample else cluster_keys(frame, clusters)
        dependence = Dependence(keys or [np.arange(len(bins), dtype=np.uint64)], sample=sample)
        excess = rows.actual - rows.expected - rows.size * ((actual - expected) / size)[bins]
        variance = dependence.covariance_of_sums(excess, bins).diagonal()
        total = np.where(actual > 0, actual, expected)
    low, high = _limits(actual, variance, None if family.support.negative else total)
    columns = {
        "predicted": expected / size,
        "observed": actual / size,
        "conf_low": low / size,
        "conf_high": high / size,
        "n": np.bincount(bins, rows.weight),
        **({"exposure": size} if has_exposure(model) else {}),
        "actual": actual,
        "expected": expected,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(size) + 1, name="bin"))


def _limits(actual: Array, variance: Array, total: Array | None) -> tuple[Array, Array]:
    """Return 95% limits for sums. A sum that can't be negative has this variance at `total`.

    It gets the score limits of a variance in proportion to the mean, which stay above 0.
    """
    z = special.ndtri(0.975)
    if total is None:
        return actual - z * np.sqrt(variance), actual + z * np.sqrt(variance)
    k = np.where(total > 0, variance / total, 0)
    centre = actual + k * z**2 / 2
    half = z * np.sqrt(k * actual + (k * z) ** 2 / 4)
    return (centre - half).clip(0), centre + half
