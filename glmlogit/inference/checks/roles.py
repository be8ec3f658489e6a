"""Columns that seem to have been given the wrong role: as an offset, weights or a factor."""

from functools import partial, singledispatch

import numpy as np

from glmlogit.data.columns import Columns, bounds
from glmlogit.errors import DataWarning
from glmlogit.formula.syntax import Node
from glmlogit.frame.outcome import Outcome
from glmlogit.frame.specification import Specification
from glmlogit.inference import statistics
from glmlogit.inference.checks.overdispersion import trusts_variance
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.weights import BY_DEFAULT
from glmlogit.model import Model
from glmlogit.options import Options

LARGEST_LOG = 40  # e⁴⁰ is 2·10¹⁷, which is more than any exposure
MIN_SETS = 10
MIN_OBSERVATIONS_A_SET = 8  # in pairs, the odds ratio tends to the square of the true one


def exposure_as_offset(model: Model) -> list[Warning]:
    spec = model.recipe.spec
    if not (spec.offsets and model.family.takes_exposure):
        return []
    unlogged = [x for x in spec.offsets if not any(node.calls("log") for node in x.walk())]
    for node in unlogged:
        ranges = model.data.rows.tables.total(partial(_range, spec, node))
        lows, highs = zip(*ranges, strict=True)
        if min(lows) >= 0 and max(highs) > LARGEST_LOG:
            message = (
                f"The offset reaches {max(highs):.3g}, which is too large to be the log of an "
                "exposure, so the estimates are probably wrong.\nAn offset is on the log scale: "
                "for time at risk or a population, use exposure= or offset(log(...))."
            )
            return [DataWarning(message)]
    return []


def _range(spec: Specification, node: Node, table: Columns) -> list[tuple[float, float]]:
    return [bounds(spec.numbers(node, table))] if len(table) else []


def unclear_weights(model: Model) -> list[Warning]:
    """Return a warning if the weights chose the errors, or are trials that aren't whole."""
    if model.options.weights is None or model.options.survey or not model.options.vcov_by_default:
        return []
    outcome = model.recipe.outcome
    is_fractional = model.row_counts.fractional_weights
    if outcome.sampled and not kind_of(model).clusters:
        evidence = (
            "they are not whole numbers"
            if is_fractional
            else "so many people with the same predictors would not all have the same outcome"
        )
        message = (
            f"{BY_DEFAULT}\n"
            f"They can't be counts of observations: {evidence}. Pass vcov='HC1' to confirm that "
            "without this warning, or vcov='model' to take them as counts, as R does."
        )
        warning = DataWarning(message)
        warning.is_on_weights = True
        return [warning]
    if outcome.weights_are_trials and is_fractional and trusts_variance(model):
        message = (
            "The weights are taken as numbers of trials, though some are not whole numbers.\n"
            "For a survey's weights use survey=, and for propensity weights vcov='HC1'."
        )
        return [DataWarning(message)]
    return []


def observations(outcome: Outcome, options: Options) -> float:
    """Return the number of trials: infinite for proportions whose trials were not given."""
    return np.inf if outcome.weights_are_trials and options.weights is None else sum(outcome.counts)


@singledispatch
def biased_shape(model: Model) -> list[Warning]:
    """Return a warning if the model has so many parameters that they bias the family's shape."""
    return []


def matched_sets_as_factor(model: Model) -> list[Warning]:
    """Return a warning for each term of factors with many levels and few observations in each."""
    if not statistics.models_classes(model) or model.penalty.shrinks:
        return []
    coding = model.recipe.coding
    n = observations(model.recipe.outcome, model.options)
    if n >= MIN_OBSERVATIONS_A_SET * (len(coding.names) + 1):
        return []
    estimated = np.delete(coding.term_of_column, model.basis.aliased)
    notes: list[Warning] = []
    for t, term in enumerate(coding.terms):
        variables = [coding.variables[v] for v in term]
        if not all(variable.levels for variable in variables):
            continue
        cells = np.count_nonzero(estimated == t) + 1  # an interaction's empty cells are aliased
        sets = variables[0].size(False) if len(term) == 1 else cells
        if sets >= MIN_SETS and n < MIN_OBSERVATIONS_A_SET * sets:
            message = (
                f"{coding.term_names[t]} has {sets:,} levels with {n / sets:.1f} "
                "observations each on average, so the ratios are biased away from 1.\n"
                "Matched sets need conditional logistic regression: use gl.conditional. "
                "Otherwise, merge levels or leave the term out."
            )
            notes.append(DataWarning(message))
    return notes
