"""The outcome of some rows, as the arrays that a family computes with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array


@dataclass(frozen=True)
class Response:
    """`y` holds booleans, counts of events, amounts or class numbers.

    `trials` and `weight` are None where they are all 1. In a model of several classes, `certain`
    marks the margins that separation has sent to infinity.
    """

    y: Array
    trials: Array | None = None
    weight: Array | None = None
    certain: Array | None = None

    def __getitem__(self, rows: Array | slice) -> "Response":
        others = (None if values is None else values[..., rows] for values in self.arrays[1:])
        return Response(self.y[rows], *others)

    @property
    def arrays(self) -> tuple[Array | None, ...]:
        return self.y, self.trials, self.weight, self.certain

    @property
    def size(self) -> Array | None:
        """How many observations each row stands for: its weight times its trials."""
        return self.weight if self.trials is None else self.weighted(self.trials)

    @cached_property
    def sign(self) -> Array:
        """+1 for an event and −1 for none, where `y` holds booleans."""
        return self.y.view(np.int8) * np.int8(2) - np.int8(1)

    @cached_property
    def positions(self) -> Array:
        """Where each row's class is, in a flattened array of classes by rows."""
        return self.y.astype(np.intp) * len(self.y) + np.arange(len(self.y))

    def power(self, exponent: float) -> Array:
        """Return y to this positive power, which is costly and the same on every pass."""
        if exponent not in self._powers:
            nonzero = np.flatnonzero(self.y != 0)  # often a minority
            powers = np.zeros(len(self.y))
            powers[nonzero] = self.y[nonzero] ** exponent
            self._powers[exponent] = powers
        return self._powers[exponent]

    @cached_property
    def _powers(self) -> dict[float, Array]:
        return {}

    @property
    def present(self) -> Array:
        """Marks the rows that have weight. Only the search for separation gives a row none."""
        return np.ones(len(self.y), bool) if self.weight is None else self.weight > 0

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight

    def class_counts(self, classes: int) -> Array:
        """Return each row's number of observations in each class, with a line for each class."""
        if self.y.dtype.kind in "iu":
            return self.weighted(1.0 * (self.y == np.arange(classes)[:, None]))
        trials = 1.0 if self.trials is None else self.trials
        return self.weighted(np.stack([trials - self.y, 1.0 * self.y]))
