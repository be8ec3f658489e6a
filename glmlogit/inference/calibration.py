"""Whether the predicted probabilities are true: in bins, as a test, and as a line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.errors import DataError, check_count, check_probability
from glmlogit.inference.build import fit_quietly
from glmlogit.inference.clusters import variance_of_sums
from glmlogit.inference.covariance import standard_errors
from glmlogit.inference.hypotheses import TestResult
from glmlogit.inference.model import Model
from glmlogit.inference.options import Options
from glmlogit.inference.prediction import INTERVAL_COLUMNS
from glmlogit.inference.ranking import Dependence, Ranking, judged
from glmlogit.linalg import Array

MAX_BINS = 10**6


@dataclass(frozen=True)
class Bins:
    """Observations between quantiles of the prediction."""

    n: Array
    events: Array
    expected: Array
    design_effect: Array | float  # the variance of the events, over that of independent trials


def _bins(ranking: Ranking, dependence: Dependence, count: int) -> Bins:
    sizes, events = ranking.totals.sum(axis=0), ranking.totals[1]
    ranks = np.linspace(0, 1, min(count, MAX_BINS) + 1)[1:] * (sizes.sum() - 1)
    # A type 7 quantile lies at or after the order statistic at the floor of its rank.
    ends = sizes.cumsum().searchsorted(np.floor(ranks + 1e-9), side="right")
    ends = ends[ends > 0] if len(sizes) > 2 and sizes[0] > ranks[0] + 1 else ends
    bins = np.unique(np.r_[ends[:-1], len(sizes)]).searchsorted(np.arange(len(sizes)))
    n, events, expected = (np.bincount(bins, v) for v in (sizes, events, sizes * ranking.p))
    if not dependence.keys:
        return Bins(n, events, expected, dependence.dispersion)
    bins, rate = ranking.by_row(bins), events / n
    excess = ranking.counts[1] - ranking.counts.sum(axis=0) * rate[bins]
    effect = variance_of_sums(dependence.keys, excess, bins) / (events * (1 - rate))
    # A bin with few clusters or few events can show too little spread, or none.
    return Bins(n, events, expected, np.where((rate > 0) & (rate < 1), np.fmax(effect, 1), 1))


def wilson(events: Array, n: Array, level: float = 0.95) -> tuple[Array, Array]:
    z = special.ndtri((1 + level) / 2)
    centre, half = events + z**2 / 2, z * np.sqrt(events * (n - events) / n + z**2 / 4)
    return ((centre - half) / (n + z**2)).clip(0, 1), ((centre + half) / (n + z**2)).clip(0, 1)


def calibration(model: Model, data: Any, count: int) -> pd.DataFrame:
    """Return the rates in bins of about equal size, with Wilson's 95% interval."""
    check_count("bins", count, 1)
    bins = _bins(*judged(model, data), count)
    low, high = wilson(bins.events / bins.design_effect, bins.n / bins.design_effect)
    columns = {
        "predicted": bins.expected / bins.n,
        "observed": bins.events / bins.n,
        "conf_low": low,
        "conf_high": high,
        "n": bins.n,
        "events": bins.events,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(bins.n) + 1, name="bin"))


def hosmer_lemeshow(model: Model, groups: int, data: Any = None) -> TestResult:
    check_count("groups", groups, 3)
    bins = _bins(*judged(model, data), groups)
    if len(bins.n) < 3:
        raise DataError(
            "The Hosmer-Lemeshow test needs three or more groups of distinct fitted values."
        )
    variance = bins.expected * (1 - bins.expected / bins.n) * bins.design_effect
    terms = ((bins.events - bins.expected) ** 2 / variance)[bins.events != bins.expected]
    return TestResult.chi_square(terms.sum(), len(bins.n) - 2 * (data is None))


def calibration_line(model: Model, data: Any, level: float) -> pd.DataFrame:
    """Regress the outcome on the predicted log-odds: with a slope of 1, and with a free one."""
    check_probability("level", level)
    ranking, dependence = judged(model, data)
    link = model.binomial("A calibration line").link
    log_odds = link.other(ranking.eta)[0] - link.event(ranking.eta)[0]
    if not np.isfinite(log_odds).all():
        raise DataError(
            "A calibration line needs every prediction strictly between 0 and 1. For a separated "
            "fit, use method='firth' or penalty=."
        )
    clusters = {f"cluster{v}": np.tile(key, 2) for v, key in enumerate(dependence.keys)}
    y, n = np.repeat([False, True], len(log_odds)), ranking.counts.ravel()
    frame = pd.DataFrame({"y": y, "n": n, "log_odds": np.tile(log_odds, 2), **clusters})[n > 0]
    options = Options(weights="n", cluster=tuple(clusters) or None, progress=False)
    lines = [fit_quietly(f, frame, options) for f in ("y ~ offset(log_odds)", "y ~ log_odds")]
    estimate = np.array([line.coefficients[-1] for line in lines])
    se = np.array([standard_errors(line)[-1] for line in lines]) * dependence.dispersion**0.5
    half = special.ndtri((1 + level) / 2) * se
    values = np.c_[estimate, se, estimate - half, estimate + half]
    return pd.DataFrame(values, pd.Index(["intercept", "slope"], name="term"), INTERVAL_COLUMNS)
