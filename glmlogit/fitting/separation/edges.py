"""Edges of the cone of separating directions, along which one estimate alone is infinite."""

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.separation.working_set import WorkingSet

UNMOVED = 1e-8  # a margin's move along an edge, where the largest move is 1


class Edges:
    """`margins` are the distinct ones that go to infinity, in the coordinates of the span."""

    def __init__(self, loss: Loss, limit: RecessionDirection) -> None:
        self.span = limit.span
        self.margins = WorkingSet(loss, limit.span)
        self.margins.extend(lambda b: np.where(limit.certain(loss.likelihood, b), 0, np.inf))
        self.factor = Cholesky(self.margins.rows.T @ self.margins.rows)

    def of(self, row: Array) -> Array | None:
        """Return a direction that raises only margins which are multiples of row @ θ on the span.

        A level without events has one. Holding row @ θ then makes just those margins finite. If
        there is such an edge, least squares finds it: it moves the margins least.
        """
        margins = self.margins.rows
        on_span = row @ self.span
        edge = self.factor.solve(on_span)
        moves = margins @ edge
        largest = moves[abs(moves).argmax()]
        edge = edge / largest
        moves = moves / largest
        moved = abs(moves) > UNMOVED
        multiples = np.outer(moves[moved], on_span) / (on_span @ edge)
        are_multiples = abs(margins[moved] - multiples).max() <= UNMOVED * abs(multiples).max()
        all_rise = moves[moved].min() > 100 * UNMOVED
        return self.span @ edge if self.margins.complete and are_multiples and all_rise else None
