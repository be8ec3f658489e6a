"""Whether the predicted probabilities are true: in bins, as a test, and as a line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import null_space

from glmlogit.call import read_call
from glmlogit.compute.linalg import Array
from glmlogit.effects.prediction import INTERVAL_COLUMNS
from glmlogit.errors import (
    DataError,
    GlmError,
    SeparationWarning,
    check_count,
    check_probability,
    warn,
)
from glmlogit.evaluation import amounts, measures
from glmlogit.evaluation.ranking import Dependence, Ranking, judged
from glmlogit.inference.estimates import Errors
from glmlogit.inference.hypotheses import TestResult
from glmlogit.inference.wald import coefficient_errors
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.pipeline import fit_rows

MAX_BINS, MAX_CLUSTERED_BINS = 10**6, 1_000


@dataclass(frozen=True)
class Bins:
    """Observations between quantiles of the prediction."""

    n: Array
    events: Array
    expected: Array
    of_prediction: Array  # the bin of each distinct prediction


def judged_risks(model: Model, data: Any) -> tuple[Ranking, Dependence]:
    ranking, dependence = judged(model, data)
    if not 0 <= ranking.p[0] <= ranking.p[-1] <= 1:
        raise DataError(
            f"Under the {model.family.link_name} link, the predictions for these rows leave the "
            f"range 0 to 1: they run from {ranking.p[0]:.3g} to {ranking.p[-1]:.3g}."
        )
    return ranking, dependence


def _bins(ranking: Ranking, dependence: Dependence, count: int) -> Bins:
    sizes = ranking.totals.sum(axis=0)
    events = ranking.totals[1]
    units = sizes / dependence.dispersion if dependence.keys else sizes  # of the mean weight
    ranks = np.linspace(0, 1, min(count, MAX_BINS) + 1)[1:] * (units.sum() - 1)
    # A type 7 quantile lies at or after the order statistic at the floor of its rank.
    ends = units.cumsum().searchsorted(np.floor(ranks + 1e-9) + 1e-9, side="right")
    ends = ends[ends > 0] if len(sizes) > 2 and units[0] > ranks[0] + 1 else ends
    bins = np.unique(np.r_[ends[:-1], len(sizes)]).searchsorted(np.arange(len(sizes)))
    n, events, expected = (np.bincount(bins, v) for v in (sizes, events, sizes * ranking.p))
    return Bins(n, events, expected, bins)


def _covariance(ranking: Ranking, dependence: Dependence, bins: Bins, rate: Array) -> Any:
    """Return the clustered covariance of the bins' events, about a rate for each prediction."""
    excess = ranking.counts[1] - ranking.counts.sum(axis=0) * ranking.by_row(rate)
    return dependence.covariance_of_sums(excess, ranking.by_row(bins.of_prediction))


def wilson(events: Array, n: Array, level: float = 0.95) -> tuple[Array, Array]:
    """Return Wilson's score limits for a proportion."""
    z = special.ndtri((1 + level) / 2)
    centre = events + z**2 / 2
    half = z * np.sqrt(events * (n - events) / n + z**2 / 4)
    return ((centre - half) / (n + z**2)).clip(0, 1), ((centre + half) / (n + z**2)).clip(0, 1)


def calibration(model: Model, data: Any, count: int) -> pd.DataFrame:
    """Return the rates in bins of about equal size, with Wilson's 95% interval."""
    if model.recipe.outcome.several_classes:
        classes = model.recipe.outcome.classes
        tables = [table_of_risks(*judged(model, data, k), count) for k in range(len(classes))]
        return pd.concat(tables, keys=classes, names=["outcome"])
    if not model.family.predicts_probability:
        return amounts.calibration(model, data, count)
    return table_of_risks(*judged_risks(model, data), count)


def table_of_risks(ranking: Ranking, dependence: Dependence, count: int) -> pd.DataFrame:
    check_count("bins", count, 1)
    if dependence.sample and count > MAX_CLUSTERED_BINS:
        raise GlmError(f"With a survey's design, bins= is at most {MAX_CLUSTERED_BINS}.")
    bins = _bins(ranking, dependence, count)
    rate = bins.events / bins.n
    effect = np.full(len(bins.n), dependence.dispersion)
    if dependence.keys:
        variance = _covariance(ranking, dependence, bins, rate[bins.of_prediction]).diagonal()
        varies = (rate > 0) & (rate < 1)
        effect = np.maximum(effect, np.where(varies, variance / (bins.events * (1 - rate)), 0))
    low, high = wilson(bins.events / effect, bins.n / effect)
    columns = {
        "predicted": bins.expected / bins.n,
        "observed": rate,
        "conf_low": low,
        "conf_high": high,
        "n": bins.n,
        "events": bins.events,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(bins.n) + 1, name="bin"))


