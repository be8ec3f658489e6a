"""Profile-likelihood limits and likelihood-ratio p-values of a coefficient or a contrast."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.errors import ConvergenceWarning, warn
from glmlogit.fitting import multistart
from glmlogit.fitting.local import LocalProfiler
from glmlogit.fitting.profiles import Profiler, side_by_side
from glmlogit.fitting.refit import Refit
from glmlogit.inference import statistics
from glmlogit.inference.covariance import check_likelihood, standard_errors
from glmlogit.inference.covariance.model_based import model_df
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model, remembered

ROUGH = 1e-2  # how far above its minimum the first refit may stop
EXACT = 1e-6  # and the later ones
CLOSE = 1e-4  # from this near the cutoff, Newton's last step lands within about its square
MAX_FAILURES = 15  # refits that don't converge, in the search for one limit
FEW_ROWS = 500
NEARLY_SEPARATED = 3  # a deviance of less than this for each coefficient


@dataclass(frozen=True)
class Target:
    """The combination of θ that is profiled. Its weights are bytes, so that it can be a key."""

    name: str
    weights: bytes
    estimate: float = field(compare=False)
    std_error: float = field(compare=False)

    @classmethod
    def coefficient(cls, model: Model, j: int) -> "Target":
        weights = model.combinations[j].tobytes()
        return cls(str(model.names[j]), weights, model.coefficients[j], standard_errors(model)[j])

    @property
    def row(self) -> Array:
        return np.frombuffer(self.weights)


def _held_at(
    model: Model, target: Target, b: float, near: Array | None, gain: float
) -> tuple[float, Refit]:
    """Return the root of the likelihood-ratio statistic for target = b, and the refit."""
    refit = model.refit(np.array([target.row]), np.array([b]), near, gain)
    return _root_of_statistic(model, refit.rise), refit


def _root_of_statistic(model: Model, rise: float) -> float:
    return float(np.sqrt(np.maximum(2 * rise / statistics.error_variance(model), 0)))


@remembered
def _profilers(model: Model) -> list[LocalProfiler | Profiler]:
    """Return what finds points on this model's profiles without refits, the quickest first."""
    is_firth = model.penalty.needs_information
    is_local = model.has_plain_loss and LocalProfiler.suits(model.loss)
    if not (is_firth or is_local):
        return []
    profiler = Profiler.at(model.refit.remaining, model.estimate)
    local = [LocalProfiler(model.refit, profiler.inverse)] if is_local else []
    return [*local, profiler] if is_firth else [*local]


@remembered
def _direct_rise(model: Model, target: Target) -> float | None:
    found = (profiler.rise(target.row, 0.0) for profiler in _profilers(model))
    return next((rise for rise in found if rise is not None), None)


@remembered
def _direct_limits(model: Model, target: Target, level: float) -> tuple[float, float] | None:
    rise = statistics.dispersion(model) * _cutoff(level) ** 2 / 2
    return next(filter(None, (p.limits(target.row, rise) for p in _profilers(model))), None)


def _cutoff(level: float) -> float:
    return float(special.ndtri((1 + level) / 2))


def prepare(model: Model, positions: Array, level: float, tests: bool) -> None:
    """Profile these coefficients of a Firth fit in threads, and keep the results for later."""
    if not (model.penalty.needs_information and model.training and len(positions) > 1):
        return
    _profilers(model)

    def work(target: Target) -> None:
        _direct_limits(model, target, level)
        if tests:
            _direct_rise(model, target)

    targets = [Target.coefficient(model, j) for j in positions]
    done = side_by_side(model.loss, work, targets)
    for _ in zip(tracked(targets, "Profiling", model.options.progress), done, strict=True):
        pass


@remembered
def _at_zero(model: Model, target: Target) -> tuple[float, Refit]:
    return _held_at(model, target, 0.0, None, EXACT)


@remembered
def p_value(model: Model, j: int) -> float:
    return test(model, Target.coefficient(model, j))


def test(model: Model, target: Target) -> float:
    """Return the likelihood-ratio p-value for target = 0."""
    if np.isnan(target.estimate):
        return np.nan
    rise = _direct_rise(model, target)
    z = _at_zero(model, target)[0] if rise is None else _root_of_statistic(model, rise)
    if lower := _lower_minimum(model, target, 0.0, z):
        z = lower[0]
    return TestResult.wald(z**2, 1, model_df(model)).p_value


@remembered
def interval(model: Model, j: int, level: float) -> tuple[float, float]:
    if model.aliased[j]:
        return np.nan, np.nan
    return limits(model, Target.coefficient(model, j), level)


