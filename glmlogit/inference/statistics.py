"""How well the model fits: deviance, likelihood, degrees of freedom, dispersion."""

from collections.abc import Callable
from dataclasses import replace
from functools import singledispatch

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.layout import lay_out
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.coding import Coding
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model, remembered


def models_classes(model: Model) -> bool:
    """Return whether the model gives the probabilities of classes, rather than a count's mean."""
    return model.family.predicts_probability or model.recipe.outcome.several_classes


def _is_saturated_at_zero(model: Model) -> bool:
    """Return whether each row is in one class, so that the saturated log-likelihood is 0."""
    outcome = model.recipe.outcome
    return outcome.has_labels and (model.family.support.kind == "events" or outcome.several_classes)


def deviance_at(likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
    if not likelihood.has_one_predictor:
        return 2 * float(Loss(likelihood, blocks)(theta, False).value)
    family = likelihood.family
    assert isinstance(family, GlmFamily)

    def of_block(block: Block) -> float:
        eta = likelihood.eta(block.X, block.offset, theta)
        return family.deviances(eta, block.response).sum()

    return float(blocks.total(of_block))


@remembered
@singledispatch
def deviance(model: Model) -> float:
    estimate = model.estimate
    theta = estimate.theta
    if _is_saturated_at_zero(model) and not (model.penalty.enters_tests or estimate.boundary):
        penalty = model.penalty.value(model.likelihood, model.data.rows.compact, theta)
        return max(2 * (estimate.value - penalty), 0.0)
    if is_perfect(model):
        return 0.0
    return deviance_at(model.likelihood, model.remaining_blocks, theta)


@remembered
@singledispatch
def null_deviance(model: Model) -> float:
    """Return the deviance with only the intercept and the offset, whichever the model has."""
    if model.likelihood.null_by_refit:
        rows = np.eye(model.likelihood.size)[~model.likelihood.intercepts]
        rise = model.refit(rows, np.zeros(len(rows))).rise if len(rows) else 0
        return deviance(model) + 2 * rise
    intercept = model.basis.layout.intercept
    totals = np.array(model.likelihood.totals)
    if _is_saturated_at_zero(model) and intercept and not model.likelihood.has_offset:
        return -2 * float(totals @ np.log(totals / totals.sum()))
    layout = lay_out(Coding((), (), intercept))
    basis = WorkingBasis(layout, np.zeros(int(intercept)), np.ones(int(intercept)))
    likelihood = replace(model.likelihood, family=model.family.with_shape_held(), basis=basis)

    def stripped(block: Block) -> Block:
        return replace(block, X=DesignMatrix.of_dense(basis, block.X.dense[: int(intercept)]))

    blocks = model.data.rows.blocks.view(stripped)
    theta = likelihood.start()
    has_exposures = likelihood.has_offset or model.recipe.outcome.rate
    if intercept and (has_exposures or likelihood.family.can_vanish):
        loss, null = fit(Loss(likelihood, blocks), FitControl(model.row_counts.rows))
        theta = null.theta
        blocks = null.limit.loss(loss).blocks if null.limit else blocks
    return deviance_at(likelihood, blocks, theta)


@remembered
def saturated_loglik(model: Model) -> float:
    if _is_saturated_at_zero(model):
        return 0.0
    family = model.single("The saturated model").family
    if not family.has_likelihood:
        return np.nan
    return float(model.data.rows.blocks.total(lambda block: family.saturated(block.response)))


def loglik_at(model: Model, deviance: float) -> float:
    """Return the log-likelihood of a model of the same rows that has this deviance."""
    if not model.options.has_likelihood:
        return np.nan
    rows = model.row_counts.rows
    return model.family.loglik(deviance, saturated_loglik(model), rows, model.recipe.outcome.size)


def loglik(model: Model) -> float:
    return loglik_at(model, deviance(model))


def inverse_information(model: Model) -> Array:
    """Return the inverse information of θ, with any penalty's matrix added to it first."""
    if model.estimate.inverse is not None:
        return model.estimate.inverse
    blocks = model.data.rows.compact
    return model.penalty.inverse_information(model.likelihood, blocks, model.estimate.theta)


@singledispatch
def leverages(model: Model, inverse: Array | None = None) -> Callable[[Block], Array]:
    """Return the function that gives rows' hat values w·xᵀI⁻¹x, by the model's I⁻¹ or this one."""
    likelihood = model.single("Leverage")
    theta = model.estimate.theta
    form = model.basis.raw_form(inverse_information(model) if inverse is None else inverse)
    return lambda block: likelihood.working_weights(block, theta) * block.X.quadratic(form)


@remembered
@singledispatch
def rank(model: Model) -> float:
    """Return the number of parameters; for a shrunk fit, their effective number."""
    if not model.penalty.shrinks:
        return model.likelihood.size
    blocks = model.data.rows.compact
    return model.penalty.degrees_of_freedom(model.likelihood, blocks, model.estimate.theta)


def observations(model: Model) -> float:
    """Return the n of the degrees of freedom."""
    return model.likelihood.observations(model.row_counts.rows)


def df_residual(model: Model) -> float:
    return observations(model) - model.likelihood.conditioned_on - rank(model)


@singledispatch
def df_null(model: Model) -> float:
    likelihood = model.likelihood
    return observations(model) - likelihood.conditioned_on - int(likelihood.intercepts.sum())


def parameters(model: Model) -> float:
    """Return the number that AIC and BIC count, which includes an estimated dispersion."""
    return rank(model) + model.family.nuisance_parameters


def aic(model: Model) -> float:
    return -2 * loglik(model) + 2 * parameters(model)


def bic(model: Model) -> float:
    n = model.likelihood.sample_size(model.row_counts.rows)
    return -2 * loglik(model) + float(np.log(n)) * parameters(model)


@remembered
@singledispatch
def limiting_size(model: Model) -> tuple[int, float]:
    """Return the rows and the residual df, without the rows that are predicted perfectly."""
    if not (limit := model.estimate.limit) or model.family.can_vanish:
        return model.row_counts.rows, model.row_counts.rows - rank(model)
    rows = model.remaining_blocks.total(len)
    return rows, rows - rank(model) + limit.span.shape[1]


@remembered
def pearson_ratio(model: Model) -> float:
    """Return Pearson's chi-square over its degrees of freedom."""
    family = model.single("Pearson's statistic").family
    df = limiting_size(model)[1]
    if not df > 0:
        return np.nan

    def of_block(block: Block) -> float:
        return (family.residuals(model.eta(block), block.response, "pearson") ** 2).sum()

    ratio = float(model.remaining_blocks.total(of_block) / df)
    return 0.0 if ratio <= family.rounding_dispersion(_size_of_terms(model)) else ratio


def _size_of_terms(model: Model) -> float:
    """Return about the largest Σ|xβ| of a row, to which the rounding of η is proportional."""
    basis = model.basis
    theta = model.likelihood.slopes(model.estimate.theta)
    at_centre = abs(basis.coefficients(theta)[basis.layout.dense_model]) @ abs(basis.centre)
    return float(at_centre + abs(theta) @ basis.extent)


def is_perfect(model: Model) -> bool:
    """Return whether a measured outcome is fitted exactly, but for rounding error."""
    if not model.family.measures_amount or model.penalty.shrinks:
        return False
    return limiting_size(model)[1] == 0 or pearson_ratio(model) == 0


def dispersion(model: Model) -> float:
    return pearson_ratio(model) if model.family.estimates_dispersion else 1.0


def error_variance(model: Model) -> float:
    """Return the φ that tests divide by. A perfect fit leaves nothing to estimate it from."""
    return dispersion(model) or np.nan


def r_squared(model: Model) -> dict[str, float]:
    """Return the family's measures of R². They count each trial, so grouping changes nothing."""
    outcome = model.recipe.outcome
    n = model.row_counts.rows if outcome.rate else outcome.size  # an exposure is no sample size
    if models_classes(model):
        null_loglik = -ungrouped_null(model) / 2
    else:
        null_loglik = loglik_at(model, null_deviance(model))
    measures = model.family.r_squared(deviance(model), null_deviance(model), null_loglik, n)
    if "r2" in measures:
        df = df_residual(model)
        measures["r2_adjusted"] = 1 - (1 - measures["r2"]) * df_null(model) / df if df else np.nan
    return measures


def glance(model: Model) -> dict[str, float]:
    return {
        "nobs": model.row_counts.of_data,
        "deviance": deviance(model),
        "df_residual": df_residual(model),
        "null_deviance": null_deviance(model),
        "df_null": df_null(model),
        "loglik": loglik(model),
        "aic": aic(model),
        "bic": bic(model),
        "dispersion": dispersion(model),
        **r_squared(model),
    }


@remembered
def ungrouped_null(model: Model) -> float:
    """Return the null deviance that the data would have with one row for each trial."""
    if not model.recipe.outcome.has_trials:
        return null_deviance(model)

    def within_rows(block: Block) -> float:
        events = block.response.y
        others = (1 if block.response.trials is None else block.response.trials) - events
        entropy = special.entr(events) + special.entr(others) - special.entr(events + others)
        return block.response.weighted(entropy).sum()

    return null_deviance(model) + 2 * float(model.data.rows.blocks.total(within_rows))
