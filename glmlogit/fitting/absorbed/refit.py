"""Refits under constraints on the slopes, with the effects estimated again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.linalg import Array, Solve, Subspace
from glmlogit.compute.products import weighted_gram
from glmlogit.design.within import WithinMatrix
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.fitting.absorbed.descent import BARRIERS, RULES, descend, with_best_shape
from glmlogit.fitting.absorbed.joint import STEP_TOLERANCE, JointLoss, regress
from glmlogit.fitting.boundary import OUTSIDE
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.refit import NEAR, SHAPE_TOLERANCE, Refit, Refitter
from glmlogit.fitting.solver import Point, StoppingRules

ROUNDING = 1e-16  # of the information that a column could have


@dataclass(frozen=True)
class ConcentratedLoss(Loss):
    """The loss as a function of the slopes alone, with the effects at their best for each θ.

    `blocks` is a single block, in the form of `design/within.py`.
    """

    @cached_property
    def joint(self) -> JointLoss:
        block = self.blocks.gathered()[0]
        X = cast(WithinMatrix, block.X)
        columns = X.dot(np.eye(self.likelihood.size))
        effects = JointLoss.of_effects(self.likelihood, block, X.indicators())
        return replace(effects, X=columns, bounds=self.likelihood.basis.extent)

    def _eta(self, theta: Array) -> Array:
        """Return η at the best effects. X̃θ has moved them most of the way there."""
        effects = self.joint.on(Subspace.holding(theta, np.ones(len(theta), bool)))
        start = effects.lifted(np.zeros(effects.Z.size))
        rules = replace(RULES, max_iterations=100)
        return effects.eta(descend(effects, start, rules, FitControl(len(effects)))[0].theta)

    def value(self, theta: Array) -> float:
        value = self.joint.family.terms(self._eta(theta), self.joint.response)[0].sum()
        return np.inf if np.isnan(value) else float(value)

    def _unpenalised(self, theta: Array, curvature: bool) -> Point:
        """The score is the efficient one, X̃ᵀs, which holds on the edge of the range too."""
        joint = self.joint
        eta = joint.family.inside(self._eta(theta))
        loss, score, _ = joint.family.terms(eta, joint.response)
        w = joint.family.information(eta, joint.response)
        swept = regress(Elimination(joint.Z, w), joint.X)[1]
        # Separation can leave a column of nothing but rounding error, which must not count.
        information = weighted_gram(swept, w) + np.diag(ROUNDING * w.sum() * joint.bounds**2)
        return Point(theta, loss.sum(), -swept @ score, information, joint.family.canonical)

    def expected_information(self, theta: Array) -> Array:
        return cast(Array, self._unpenalised(theta, True).information)


class JointRefitter(Refitter):
    """Moves the free slopes and the effects together."""

    @cached_property
    def _effects(self) -> Elimination:
        """ZᵀWZ at the estimate, where the information has no terms between θ and α."""
        joint = cast(ConcentratedLoss, self.remaining).joint
        eta = self.estimate.theta @ joint.X + joint.offset
        return Elimination(joint.Z, joint.family.information(eta, joint.response))

    def _solve(
        self,
        loss: Loss,
        subspace: Subspace,
        rows: Array,
        start: Array,
        rules: StoppingRules,
        solve: Solve | None,
    ) -> Refit:
        whole = cast(ConcentratedLoss, loss).joint
        joint = whole.on(subspace)
        free = len(subspace.free)

        def guess(b: Array) -> Array:
            assert solve
            return np.r_[solve(b[:free]), self._effects.solve(b[free:], STEP_TOLERANCE)]

        start = joint.lifted(np.r_[start[subspace.free], np.zeros(joint.Z.size)])
        control = FitControl(len(joint))
        run, on_edge = descend(joint, start, rules, control, solve and guess)
        if not (run.converged or on_edge):  # far from the estimate, its effects are a poor start
            run, on_edge = descend(joint, joint.start(), replace(rules, renew="always"), control)
        joint, run = with_best_shape(joint, run, rules, SHAPE_TOLERANCE)
        family = joint.family
        # The last step is unchecked. Where only separated rows feel it, it can be of any length.
        is_short = (abs(run.step) * joint.extent).max(initial=0) < NEAR
        parameters = run.theta if is_short else run.point.theta
        eta = joint.eta(parameters)
        losses, score, _ = family.terms(family.inside(eta), joint.response)
        rise = losses.sum() - self.estimate.value
        if on_edge:  # the barrier's own score is what holds the rows in range
            score = family.with_barrier(BARRIERS[-1], joint.totals).terms(eta, joint.response)[1]
            rise = np.inf if family.slack(eta).min() < -OUTSIDE else rise
        if family.estimates_shape:  # the loss leaves out terms that depend on the shape
            family = cast(NegativeBinomial, family)
            rise = self._log_likelihood - family.log_likelihood(eta, joint.response)
        shaped = family if family.estimates_shape else None
        gradient = -(whole.X @ score)
        slopes = subspace.multipliers(rows, gradient)
        theta = subspace.point(parameters[:free])
        rise = np.inf if np.isnan(rise) else rise
        return Refit(theta, rise, slopes, run.converged, shaped, gradient)
