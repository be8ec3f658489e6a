"""The multinomial logit. η holds a score for every class, and adding a constant changes nothing."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.base import Family, Support, Totals
from glmlogit.families.response import Response

SAFE = 30.0  # the reference class has η = 0, so below this no sum overflows or vanishes


@dataclass(frozen=True)
class Multinomial(Family):
    """P(y = k) = exp(η[k]) / Σ exp(η). Its `totals` are those of each class."""

    classes: int = 0

    name = label = "multinomial"
    links = ("logit",)
    titles: ClassVar = {"logit": "multinomial logistic regression"}
    ratio_names: ClassVar = {"logit": "odds_ratio"}
    support = Support("classes")

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        return replace(self, classes=len(totals))

    def terms(self, eta: Array, response: Response) -> tuple[Array, Array]:
        """Return each row's loss and score. A class that is ruled out has η = −inf."""
        if response.certain is not None or eta.max(initial=0) > SAFE:
            eta = eta - eta.max(axis=0)
        observed = response.positions
        odds = np.exp(eta, order="C")
        own = odds.take(observed)
        # 1 − p of the observed class is summed from the others, to keep its digits near 0.
        odds.ravel()[observed] = 0
        others = odds.sum(axis=0)
        total = own + others
        residual = np.multiply(odds, -1 / total, out=odds)
        residual.ravel()[observed] = others / total
        return response.weighted(np.log(total) - eta.take(observed)), response.weighted(residual)

    def possible(self, eta: Array, response: Response) -> Array:
        """Return η with −inf for the classes that separation rules out."""
        return eta if response.certain is None else np.where(response.certain, -np.inf, eta)

    def score(self, eta: Array, response: Response) -> Array:
        return self.terms(self.possible(eta, response), response)[1]

    def mean(self, eta: Array) -> Array:
        odds = np.exp(eta - eta.max(axis=0))
        return odds / odds.sum(axis=0)

    def mean_gradient(self, eta: Array, outcome: int) -> Array:
        p = self.mean(eta)
        gradient = p * -p[outcome]
        gradient[outcome] += p[outcome]
        return gradient

    def margins(self, eta: Array, response: Response) -> Array:
        margins = eta.take(response.positions) - eta
        return margins if response.certain is None else margins * ~response.certain

    def settled(self, certain: Array, response: Response) -> Array:
        return np.asarray(certain.sum(axis=0) == self.classes - 1)

    def limit(self, eta: Array, drift: Array, tolerance: Array) -> Array:
        return np.where(drift < drift.max(axis=0) - tolerance, -np.inf, eta)
