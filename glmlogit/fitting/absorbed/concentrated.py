"""The loss as a function of the slopes alone, with the effects at their best for each θ.

Refits minimise it under constraints, as they do any other loss.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.linalg import Array
from glmlogit.compute.products import weighted_gram
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.design.within import WithinMatrix
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting import boundary
from glmlogit.fitting.absorbed.joint import GAIN, JointLoss, regress
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.solver import Point, StoppingRules, minimise

RULES = StoppingRules("when slow", tolerance=1e-8, gain=GAIN, certify=False, max_iterations=100)


@dataclass(frozen=True)
class ConcentratedLoss(Loss):
    """`blocks` is a single block, in the form of `design/within.py`."""

    @cached_property
    def joint(self) -> JointLoss:
        block = self.blocks.gathered()[0]
        family = self.likelihood.family
        assert isinstance(block.X, WithinMatrix) and isinstance(family, GlmFamily)
        assert block.offset is not None
        X = block.X.dot(np.eye(self.likelihood.size))
        bounds = self.likelihood.basis.extent
        return JointLoss(family, X, block.X.indicators(), block.response, block.offset, bounds)

    @cached_property
    def _latest(self) -> dict[bytes, Array]:
        """η at the θ that was last asked for: a search for the family's shape asks many times."""
        return {}

    def _eta(self, theta: Array) -> Array:
        eta = self._latest.get(theta.tobytes())
        if eta is None:
            eta = self._at_best_effects(theta)
            self._latest.clear()
            self._latest[theta.tobytes()] = eta
        return eta

    def blocks_at(self, theta: Array) -> Source[Block]:
        offset = self._eta(theta) - theta @ self.joint.X
        return self.blocks.view(lambda block: replace(block, offset=offset))

    def _at_best_effects(self, theta: Array) -> Array:
        """Return η. X̃θ has moved the effects most of the way to their best."""
        joint = self.joint
        effects = joint.on_slopes(np.zeros(len(theta), bool))
        effects = replace(effects, offset=joint.offset + theta @ joint.X)
        start = effects.lifted(np.zeros(joint.Z.size), self.likelihood.totals)
        return effects.eta(minimise(effects, start, RULES).theta)

    def _information(self, eta: Array) -> Array:
        joint = self.joint
        w = joint.family.information(eta, joint.response)
        return weighted_gram(regress(Elimination(joint.Z, w), joint.X)[1], w)

    def _unpenalised(self, theta: Array, curvature: bool) -> Point:
        joint = self.joint
        if not len(joint):  # separation has settled every row
            return Point(theta, 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta))))
        eta = self._eta(theta)
        loss, score, _ = joint.family.terms(eta, joint.response)
        information = self._information(eta) if curvature else None
        outside = boundary.is_bounded(self) and (joint.family.slack(eta) < -boundary.OUTSIDE).any()
        value = np.inf if outside else loss.sum()
        return Point(theta, value, -joint.X @ score, information, joint.family.canonical)

    def expected_information(self, theta: Array) -> Array:
        return self._information(self._eta(theta))
