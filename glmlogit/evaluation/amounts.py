"""Judging predicted counts and amounts: deviance, actual against expected, and Gini's index."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import ModelFrame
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
    """Each row's prediction and outcome.

    The mean is proportional to `exposure`: exp(offset) under the log link, times the `trials`.
    Those are the exposure of a rate that was given as a weight, and `y` is then its count.
    """

    eta: Array
    mean: Array
    y: Array
    weight: Array
    exposure: Array
    trials: Array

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


def are_rates(model: Model) -> bool:
    """Return whether the rows have an exposure, as an offset or as a rate's weight."""
    return model.has_exposure or model.recipe.outcome.rate


def exposure_of(model: Model, table: Columns) -> Array:
    offset = model.recipe.spec.offset(table) if model.has_exposure else None
    return np.ones(len(table)) if offset is None else np.exp(offset)


def amounts(model: Model, rows: ModelFrame) -> Amounts:
    """Return the rows' predictions and outcomes, in memory."""
    light = model.without_rows
    predictor = predictor_of(light)
    rows.blocks.check_room(160 * rows.blocks.total(len), "A ranking by prediction")

    def of_block(block: Block) -> Array:
        response = block.response
        ones = np.ones(len(block))
        trials = ones if response.trials is None else response.trials
        eta = predictor.eta(block.X, block.offset)
        return np.vstack([eta, response.y, response.weighted(ones), trials])

    eta, y, weight, trials = rows.blocks.concatenated(of_block)
    if not len(eta):
        raise DataError("The data has no complete row to judge the predictions on.")
    exposure = rows.tables.concatenated(partial(exposure_of, light))
    return Amounts(eta, trials * predictor.mean_at(eta), y, weight, trials * exposure, trials)


def metrics(model: Model, rows: Amounts) -> pd.Series:
    family = model.single("The deviance").family
    responses = Responses.of([Response(rows.y, rows.trials, rows.weight)])
    (found,) = measures.of_amounts(family, rows.eta[None], rows.exposure / rows.trials, [responses])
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


def calibration(model: Model, data: Any, count: int) -> pd.DataFrame:
    """Return the means per unit of exposure in bins of about equal exposure, with 95% limits."""
    check_count("bins", count, 1)
    if count > MAX_BINS:
        raise GlmError(f"For counts and amounts, bins= is at most {MAX_BINS:,}.")
    clusters = labelled.clusters_of(model, data)
    frame = labelled.rows_of(model, data, clusters)
    rows = amounts(model, frame)
    bins = measures.equal_bins(rows.rate, rows.size, count)
    size, actual, expected = (np.bincount(bins, x) for x in (rows.size, rows.actual, rows.expected))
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
    if family.support.negative:
        low, high = actual + np.outer([-1, 1], special.ndtri(0.975) * np.sqrt(variance))
    else:  # `variance` holds at `total`, and is taken to be proportional to the mean
        low, high = measures.score_limits(actual, np.inf, np.where(total > 0, variance / total, 0))
    columns = {
        "predicted": expected / size,
        "observed": actual / size,
        "conf_low": low / size,
        "conf_high": high / size,
        "n": np.bincount(bins, rows.weight),
        **({"exposure": size} if are_rates(model) else {}),
        "actual": actual,
        "expected": expected,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(size) + 1, name="bin"))
