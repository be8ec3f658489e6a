"""How well the model fits: deviance, likelihood, degrees of freedom, dispersion."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.layout import lay_out
from glmlogit.design.matrix import DesignMatrix
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.coding import Coding
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model, remembered

MAX_SIZE_FOR_EFFECTIVE_DF = 3_000  # above this, the trace would cost more than the fit did


def _has_classes(model: Model) -> bool:
    """Whether each row has one outcome, so that the saturated log-likelihood is 0."""
    return model.recipe.outcome.form == "classes" and not model.family.is_poisson


def deviance_at(likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
    if not isinstance(likelihood, GlmLikelihood):
        return 2 * float(Loss(likelihood, blocks)(theta, False).value)

    def of_block(block: Block) -> float:
        return likelihood.family.deviances(
            likelihood.eta(block.X, block.offset, theta), block.response
        ).sum()

    return float(blocks.total(of_block))


@remembered
def deviance(model: Model) -> float:
    estimate, theta = model.estimate, model.estimate.theta
    if _has_classes(model) and not (model.firth or estimate.boundary):
        penalty = model.penalty.value(model.likelihood, model.data.loss.blocks, theta)
        return max(2 * (estimate.value - penalty), 0.0)
    return deviance_at(model.likelihood, model.remaining_blocks, theta)


@remembered
def null_deviance(model: Model) -> float:
    """Return the deviance with only the intercept and the offset, whichever the model has."""
    intercept, totals = model.design.layout.intercept, np.array(model.likelihood.totals)
    if _has_classes(model) and intercept and not model.likelihood.has_offset:
        return -2 * float(totals @ np.log(totals / totals.sum()))
    design = WorkingBasis(
        lay_out(Coding((), (), intercept)), np.zeros(int(intercept)), np.ones(int(intercept))
    )
    likelihood = replace(model.likelihood, design=design)

    def stripped(block: Block) -> Block:
        return replace(
            block, X=DesignMatrix(design, block.X.dense[: int(intercept)], (), block.X.dense[:0])
        )

    blocks, theta = model.data.rows.blocks.view(stripped), likelihood.start()
    if intercept and likelihood.has_offset:
        theta = fit(Loss(likelihood, blocks), FitControl(model.census.rows))[1].theta
    return deviance_at(likelihood, blocks, theta)


@remembered
def saturated_loglik(model: Model) -> float:
    if _has_classes(model):
        return 0.0
    family = model.single("The saturated model").family
    return (
        np.nan
        if family.estimates_dispersion
        else model.data.rows.blocks.total(lambda b: family.saturated(b.response))
    )


def loglik(model: Model) -> float:
    return (
        np.nan
        if model.family.estimates_dispersion
        else saturated_loglik(model) - deviance(model) / 2
    )


def inverse_information(model: Model) -> Array:
    """Return the inverse information of θ, with a ridge's penalty added to it first."""
    if model.estimate.inverse is not None:
        return model.estimate.inverse
    likelihood = model.likelihood
    information = likelihood.expected_information(model.data.loss.blocks, model.estimate.theta)
    return Cholesky(information + model.penalty.matrix(likelihood)).inverse()


def leverages(model: Model, inverse: Array | None = None) -> Callable[[Block], Array]:
    """Return the function that gives rows' hat values w·xᵀI⁻¹x, by the model's I⁻¹ or this one."""
    likelihood = model.single("Leverage")
    theta = model.estimate.theta
    form = model.design.raw_form(inverse_information(model) if inverse is None else inverse)
    return lambda block: likelihood.working_weights(block, theta) * block.X.quadratic(form)


@remembered
def rank(model: Model) -> float:
    """Return the number of parameters; for a ridge fit, the trace of the hat matrix."""
    size = model.likelihood.size
    if not model.penalty:
        return size
    if size > MAX_SIZE_FOR_EFFECTIVE_DF:
        return np.nan
    return model.penalty.degrees_of_freedom(model.likelihood, inverse_information(model))


def observations(model: Model) -> float:
    """Return the n of the degrees of freedom and BIC. As in R, class models count weights."""
    return (
        model.census.rows
        if isinstance(model.likelihood, GlmLikelihood)
        else sum(model.likelihood.totals)
    )


def df_residual(model: Model) -> float:
    return observations(model) - rank(model)


def df_null(model: Model) -> float:
    return observations(model) - int(model.likelihood.intercepts.sum())


def aic(model: Model) -> float:
    return -2 * loglik(model) + 2 * rank(model)


def bic(model: Model) -> float:
    return -2 * loglik(model) + float(np.log(observations(model))) * rank(model)


@remembered
def limiting_size(model: Model) -> tuple[int, float]:
    """Return the rows and the residual degrees of freedom of the limiting model."""
    if not (limit := model.estimate.limit):
        return model.census.rows, model.census.rows - rank(model)
    rows = model.remaining_blocks.total(len)
    return rows, rows - rank(model) + limit.span.shape[1]


@remembered
def pearson_ratio(model: Model) -> float:
    """Return Pearson's chi-square over its degrees of freedom."""
    family, df = model.single("Pearson's statistic").family, limiting_size(model)[1]

    def of_block(block: Block) -> float:
        return (family.residuals(model.eta(block), block.response, "pearson") ** 2).sum()

    return float(model.remaining_blocks.total(of_block) / df) if df > 0 else np.nan


def dispersion(model: Model) -> float:
    return pearson_ratio(model) if model.family.estimates_dispersion else 1.0


def glance(model: Model) -> dict[str, float]:
    """Return the fit's statistics. Pseudo-R² counts each trial, so grouping doesn't change it."""
    totals, gain = np.array(model.likelihood.totals), null_deviance(model) - deviance(model)
    counts = model.family.is_poisson
    null, n = (null_deviance(model), totals[0]) if counts else (ungrouped_null(model), totals.sum())
    n = model.census.rows if model.recipe.outcome.rate else n  # an exposure is no sample size
    null_loglik = saturated_loglik(model) - null_deviance(model) / 2 if counts else -null / 2
    return {
        "nobs": model.census.rows,
        "deviance": deviance(model),
        "df_residual": df_residual(model),
        "null_deviance": null_deviance(model),
        "df_null": df_null(model),
        "loglik": loglik(model),
        "aic": aic(model),
        "bic": bic(model),
        "dispersion": dispersion(model),
        "r2_mcfadden": float(np.divide(gain, -2 * null_loglik)),
        "r2_nagelkerke": float(np.expm1(-gain / n) / np.expm1(2 * null_loglik / n)),
    }


@remembered
def ungrouped_null(model: Model) -> float:
    """Return the null deviance that the data would have with one row for each trial."""
    if _has_classes(model):
        return null_deviance(model)
    family = model.single("Pseudo-R²").family

    def within_rows(block: Block) -> float:
        events, others = family.counts(block.response)
        entropy = special.entr(events) + special.entr(others) - special.entr(events + others)
        return block.response.weighted(entropy).sum()

    return null_deviance(model) + 2 * float(model.data.rows.blocks.total(within_rows))
