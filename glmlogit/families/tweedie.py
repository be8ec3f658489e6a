"""The Tweedie family with 1 < p < 2: a Poisson number of gamma amounts, so V(μ) = μᵖ."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, described
from glmlogit.families.base import Support
from glmlogit.families.glm import GlmFamily
from glmlogit.families.links import MAX_EXPONENT, Terms
from glmlogit.families.response import Response

NAMED_POWERS = {0: "gaussian", 1: "quasipoisson", 2: "gamma", 3: "inverse_gaussian"}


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
        ratio = response.y * np.exp(np.minimum(-eta, MAX_EXPONENT))
        weight = self.information(eta, response)
        excess = ratio - 1
        # The power is the costly part, and most outcomes are often 0, where r^q = 0.
        positive = np.flatnonzero(ratio > 0)
        power_less_one = np.full(len(ratio), -1.0)
        power_less_one[positive] = np.expm1(q * np.log(ratio[positive]))
        loss = (excess - power_less_one / q) / (1 - q)
        return weight * loss, weight * excess, weight * (1 + (1 - q) * excess)

    def information(self, eta: Array, response: Response) -> Array:
        return response.weighted(np.exp((2 - self.power) * eta))

    def saturated(self, response: Response) -> float:
        return np.nan
