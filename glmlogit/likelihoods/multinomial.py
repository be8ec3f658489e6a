"""The multinomial logit."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Label
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.multinomial import Multinomial
from glmlogit.formula.coding import Coding
from glmlogit.likelihoods.base import Likelihood


@dataclass(frozen=True)
class MultinomialLikelihood(Likelihood):
    """Softmax regression: θ holds one set of slopes for each class but the reference."""

    family: Multinomial
    reference: int = 0

    @cached_property
    def others(self) -> Array:
        return np.delete(np.arange(self.family.classes), self.reference)

    @cached_property
    def equations(self) -> int:
        return len(self.others)

    @property
    def compared_classes(self) -> list[int]:
        return self.others.tolist()

    def names(self, coding: Coding, classes: Sequence[Label]) -> pd.Index:
        pairs = [(classes[k], name) for k in self.others for name in coding.names]
        return pd.MultiIndex.from_tuples(pairs, names=["outcome", "term"])

    def sections(self, columns: int, classes: Sequence[Label]) -> dict[int, str]:
        reference = classes[self.reference]
        return {i * columns: f"{classes[k]} vs {reference}" for i, k in enumerate(self.others)}

    def slopes(self, theta: Array) -> Array:
        slopes = np.zeros((self.family.classes, self.design.size))
        slopes[self.others] = theta.reshape(len(self.others), -1)
        return slopes

    def gather(self, by_predictor: Array) -> Array:
        return by_predictor[self.others].ravel()

    def coefficients(self, theta: Array) -> Array:
        return np.concatenate(
            [self.design.coefficients(t) for t in np.split(theta, len(self.others))]
        )

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        return np.concatenate([by_column] * len(self.others))

    def lift(self, rows: Array) -> Array:
        return np.kron(np.eye(len(self.others)), rows)

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        return sparse.hstack([X.sparse(score) for score in by_eta[self.others]], "csr")

    @cached_property
    def extent(self) -> Array:
        return np.tile(self.design.extent, len(self.others))

    @cached_property
    def intercepts(self) -> Array:
        return np.tile(self._constant(1) == 1, len(self.others))

    def centred_over_classes(self, theta: Array) -> Array:
        """Subtract the mean of all classes, the reference's zeros included."""
        by_class = theta.reshape(len(self.others), -1)
        return (by_class - by_class.sum(axis=0) / self.family.classes).reshape(theta.shape)

    def start(self) -> Array:
        shares = np.log(self.totals)
        return self.gather(self._constant(shares - shares[self.reference]))

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        X, response = block.X, block.response
        eta = self.family.possible(self.eta(X, None, theta), response)
        loss, score = self.family.terms(eta, response)
        # diag(p) − ppᵀ is a sum over pairs of classes, each with a weight that can't cancel.
        pairs = itertools.combinations(self.family.mean(eta), 2) if curvature else ()
        grams = tuple(X.gram(response.weighted(a * b)) for a, b in pairs)
        return loss.sum(), self.pull(X, score), grams

    def information(self, parts: Any) -> Array:
        classes, size = len(self.others), self.design.size
        place = {k: i for i, k in enumerate(self.others.tolist())}
        information = np.zeros((classes, size, classes, size))
        for pair, part in zip(itertools.combinations(range(classes + 1), 2), parts, strict=True):
            gram = part.matrix()
            for j, k in itertools.product([place[k] for k in pair if k in place], repeat=2):
                information[j, :, k] += gram if j == k else -gram
        return information.reshape(self.size, self.size)
