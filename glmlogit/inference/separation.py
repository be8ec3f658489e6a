"""Where separation lies: the rows that it settles, and the coefficients that it moves."""

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.data.parts import join_labels
from glmlogit.design.blocks import Block
from glmlogit.model import Model


def settled_rows(model: Model, block: Block) -> Array:
    """Mark the rows that are predicted perfectly."""
    return model.settled(block)


def rows(model: Model) -> pd.Index:
    """Return the labels of the perfectly predicted rows."""

    def of_table(table: Columns) -> pd.Index:
        return table.index[settled_rows(model, model.block(table))]

    return join_labels(list(model.data.rows.tables.map(of_table)))


def diverging(model: Model) -> Array:
    """Mark the coefficients that are infinite, or of either sign."""
    return ~np.isfinite(model.coefficients) & ~model.aliased


def direction(model: Model) -> pd.Series:
    assert model.estimate.limit
    beta = np.where(
        diverging(model), model.likelihood.coefficients(model.estimate.limit.direction), 0
    )
    return pd.Series(beta / abs(beta).max(), model.names.view(), name="direction")
