"""A model's coefficients along the strength of a ridge penalty."""

from dataclasses import replace
from functools import partial

import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.errors import GlmError
from glmlogit.fitting.boundary import with_barrier
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.path import BARRIER, Path, penalty_grid
from glmlogit.fitting.penalties import Ridge
from glmlogit.model import Model


def ridge_path(model: Model) -> pd.DataFrame:
    """Return the coefficients, one row for each penalty: those of the search, if there was one."""
    if not model.likelihood.sums_over_rows:
        raise GlmError(f"A {model.family.label} fit takes no penalty, so it has no path.")
    blocks = model.data.rows.tables.transform(partial(model.recipe.block, model.data.basis))
    ridge = replace(model.penalty, strength=0.0) if model.penalty.shrinks else Ridge()
    loss = Loss(replace(model.likelihood, basis=model.data.basis), blocks, ridge)
    loss = with_barrier(loss, BARRIER)
    penalties = model.search["penalty"] if model.search else penalty_grid(loss)
    path = Path([loss], FitControl(model.row_counts.rows, model.options.solver))
    steps = tracked(penalties, "Following the path", model.options.progress)
    rows = [loss.likelihood.coefficients(*path.at(penalty)) for penalty in steps]
    return pd.DataFrame(rows, pd.Index(penalties, name="penalty"), model.names.view())
