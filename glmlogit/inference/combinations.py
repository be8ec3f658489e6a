"""The estimate, limits and p-value of any linear combination of the coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.inference import coefficients, profile
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.covariance.boundary import is_pinned
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model, remembered

Weights = Mapping[int, float]  # by the position of a coefficient; those that are absent are 0
Key = tuple[tuple[int, float], ...]

CANCELLED = 1e-12  # of the parts of a sum: a smaller sum is rounding error
NO_WEIGHT = 1e-9  # of a coefficient in a combination, relative to the largest
NO_RISE = 1e-6  # in minus the log-likelihood


def tidy(model: Model, rows: Sequence[Weights], level: float, profiled: Array) -> Array:
    """Return the estimate, lower limit, upper limit and p-value of each estimable combination.

    Aliased coefficients count as 0. A combination is profiled if one of its coefficients is.
    """
    table = coefficients.tidy(model, level, profiled)
    single = table[["estimate", "conf_low", "conf_high", "p_value"]].to_numpy().tolist()
    keyed = [key_of(model, row) for row in rows]
    values = []
    compound = _compound(model, [key for key, _ in keyed if len(key) > 1], level, profiled)
    for key, unit in keyed:
        estimate, low, high, p_value = single[key[0][0]] if len(key) == 1 else compound[key]
        low, high = (low, high) if unit > 0 else (high, low)
        values.append([unit * estimate, unit * low, unit * high, p_value])
    return np.array(values).reshape(-1, 4)


def std_error(model: Model, weights: Weights) -> float:
    """Return a combination's standard error, which an unbounded or shrunken one lacks."""
    key, unit = key_of(model, weights)
    row = in_theta(model, dict(key))[None]
    limit = model.estimate.limit
    if model.penalty.shrinks or (limit and not limit.leaves_finite(row)):
        return np.nan
    estimates = estimates_of(model)
    error = estimates.std_errors[key[0][0]] if len(key) == 1 else estimates.errors(row).std_error[0]
    return float(abs(unit) * error)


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


def needs_profile(model: Model, rows: Array) -> Array:
    """Mark the combinations of θ that are profiled unasked: Firth's, the infinite, the pinned."""
    if not kind_of(model).trusts_likelihood:
        return np.zeros(len(rows), bool)
    return model.penalty.prefers_profile | is_unbounded(model, rows) | is_pinned(model, rows)


def is_unbounded(model: Model, rows: Array) -> Array:
    limit = model.estimate.limit
    return np.array([bool(limit and not limit.leaves_finite(row[None])) for row in rows], bool)


def infinite_limits(model: Model, rows: Array) -> Array:
    """Return the limits of unbounded combinations. Only an inf − inf takes a refit."""
    kept = ~model.aliased
    scaled = model.combinations[kept] / model.likelihood.extent
    scaled /= abs(scaled).max(axis=1, keepdims=True)
    weights = np.linalg.lstsq(scaled.T, (rows / model.likelihood.extent).T)[0].T
    is_part = abs(weights) > NO_WEIGHT * abs(weights).max(axis=1, keepdims=True)
    limits = np.where(is_part, weights * model.coefficients[kept], 0).sum(axis=1)
    for i in np.flatnonzero(~np.isinf(limits)):
        limits[i] = _limit_by_refit(model, rows[i])
    return np.asarray(limits)


def _limit_by_refit(model: Model, row: Array) -> float:
    """Return ±inf for an unbounded combination, or NaN if holding it at 0 costs no likelihood."""
    assert model.estimate.limit
    if model.refit(row[None], np.zeros(1)).rise < NO_RISE:
        return np.nan
    return float(np.sign(row @ model.estimate.limit.direction) * np.inf)


def _compound(
    model: Model, keys: Sequence[Key], level: float, profiled: Array
) -> dict[Key, list[float]]:
    """Return the results of combinations of several coefficients."""
    if not keys:
        return {}
    rows = np.array([in_theta(model, dict(key)) for key in keys])
    estimates = np.array([_estimate(model, key, row) for key, row in zip(keys, rows, strict=True)])
    errors = estimates_of(model).errors(rows)
    finite = np.where(np.isinf(estimates), np.nan, estimates)
    values = np.c_[estimates, errors.limits(finite, level), errors.p_value(finite)].tolist()
    is_wanted = needs_profile(model, rows) | coefficients.are_all_profiled(model, profiled)
    positions = set(profiled.tolist())
    if not model.training:
        is_wanted |= [key in stored(model) for key in keys]
    wanted = [i for i, key in enumerate(keys) if is_wanted[i] and positions & dict(key).keys()]
    for i in tracked(wanted, "Profiling", bool(wanted) and model.options.progress):
        if model.training:
            weights = rows[i].tobytes()
            target = profile.Target("a contrast", weights, estimates[i], errors.std_error[i])
            values[i][1:] = *profile.limits(model, target, level), profile.test(model, target)
        elif keys[i] in stored(model):
            values[i] = stored(model)[keys[i]]
    return dict(zip(keys, values, strict=True))


def _estimate(model: Model, key: Key, row: Array) -> float:
    """Return the combination's limit: ±inf under separation, or NaN if it may have either sign."""
    limit = model.estimate.limit
    if not limit or limit.leaves_finite(row[None]):
        return float(row @ model.estimate.theta)
    if key in stored(model):
        return stored(model)[key][0]
    by_parts = float(sum(weight * model.coefficients[j] for j, weight in key))
    if np.isinf(by_parts) or not model.training:
        return by_parts
    return _limit_by_refit(model, row)  # of inf − inf
