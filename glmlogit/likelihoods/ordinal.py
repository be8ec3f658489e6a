"""The cumulative-link model of ordered classes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Label
from glmlogit.data.labels import Naming
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.recipe import Recipe
from glmlogit.errors import FormulaError
from glmlogit.families.base import Family
from glmlogit.families.ordinal import Ordinal
from glmlogit.formula.coding import Coding
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.separable import SeparableLikelihood


@dataclass(frozen=True)
class OrdinalLikelihood(SeparableLikelihood):
    """A cumulative-link model. θ holds b, then the gaps from the first cutpoint to the others.

    With η[k] = gap[k] − Xb − offset, the first cutpoint is minus b's intercept.
    """

    family: Ordinal

    @classmethod
    def for_model(
        cls,
        family: Family,
        recipe: Recipe,
        basis: WorkingBasis,
        rows: int,
        reference: Label | None,
    ) -> Likelihood:
        if not recipe.spec.formula.intercept:
            raise FormulaError(
                "An ordinal model's cutpoints are its intercepts: leave out the 0 or -1."
            )
        return super().for_model(family, recipe, basis, rows, reference)

    @property
    def cutpoints(self) -> int:
        return self.family.classes - 1

    @property
    def has_contrasts(self) -> bool:
        return True

    @property
    def location_by_eta(self) -> Array:
        return -np.eye(self.cutpoints, 1)

    def names(self, coding: Coding, classes: Sequence[Label]) -> pd.Index:
        cuts = [f"{a}|{b}" for a, b in itertools.pairwise(classes)]
        return pd.Index(coding.names[1:] + cuts, name="term", dtype=object)

    def sections(self, columns: int, classes: Sequence[Label]) -> dict[int, str]:
        return {columns - 1: "Cutpoints"}

    def notes(self, outcome: str, classes: Sequence[str], named: Naming) -> list[str]:
        order = " < ".join(classes)
        has_ratios = self.family.ratios(binary=False, has_offset=False)
        above = "An odds ratio above 1" if has_ratios else "A positive coefficient"
        return [f"Order of {outcome}: {order}. {above} favours the higher classes."]

    def _gaps(self, theta: Array) -> Array:
        return np.concatenate([np.zeros_like(theta[:1]), theta[self.basis.size :]])

    def slopes(self, theta: Array) -> Array:
        return self._constant(self._gaps(theta)) - theta[: self.basis.size]

    def gradient_from_slopes(self, by_slopes: Array) -> Array:
        return np.r_[-by_slopes.sum(axis=0), by_slopes[1:, 0]]

    def eta(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        return self._gaps(theta)[:, None] - self._location(X, offset, theta)

    def _location(self, X: DesignMatrix, offset: Array | None, theta: Array) -> Array:
        return X.dot(theta[: self.basis.size]) + (0 if offset is None else offset)

    def coefficients(self, theta: Array) -> Array:
        beta = self.basis.coefficients(theta[: self.basis.size])
        return np.concatenate([beta[1:], self._gaps(theta) - beta[0]])

    def by_coefficient(self, by_column: Array, cutpoint: Any) -> Array:
        return np.concatenate(
            [by_column[1:], *[np.asarray(cutpoint)[None]] * (self.family.classes - 1)]
        )

    def row_scores(self, X: DesignMatrix, by_eta: Array) -> sparse.csr_array:
        return sparse.hstack([X.sparse(-by_eta.sum(axis=0)), sparse.csr_array(by_eta[1:].T)], "csr")

    @cached_property
    def extent(self) -> Array:
        return np.r_[self.basis.extent, np.ones(self.family.classes - 2)]

    def start(self) -> Array:
        cuts = self.family.link.link(np.cumsum(self.totals)[:-1] / sum(self.totals))
        return np.r_[self._constant(-cuts[0]), cuts[1:] - cuts[0]]

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        X = block.X
        y = block.response.y.astype(np.intp)
        classes = self.family.classes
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

    def margin_gram(self, blocks: Source[Block]) -> Array:
        concave = replace(self, family=replace(self.family, link_name="logit"))
        return SeparableLikelihood.margin_gram(concave, blocks)
