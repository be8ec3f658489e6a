"""Telling the user about separation in a conditional fit."""

import numpy as np

from glmlogit.errors import counted, listing
from glmlogit.inference.checks.separation import estimates_clause
from glmlogit.inference.matched import remaining_sets, settled_rows
from glmlogit.inference.separation import diverging
from glmlogit.model import Model


def diagnosis(model: Model) -> tuple[str, int, str]:
    """Return the kind of separation, the number of perfectly predicted rows, and the message."""
    settled = len(settled_rows(model))
    left = sum(map(len, remaining_sets(model)))
    kind = "quasi-complete" if left else "complete"
    terms = np.unique(model.term_of_coefficient[diverging(model)])
    names = listing([model.recipe.coding.term_names[term] for term in terms], 4, quote=False)
    subject = f"{names} together predict" if len(terms) > 1 else f"{names} predicts"
    message = (
        f"{kind.capitalize()} separation: within the matched sets, {subject} {model.outcome_name} "
        f"perfectly in {counted(settled, 'row')}, so {estimates_clause(model)}.\n"
    )
    if left and np.isfinite(model.coefficients).any():
        message += f"The other estimates come from the remaining {counted(left, 'row')}. "
    return kind, settled, f"{message}Report the profile limits, or merge sparse levels."
