"""What every family offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array

BINOMIAL = ("binomial", "quasibinomial")
POISSON = ("poisson", "quasipoisson")
QUASI = ("quasibinomial", "quasipoisson")


@dataclass(frozen=True)
class Response:
    """The outcome of some rows. `trials` and `weight` are None where they are all 1.

    `y` counts events, or holds class numbers. `certain` marks the margins that separation has
    sent to infinity, in a model of several classes.
    """

    y: Array
    trials: Array | None = None
    weight: Array | None = None
    certain: Array | None = None

    def __getitem__(self, rows: Array | slice) -> "Response":
        return Response(self.y[rows], *(a if a is None else a[..., rows] for a in self.arrays[1:]))

    @property
    def arrays(self) -> tuple[Array | None, ...]:
        return self.y, self.trials, self.weight, self.certain

    @property
    def size(self) -> Array | None:
        """How many observations each row stands for."""
        return self.weight if self.trials is None else self.weighted(self.trials)

    @cached_property
    def sign(self) -> Array:
        """+1 for an event and −1 for none, where each row has one trial."""
        return self.y.view(np.int8) * np.int8(2) - np.int8(1)

    @cached_property
    def positions(self) -> Array:
        """Where each row's class is, in a flattened array of classes by rows."""
        return self.y.astype(np.intp) * len(self.y) + np.arange(len(self.y))

    @property
    def present(self) -> Array:
        """Marks the rows that have weight. Only the search for separation gives a row none."""
        return np.ones(len(self.y), bool) if self.weight is None else self.weight > 0

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight


class Family(ABC):
    """A likelihood in terms of η, which has the shape (rows,) or (predictors, rows)."""

    name: str
    link_name: str
    unit = 1.0  # a change in η of this size is large

    @property
    def is_binomial(self) -> bool:
        return self.name in BINOMIAL

    @property
    def is_poisson(self) -> bool:
        return self.name in POISSON

    @property
    def quasi(self) -> bool:
        """Whether the dispersion is estimated."""
        return self.name in QUASI

    @property
    def concave(self) -> bool:
        """Whether the observed information is never negative."""
        return self.link_name != "cauchit"

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The range of η."""
        return None, None

    @property
    def separable(self) -> bool:
        """Whether η can run to infinity at no cost."""
        return self.bounds[0] is None

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """Return the expected outcome, or one row of probabilities for each class."""

    @abstractmethod
    def mean_gradient(self, eta: Array, outcome: int) -> Array:
        """Return the derivative, with respect to η, of the mean or of one class's probability."""

    @abstractmethod
    def score(self, eta: Array, response: Response) -> Array:
        """Return the derivative of each row's log-likelihood with respect to η."""

    @abstractmethod
    def margins(self, eta: Array, response: Response) -> Array:
        """Return linear functions of η, one row for each, that a row's likelihood rises with.

        The data are separated if some direction lowers no margin and raises one. A margin that
        does not apply is 0, and a row that must not move has a margin of each sign.
        """

    @abstractmethod
    def settled(self, certain: Array, response: Response) -> Array:
        """Mark the rows that are predicted perfectly once the marked margins are infinite."""

    def limit(self, eta: Array, drift: Array, tolerance: Array) -> Array:
        """Return the limit of η + t·drift for large t, where a drift within tolerance is none."""
        return np.where(abs(drift) > tolerance, np.copysign(np.inf, drift), eta)
