"""How well a model fits, as the summary, the foot of a table and the report each state it."""

import math
from collections.abc import Iterator

from glmlogit.errors import sentence_case
from glmlogit.inference import anova, covariance, statistics
from glmlogit.model import Model
from glmlogit.report import numbers

R_SQUARED = {
    "r2": "R²",
    "r2_adjusted": "Adjusted R²",
    "r2_deviance": "Deviance R²",
    "r2_mcfadden": "McFadden's pseudo-R²",
    "r2_nagelkerke": "Nagelkerke's pseudo-R²",
}


def summary_lines(model: Model) -> list[str]:
    fitted = _on_df(model, statistics.deviance(model), statistics.df_residual(model))
    null = _on_df(model, statistics.null_deviance(model), statistics.df_null(model))
    deviances = {_deviance_name(model): f"{fitted} (null: {null})", "AIC": criteria(model)["AIC"]}
    return [_clauses(deviances), *explained_variation(model), *_overall_test(model)]


def explained_variation(model: Model) -> Iterator[str]:
    """Yield R² for an amount, with the residual standard deviation if there is just one."""
    if model.family.measures_amount:
        deviation = _spread(model) if model.family.has_constant_variance else {}
        if text := _clauses(_r_squared(model) | deviation):
            yield text


def for_comparison(model: Model) -> dict[str, str]:
    """Return the measures that stand under models side by side."""
    measures = {_deviance_name(model): _deviance(model, statistics.deviance(model))}
    if model.family.measures_amount:
        measures |= _r_squared(model) | _spread(model)
    if model.family.shape is not None:
        measures["θ"] = numbers.amount(model.family.shape).removeprefix("+")
    return measures


def for_report(model: Model) -> dict[str, str]:
    measures = criteria(model) | _r_squared(model)
    if model.family.measures_amount:
        measures |= _spread(model)
    elif not model.recipe.outcome.has_labels:
        measures["Pearson's chi-square / df"] = numbers.statistic(statistics.pearson_ratio(model))
    return measures


def test_name(model: Model) -> str:
    """Return the name of the test that compares this model with a smaller one."""
    if not covariance.kind_of(model).trusts_likelihood:
        return "Wald"
    return "F" if model.family.estimates_dispersion else "likelihood-ratio"


def _spread(model: Model) -> dict[str, str]:
    dispersion = statistics.dispersion(model)
    if not model.family.has_constant_variance:
        return {"Dispersion": numbers.amount(dispersion)}
    divide_variance = model.options.weights is not None and not model.recipe.outcome.sampled
    name = "Residual SD (at weight 1)" if divide_variance else "Residual SD"
    return {name: numbers.amount(math.sqrt(dispersion))}


def _r_squared(model: Model) -> dict[str, str]:
    glance = statistics.glance(model)
    if "r2_deviance" in glance:  # for large counts Nagelkerke's is 1, however little is explained
        glance.pop("r2_nagelkerke", None)
    present = (key for key in R_SQUARED if key in glance)
    # The null model's is 0 only up to rounding.
    return {R_SQUARED[key]: numbers.fixed(round(glance[key], 10), 3) for key in present}


def criteria(model: Model) -> dict[str, str]:
    aic, bic = statistics.aic(model), statistics.bic(model)
    return {"AIC": numbers.statistic(aic), "BIC": numbers.statistic(bic)}


def _deviance_name(model: Model) -> str:
    return "Residual sum of squares" if model.family.has_constant_variance else "Deviance"


def _deviance(model: Model, value: float) -> str:
    return numbers.amount(value) if model.family.measures_amount else numbers.statistic(value)


def _on_df(model: Model, deviance: float, df: float) -> str:
    text = _deviance(model, deviance)
    return text if math.isnan(df) else f"{text} on {numbers.count(df)} df"


def _clauses(values: dict[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in values.items() if value)


def _overall_test(model: Model) -> Iterator[str]:
    test = anova.against_null(model)
    if test is None or math.isnan(test[2]):
        return
    df, statistic, p_value = test
    name = sentence_case(test_name(model))
    if model.penalty.prefers_profile and covariance.kind_of(model).trusts_likelihood:
        name = "Penalised LR"
    denominator = anova.null_denominator(model)
    value = f"{numbers.statistic(statistic)} on {numbers.count(df)}"
    if denominator < math.inf:
        result = f"F {value} and {numbers.count(denominator)} df"
    else:
        result = f"chi-square {value} df"
    yield f"{name} test against {model.null_name}: {result}, {numbers.p_clause(p_value)}"
