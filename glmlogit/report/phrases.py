"""The words that the summary, a paper's table and the report all use for a model."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.design.prepare import missing_by_column
from glmlogit.errors import counted, having
from glmlogit.frame.specification import GIVEN_AS_VALUES
from glmlogit.inference import coefficients, covariance, statistics, wald
from glmlogit.likelihoods.multinomial import MultinomialLikelihood
from glmlogit.model import Model
from glmlogit.report import numbers

MAX_FORMULA = 200  # characters
NOT_CONVERGED = "The fit did not converge, so its estimates can't be trusted."
_KINDS = {
    ("binomial", "logit"): "logistic regression",
    ("binomial", "probit"): "probit regression",
    ("binomial", "log"): "log-binomial regression",
    ("quasibinomial", "logit"): "quasibinomial logistic regression",
    ("poisson", "log"): "Poisson regression",
    ("quasipoisson", "log"): "quasi-Poisson regression",
    ("multinomial", "logit"): "multinomial logistic regression",
    ("ordinal", "logit"): "ordinal logistic regression",
}


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def kind(model: Model) -> str:
    """Return the model's name, as it would stand in the middle of a sentence."""
    family, link = model.family.name, model.family.link_name
    other = f"{family.replace('quasip', 'quasi-p').replace('poi', 'Poi')} regression ({link} link)"
    method = "Firth " if model.firth else "ridge " if model.penalty else ""
    return method + _KINDS.get((family, link), other)


def formula(model: Model) -> str:
    text = " ".join(model.formula.split())
    return text if len(text) <= MAX_FORMULA else f"{text[:MAX_FORMULA]} ..."


def headline(model: Model) -> str:
    return f"{sentence_case(kind(model))}: {formula(model)}"


def size(model: Model) -> str:
    """Return how many rows, trials and events were fitted, and which value is the event."""
    outcome, weighted = model.recipe.outcome, model.options.weights is not None
    parts, events = [counted(model.census.rows, "row")], outcome.counts[1]
    if outcome.form == "grouped" or (outcome.form == "proportion" and weighted):
        parts.append(counted(sum(outcome.counts), "trial"))
    elif weighted and not outcome.sampled:
        noun = "exposure" if outcome.rate else "weight"
        parts.append(f"total {noun} {numbers.count(outcome.size)}")
    if not outcome.binary:
        parts.append(counted(len(outcome.classes), "class", "classes"))
    elif outcome.form == "classes":
        parts.append(f"{counted(events, 'event')} ({event(model, model.outcome_name)})")
    elif outcome.form != "proportion" or weighted:
        parts.append(counted(events, "event"))
    return ", ".join(parts)


def event(model: Model, name: str) -> str:
    """Return "default = Yes", given the outcome's name. A condition is its own event."""
    value, node = model.recipe.outcome.classes[1], model.recipe.spec.formula.outcome
    return name if value is True and node.kind != "column" else having(name, value)


def compared_classes(model: Model) -> list[int]:
    """Return the classes that have slopes of their own: none, unless the model is multinomial."""
    return (
        model.likelihood.others.tolist()
        if isinstance(model.likelihood, MultinomialLikelihood)
        else []
    )


def contests(model: Model) -> list[str]:
    """Return a heading for each set of slopes of a multinomial model."""
    classes, compared = model.recipe.outcome.classes, compared_classes(model)
    reference = next(name for k, name in enumerate(classes) if k not in compared)
    return [f"{classes[k]} vs {reference}" for k in compared]


def order(model: Model) -> list[str]:
    if model.family.name != "ordinal":
        return []
    classes = " < ".join(map(str, model.recipe.outcome.classes))
    above = "An odds ratio above 1" if coefficients.ratio_name(model) else "A positive coefficient"
    return [f"Order of {model.outcome_name}: {classes}. {above} favours the higher classes."]


def dropped(model: Model) -> list[str]:
    census = model.census
    if not census.dropped:
        return []
    rows, columns = counted(census.dropped, "row"), missing_by_column(census.missing)
    return [f"Left out {rows} with missing values: {columns}."]


def offset(model: Model) -> list[str]:
    spec = model.recipe.spec
    names = [node.text.removeprefix("offset(").removesuffix(")") for node in spec.formula.offsets]
    names += ["the values given" if x in GIVEN_AS_VALUES else x for x in spec.roles.offset]
    return [f"Offset: {' + '.join(names)}."] if names else []


def errors(model: Model) -> list[str]:
    """Return what the standard errors are, unless they are the model's own."""
    options = model.options
    if counts := covariance.cluster_counts(model):
        by = [f"{name} ({counted(n, 'cluster')})" for name, n in counts.items()]
        by = [counted(counts["(cluster)"], "group")] if "(cluster)" in counts else by
        variant = "" if options.vcov == "model" else f" ({options.vcov})"
        return [f"Standard errors{variant} are clustered by {' and '.join(by)}."]
    if options.vcov != "model":
        return [f"Standard errors are robust ({options.vcov})."]
    if model.family.estimates_dispersion and not model.penalty:
        dispersion = numbers.fixed(statistics.dispersion(model), 3) or "unknown"
        note = f"The dispersion, by Pearson's statistic, is {dispersion}; tests use t and F."
        return [note, *_remaining_df(model)]
    return []


def _remaining_df(model: Model) -> list[str]:
    if not model.estimate.limit:
        return []
    rows, df = statistics.limiting_size(model)
    return [
        "Perfectly predicted rows say nothing about the dispersion, so it and the tests have the "
        f"{numbers.count(df)} df of the other {counted(rows, 'row')}."
    ]


def ridge(model: Model) -> list[str]:
    if not model.penalty:
        return []
    chosen = " on standardised columns" * model.options.standardize
    chosen += ", chosen by cross-validated log loss" * isinstance(model.options.penalty, str)
    return [
        f"Ridge penalty {model.penalty.strength:.4g}{chosen}. The estimates are shrunk on purpose, so "
        "Wald p-values and intervals would mislead, and none is given."
    ]


def is_profiled(model: Model, profiled: Array) -> bool:
    """Return whether the finite estimates, too, have their inference from the likelihood."""
    return bool(np.isfinite(model.coefficients[profiled]).any())


def intervals(model: Model, profiled: Array) -> str:
    """Return how the intervals and p-values were made, given the positions that were profiled."""
    if is_profiled(model, profiled):
        penalised = "penalised " * model.firth
        return f"Intervals and p-values are from the {penalised}profile likelihood."
    if np.isinf(model.coefficients[profiled]).any():
        return (
            "Intervals and p-values are Wald's, but an infinite estimate has a profile limit and a "
            "likelihood-ratio p-value."
        )
    if not model.options.robust or not 0 < (df := wald.wald_df(model)) < np.inf:
        return "Intervals and p-values are Wald's."
    fewer = "" if covariance.support(model).effective is None else " or fewer"
    return f"Intervals and p-values are Wald's, from t on {numbers.count(df)} df{fewer}."


def skipped(model: Model, profiled: Array, remedy: str) -> list[str]:
    """Return what was left out to keep a table prompt."""
    left = len(coefficients.profiled(model, None)) - len(profiled)
    if left <= 0:
        return []
    estimates = counted(left, "infinite estimate")
    return [f"To save time, {estimates} got no limit or p-value here; {remedy} has them."]
