"""The estimate, limits and p-value of any linear combination of the coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from glmlogit.inference import coefficients, profile, wald
from glmlogit.inference.model import Model, remembered
from glmlogit.linalg import Array
from glmlogit.progress import tracked

Weights = Mapping[int, float]  # by the position of a coefficient; those that are absent are 0
Key = tuple[tuple[int, float], ...]

CANCELLED = 1e-12  # of the parts of a sum: a smaller sum is rounding error
NO_RISE = 1e-6  # in minus the log-likelihood


def tidy(model: Model, rows: Sequence[Weights], level: float, profiled: Array) -> Array:
    """Return the estimate, lower limit, upper limit and p-value of each estimable combination.

    Aliased coefficients count as 0. A combination is profiled if one of its coefficients is.
    """
    table = coefficients.tidy(model, level, profiled)
    single = table[["estimate", "conf_low", "conf_high", "p_value"]].to_numpy().tolist()
    keyed, values = [key_of(model, row) for row in rows], []
    is_slow = len(profiled) > 0 and any(len(key) > 1 for key, _ in keyed)
    for key, unit in tracked(keyed, "Profiling", is_slow and model.options.progress):
        found = single[key[0][0]] if len(key) == 1 else _several(model, key, level, profiled)
        estimate, low, high, p_value = found
        low, high = (low, high) if unit > 0 else (high, low)
        values.append([unit * estimate, unit * low, unit * high, p_value])
    return np.array(values).reshape(-1, 4)


def key_of(model: Model, weights: Weights) -> tuple[Key, float]:
    """Return a combination scaled to a first weight of 1, and the multiple of that which it is."""
    kept = sorted((j, weight) for j, weight in weights.items() if not model.aliased[j])
    unit = kept[0][1]
    return tuple((j, float(f"{weight / unit:.13g}")) for j, weight in kept), unit


@remembered
def stored(model: Model) -> dict[Key, list[float]]:
    """Return the results that a saved fit brought with it, since it has no rows to refit."""
    return {}


def in_theta(model: Model, weights: Weights) -> Array:
    """Return the same combination as one of θ."""
    parts = np.array(list(weights.values()))[:, None] * model.combinations[list(weights)]
    row = parts.sum(axis=0)
    return np.where(abs(row) > CANCELLED * abs(parts).sum(axis=0), row, 0)


def _several(model: Model, key: Key, level: float, profiled: Array) -> list[float]:
    weights, saved = dict(key), stored(model).get(key)
    row = in_theta(model, weights)
    estimate = saved[0] if saved else _estimate(model, weights, row)
    errors = wald.errors(model, row[None])
    # Under separation only the infinite estimates are profiled, unless all were asked for.
    is_wanted = not np.isfinite(estimate) or np.isfinite(model.coefficients[profiled]).any()
    if is_wanted and np.isin(list(weights), profiled).any():
        if saved:
            return saved
        if model.training:
            target = profile.Target("a contrast", row.tobytes(), estimate, errors.std_error[0])
            return [estimate, *profile.limits(model, target, level), profile.test(model, target)]
    if not np.isfinite(estimate):
        return [estimate, np.nan, np.nan, np.nan]
    half, p_value = errors.half_width(level)[0], errors.p_value(np.array([estimate]))[0]
    return [estimate, estimate - half, estimate + half, p_value]


def _estimate(model: Model, weights: Weights, row: Array) -> float:
    """Return the combination's limit: ±inf under separation, or NaN if it may have either sign."""
    limit = model.estimate.limit
    if not limit or limit.leaves_finite(row[None]):
        return float(row @ model.estimate.theta)
    by_parts = float(sum(weight * model.coefficients[j] for j, weight in weights.items()))
    if np.isinf(by_parts) or not model.training:
        return by_parts
    # The parts are inf − inf. Either sign is possible just if 0 fits as well as any value.
    if model.refit(row[None], np.zeros(1)).rise < NO_RISE:
        return np.nan
    return float(np.sign(row @ limit.direction) * np.inf)
