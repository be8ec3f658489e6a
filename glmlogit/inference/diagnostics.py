"""Residuals, influence and collinearity."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.design.blocks import Block
from glmlogit.errors import GlmError, check_choice
from glmlogit.inference import statistics
from glmlogit.model import Model, fitted_index

INFLUENCE = ["hat", "cooks_distance", "std_residual"]


def _by_row(
    model: Model, function: Callable[[Block], Array], what: str, settled: float = 0
) -> Array:
    """Return a result of the limiting model, with `settled` in the perfectly predicted rows."""

    def of_block(block: Block) -> Array:
        if model.family.can_vanish:  # such rows stay in the limiting model
            return function(model.remaining(block))
        values = function(block)
        return np.where(model.settled(block), settled, values) if model.has_settled_rows else values

    return model.by_row(of_block, what, width=3)


def residuals(model: Model, kind: str) -> pd.Series:
    check_choice("type", kind, ("deviance", "pearson", "response", "working"))
    family = model.single("A residual").family
    settled = np.nan if kind == "working" else 0
    values = _by_row(
        model, lambda b: family.residuals(model.eta(b), b.response, kind), "Residuals", settled
    )
    return pd.Series(values, fitted_index(model), name="residual")


def quantile_residuals(model: Model) -> Array:
    """Return Dunn and Smyth's Φ⁻¹(F(y)), which is normal if a model of skewed amounts is right.

    A zero stands for all probabilities up to F(0), so it gets one of those at random.
    """
    family = model.single("A residual").family
    phi = statistics.dispersion(model)

    def of_block(block: Block) -> Array:
        y, weight = block.response.y, block.response.weight
        if weight is None or model.recipe.outcome.sampled:  # only prior weights divide φ
            weight = np.ones(len(y))
        return np.stack([family.cdf(y, family.mean(model.eta(block)), phi / weight), y == 0])

    cdf, is_zero = _by_row(model, of_block, "Residuals", np.nan)
    share = np.where(is_zero == 1, np.random.default_rng(0).random(len(cdf)), 1)
    return special.ndtri(np.clip(cdf * share, 1e-16, 1 - 1e-16))


def influence(model: Model) -> pd.DataFrame:
    """Return each row's leverage h, Cook's distance and standardised deviance residual.

    With Pearson's residual r and p parameters, Cook's distance is r²h / (φp(1 − h)²).
    """
    likelihood = model.single("Influence")
    model.check_offers("influence")
    inverse = None
    if model.penalty.enters_tests:  # the fit's own information includes the penalty's
        information = likelihood.expected_information(model.data.rows.compact, model.estimate.theta)
        inverse = Cholesky(information).inverse()
    leverages = statistics.leverages(model, inverse)
    phi = statistics.error_variance(model)
    rows, df = statistics.limiting_size(model)

    def of_block(block: Block) -> Array:
        hat = leverages(block)
        complement = np.where(_fits_itself(model, block, hat), np.nan, 1 - hat)
        eta = model.eta(block)
        pearson = likelihood.family.residuals(eta, block.response, "pearson")
        deviance = likelihood.family.residuals(eta, block.response, "deviance")
        cook = (pearson / complement) ** 2 * hat / (phi * (rows - df))
        return np.stack([np.minimum(hat, 1), cook, deviance / np.sqrt(phi * complement)])

    values = _by_row(model, of_block, "Influence")
    return pd.DataFrame(values.T, fitted_index(model), INFLUENCE, copy=False)


def _fits_itself(model: Model, block: Block, hat: Array) -> Array:
    """Mark the rows with h = 1. On a boundary, h nears 1 only as the barrier nears 0."""
    edge = model.estimate.boundary
    on_edge = edge.rows(model.likelihood, block) if edge else False
    return hat >= 1 - np.where(on_edge, 1e-3, 1e-10)


def vif(model: Model) -> pd.DataFrame:
    """Return Fox and Monette's GVIF = det(Vₜ)·det((V⁻¹)ₜ) of each term's finite estimates."""
    model.check_unpenalised("Variance inflation")
    if model.likelihood.compared_classes:
        raise GlmError(f"Variance inflation is not defined for a {model.family.label} model.")
    kept = (model.term_of_coefficient >= 0) & np.isfinite(model.coefficients)
    terms = model.term_of_coefficient[kept]
    to_beta = model.likelihood.coefficients
    variance = to_beta(to_beta(statistics.inverse_information(model)).T)[np.ix_(kept, kept)]
    precision = Cholesky(variance).inverse()
    rows = []
    for term in range(len(model.recipe.coding.terms)):
        own = np.ix_(terms == term, terms == term)
        log_gvif = np.linalg.slogdet(variance[own])[1] + np.linalg.slogdet(precision[own])[1]
        rows.append((np.exp(log_gvif) if own[0].size else np.nan, own[0].size))
    return pd.DataFrame(rows, pd.Index(model.recipe.coding.term_names, name="term"), ["gvif", "df"])
