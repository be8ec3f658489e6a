"""A model's coefficients along the strength of its penalty, or of a ridge."""

from dataclasses import replace
from functools import partial

import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.fitting.boundary import with_barrier
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.shrinkage.base import BARRIER, Shrinkage
from glmlogit.fitting.shrinkage.ridge import Ridge
from glmlogit.model import Model


def coefficient_path(model: Model) -> pd.DataFrame:
    """Return the coefficients, one row for each penalty: those of the search, if there was one."""
    model.check_offers("path")
    blocks = model.data.rows.tables.transform(partial(model.recipe.block, model.data.basis))
    own = model.penalty
    penalty = replace(own, strength=0.0) if isinstance(own, Shrinkage) else Ridge()
    loss = Loss(replace(model.likelihood, basis=model.data.basis), blocks, penalty)
    loss = with_barrier(loss, BARRIER)
    control = FitControl(model.row_counts.rows, model.options.solver)
    penalties = model.search["penalty"] if model.search else penalty.grid(loss, control).tolist()
    if penalty.selects:  # its lines have corners, so they could miss the fit's own coefficients
        penalties = sorted({*penalties, model.penalty.strength}, reverse=True)
    path = penalty.path([loss], control)
    steps = tracked(penalties, "Following the path", model.options.progress)
    rows = [loss.likelihood.coefficients(*path.at(strength)) for strength in steps]
    return pd.DataFrame(rows, pd.Index(penalties, name="penalty"), model.names.view())