def limits(model: Model, target: Target, level: float) -> tuple[float, float]:
    """Return the two values at which the likelihood-ratio test has p = 1 − level."""
    estimate = target.estimate
    cutoff = _cutoff(level)
    if np.isnan(statistics.error_variance(model)):
        return np.nan, np.nan
    if np.isnan(estimate):
        return -np.inf, np.inf
    if found := _direct_limits(model, target, level):
        low, high = (_outermost(model, target, limit, cutoff) for limit in found)
        return low, high
    unit = float((abs(target.row) / model.likelihood.extent).max())
    if np.isinf(estimate):
        b, theta = _first_guess(model, target, cutoff)
        stride = max(8 * unit, abs(b))
        limit = _root(model, target, -np.sign(estimate), cutoff, b, stride, theta)[0]
        return (limit, estimate) if estimate > 0 else (estimate, limit)
    width = cutoff * target.std_error
    width = np.fmax(width, 0.01 * unit) if model.estimate.boundary else width
    low, near = _root(model, target, -1, cutoff, estimate - width, width, None)
    # Under a mild skew, a lower limit at s Wald widths suggests an upper one at 1/s of them.
    stretch = (estimate - low) / width
    if not 0.8 < stretch < 1.25:
        stretch = 1
        near = None
    high = _root(model, target, 1, cutoff, estimate + width / stretch, width, near)[0]
    return _outermost(model, target, low, cutoff), _outermost(model, target, high, cutoff)


def _lower_minimum(model: Model, target: Target, b: float, z: float) -> tuple[float, Refit] | None:
    """Return the result of `_held_at` at another minimum of Firth's loss, if one has a lower z."""
    is_small = model.penalty.needs_information and model.row_counts.rows <= FEW_ROWS
    if not (is_small and np.isfinite(b)):
        return None
    if statistics.deviance(model) > NEARLY_SEPARATED * model.likelihood.size:
        return None
    start = multistart.best_start(model.loss, model.estimate, target.row, b)
    if _root_of_statistic(model, model.loss.value(start) - model.estimate.value) > z - 2 * CLOSE:
        return None
    return _held_at(model, target, b, start, EXACT)


def _outermost(model: Model, target: Target, limit: float, cutoff: float) -> float:
    """Return the limit, or one beyond it if other minima put it inside the interval."""
    side = np.sign(limit - target.estimate)
    for _ in range(MAX_FAILURES):
        if not (lower := _lower_minimum(model, target, limit, cutoff)):
            break
        limit = _root(model, target, side, cutoff, limit, target.std_error, lower[1].theta)[0]
    return limit


def _first_guess(model: Model, target: Target, cutoff: float) -> tuple[float, Array]:
    """Return a value near an infinite estimate's limit, with its θ.

    That is usually 0. But complete separation or an offset can put 0 very far from the interval,
    and then it is the first point along the separating direction that lies inside.
    """
    estimate = model.estimate
    assert estimate.limit
    is_complete = estimate.limit.span.shape[1] == len(estimate.theta)
    if not is_complete and (refit := _at_zero(model, target)[1]).converged:
        return 0.0, refit.theta
    most = estimate.value + statistics.dispersion(model) * cutoff**2 / 2
    points = (estimate.theta + t * estimate.limit.direction for t in 2.0 ** np.arange(60))
    theta = next((theta for theta in points if model.loss.value(theta) <= most), estimate.theta)
    return float(target.row @ theta), theta


def _root(
    model: Model,
    target: Target,
    side: float,
    cutoff: float,
    b: float,
    stride: float,
    near: Array | None,
) -> tuple[float, Array | None]:
    """Return the b on this side at which z(b) = cutoff, and the θ of its refit.

    z = √(2·rise/φ) is nearly straight in b, with the slope rise′/(φz). Newton's steps from `b` are
    at most `stride`, which doubles, and give way to bisection if they leave the bracket. For an
    infinite estimate the steps are on log z, which is the straighter there.
    """
    inner = target.estimate
    outer = side * np.inf
    gain = ROUGH if near is None else EXACT
    is_infinite = np.isinf(target.estimate)
    failures = 0
    for _ in range(100):
        z, refit = _held_at(model, target, b, near, gain)
        # An unfinished refit is too high, so it can show that b is inside, but not outside.
        failures += not (refit.converged or z < cutoff)
        if failures > MAX_FAILURES:
            warn(ConvergenceWarning(f"A profile limit of {target.name} could not be found."))
            return np.nan, None
        gap = z * np.log(np.divide(cutoff, z)) if is_infinite else cutoff - z
        move = gap * z * statistics.dispersion(model) / refit.slopes[0]
        if gain == EXACT and abs(z - cutoff) < CLOSE:
            return float(b + move), refit.theta
        if gain == EXACT or abs(z - cutoff) > 0.5:
            inner, outer = (b, outer) if z < cutoff else (inner, b)
        new = b + np.clip(move, -stride, stride)
        if not side * inner < side * new < side * outer:
            outwards = side if z < cutoff else -side
            new = (inner + outer) / 2 if np.isfinite(inner + outer) else b + outwards * stride
        if abs(outer - inner) < 1e-10 * min(abs(inner), stride):  # the link's range ends here
            return float(inner), None
        b = new
        stride *= 2
        gain = EXACT
        near = refit.theta if z < 3 * cutoff or (is_infinite and refit.converged) else near
    return float(inner if np.isfinite(outer) and np.isfinite(inner) else side * np.inf), None


def curve(model: Model, j: int, values: Array) -> Array:
    """Return the likelihood-ratio statistic for βⱼ at each of these values."""
    check_likelihood(model, "A profile")
    target = Target.coefficient(model, j)
    roots = []
    near = None
    for b in values:
        z, refit = _held_at(model, target, b, near, EXACT)
        roots.append(z)
        near = refit.theta if np.isfinite(z) else None
    return np.square(roots)
