"""What every kind of model gives as a function of a flat θ: η, and one block's sums."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array, generic_weights
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Label
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.base import Family
from glmlogit.formula.coding import Coding


@dataclass(frozen=True)
class Likelihood(ABC):
    """`totals` are the outcome's, from which the null model follows."""

    family: Family
    design: WorkingBasis
    totals: tuple[float, ...]
    has_offset: bool = False

    has_one_predictor: ClassVar[bool] = False  # whether a row has one η, and so one residual

    def names(self, coding: Coding, classes: Sequence[Label]) -> pd.Index:
        """Return the coefficients' names."""
        return coding.index

    def sections(self, columns: int, classes: Sequence[Label]) -> dict[int, str]:
        """Return the headings of a table of the coefficients, by the position where each starts."""
        return {}

    @property
    def compared_classes(self) -> list[int]:
        """The classes that have slopes of their own, against a reference class."""
        return []

    @property
    def cutpoints(self) -> int:
        """How many cutpoints end the coefficients, in place of an intercept."""
        return 0

    def observations(self, rows: int) -> float:
        """Return the n of the degrees of freedom and BIC. As in R, class models count weights."""
        return rows if self.has_one_predictor else sum(self.totals)

    @abstractmethod
    def slopes(self, theta: Array) -> Array:
        """Return the working coefficients of each linear predictor."""

    @abstractmethod
    def gather(self, by_predictor: Array) -> Array:
        """Return a gradient by θ for one by `slopes`."""

    @abstractmethod
    def coefficients(self, theta: Array) -> Array:
        """Return the user's coefficients β, along the first axis."""

    @abstractmethod
    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        """Return one value for each β, from one for each column of the model."""

    @abstractmethod
    def lift(self, rows: Array) -> Array:
        """Return constraints on θ that put these constraints on every set of slopes."""

    @abstractmethod
    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        """Return each row's gradient by θ, for its gradient by η."""

    @abstractmethod
    def start(self) -> Array:
        """Return the θ of the null model."""

    @abstractmethod
    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        """Return the block's loss, its score and, if asked, the parts of its information."""

    @abstractmethod
    def information(self, parts: Any) -> Array:
        """Return the observed information from the sum of its parts."""

    @property
    @abstractmethod
    def extent(self) -> Array:
        """How far a unit of each θ can move η."""

    @property
    def size(self) -> int:
        return len(self.extent)

    @cached_property
    def equations(self) -> int:
        """How many sets of slopes θ holds."""
        return 1

    @cached_property
    def intercepts(self) -> Array:
        """Marks the θ that the null model has, and that a penalty leaves alone."""
        return np.arange(self.size) < self.design.layout.intercept

    def centred_over_classes(self, theta: Array) -> Array:
        """Return θ, along its first axis, in a form that no choice of reference class changes."""
        return theta

    def eta(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        eta = X.dot(self.slopes(theta))
        return eta if offset is None else np.add(eta, offset, out=eta)

    def pull(self, X: DesignMatrix, by_eta: Array) -> Array:
        """Return a gradient by θ for one by η."""
        return self.gather(X.tdot(by_eta))

    def margins(self, block: Block, direction: Array) -> Array:
        return self.family.margins(self.eta(block.X, None, direction), block.response)

    def margin_rows(self, block: Block, sides: Array) -> sparse.csr_array:
        """Return one chosen margin of each row, as a combination of θ."""
        shape, rows = self.slopes(self.start()).shape[:-1], np.arange(len(block))
        units = np.eye(math.prod(shape)).reshape(-1, *shape, 1) * np.ones(len(block))
        by_eta = [self.family.margins(unit, block.response)[sides, rows] for unit in units]
        return self.row_scores(block.X, np.reshape(by_eta, (*shape, len(block))))

    def loss(self, block: Block, theta: Array) -> float:
        return self.sums(block, theta, False)[0]

    def working_weights(self, block: Block, theta: Array) -> Array:
        """Return each row's weight in the information, or something of its order."""
        return block.response.weighted(np.ones(len(block)))

    def tolerance(self, X: DesignMatrix, direction: Array) -> Array:
        """Return, for each row, the change in η along a direction that counts as none."""
        slopes = np.atleast_2d(self.slopes(direction))
        largest = abs(self.design.raw(slopes)).max(axis=0)
        floor = 1e-4 * self.design.reach(abs(slopes).max(axis=0))
        return self.design.rounding * (X.magnitude(largest) + floor)

    def moves(self, block: Block, direction: Array) -> Array:
        """Mark the margins that a direction changes."""
        return abs(self.margins(block, direction)) > self.tolerance(block.X, direction)

    def blend(self, directions: Array) -> Array:
        """Return one direction that moves every margin that any of these moves."""
        sizes = self.extent @ abs(directions)
        return directions @ (generic_weights(len(sizes)) / sizes)

    def muted(self, block: Block, certain: Array) -> Block:
        """Return the block with the marked margins at infinity, where they cost nothing."""
        before = block.response.certain
        certain = certain if before is None else certain | before
        return replace(block, response=replace(block.response, certain=certain))

    def without(self, block: Block, certain: Array) -> Block:
        """Return the block of the limiting model: muted, and without the rows that are settled."""
        return self.muted(block, certain)[~self.family.settled(certain, block.response)]

    def expected_information(self, blocks: Source[Block], theta: Array) -> Array:
        """Return the information that inference uses: for a cumulative link, the observed one."""
        return self.information(blocks.total(lambda block: self.sums(block, theta, True)[2]))

    def overlap(self, blocks: Source[Block]) -> Array:
        """Return a matrix whose null space holds the directions that move no margin."""
        plain = blocks.view(lambda block: Block(block.X, replace(block.response, weight=None)))
        return self.expected_information(plain, self.start())

    def _constant(self, intercept: float | Array) -> Array:
        """Return working coefficients that give a constant η, or zeros without an intercept."""
        first = np.arange(self.design.size) < self.design.layout.intercept
        return np.multiply.outer(intercept, first)
