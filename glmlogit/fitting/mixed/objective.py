"""The marginal loss as the solver needs it: with a positive information, or with its Hessian."""

from dataclasses import dataclass, replace

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.threads import ordered_map
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.objectives import Restricted
from glmlogit.fitting.solver import Point

DIFFERENCE = 1e-5  # the step for differences of the gradient, in standard errors


@dataclass(frozen=True)
class Descending(Restricted):
    """The loss on a subspace, with a positive definite information: the Hessian, if `observed`."""

    whole: Marginal
    observed: bool = False

    def __call__(self, theta: Array, curvature: bool) -> Point:
        point = super().__call__(theta, curvature)
        if point.information is None or not np.isfinite(point.value):
            return point
        information = _definite(point.information)
        if self.observed and np.isfinite(hessian := self._hessian(theta, information)).all():
            point = replace(point, information=hessian, exact=True)
            information = _definite(hessian)
        exact = point.exact and information is point.information
        return replace(point, information=information, exact=exact)

    def _hessian(self, theta: Array, guess: Array) -> Array:
        """Return the Hessian, by differences of the gradient where it has no formula."""
        hessian = np.zeros_like(guess)
        known = 0
        if (by_beta := self.whole.fixed_information()) is not None:
            padding = 0, self.whole.parameters.size - len(by_beta)
            hessian = self.subspace.information(np.pad(by_beta, padding))
            known = int((self.subspace.free < len(by_beta)).sum())
        if known < len(theta):
            hessian[known:] = self._differences(theta, guess, known)
            hessian[:known, known:] = hessian[known:, :known].T
        return (hessian + hessian.T) / 2

    def _differences(self, theta: Array, guess: Array, first: int) -> Array:
        """Return the Hessian's last rows, from moves that the guess makes uncorrelated."""
        moves = np.linalg.inv(np.linalg.cholesky(guess[first:, first:]))
        moves *= DIFFERENCE / np.maximum((abs(moves) * self.extent[first:]).max(axis=1), 1)[:, None]

        def gradient(move: Array) -> Array:
            near = self.subspace.point(theta + move)
            return self.subspace.gradient(self.whole.gradient_near(near))

        here, *others = ordered_map(gradient, list(np.pad(moves, ((1, 0), (first, 0)))))
        return np.linalg.solve(moves, np.array(others) - here)


def _definite(information: Array) -> Array:
    """Return the information itself if it is positive definite, or with positive eigenvalues."""
    if Cholesky(information).weakest > 1e-13:
        return information
    scale = np.sqrt(abs(information.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    vectors *= scale[:, None]
    return (vectors * np.maximum(abs(values), 1e-8)) @ vectors.T
