"""What a conditional fit's sets show: residuals, and the rows that separation settles."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.design.sets import SetBlock, as_sets
from glmlogit.families.conditional import given_totals
from glmlogit.model import Model


def remaining_sets(model: Model) -> list[SetBlock]:
    """Return the sets that have a case and a control which separation has not settled."""
    return list(model.data.rows.compact.view(model.remaining).map(as_sets))


def residuals_of(model: Model, block: SetBlock) -> Array:
    """Return y − P(y = 1), for rows that separation has not settled."""
    return given_totals(block.sets, model.eta(block), block.response.y).residuals


def residuals(model: Model) -> Array:
    """Return y − P(y = 1) for every fitted row. It is 0 where the outcome was certain."""
    values = np.zeros(model.row_counts.rows)
    for block in remaining_sets(model):
        values[block.positions] = residuals_of(model, block)
    return values


def settled_rows(model: Model) -> Array:
    """Return the positions of the fitted rows that are predicted perfectly within their sets."""
    limit = model.estimate.limit
    assert limit

    def of_block(block: Block) -> Array:
        return as_sets(block).positions[limit.certain(model.likelihood, block)[0]]

    return np.sort(model.data.rows.compact.concatenated(of_block))
