"""The random effects' standard deviations and correlations, and the sentences that report them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.data.labels import Naming
from glmlogit.errors import counted
from glmlogit.inference import coefficients, statistics
from glmlogit.inference.covariance import covariance
from glmlogit.model import Model, remembered

if TYPE_CHECKING:
    from glmlogit.inference.mixed.model import MixedModel

CUTOFF = float(special.ndtri(0.975))
WEAK = 0.5  # past this error of log σ, the likelihood is too lopsided for Wald's limits


def loadings(model: MixedModel) -> Array:
    """Return L, where the effects in the user's units have the covariance LLᵀ."""
    if model.estimate.limit and not statistics.limiting_size(model)[0]:
        return np.full(model.random.scaling.shape, np.nan)  # separation has settled every row
    return model.random.scaling.T @ model.likelihood.parameters.root(model.estimate.theta)


def deviations(model: MixedModel) -> Array:
    return np.linalg.norm(loadings(model), axis=1)


@remembered
def limits(model: Model) -> Array:
    """Return each σ's 95% limits: Wald's for log σ, or the profile's where σ is weakly known."""
    mixed = cast("MixedModel", model)
    parameters = mixed.likelihood.parameters
    sd = deviations(mixed)
    j, k = parameters.entries
    gradients = mixed.random.scaling.T[:, j] * loadings(mixed)[:, k] / sd[:, None] ** 2
    own = covariance(model)[parameters.random, parameters.random]
    log_error = np.sqrt(np.einsum("ij,jk,ik->i", gradients, own, gradients))
    found = sd[:, None] * np.exp(CUTOFF * np.outer(log_error, [-1, 1]))
    if not (model.estimate.converged and mixed.identified):
        return found * np.nan
    for term in np.flatnonzero(~(log_error < WEAK) & ~np.isnan(sd)):
        found[term] = mixed.refit.deviation_limits(mixed.random.scaling[:, term], CUTOFF)
    return found


def table(model: MixedModel) -> pd.DataFrame:
    values = np.c_[deviations(model), limits(model)]
    return pd.DataFrame(values, model.random.index, ["sd", "conf_low", "conf_high"])


def correlations(model: MixedModel) -> pd.DataFrame:
    """Return the correlation of each pair of terms that has one. It is NaN beside a σ of 0."""
    L = loadings(model)
    index = model.random.index
    unit = L / deviations(model)[:, None]
    first, second = np.nonzero(np.triu(model.likelihood.parameters.correlated, 1))
    values = (unit[first] * unit[second]).sum(axis=1)
    rank_one = ((L[first] != 0) | (L[second] != 0)).sum(axis=1) == 1
    values = np.where(rank_one, np.sign(values), values.clip(-1, 1))
    terms = index.get_level_values("term")
    labels = [index.get_level_values("group")[first], terms[first], terms[second]]
    pairs = pd.MultiIndex.from_arrays(labels, names=["group", "term", "with"])
    return pd.DataFrame({"correlation": values}, pairs)


def random_effects(model: MixedModel) -> pd.DataFrame:
    tables = {}
    for factor, effects in zip(model.random.factors, model.group_effects, strict=True):
        levels = effects.labels
        if isinstance(levels, pd.MultiIndex):
            levels = pd.Index([":".join(map(str, labels)) for labels in levels])
        index = pd.MultiIndex.from_product([levels, factor.names], names=["level", "term"])
        columns = {"estimate": effects.estimates.ravel(), "std_error": effects.std_errors.ravel()}
        tables[factor.name] = pd.DataFrame(columns, index)
    return pd.concat(tables, names=["group"])


def boundaries(model: MixedModel) -> Iterator[str]:
    """Yield a clause for each variance of 0, and each set of terms that is perfectly correlated."""
    parameters = model.likelihood.parameters
    sd = deviations(model)
    if np.isnan(sd).any():
        return
    for group, term in model.random.index[sd == 0]:
        yield f"the variance of {_effect(term)} by {group} is 0"
    perfect = correlations(model).query("abs(correlation) == 1")["correlation"]
    for (group, term, other), value in perfect.items():
        yield f"the correlation of {_effect(term)} and {_effect(other)} by {group} is {value:+.0f}"
    pivots = parameters.root(model.estimate.theta).diagonal()
    for block in np.unique(parameters.blocks):
        terms = np.flatnonzero((parameters.blocks == block) & (sd > 0))
        if 1 < np.count_nonzero(pivots[terms]) < len(terms):
            yield f"the terms that vary by {model.random.index[terms[0]][0]} are collinear"


def _effect(term: str, named: Naming = str) -> str:
    return "the intercept" if term == "Intercept" else f"the slope of {named(term)}"


def method(model: MixedModel) -> str:
    if model.points == 1:
        return "Laplace's approximation"
    return f"adaptive Gauss-Hermite quadrature with {model.points} points"


def within_groups(model: MixedModel) -> str:
    ratio = coefficients.ratio_name(model)
    estimates = f"{ratio.replace('_', ' ').capitalize()}s" if ratio else "Coefficients"
    return f"{estimates} are within groups: they compare rows with the same random effects."


def statements(model: MixedModel, named: Naming) -> list[tuple[str, str]]:
    """Return what a summary says of the random effects, and what a paper's table says."""
    sentences = list(_groupings(model, named))
    sentences += [*_intraclass(model, named), f"Maximum likelihood, by {method(model)}."]
    sentences.append(within_groups(model))
    return [(sentence, sentence) for sentence in sentences]


def _groupings(model: MixedModel, named: Naming) -> Iterator[str]:
    rows = table(model)
    pairs = correlations(model)["correlation"]
    for factor, terms in zip(model.random.factors, model.random.slices, strict=True):
        clauses = []
        for (_, term), sd, low, high in rows.iloc[terms].itertuples():
            interval = "" if math.isnan(low) else f" (95% CI {_written(low)} to {_written(high)})"
            clauses.append(f"SD of {_effect(term, named)} {_written(sd)}{interval}")
        for (group, term, other), value in pairs.dropna().items():
            if group == factor.name:
                which = f" of {named(term)} and {named(other)}" if len(factor.names) > 2 else ""
                clauses.append(f"correlation{which} {value:.2f}")
        groups = counted(factor.count, "group")
        yield f"Random effects by {named(factor.name)} ({groups}): {'; '.join(clauses)}."


def _intraclass(model: MixedModel, named: Naming) -> Iterator[str]:
    """Yield the measures of a logit's random intercepts. The logistic has the variance π²/3."""
    only_intercepts = all(factor.names == ["Intercept"] for factor in model.random.factors)
    variance = deviations(model) ** 2
    if coefficients.ratio_name(model) != "odds_ratio" or not only_intercepts:
        return
    if np.isnan(variance).any():
        return
    shares = variance / (variance.sum() + np.pi**2 / 3)
    medians = np.exp(np.sqrt(2 * variance) * special.ndtri(0.75))
    for factor, share, median in zip(model.random.factors, shares, medians, strict=True):
        by = f" from {named(factor.name)} alone" if len(shares) > 1 else ""
        yield (
            f"Intraclass correlation{by} {share:.3f} on the latent scale; median odds ratio "
            f"{_written(median)}."
        )


def _written(value: float) -> str:
    if math.isnan(value):
        return "undetermined"
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:#.3g}"
