"""The coefficients φ that an elastic net penalises, and the loss on a few of their columns.

Usually φ is θ. In a multinomial model every class has slopes of its own in φ, and θ holds their
differences from the reference class's. So no choice of reference changes the fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block, merge
from glmlogit.design.matrix import DesignMatrix
from glmlogit.fitting.objectives import Loss
from glmlogit.likelihoods.base import Likelihood

FEW_COLUMNS = 120  # up to this many, the information of them all is cheap
ENTRY_COST = 50  # of filling in one entry of the information, in multiplications


@dataclass(frozen=True)
class Coordinates:
    """φ, with the penalty Σ l1ⱼ|φⱼ| + ½ Σ l2ⱼφⱼ² at λ = 1."""

    likelihood: Likelihood
    l1: Array
    l2: Array

    @classmethod
    def of(cls, likelihood: Likelihood, variances: Array | None, l1_ratio: float) -> "Coordinates":
        equations, sets = likelihood.class_differences.shape
        size = likelihood.size // equations * sets
        weights = 1.0 * np.resize(~likelihood.intercepts, size)
        if variances is not None:
            weights *= np.resize(variances, size)
        return cls(likelihood, l1_ratio * np.sqrt(weights), (1 - l1_ratio) * weights)

    @cached_property
    def column(self) -> Array:
        """The design's column for each φ. A cutpoint goes with the intercept."""
        columns = self.likelihood.basis.size
        position = np.arange(len(self.l1))
        sets = self.likelihood.class_differences.shape[1]
        return np.where(position < sets * columns, position % columns, 0)

    @cached_property
    def extent(self) -> Array:
        return np.resize(self.likelihood.extent, len(self.l1))

    def on_columns(self, columns: Array) -> Array:
        """Return the positions of the φ that belong to these columns."""
        chosen = np.zeros(self.likelihood.basis.size, bool)
        chosen[columns] = True
        return np.flatnonzero(chosen[self.column])

    def penalty(self, phi: Array) -> float:
        return float(self.l1 @ abs(phi) + (self.l2 * phi) @ phi / 2)

    def theta(self, phi: Array) -> Array:
        """Return θ for φ, along the first axis."""
        return _by_class(self.likelihood.class_differences, phi)

    def gradient(self, by_theta: Array) -> Array:
        """Return a gradient by φ for one by θ, along the first axis."""
        return _by_class(self.likelihood.class_differences.T, by_theta)

    def phi(self, theta: Array) -> Array:
        """Return the φ with the least penalty, of those that give this θ."""
        differences = self.likelihood.class_differences
        classes = differences.shape[1]
        if classes == 1:
            return theta
        slopes = _by_class(differences.T > 0, theta).reshape(classes, -1)
        l1, l2 = self.l1[: slopes.shape[1]], self.l2[: slopes.shape[1]]
        # The best shift of a column's slopes puts one at 0, or is stationary between two such.
        mean_signs = np.linspace(-1, 1, classes + 1)[:, None]
        ratio = np.divide(l1, l2, out=np.zeros_like(l1), where=l2 > 0)
        between = np.where(l2 > 0, slopes.mean(axis=0) + mean_signs * ratio, 0)
        shifted = slopes - np.r_[slopes, between][:, None]
        best = (l1 * abs(shifted) + l2 * shifted**2 / 2).sum(axis=1).argmin(axis=0)
        return np.take_along_axis(shifted, best[None, None], 0).ravel()

    def information(self, loss: Loss, theta: Array, columns: Array, observed: bool) -> Array:
        """Return the information of the φ of these columns. Outside them, θ must be 0."""
        if len(columns) < loss.likelihood.basis.size:
            theta = theta[np.isin(self.column[: len(theta)], columns)]
            loss = narrowed(loss, columns)
        information = (
            loss(theta, True).information if observed else loss.expected_information(theta)
        )
        assert information is not None
        return self.gradient(self.gradient(information).T)

    def widened(self, columns: Array, rows: int) -> Array:
        """Return these columns, or all of them if their information costs little more."""
        basis = self.likelihood.basis
        whole = rows * len(basis.centre) ** 2 + ENTRY_COST * basis.size**2
        is_cheap = basis.size <= FEW_COLUMNS or whole < 2 * rows * len(columns) ** 2
        return np.arange(basis.size) if is_cheap else columns


def _by_class(matrix: Array, values: Array) -> Array:
    """Multiply by a matrix over the classes, whose coefficients follow each other on axis 0."""
    if matrix.size == 1:
        return values
    return (matrix @ values.reshape(matrix.shape[1], -1)).reshape(-1, *values.shape[1:])


def narrowed(loss: Loss, columns: Array) -> Loss:
    """Return the unpenalised loss of the model with only these columns, which start at 0."""
    whole = loss.likelihood.basis
    count = len(columns)
    layout = replace(
        whole.all_dense.layout,
        dense_raw=np.arange(count),
        size=count,
        intercept=whole.layout.intercept,
        level_columns=np.arange(0),
    )
    basis = WorkingBasis(layout, np.zeros(count), whole.extent[columns])

    def narrow(block: Block) -> Block:
        dense = block.X.columns(columns)
        return replace(block, X=DesignMatrix.of_dense(basis, dense))

    blocks = loss.blocks.view(narrow)
    if blocks.resident:
        blocks = Memory(merge(list(loss.blocks.map(narrow))))
    return Loss(replace(loss.likelihood, basis=basis), blocks)
