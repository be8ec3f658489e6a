"""Matched sets that were fitted as a factor, which biases the other estimates."""

import numpy as np

from glmlogit.errors import DataWarning
from glmlogit.inference import statistics
from glmlogit.model import Model

MIN_SETS = 10
MIN_OBSERVATIONS_A_SET = 8  # in pairs, the odds ratio tends to the square of the true one


def check(model: Model) -> list[Warning]:
    """Return a warning for each term of factors with many levels and few observations in each."""
    if not statistics.models_classes(model) or model.penalty.shrinks:
        return []
    coding = model.recipe.coding
    outcome = model.recipe.outcome
    if outcome.weights_are_trials and model.options.weights is None:  # the trials are unknown
        return []
    observations = sum(outcome.counts)
    if observations >= MIN_OBSERVATIONS_A_SET * (len(coding.names) + 1):
        return []
    estimated = np.delete(coding.term_of_column, model.basis.aliased)
    notes: list[Warning] = []
    for t, term in enumerate(coding.terms):
        variables = [coding.variables[v] for v in term]
        if not all(variable.levels for variable in variables):
            continue
        cells = np.count_nonzero(estimated == t) + 1  # an interaction's empty cells are aliased
        sets = variables[0].size(False) if len(term) == 1 else cells
        if sets >= MIN_SETS and observations < MIN_OBSERVATIONS_A_SET * sets:
            message = (
                f"{coding.term_names[t]} has {sets:,} levels with {observations / sets:.1f} "
                "observations each on average, so the ratios are biased away from 1.\n"
                "Matched sets need conditional logistic regression: use gl.conditional. "
                "Otherwise, merge levels or leave the term out."
            )
            notes.append(DataWarning(message))
    return notes
