"""What acting on the predictions is worth: net benefit, gains, and the threshold of least cost.

As in `predict`, a row is acted on if its probability is above the threshold.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError, GlmError, check_count, check_probability, described
from glmlogit.evaluation import amounts, labelled, measures
from glmlogit.evaluation.ranking import Ranking, ranked
from glmlogit.model import Model

THRESHOLDS = np.arange(1, 100) / 100


def _ranking(model: Model, data: Any, what: str) -> Ranking:
    model.binomial(what)
    return ranked(model, labelled.rows_of(model, data).compact)


def _positives(ranking: Ranking) -> Array:
    """Return the false and the true positives, from acting on every row to acting on none."""
    from_top = ranking.totals[:, ::-1].cumsum(axis=1)
    return np.c_[from_top[:, ::-1], [0, 0]]


def net_benefit(model: Model, data: Any, thresholds: Any) -> pd.DataFrame:
    """Return (TP − FP·t/(1 − t))/n at each threshold t, for the model and for treating all."""
    t = THRESHOLDS if thresholds is None else _thresholds(thresholds)
    ranking = _ranking(model, data, "Net benefit")
    false, true = _positives(ranking) / ranking.totals.sum()
    first = ranking.p.searchsorted(t, side="right")
    odds = t / (1 - t)
    columns = {"model": true[first] - odds * false[first], "all": true[0] - odds * false[0]}
    return pd.DataFrame(columns, pd.Index(t, name="threshold"))


def _thresholds(given: Any) -> Array:
    values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not values:
        raise GlmError("thresholds= needs at least one probability.")
    for value in values:
        if not (isinstance(value, Real) and value == 0):  # at 0, false positives cost nothing
            check_probability("thresholds", value)
    return np.array(values, float)


def best_threshold(model: Model, data: Any, cost_fp: Any, cost_fn: Any) -> float:
    """Return the middle of the range of least cost; of several, the one that acts on fewest."""
    for name, cost in ("cost_fp", cost_fp), ("cost_fn", cost_fn):
        if not (isinstance(cost, Real) and 0 < float(cost) < np.inf):
            raise GlmError(f"{name}={described(cost)} must be a number above 0.")
    ranking = _ranking(model, data, "A threshold")
    false, true = _positives(ranking)
    if not (false[0] and true[0]):
        raise DataError("A threshold needs both events and non-events, and the data has only one.")
    costs = float(cost_fp) * false + float(cost_fn) * (true[0] - true)
    lower = np.r_[0, ranking.p].clip(0, 1)
    upper = np.r_[ranking.p, 1].clip(0, 1)
    reachable = np.r_[lower[:-1] < upper[:-1], ranking.p[-1] <= 1]
    best = np.flatnonzero(reachable & (costs <= costs[reachable].min() * (1 + 1e-12)))[-1]
    middle = (lower[best] + upper[best]) / 2
    return float(middle if middle < upper[best] else lower[best])


def gains(model: Model, data: Any, count: int) -> pd.DataFrame:
    """Return bins of about equal size, from the highest predictions down."""
    check_count("bins", count, 1)
    if model.single("A table of gains").family.predicts_probability:
        ranking = _ranking(model, data, "A table of gains")
        totals = ranking.totals / ranking.scale
        score = ranking.p
        size = totals.sum(axis=0)
        actual = totals[1]
        names = "n", "events"
    else:
        rows = amounts.amounts(model, labelled.rows_of(model, data))
        score = rows.rate
        size = rows.size
        actual = rows.actual
        names = "exposure" if amounts.are_rates(model) else "n", "actual"
    if actual.min() < 0 or not actual.any():
        raise DataError(
            "Gains are shares of a total, so they need outcomes from 0 up, and some above 0."
        )
    bins = measures.equal_bins(-score, size, min(count, 2**52))
    size, actual, expected = (np.bincount(bins, x) for x in (size, actual, size * score))
    share = size.cumsum() / size.sum()
    gain = actual.cumsum() / actual.sum()
    columns = {
        names[0]: size,
        names[1]: actual,
        "predicted": expected / size,
        "observed": actual / size,
        "lift": actual / size / (actual.sum() / size.sum()),
        "cumulative_share": share,
        "cumulative_gain": gain,
        "cumulative_lift": gain / share,
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(size) + 1, name="bin"))
