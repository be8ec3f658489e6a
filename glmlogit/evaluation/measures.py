"""Measures of predictions. Arrays have a line for each resample, so that all are scored at once.

A measure that is undefined in a sample is NaN there.
"""

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.families.binomial import Binomial
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting.reweighted import Responses, fit_each

TIE = 1e-12  # BLAS may round the predictions of identical rows differently


class Ranks:
    """The order of each line's scores. Two are tied if they differ by `TIE`·(unit + |score|)."""

    def __init__(self, scores: Array, unit: float = 0.0) -> None:
        count, rows = scores.shape
        self.shape = scores.shape
        self.unknown = np.isnan(scores).any(axis=1)
        self.order = (scores.argsort(axis=1) + rows * np.arange(count)[:, None]).ravel()
        rising = scores.take(self.order).reshape(scores.shape)
        lower, upper = rising[:, :-1], rising[:, 1:]
        is_first = np.ones(scores.shape, bool)
        is_first[:, 1:] = upper - lower > TIE * (unit + np.minimum(abs(lower), abs(upper)))
        self.has_ties = not is_first.all()
        self.is_first = is_first.ravel()

    def concordance(self, size: Array, actual: Array) -> Array:
        """Return Σ actual × (size ranked lower − size ranked higher), for each line."""
        size = size.take(self.order)
        through = size.reshape(self.shape).cumsum(axis=1)
        middle = through.ravel() - size / 2
        if self.has_ties:
            starts = np.flatnonzero(self.is_first)
            tied = np.add.reduceat(size, starts)
            middle = (middle[starts] + (tied - size[starts]) / 2)[self.is_first.cumsum() - 1]
        balance = 2 * middle.reshape(self.shape) - through[:, -1:]
        sums = np.einsum("ij,ij->i", actual.take(self.order).reshape(self.shape), balance)
        return np.where(self.unknown, np.nan, sums)


def equal_bins(score: Array, size: Array, count: int) -> Array:
    """Number bins of about equal total size from 0, by rising score. Ties share a bin."""
    ranks = Ranks(score[None])
    group = ranks.is_first.cumsum() - 1
    sizes = np.bincount(group, size[ranks.order])
    middle = (sizes.cumsum() - sizes / 2) / sizes.sum()
    bins = np.unique(np.floor(middle * count).clip(max=count - 1), return_inverse=True)[1]
    of_row = np.empty(len(score), np.intp)
    of_row[ranks.order] = bins[group]
    return of_row


def score_limits(
    y: Array, n: Array | float, dispersion: Array | float = 1.0, level: float = 0.95
) -> Array:
    """Return the two means μ that solve (y − μ)² = z²·φμ(1 − μ/n).

    These are Wilson's limits for y events in n trials, and those of a count if n is infinite.
    """
    k = dispersion * special.ndtri((1 + level) / 2) ** 2
    half = np.sqrt(k * y * (1 - y / n) + k**2 / 4)
    return ((y + k / 2 + np.stack([-half, half])) / (1 + k / n)).clip(0, n)


def gini(ranks: Ranks, size: Array, actual: Array) -> Array:
    """Return the Gini index of the Lorenz curve, as a share of a perfect ranking's.

    For an outcome of 0 and 1 that is 2·AUC − 1.
    """
    perfect = Ranks(np.where(size > 0, actual / size, 0)).concordance(size, actual)
    rounding = TIE * size.sum(axis=1) * abs(actual).sum(axis=1)
    return ranks.concordance(size, actual) / np.where(perfect > rounding, perfect, np.nan)


def of_risks(family: GlmFamily, eta: Array, samples: list[Responses]) -> list[dict[str, Array]]:
    """Return the AUC, the Brier score, and the intercept and slope of `calibration_line`."""
    ranks = Ranks(eta, family.unit)
    p = family.mean(eta)
    odds = log_odds(family, eta)
    return [_of_risks(ranks, p, odds, responses) for responses in samples]


def _of_risks(ranks: Ranks, p: Array, odds: Array, responses: Responses) -> dict[str, Array]:
    size = responses.size
    events = responses.weight * responses.y
    n = size.sum(axis=1)
    total = events.sum(axis=1)
    pairs = total * (size - events).sum(axis=1)
    intercept, slope = _calibration_line(odds, responses)
    return {
        "auc": (1 + ranks.concordance(size, events) / np.where(pairs > 0, pairs, np.nan)) / 2,
        "brier": (total + np.einsum("ij,ij->i", p, size * p - 2 * events)) / n,
        "calibration_intercept": intercept,
        "calibration_slope": slope,
    }


def log_odds(family: GlmFamily, eta: Array) -> Array:
    if family.canonical:
        return eta
    return family.link.minus_log_complement(eta)[0] - family.link.minus_log_mean(eta)[0]


def _calibration_line(odds: Array, responses: Responses) -> tuple[Array, Array]:
    """Return a in logit(p) = a + odds, and b in logit(p) = a + b·odds."""
    logistic = Binomial("logit")
    shift, shifted = fit_each(logistic, np.ones((1, odds.shape[1])), odds, responses)
    centred = odds - odds.mean(axis=1, keepdims=True)
    spread = abs(centred).max(axis=1)
    spread[~(spread > 1e3 * TIE)] = np.nan  # the predictions are all the same
    X = np.stack([np.ones_like(odds), centred / spread[:, None]], axis=1)
    change = fit_each(logistic, X, shifted, responses)[0]
    return shift[:, 0], 1 + change[:, 1] / spread


def of_amounts(
    family: GlmFamily, eta: Array, exposure: Array, samples: list[Responses]
) -> list[dict[str, Array]]:
    """Return the mean deviance, actual less and over expected, and Gini's index of the rates."""
    mean = family.mean(eta)
    ranks = Ranks(mean / exposure)
    found = []
    for responses in samples:
        w = responses.weight
        actual = w * responses.y
        expected = responses.size * mean
        deviances = deviances_at(family, eta.ravel(), responses).reshape(eta.shape)
        found.append(
            {
                "mean_deviance": deviances.sum(axis=1) / w.sum(axis=1),
                "mean_error": (actual - expected).sum(axis=1) / w.sum(axis=1),
                "actual_to_expected": actual.sum(axis=1) / expected.sum(axis=1),
                "gini": gini(ranks, responses.size * exposure, actual),
            }
        )
    return found


def deviances_at(family: GlmFamily, eta: Array, responses: Responses) -> Array:
    """Return each row's deviance, which is infinite where its outcome was predicted impossible."""
    response = responses.flat
    mean = family.mean(eta)
    deviances = family.deviances(eta, response)
    impossible = ~np.isfinite(deviances) | ~(mean >= family.mean_range[0])
    deviances = np.where(impossible, np.inf, deviances)
    expected = mean if response.trials is None else mean * response.trials
    return np.where((expected == response.y) | ~response.present, 0, deviances)


def of_classes(p: Array, samples: list[Responses]) -> list[dict[str, Array]]:
    """Return the accuracy, log loss and Brier score of probabilities by sample, class and row."""
    found = []
    for responses in samples:
        own = np.take_along_axis(p, responses.y[:, None].astype(np.intp), axis=1)[:, 0]
        by_row = {
            "accuracy": (p.argmax(axis=1) == responses.y) + 0 * own,
            "log_loss": np.where(responses.weight > 0, -np.log(own), 0),
            "brier": (p**2).sum(axis=1) - 2 * own + 1,
        }
        shares = responses.weight / responses.weight.sum(axis=1, keepdims=True)
        found.append({name: (shares * values).sum(axis=1) for name, values in by_row.items()})
    return found
