"""The Tweedie family with 1 < p < 2: a Poisson number of gamma amounts, so V(μ) = μᵖ."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, described
from glmlogit.families.base import Support
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import MAX_EXPONENT, Terms
from glmlogit.families.response import Response

NAMED_POWERS = {0: "gaussian", 1: "quasipoisson", 2: "gamma", 3: "inverse_gaussian"}
CANCELS_BELOW = 0.03  # a smaller r^q − 1 is worth the slower formula that keeps its digits
CDF_TERMS = 40


@dataclass(frozen=True)
class Tweedie(GlmFamily):
    power: float = 1.5

    name = "tweedie"
    label = "Tweedie"
    links = ("log",)
    support: ClassVar = Support("amounts")
    parameters = ("power",)
    has_likelihood = False  # its density is an infinite series, which R's glm leaves out too

    def with_parameters(self, power: Any = None) -> Self:
        if power is None:
            raise GlmError(
                "The Tweedie family needs power=, the p of its variance φ·μᵖ: a number between 1 "
                "and 2, such as 1.5."
            )
        is_number = isinstance(power, Real) and not isinstance(power, bool)
        if not (is_number and 1 < power < 2):
            named = NAMED_POWERS.get(power) if is_number else None
            advice = f" For that power, use family={named!r} with link='log'." if named else ""
            raise GlmError(f"power={described(power)} must lie between 1 and 2.{advice}")
        return replace(self, power=float(power))

    @property
    def title(self) -> str:
        return f"Tweedie regression (power {self.power:g}, log link)"

    @property
    def concave(self) -> bool:
        return True

    def variance(self, mu: Array) -> Array:
        return mu**self.power

    def variance_derivative(self, mu: Array) -> Array:
        return self.power * mu ** (self.power - 1)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return self.deviances(np.log(mu), Response(y))

    def deviances(self, eta: Array, response: Response) -> Array:
        return 2 * np.maximum(self.terms(eta, response)[0], 0)

    def terms(self, eta: Array, response: Response) -> Terms:
        """With r = y/μ and q = 2 − p, the loss is μ^q·(r − 1 − (r^q − 1)/q) / (p − 1)."""
        q = 2 - self.power
        mu_to_q = np.exp(q * eta)
        ratio = response.y * np.exp(np.minimum(-eta, MAX_EXPONENT))
        excess = ratio - 1
        power_less_one = response.power(q) / np.maximum(mu_to_q, np.exp(-q * MAX_EXPONENT)) - 1
        near = np.flatnonzero(abs(power_less_one) < CANCELS_BELOW)
        power_less_one[near] = np.expm1(q * np.log(ratio[near]))
        weight = response.weighted(mu_to_q)
        loss = (excess - power_less_one / q) / (1 - q)
        return weight * loss, weight * excess, weight * (1 + (1 - q) * excess)

    def information(self, eta: Array, response: Response) -> Array:
        return response.weighted(np.exp((2 - self.power) * eta))

    def _residual_and_variance(self, eta: Array, response: Response) -> tuple[Array, Array]:
        return response.y - np.exp(eta), np.exp(self.power * eta)

    def cdf(self, y: Array, mu: Array, phi: Array) -> Array:
        """Return Σₖ P(k amounts)·P(their sum ≤ y), where the number of amounts is Poisson."""
        p = self.power
        expected = mu ** (2 - p) / (phi * (2 - p))
        result = np.exp(-expected)
        positive = y > 0
        scaled = (y / (phi * (p - 1) * mu ** (p - 1)))[positive]
        expected = expected[positive]
        # Where many k are likely, each one that is taken stands for `step` of them.
        spread = 5 * np.sqrt(expected)
        step = np.ceil(2 * spread / CDF_TERMS)
        first = np.maximum(np.floor(expected - spread), 0)
        below, total = np.zeros((2, len(expected)))
        for j in range(CDF_TERMS + 1):
            k = first + j * step
            chance = np.exp(k * np.log(expected) - expected - special.gammaln(k + 1))
            below += chance * special.gammainc(k * (2 - p) / (p - 1), scaled)
            total += chance
        result[positive] = below / total
        return result

    def saturated(self, response: Response) -> float:
        return np.nan
