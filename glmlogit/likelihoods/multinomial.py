"""The multinomial logit."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky, Solve
from glmlogit.compute.sums import Source
from glmlogit.compute.threads import ordered_map
from glmlogit.data.columns import Label
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix, Gram
from glmlogit.design.recipe import Recipe
from glmlogit.errors import FormulaError
from glmlogit.families.base import Family
from glmlogit.families.multinomial import Multinomial
from glmlogit.formula.coding import Coding
from glmlogit.formula.terms import label
from glmlogit.frame.classes import reference_class
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood

ROWS_A_COLUMN = 6  # in the sample behind each class's preconditioner
MIN_SAMPLE = 2_000


@dataclass(frozen=True)
class MultinomialLikelihood(SeparableLikelihood):
    """Softmax regression: θ holds one set of slopes for each class but the reference."""

    family: Multinomial
    reference: int = 0

    @classmethod
    def for_model(
        cls,
        family: Family,
        recipe: Recipe,
        basis: WorkingBasis,
        rows: int,
        reference: Label | None,
    ) -> Likelihood:
        assert isinstance(family, Multinomial)
        if recipe.spec.offsets:
            raise FormulaError("A multinomial model takes no offset.")
        totals = recipe.outcome.totals
        position = reference_class(label(recipe.spec.formula.outcome), recipe.outcome, reference)
        return cls(family.for_outcome(totals, rows), basis, totals, reference=position)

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
        slopes = np.zeros((self.family.classes, self.basis.size))
        slopes[self.others] = theta.reshape(len(self.others), -1)
        return slopes

    def gradient_from_slopes(self, by_slopes: Array) -> Array:
        return by_slopes[self.others].ravel()

    def coefficients(self, theta: Array) -> Array:
        return np.concatenate(
            [self.basis.coefficients(t) for t in np.split(theta, len(self.others))]
        )

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        return np.concatenate([by_column] * len(self.others))

    def expand_constraints(self, rows: Array) -> Array:
        return np.kron(np.eye(len(self.others)), rows)

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        return sparse.hstack([X.sparse(score) for score in by_eta[self.others]], "csr")

    @cached_property
    def extent(self) -> Array:
        return np.tile(self.basis.extent, len(self.others))

    @cached_property
    def intercepts(self) -> Array:
        return np.tile(self._constant(1) == 1, len(self.others))

    @cached_property
    def class_differences(self) -> Array:
        classes = np.eye(self.family.classes)
        return classes[self.others] - classes[self.reference]

    def centred_over_classes(self, theta: Array) -> Array:
        """Subtract the mean of all classes, the reference's zeros included."""
        by_class = theta.reshape(len(self.others), -1)
        return (by_class - by_class.sum(axis=0) / self.family.classes).reshape(theta.shape)

    def start(self) -> Array:
        shares = np.log(self.totals)
        return self.gradient_from_slopes(self._constant(shares - shares[self.reference]))

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        X = block.X
        response = block.response
        eta = self.family.possible(self.eta(X, None, theta), response)
        loss, score = self.family.terms(eta, response)
        # diag(p) − ppᵀ is a sum over pairs of classes, each with a weight that can't cancel.
        pairs = itertools.combinations(self.family.mean(eta), 2) if curvature else ()
        grams = tuple(X.gram(response.weighted(a * b)) for a, b in pairs)
        return loss.sum(), self.score_from_eta(X, score), grams

    def information(self, parts: Any) -> Array:
        classes = len(self.others)
        size = self.basis.size
        place = {k: i for i, k in enumerate(self.others.tolist())}
        information = np.zeros((classes, size, classes, size))
        for pair, part in zip(itertools.combinations(range(classes + 1), 2), parts, strict=True):
            gram = part.matrix()
            for j, k in itertools.product([place[k] for k in pair if k in place], repeat=2):
                information[j, :, k] += gram if j == k else -gram
        return information.reshape(self.size, self.size)

    def preconditioner(
        self, blocks: Source[Block], theta: Array, rows: int, penalty: Array, rough: bool
    ) -> Solve:
        """Give each class the information that it would have alone. If `rough`, one serves for all.

        Most rows are soon classified with near certainty, so rows are sampled by their weight.
        """
        size = self.basis.size
        share = max(ROWS_A_COLUMN * size, MIN_SAMPLE) / rows

        def of_block(block: Block) -> tuple[Gram, ...]:
            p = self.family.mean(self.eta(block.X, None, theta))
            weights = block.response.weighted(p * (1 - p))
            weights = weights.mean(axis=0, keepdims=True) if rough else weights
            return tuple(_sampled_gram(block, w, share) for w in weights)

        def inverse(gram: Gram) -> Array:
            return Cholesky(gram.matrix() + np.diag(penalty[:size])).inverse()

        inverses = np.array(list(ordered_map(inverse, list(blocks.total(of_block)))))

        def solve(gradient: Array) -> Array:
            by_class = self.slopes(gradient)
            by_class[self.reference] = -by_class.sum(axis=0)
            step = (inverses @ by_class[:, :, None]).reshape(-1, size)
            return self.gradient_from_slopes(step - step[self.reference])

        return solve


def _sampled_gram(block: Block, w: Array, share: float) -> Gram:
    """Estimate XᵀWX from about this share of the rows, drawn at even steps along the weights."""
    if share >= 1 or not w.any():
        return block.X.gram(w)
    step = w.sum() / (share * len(w))
    drawn = np.flatnonzero(np.diff(np.minimum(w / step, 1).cumsum() // 1, prepend=0))
    return block.X[drawn].gram(np.maximum(w[drawn], step))