def hosmer_lemeshow(model: Model, groups: int, data: Any = None) -> TestResult:
    check_count("groups", groups, 3)
    if data is None:
        model.check_offers("hosmer_lemeshow")
    ranking, dependence = judged_risks(model, data)
    if dependence.keys and groups > MAX_CLUSTERED_BINS:
        raise GlmError(f"With clusters or survey weights, groups= is at most {MAX_CLUSTERED_BINS}.")
    bins = _bins(ranking, dependence, groups)
    if len(bins.n) < 3:
        raise DataError(
            "The Hosmer-Lemeshow test needs three or more groups of distinct fitted values."
        )
    df = len(bins.n) - 2 if data is None else len(bins.n)
    uncertain = bins.events != bins.expected
    sd = np.sqrt(bins.expected * (1 - bins.expected / bins.n) * dependence.dispersion)
    z = np.where(uncertain, (bins.events - bins.expected) / sd, 0)
    if not (dependence.keys and sd.all()):
        return TestResult.chi_square((z**2).sum(), df)
    # Fitting has used up the two directions in which an intercept and a slope move the bins.
    used = np.stack([sd, sd * special.logit(bins.expected / bins.n)])
    free = null_space(used) if data is None else np.eye(df)
    covariance = _covariance(ranking, dependence, bins, ranking.p).toarray() / np.outer(sd, sd)
    effects, axes = np.linalg.eigh(free.T @ covariance @ free)
    # Few clusters, or few events, can show too little spread.
    return TestResult.chi_square(((z @ free @ axes) ** 2 / np.maximum(effects, 1)).sum(), df)


def calibration_line(model: Model, data: Any, level: float) -> pd.DataFrame:
    """Regress the outcome on the predicted log-odds: with a slope of 1, and with a free one."""
    check_probability("level", level)
    ranking, dependence = judged_risks(model, data)
    if len(ranking.p) < 2 or not ranking.totals.any(axis=1).all():
        raise DataError("A calibration line needs both outcomes, and predictions that differ.")
    log_odds = measures.log_odds(model.binomial("A calibration line"), ranking.eta)
    if not np.isfinite(log_odds).all():
        raise DataError(
            "A calibration line needs every prediction strictly between 0 and 1. For a separated "
            "fit, use method='firth' or penalty=."
        )
    clusters = {f"cluster{v}": np.tile(key, 2) for v, key in enumerate(dependence.keys)}
    y = np.repeat([False, True], len(log_odds))
    n = ranking.counts.ravel()
    frame = pd.DataFrame({"y": y, "n": n, "log_odds": np.tile(log_odds, 2), **clusters})[n > 0]
    options = Options(weights="n", vcov="model", cluster=tuple(clusters) or None, progress=False)
    calls = [read_call(f, frame, options) for f in ("y ~ offset(log_odds)", "y ~ log_odds")]
    lines = [fit_rows(call, call.tables()) for call in calls]
    if lines[1].estimate.limit:
        warn(SeparationWarning("The predictions rank these rows perfectly: the slope is infinite."))
    estimate = np.array([line.coefficients[-1] for line in lines])
    errors = [coefficient_errors(line) for line in lines]
    if dependence.sample and not lines[1].estimate.limit:
        errors = [_by_design(ranking, dependence, log_odds, line.coefficients) for line in lines]
    se = np.array([error.std_error[-1] for error in errors])
    se *= 1 if clusters else dependence.dispersion**0.5
    half = np.array([error.critical_value(level)[-1] for error in errors]) * se
    values = np.c_[estimate, se, estimate - half, estimate + half]
    return pd.DataFrame(values, pd.Index(["intercept", "slope"], name="term"), INTERVAL_COLUMNS)


def _by_design(ranking: Ranking, dependence: Dependence, log_odds: Array, line: Array) -> Errors:
    """Return the linearised error of a line's last coefficient. Without a slope, that is 1."""
    X = np.vander(log_odds, len(line), increasing=True)
    p = special.expit(X @ line + (log_odds if len(line) == 1 else 0))
    n = ranking.counts.sum(axis=0)
    bread = np.linalg.inv((X.T * n * p * (1 - p)) @ X)
    influence = (X @ bread[-1]) * (ranking.counts[1] - n * p)
    variance = dependence.covariance_of_sums(influence).diagonal()
    return Errors(np.sqrt(variance), np.array([dependence.df]))
