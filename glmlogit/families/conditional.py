"""Independent events, given how many of them each matched set has.

With m cases in a set, the probability of the observed ones is exp(Σ η of the cases), over the sum
of that for every choice of m members. With one case that is a softmax.

With more, the choices are not listed. Adding a constant to a set's η changes nothing, so take the
one that makes independent events with p = expit(η) expect m cases. Their number S then has
P(y | S = m) = P(y) / P(S = m), where P(S = m) is far from 0, and is a discrete Fourier sum of S's
characteristic function. At most about 30 terms of it are above rounding, whatever the set's size,
so the work is linear in the rows and nothing can overflow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NoReturn

import numpy as np
from scipy.special import expit, log_expit

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import weighted_gram
from glmlogit.compute.sets import Sets
from glmlogit.errors import GlmError
from glmlogit.families.base import Family, Support
from glmlogit.families.response import Response

NEGLIGIBLE = 45.0  # terms of the Fourier sum are left out only if they are under exp(−45)
MAX_SHIFT_STEPS = 200
NO_RISKS = (
    "A conditional fit estimates no baseline risk, so it has no probabilities outside a matched "
    "set, and nothing that rests on them. Use odds_ratios() or contrast() for effects, and "
    "predict() for probabilities within sets."
)


@dataclass(frozen=True)
class ConditionalLogit(Family):
    """A row has no mean or score of its own: they depend on the rest of its set."""

    name = label = "conditional"
    links = ("logit",)
    titles: ClassVar = {"logit": "conditional logistic regression"}
    ratio_names: ClassVar = {"logit": "odds_ratio"}
    support = Support("events")

    @property
    def predicts_probability(self) -> bool:
        return False

    def mean(self, eta: Array) -> NoReturn:
        raise GlmError(NO_RISKS)

    def mean_gradient(self, eta: Array, outcome: int) -> NoReturn:
        raise GlmError(NO_RISKS)

    def score(self, eta: Array, response: Response) -> NoReturn:
        raise GlmError(NO_RISKS)

    def margins(self, eta: Array, response: Response) -> NoReturn:
        raise GlmError(NO_RISKS)

    def settled(self, certain: Array, response: Response) -> Array:
        return np.asarray(certain.any(axis=0))

    def r_squared(
        self, deviance: float, null_deviance: float, null_loglik: float, n: float
    ) -> dict[str, float]:
        """Nagelkerke's is left out, as it would count the rows of sets without information."""
        return {"r2_mcfadden": 1 - deviance / null_deviance}


class OneCase:
    """Sets of one case each. `loss` is −log P(y), and `residuals` are y − E[y]."""

    def __init__(self, sets: Sets, eta: Array, y: Array) -> None:
        self.sets = sets
        centred = eta - sets.by_row(sets.max(eta))
        odds = np.exp(centred)
        totals = sets.sum(odds)
        self.p = odds / sets.by_row(totals)
        self.loss = float(np.log(totals).sum() - centred[y].sum())
        self.residuals = y - self.p

    def variance(self, columns: Array) -> Array:
        """Return the covariance of each column's sum over the cases."""
        weighted = columns * self.p
        means = self.sets.sum(weighted)
        return weighted @ columns.T - means @ means.T


