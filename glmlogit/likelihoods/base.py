"""A model's loss as a function of a flat θ, summed over blocks of rows.

A new likelihood gives `start`, `sums` and `information`. The defaults suit a θ that begins with the
working coefficients of one linear predictor; one with further parameters gives their `extent` too.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array, Solve, Subspace, generic_weights
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, Label
from glmlogit.data.labels import Naming
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.recipe import Recipe
from glmlogit.families.base import Family
from glmlogit.formula.coding import Coding


@dataclass(frozen=True)
class Likelihood(ABC):
    """`totals` are the outcome's, from which the null model follows."""

    family: Family
    basis: WorkingBasis
    totals: tuple[float, ...]
    has_offset: bool = False

    has_one_predictor: ClassVar[bool] = False  # whether a row has one η, and so one residual
    sums_over_rows: ClassVar[bool] = True  # whether any subset of the rows has a likelihood too
    prefix: ClassVar[str] = ""  # of the family's title, as in "conditional logistic regression"
    null_by_refit: ClassVar[bool] = False  # whether the null model has more to estimate than a mean
    # Where the usual remedy is not on offer: for "convergence", "separation" and "overdispersion".
    remedies: ClassVar[dict[str, str]] = {}

    @classmethod
    def for_model(
        cls,
        family: Family,
        recipe: Recipe,
        design: WorkingBasis,
        rows: int,
        reference: Label | None,
    ) -> "Likelihood":
        """Return the likelihood of the model that a recipe describes, or refuse the model."""
        totals = recipe.outcome.totals
        return cls(family.for_outcome(totals, rows), design, totals, bool(recipe.spec.offsets))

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
    def can_separate(self) -> bool:
        """Whether a fit looks for infinite estimates, which takes a `SeparableLikelihood`."""
        return False

    def names(self, coding: Coding, classes: Sequence[Label]) -> pd.Index:
        """Return the coefficients' names."""
        return coding.index

    def sections(self, columns: int, classes: Sequence[Label]) -> dict[int, str]:
        """Return the headings of a table of the coefficients, by the position where each starts."""
        return {}

    def notes(self, outcome: str, classes: Sequence[str], named: Naming) -> list[str]:
        """Return the sentences that this kind of model adds to a summary."""
        return []

    @property
    def compared_classes(self) -> list[int]:
        """The classes that have slopes of their own, against a reference class."""
        return []

    @property
    def cutpoints(self) -> int:
        """How many cutpoints end the coefficients, in place of an intercept."""
        return 0

    def observations(self, rows: int) -> float:
        """Return the n of the degrees of freedom. As in R, class models count weights."""
        return rows if self.has_one_predictor else sum(self.totals)

    def sample_size(self, rows: int) -> float:
        """Return the n of BIC."""
        return self.observations(rows)

    @property
    def conditioned_on(self) -> int:
        """How many totals of the outcome are taken as given. Each costs a degree of freedom."""
        return 0

    @property
    def has_contrasts(self) -> bool:
        """Whether a change in a column moves just one η, or all of them alike."""
        return self.has_one_predictor

    @property
    def location_by_eta(self) -> Array | float:
        """The weights on η that give the part which contrasts compare."""
        return 1.0

    def arranged(
        self, blocks: Source[tuple[Block, ...]], tables: Source[Columns]
    ) -> Source[tuple[Block, ...]]:
        """Return several designs of the rows of these tables, in the form that `sums` takes."""
        return blocks

    @property
    def size(self) -> int:
        return len(self.extent)

    @cached_property
    def extent(self) -> Array:
        """How far a unit of each θ can move η, in the family's unit."""
        return self.basis.extent / self.family.unit

    @cached_property
    def equations(self) -> int:
        """How many sets of slopes θ holds."""
        return 1

    @cached_property
    def intercepts(self) -> Array:
        """Marks the θ that the null model has, and that a penalty leaves alone."""
        position = np.arange(self.size)
        return (position < self.basis.layout.intercept) | (position >= self._all_slopes)

    @cached_property
    def levels(self) -> Array:
        """Marks the intercepts, and each θ that moves just one level of a factor."""
        indicators = self.basis.is_level
        if self.basis.to_raw is not None:  # a contrast, such as a sum's, moves several
            indicators = indicators & (np.diff(self.basis.to_raw.indptr) == 1)
        return self.intercepts | np.resize(indicators, self.size)

    @property
    def _all_slopes(self) -> int:
        return self.equations * self.basis.size

    def slopes(self, theta: Array) -> Array:
        """Return the working coefficients of each linear predictor."""
        return theta[: self.basis.size]

    def gradient_from_slopes(self, by_slopes: Array) -> Array:
        """Return a gradient by θ for one by `slopes`."""
        return np.concatenate([by_slopes, np.zeros(self.size - len(by_slopes))])

    def coefficients(self, theta: Array) -> Array:
        """Return the user's coefficients β, along the first axis."""
        return self.basis.coefficients(theta[: self.basis.size])

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        """Return one value for each β, from one for each column of the model."""
        return by_column

    def expand_constraints(self, rows: Array) -> Array:
        """Return constraints on θ that put these constraints on every set of slopes."""
        return np.c_[rows, np.zeros((len(rows), self.size - self.basis.size))]

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        """Return each row's gradient by the slopes, for its gradient by η."""
        return X.sparse(by_eta)

    @cached_property
    def class_differences(self) -> Array:
        """Turns a set of slopes for every class into θ's sets, which are against a reference."""
        return np.eye(1)

    def centred_over_classes(self, theta: Array) -> Array:
        """Return θ, along its first axis, in a form that no choice of reference class changes."""
        return theta

    def eta(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        eta = X.dot(self.slopes(theta))
        return eta if offset is None else np.add(eta, offset, out=eta)

    def score_from_eta(self, X: DesignMatrix, by_eta: Array) -> Array:
        """Return a gradient by θ for one by η."""
        return self.gradient_from_slopes(X.tdot(by_eta))

    def start_on(self, blocks: Source[Block]) -> Array:
        """Return where a fit to these rows begins: the null model, less the mean offset."""
        theta = self.start()
        if self.has_offset and self.basis.layout.intercept:
            total, rows = blocks.total(lambda b: (np.sum(np.asarray(b.offset)), len(b)))
            theta[0] -= total / rows
        return theta

    def start_within(self, blocks: Source[Block], subspace: Subspace) -> Array:
        """Return the free coordinates of a start for a fit under constraints."""
        return self.start_on(blocks)[subspace.free]

    def loss(self, block: Block, theta: Array) -> float:
        return self.sums(block, theta, False)[0]

    def working_weights(self, block: Block, theta: Array) -> Array:
        """Return each row's weight in the information, or something of its order."""
        return block.response.weighted(np.ones(len(block)))

    def tolerance(self, X: DesignMatrix, direction: Array) -> Array:
        """Return, for each row, the change in η along a direction that counts as none."""
        slopes = np.atleast_2d(self.slopes(direction))
        largest = abs(self.basis.raw(slopes)).max(axis=0)
        floor = 1e-4 * self.basis.eta_bound(abs(slopes).max(axis=0))
        return self.basis.rounding * (X.magnitude(largest) + floor)

    def blend(self, directions: Array) -> Array:
        """Return one direction that moves η in every row where any of these does."""
        sizes = self.extent @ abs(directions)
        return directions @ (generic_weights(len(sizes)) / sizes)

    def expected_information(self, blocks: Source[Block], theta: Array) -> Array:
        """Return the information that inference uses: for a cumulative link, the observed one."""
        return self.information(blocks.total(lambda block: self.sums(block, theta, True)[2]))

    @property
    def reports_observed_information(self) -> bool:
        """Whether `expected_information` is the one that `sums` gives."""
        return True

    def null_weights(self, block: Block) -> Array:
        """Return each row's weight in the null model's information, or something of its order."""
        return block.response.weighted(np.full(len(block), 0.25))

    def preconditioner(
        self, blocks: Source[Block], theta: Array, rows: int, penalty: Array, rough: bool
    ) -> Solve | None:
        """Return a cheap inverse of the information plus a diagonal `penalty`, if one is known."""
        return None

    def _constant(self, intercept: float | Array) -> Array:
        """Return working coefficients that give a constant η, or zeros without an intercept."""
        first = np.arange(self.basis.size) < self.basis.layout.intercept
        return np.multiply.outer(intercept, first)
