"""A mixed model's parameters θ: β, then Λ's free entries, then √α if α = 1/shape is estimated.

The random effects have the covariance ΛΛᵀ. Their likelihood is an integral over groups and no sum
over rows, so `fitting/mixed/` computes it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NoReturn

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError
from glmlogit.likelihoods.glm import GlmLikelihood

EFFECT_EXTENT = 3.0  # a standardised random effect is seldom larger


@dataclass(frozen=True)
class Parameters:
    """`blocks` numbers the random terms: those with one number are correlated, and adjacent."""

    fixed: int
    blocks: Array
    overdispersed: bool = False

    @cached_property
    def correlated(self) -> Array:
        return np.equal.outer(self.blocks, self.blocks)

    @cached_property
    def entries(self) -> tuple[Array, ...]:
        """The rows and columns of Λ's free entries."""
        return np.nonzero(np.tril(self.correlated))

    @cached_property
    def random(self) -> slice:
        """Where those entries are in θ."""
        return slice(self.fixed, self.fixed + len(self.entries[0]))

    @property
    def size(self) -> int:
        return int(self.random.stop + self.overdispersed)

    def root(self, theta: Array) -> Array:
        """Return Λ."""
        root = np.zeros(self.correlated.shape)
        root[self.entries] = theta[self.random]
        return root

    def with_root(self, theta: Array, root: Array) -> Array:
        theta = theta.copy()
        theta[self.random] = root[self.entries]
        return theta

    @cached_property
    def scales(self) -> Array:
        """The places in θ of Λ's diagonal and of √α, where 0 is a boundary."""
        rows, columns = self.entries
        diagonal = self.fixed + np.flatnonzero(rows == columns)
        return np.r_[diagonal, self.random.stop : self.size]


@dataclass(frozen=True, kw_only=True)
class MixedLikelihood(GlmLikelihood):
    parameters: Parameters

    prefix = "mixed-effects"
    null_by_refit = True
    remedies: ClassVar = {
        "convergence": "try fewer random terms, or (x || g) in place of (x | g)",
        "separation": "merge sparse levels or leave the term out",
        "overdispersion": "a random intercept for each row, or for counts "
        "family='negative_binomial'",
    }

    @classmethod
    def around(cls, fixed: GlmLikelihood, blocks: Array) -> "MixedLikelihood":
        """Return the likelihood with random terms in these blocks added."""
        parameters = Parameters(fixed.size, blocks, fixed.family.estimates_shape)
        return cls(fixed.family, fixed.basis, fixed.totals, fixed.has_offset, parameters=parameters)

    @property
    def fixed(self) -> GlmLikelihood:
        """The likelihood of the rows, given the random effects."""
        return GlmLikelihood(self.family, self.basis, self.totals, self.has_offset)

    @cached_property
    def extent(self) -> Array:
        others = self.parameters.size - self.parameters.fixed
        return np.r_[self.basis.extent, np.full(others, EFFECT_EXTENT)]

    def _needs_independent_rows(self, *arguments: Any, **options: Any) -> NoReturn:
        raise GlmError("That needs independent rows, and so is not defined for a mixed model.")

    sums = loss = working_weights = expected_information = _needs_independent_rows
