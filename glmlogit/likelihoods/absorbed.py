"""The generalised linear model with absorbed fixed effects, on the design of `design/within.py`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.within import WithinMatrix
from glmlogit.likelihoods.glm import GlmLikelihood


@dataclass(frozen=True)
class AbsorbedLikelihood(GlmLikelihood):
    """η = X̃θ + offset, where the offset holds the effects."""

    remedies: ClassVar = {
        "convergence": "try a simpler model, or fewer fixed effects",
        "separation": "merge sparse levels, or leave the term out",
    }

    def score_from_eta(self, X: DesignMatrix, by_eta: Array) -> Array:
        """The gradient by the levels' effects follows that by θ: an average depends on both."""
        assert isinstance(X, WithinMatrix)
        return np.r_[X.tdot(by_eta), X.level_sums(by_eta)]
