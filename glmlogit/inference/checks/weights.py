"""Weights whose meaning the call left open, and the fit had to decide."""

from glmlogit.errors import DataWarning
from glmlogit.inference.checks.overdispersion import trusts_variance
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.weights import BY_DEFAULT
from glmlogit.model import Model


def check(model: Model) -> list[Warning]:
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
