"""Observed against predicted risks: in bins, by Hosmer and Lemeshow's test, and as a line."""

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
from glmlogit.inference.estimates import Errors, estimates_of
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.pipeline import fit_rows

MAX_BINS = 10**6
MAX_CLUSTERED_BINS = 1_000  # their covariance is a dense matrix


@dataclass(frozen=True)
class Bins:
    """Observations between quantiles of the prediction."""

    n: Array
    events: Array
    expected: Array
    of_prediction: Array  # the bin of each distinct prediction


def judged_risks(model: Model, data: Any) -> tuple[Ranking, Dependence]:
    """Return what `judged` does, and refuse predictions that are not probabilities."""
    ranking, dependence = judged(model, data)
    if not 0 <= ranking.p[0] <= ranking.p[-1] <= 1:
        raise DataError(
            f"Under the {model.family.link_name} link, the predictions for these rows leave the "
            f"range 0 to 1: they run from {ranking.p[0]:.3g} to {ranking.p[-1]:.3g}."
        )
    return ranking, dependence


def _bins(ranking: Ranking, dependence: Dependence, count: int) -> Bins:
    """Cut the predictions at their j/count quantiles, which are R's default ones.

    Of N observations, such a quantile lies at or just after rank ⌊(N − 1)·j/count⌋, from 0.
    """
    sizes = ranking.totals.sum(axis=0)
    observations = sizes / dependence.dispersion if dependence.keys else sizes
    ranks = np.linspace(0, 1, min(count, MAX_BINS) + 1)[1:] * (observations.sum() - 1)
    last_in_bin = observations.cumsum().searchsorted(np.floor(ranks + 1e-9) + 1e-9, side="right")
    if len(sizes) > 2 and observations[0] > ranks[0] + 1:
        last_in_bin = last_in_bin[last_in_bin > 0]  # a quantile at the minimum makes no cut
    bins = np.unique(np.r_[last_in_bin[:-1], len(sizes)]).searchsorted(np.arange(len(sizes)))
    totals = sizes, ranking.totals[1], sizes * ranking.p
    n, events, expected = (np.bincount(bins, total) for total in totals)
    return Bins(n, events, expected, bins)


def _covariance(ranking: Ranking, dependence: Dependence, bins: Bins, rate: Array) -> Any:
    """Return the clustered covariance of the bins' Σ(y − rate), given each prediction's rate."""
    excess = ranking.counts[1] - ranking.counts.sum(axis=0) * ranking.by_row(rate)
    return dependence.covariance_of_sums(excess, ranking.by_row(bins.of_prediction))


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
    """Return the table of bins. Wilson's limits use the dispersion, or a larger design effect."""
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
    low, high = measures.score_limits(bins.events, bins.n, effect) / bins.n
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
    """Return X² = Σ z², where z = (O − E)/√(φE(1 − E/n)) in each bin.

    Fitted rows lose 2 df. With clusters, X² is Wald's statistic on the covariance of z.
    """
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
    sd = np.sqrt(bins.expected * (1 - bins.expected / bins.n) * dependence.dispersion)
    z = np.where(bins.events != bins.expected, (bins.events - bins.expected) / sd, 0)
    if not (dependence.keys and sd.all()):
        return TestResult.chi_square((z**2).sum(), df)
    # An intercept and a slope fit z to 0 in two directions, so only the others are tested.
    fitted = np.stack([sd, sd * special.logit(bins.expected / bins.n)])
    free = null_space(fitted) if data is None else np.eye(df)
    covariance = _covariance(ranking, dependence, bins, ranking.p).toarray() / np.outer(sd, sd)
    design_effects, axes = np.linalg.eigh(free.T @ covariance @ free)
    design_effects = design_effects.clip(min=1)  # few clusters or events can give too small ones
    return TestResult.chi_square(((z @ free @ axes) ** 2 / design_effects).sum(), df)


def calibration_line(model: Model, data: Any, level: float) -> pd.DataFrame:
    """Return a in logit P(y = 1) = a + logit p, and b in logit P(y = 1) = a + b·logit p."""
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
    lines = _logistic_fits(ranking, dependence, log_odds)
    is_separated = bool(lines[1].estimate.limit)
    if is_separated:
        warn(SeparationWarning("The predictions rank these rows perfectly: the slope is infinite."))
    scale = 1 if dependence.keys else np.sqrt(dependence.dispersion)
    rows = []
    for line in lines:
        errors = estimates_of(line).coefficient_errors
        errors = Errors(scale * errors.std_error[-1:], errors.df[-1:])
        if dependence.sample and not is_separated:
            errors = _by_design(ranking, dependence, log_odds, line.coefficients)
        rows.append(errors.with_limits(line.coefficients[-1:], level)[0])
    return pd.DataFrame(rows, pd.Index(["intercept", "slope"], name="term"), INTERVAL_COLUMNS)


def _logistic_fits(ranking: Ranking, dependence: Dependence, log_odds: Array) -> list[Model]:
    """Regress the outcome on the log-odds: as an offset, and as a term."""
    clusters = {f"cluster{v}": np.tile(key, 2) for v, key in enumerate(dependence.keys)}
    y = np.repeat([False, True], len(log_odds))
    n = ranking.counts.ravel()
    frame = pd.DataFrame({"y": y, "n": n, "log_odds": np.tile(log_odds, 2), **clusters})[n > 0]
    options = Options(weights="n", vcov="model", cluster=tuple(clusters) or None, progress=False)
    calls = [read_call(f, frame, options) for f in ("y ~ offset(log_odds)", "y ~ log_odds")]
    return [fit_rows(call, call.tables()) for call in calls]


def _by_design(ranking: Ranking, dependence: Dependence, log_odds: Array, line: Array) -> Errors:
    """Return a survey's error of the last coefficient, whose influence is (XᵀWX)⁻¹x(y − np)."""
    X = np.vander(log_odds, len(line), increasing=True)
    p = special.expit(X @ line + (log_odds if len(line) == 1 else 0))
    n = ranking.counts.sum(axis=0)
    bread = np.linalg.inv((X.T * n * p * (1 - p)) @ X)
    influence = (X @ bread[-1]) * (ranking.counts[1] - n * p)
    variance = dependence.covariance_of_sums(influence).diagonal()
    return Errors(np.sqrt(variance), np.array([dependence.df]))
