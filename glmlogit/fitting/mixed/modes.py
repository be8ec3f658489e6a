"""The conditional modes û of one part's random effects, by Newton's method on h."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.groupings import GroupDesign
from glmlogit.compute.linalg import Array
from glmlogit.families.glm import GlmFamily
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting.mixed.parts import Part

TOLERANCE = 1e-8  # a move in η that counts as none
MAX_MOVE = 10.0  # the quadratic model is no guide to a longer step in η
MAX_STEPS = 200
INEXACT = 1e-6  # Newton's steps need no more accuracy, since each corrects the last


@dataclass(frozen=True)
class Conditional:
    """The model of one part's rows, given θ: η = `fixed` + Au."""

    part: Part
    family: GlmFamily
    root: Array
    fixed: Array
    A: GroupDesign

    @classmethod
    def given(cls, part: Part, family: GlmFamily, beta: Array, root: Array) -> "Conditional":
        A = part.design.with_values(np.einsum("jk,jn->kn", root, part.Z))
        return cls(part, family, root, part.X @ beta + part.offset, A)

    @property
    def negative_binomial(self) -> NegativeBinomial:
        return cast(NegativeBinomial, self.family)

    def at(self, u: Array) -> "Mode":
        eta = self.fixed + self.A.dot(u)
        return Mode(self, u, eta, *self.family.terms(eta, self.part.response))

    def after(self, earlier: "Mode") -> "Mode":
        """Return the minimum of h with ℓ replaced by its parabola at an earlier mode.

        That is the mode to first order in the change of θ, and a safe start for any change.
        """
        score = earlier.score
        w = earlier.w
        if self.family != earlier.model.family:
            _, score, w = self.family.terms(earlier.eta, self.part.response)
        gap = earlier.eta - self.fixed - self.A.dot(earlier.u)
        descent = self.A.tdot(score + w * gap) - earlier.u
        return self.at(earlier.u + Elimination(self.A, w, 1.0).solve(descent, INEXACT))

    def mode(self, earlier: "Mode | None") -> "Mode | None":
        """Return the mode, or None if it can't be found, as at an absurd θ."""
        point = self.after(earlier) if earlier else self.at(np.zeros(self.A.size))
        last = np.inf
        for _ in range(MAX_STEPS):
            step = -point.H.solve(point.gradient, INEXACT)
            size = float(abs(self.A.dot(step)).max())
            if not np.isfinite(size + point.h):
                return None
            if size < TOLERANCE or last / 2 < size < 1e-6:  # the latter is rounding error
                return point
            point = self._descend(point, step, size)
            last = size
        return None

    def _descend(self, point: "Mode", step: Array, size: float) -> "Mode":
        """Halve the step until h falls. A short one is safe, and its gain is lost in rounding."""
        length = min(1.0, MAX_MOVE / size)
        new = self.at(point.u + length * step)
        while not new.h < point.h and length * size > 0.1:
            length /= 2
            new = self.at(point.u + length * step)
        return new


@dataclass(frozen=True)
class Mode:
    """A value of u, with the rows' terms there. It is û, except during the search for û."""

    model: Conditional
    u: Array
    eta: Array
    loss: Array
    score: Array
    w: Array

    @cached_property
    def h(self) -> float:
        return float(self.loss.sum() + self.u @ self.u / 2)

    @cached_property
    def gradient(self) -> Array:
        return self.u - self.model.A.tdot(self.score)

    @cached_property
    def H(self) -> Elimination:
        return Elimination(self.model.A, self.w, 1.0)

    def by_row(self, u: Array) -> Array:
        """Return each row's own entries of a vector like u: (terms, rows)."""
        return u.take(self.model.A.columns)

    def effects(self) -> list[tuple[Array, Array]]:
        """Return each grouping's Λû and its covariance ΛH⁻¹Λᵀ, with a level in each row."""
        A = self.model.A
        inverse = self.H.inverse_at_rows()
        ends = np.cumsum([0, *(grouping.width for grouping in A.groupings)])
        effects = []
        for grouping, u, start in zip(A.groupings, A.split(self.u), ends, strict=False):
            terms = slice(start, start + grouping.width)
            root = self.model.root[terms, terms]
            row_of_level = np.empty(grouping.levels, np.intp)
            row_of_level[grouping.codes] = np.arange(len(grouping.codes))
            blocks = inverse[terms, terms].take(row_of_level, -1)
            effects.append((u @ root.T, np.einsum("jk,klg,ml->gjm", root, blocks, root)))
        return effects
