"""The models of several classes, as functions of a flat θ."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.cumulative import Cumulative
from glmlogit.families.softmax import Softmax
from glmlogit.likelihoods.base import Likelihood


@dataclass(frozen=True)
class MultinomialLikelihood(Likelihood):
    """Softmax regression: θ holds one set of slopes for each class but the reference."""

    family: Softmax
    reference: int = 0

    @cached_property
    def others(self) -> Array:
        return np.delete(np.arange(self.family.classes), self.reference)

    @cached_property
    def equations(self) -> int:
        return len(self.others)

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

    def ridge(self, theta: Array) -> Array:
        """Penalise each class's distance from the mean of all, the reference's zeros included."""
        by_class = super().ridge(theta).reshape(len(self.others), -1)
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


@dataclass(frozen=True)
class OrdinalLikelihood(Likelihood):
    """A cumulative-link model. θ holds b, then the gaps from the first cutpoint to the others.

    With η[k] = gap[k] − Xb − offset, the first cutpoint is minus b's intercept.
    """

    family: Cumulative

    def _gaps(self, theta: Array) -> Array:
        return np.concatenate([np.zeros_like(theta[:1]), theta[self.design.size :]])

    def slopes(self, theta: Array) -> Array:
        return self._constant(self._gaps(theta)) - theta[: self.design.size]

    def gather(self, by_predictor: Array) -> Array:
        return np.r_[-by_predictor.sum(axis=0), by_predictor[1:, 0]]

    def eta(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        return self._gaps(theta)[:, None] - self._location(X, offset, theta)

    def _location(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        return X.dot(theta[: self.design.size]) + (0 if offset is None else offset)

    def coefficients(self, theta: Array) -> Array:
        beta = self.design.coefficients(theta[: self.design.size])
        return np.concatenate([beta[1:], self._gaps(theta) - beta[0]])

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        return np.concatenate(
            [by_column[1:], *[np.asarray(cutpoint)[None]] * (self.family.classes - 1)]
        )

    def lift(self, rows: Array) -> Array:
        return np.c_[rows, np.zeros((len(rows), self.family.classes - 2))]

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        return sparse.hstack([X.sparse(-by_eta.sum(axis=0)), sparse.csr_array(by_eta[1:].T)], "csr")

    @cached_property
    def extent(self) -> Array:
        return np.r_[self.design.extent, np.ones(self.family.classes - 2)]

    @cached_property
    def intercepts(self) -> Array:
        return np.r_[self._constant(1) == 1, np.ones(self.family.classes - 2, bool)]

    def start(self) -> Array:
        cuts = self.family.link.link(np.cumsum(self.totals)[:-1] / sum(self.totals))
        return np.r_[self._constant(-cuts[0]), cuts[1:] - cuts[0]]

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        X, y, classes = block.X, block.response.y.astype(np.intp), self.family.classes
        edges = np.r_[-np.inf, self._gaps(theta), np.inf]
        ends = np.stack([edges.take(y + 1), edges.take(y)]) - self._location(X, block.offset, theta)
        loss, (by_upper, by_lower), (upper, lower, both) = self.family.terms(ends, block.response)

        def by_gap(as_upper: Array, as_lower: Array) -> Array:
            return np.bincount(y, as_upper, classes)[1:-1] + np.bincount(y, as_lower, classes)[2:]

        score = np.r_[-X.tdot(by_upper + by_lower), by_gap(by_upper, by_lower)]
        if not curvature:
            return loss.sum(), score, None
        gap = np.arange(1, classes - 1)[:, None]
        cross = -X.tdot((upper + both) * (y == gap) + (lower + both) * (y == gap + 1))
        neighbours = np.diag(np.bincount(y, both, classes)[2:-1], 1)[: classes - 2, : classes - 2]
        corner = np.diag(by_gap(upper, lower)) + neighbours + neighbours.T
        return loss.sum(), score, (X.gram(upper + lower + 2 * both), cross, corner)

    def information(self, parts: Any) -> Array:
        gram, cross, corner = parts
        return np.block([[gram.matrix(), cross.T], [cross, corner]])

    def overlap(self, blocks: Source[Block]) -> Array:
        concave = replace(self, family=Cumulative(self.family.classes))
        return Likelihood.overlap(concave, blocks)
