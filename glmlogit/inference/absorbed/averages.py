"""The errors of averages of predictions, which depend on the effects as well as on the slopes.

An estimate with the gradient g by θ and h by the effects moves by Σ cᵢsᵢ, where s has the rows'
scores by η, and c = X̃I⁻¹g + Z(ZᵀWZ)⁻h. Every kind of covariance follows from that.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.frame.clusters import all_keys
from glmlogit.inference import statistics, wald
from glmlogit.inference.absorbed.model import AbsorbedModel, within
from glmlogit.inference.clusters import covariance_of_sums
from glmlogit.inference.covariance import kind_of, lone
from glmlogit.inference.covariance.heteroskedastic import LEVERAGE_POWERS
from glmlogit.inference.degrees_of_freedom import ByEffectiveClusters
from glmlogit.inference.estimates import Errors, estimates_of
from glmlogit.model import Model, remembered

NOTHING = 1e-10  # of a variance, relative to the model's: the rest is rounding


@wald.errors.register
def _errors(
    model: AbsorbedModel, gradients: Array, columns: Collection[str] | None = None
) -> Errors:
    by_slopes, by_levels = np.split(gradients, [model.likelihood.size], axis=1)
    errors = wald.errors.dispatch(object)(model, by_slopes, columns)
    std_error = errors.std_error.copy()
    df = errors.df.copy()
    rule = estimates_of(model).df
    for j in np.flatnonzero(by_levels.any(axis=1) & np.isfinite(std_error + by_levels.sum(axis=1))):
        effects = model.elimination
        c = model.open_rows.X.dot(statistics.inverse_information(model) @ by_slopes[j])
        c += effects.design.dot(effects.solve(by_levels[j], 1e-8))
        std_error[j] = np.sqrt(_variance(model, c))
        if isinstance(rule, ByEffectiveClusters):  # the effects weaken its correlation with a slope
            r2 = (rule.loadings @ by_slopes[j]) ** 2 / (effects.w @ c**2)
            df[j] = rule.of_correlations(r2[:, None])[0]
    return Errors(std_error, df)


def _variance(model: AbsorbedModel, c: Array) -> float:
    kind = kind_of(model)
    by_model = float(model.elimination.w @ c**2)
    if kind.trusts_likelihood:
        return by_model * statistics.dispersion(model)
    block = model.open_rows
    scores = model.family.score(model.eta(block), block.response)
    influence = c * scores
    rows, df = statistics.limiting_size(model)
    is_hc1 = model.options.vcov == "HC1"
    if kind.clusters:
        by_row = np.zeros(len(model.all_rows))
        by_row[~model.settled(model.all_rows)] = influence
        variance = covariance_of_sums(cluster_keys(model), by_row).toarray().item()
        variance *= np.divide(rows - 1, df) if is_hc1 else 1
        variance += _unseen_variance(model, c, scores) * np.divide(rows, df)
    else:
        power = LEVERAGE_POWERS[str(model.options.vcov)]
        hat = statistics.leverages(model)(block) if power else 0
        variance = np.sum(influence**2 / np.where(hat < lone.NEARLY_ONE, 1 - hat, np.inf) ** power)
        variance *= np.divide(rows, df) if is_hc1 else 1
    return float(variance) if variance > NOTHING * (influence @ influence) else np.nan


def _unseen_variance(model: AbsorbedModel, c: Array, scores: Array) -> float:
    """Return the part of c along levels that lie within one cluster. See `within_clusters`.

    If several factors have such levels, the one with the largest part stands for all.
    """
    w = model.elimination.w
    variances = [0.0]
    for codes, is_nested in _nested_levels(model):
        along = np.bincount(codes, w * c) / np.bincount(codes, w)
        variances.append(np.sum((along[codes] * scores)[is_nested] ** 2))
    return max(variances)


@remembered
def _nested_levels(model: AbsorbedModel) -> list[tuple[Array, Array]]:
    """Return each factor's codes in the open rows, and mark those of a level in one cluster."""
    is_open = ~model.settled(model.all_rows)
    clusters = pd.DataFrame(np.column_stack(cluster_keys(model))[is_open])
    found = []
    for grouping in within(model.open_rows.X).groupings():
        levels = clusters.groupby(grouping.codes)
        is_nested = (levels.transform("min") == levels.transform("max")).any(axis=1)
        found.append((grouping.codes, is_nested.to_numpy()))
    return found


@remembered
def cluster_keys(model: Model) -> list[Array]:
    """Return the fitted rows' clusters, for each dimension."""
    return [all_keys(model.data.rows.tables, name) for name in kind_of(model).clusters]