class SeveralCases:
    """Sets of any numbers of cases and controls, at least one of each. See `OneCase`.

    A row keeps its outcome with probability a, and flips it with b = 1 − a, which changes S by ±1.
    The change in S has the characteristic function φ(t) = Π(a + b·exp(±it)). Working with flips
    keeps the digits of small residuals.
    """

    def __init__(self, sets: Sets, eta: Array, y: Array) -> None:
        self.sets = sets
        self.change = 1.0 - 2 * y
        margin = -self.change * _expecting(sets, eta, sets.sum(1.0 * y))
        self.a = expit(margin)
        self.b = expit(-margin)
        # Each term of P(S = m) = Σφ(2πk/N)/N. That for −k is the conjugate of that for k.
        self.terms = np.array(
            [
                weight * np.multiply.reduceat(self.a + flip, sets.starts)
                for weight, flip in zip(self._weights, self._flips(), strict=True)
            ]
        )
        self.total = self.terms.real.sum(axis=0)
        self.loss = float(np.log(self.total).sum() - log_expit(margin).sum())
        flipped = sum((sets.by_row(weight) * s).real for weight, s in self._posterior())
        self.residuals = -self.change * flipped

    @cached_property
    def _spread(self) -> Array:
        """The variance of S in each set."""
        return self.sets.sum(self.a * self.b)

    @cached_property
    def _points(self) -> Array:
        """N, so large that P(S = m ± N) is 0, or negligible by Bernstein's inequality.

        It is odd, so that no factor of φ is 0.
        """
        third = NEGLIGIBLE / 3
        enough = 1 + third + np.sqrt(third**2 + 2 * NEGLIGIBLE * self._spread)
        return 2 * np.ceil(np.fmin(enough, self.sets.sizes) / 2) + 1

    @cached_property
    def _weights(self) -> Array:
        """A line for each k. Since |φ(t)| ≤ exp(−σ²(1 − cos t)), large sets need only small k."""
        k = np.arange(self._points.max(initial=1) // 2 + 1)[:, None]
        decay = self._spread * (1 - np.cos(2 * np.pi * k / self._points))
        needed = (2 * k < self._points) & ~(decay > NEGLIGIBLE)
        weights = needed * np.where(k > 0, 2, 1) / self._points
        return weights[: max(np.count_nonzero(needed.any(axis=1)), 1)]

    def _flips(self) -> Iterator[Array]:
        """Yield each row's b·exp(±it), for each t = 2πk/N."""
        step = np.exp(2j * np.pi * self.change / self.sets.by_row(self._points))
        flip = self.b.astype(complex)
        for _ in self._weights:
            yield flip
            flip = flip * step

    def _posterior(self) -> Iterator[tuple[Array, Array]]:
        """Yield each term's share of P(S = m), and the rows' "probabilities" of a flip in it."""
        for term, flip in zip(self.terms, self._flips(), strict=True):
            yield term / self.total, flip / (self.a + flip)

    def variance(self, columns: Array) -> Array:
        """Within each term the flips are independent, so the law of total variance gives it."""
        sets = self.sets
        X = np.ascontiguousarray(columns.T)
        mean = -sets.summing(self.residuals) @ X
        within = np.zeros(len(X))
        between = np.zeros((len(columns),) * 2)
        for weight, s in self._posterior():
            within += (sets.by_row(weight) * s * (1 - s)).real
            real = sets.summing(self.change * s.real) @ X
            imaginary = sets.summing(self.change * s.imag) @ X
            deviation = (real - mean + 1j * imaginary) * np.sqrt(weight)[:, None]
            between += _squares(deviation.real) - _squares(deviation.imag)
        return weighted_gram(columns, within) + between


def _squares(matrix: Array) -> Array:
    matrix = np.ascontiguousarray(matrix)  # which BLAS needs
    return matrix.T @ matrix


def _expecting(sets: Sets, eta: Array, cases: Array) -> Array:
    """Return η, shifted so that each set expects about so many cases, by safeguarded Newton."""
    even = np.log(cases / (sets.sizes - cases))
    low = even - sets.max(eta)
    high = even - sets.min(eta)
    shift = even - sets.sum(eta) / sets.sizes
    for _ in range(MAX_SHIFT_STEPS):
        p = expit(eta + sets.by_row(shift))
        excess = sets.sum(p) - cases
        unsettled = abs(excess) > 0.1
        if not unsettled.any():
            break
        low = np.where(excess < 0, shift, low)
        high = np.where(excess > 0, shift, high)
        newton = shift - excess / sets.sum(p * (1 - p))
        is_inside = (low < newton) & (newton < high)
        shift = np.where(unsettled, np.where(is_inside, newton, (low + high) / 2), shift)
    return eta + sets.by_row(shift)


def given_totals(sets: Sets, eta: Array, y: Array) -> OneCase | SeveralCases:
    """Return the outcome's distribution, in sets that each have a case and a control."""
    is_softmax = np.count_nonzero(y) == len(sets.starts)
    return OneCase(sets, eta, y) if is_softmax else SeveralCases(sets, eta, y)
