"""What a pooled model reports beside its coefficients: mostly means over its members."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import singledispatch
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.inference import counts, shape, statistics, weights
from glmlogit.inference.absorbed.model import AbsorbedModel, perfect_rows
from glmlogit.inference.mixed import variances
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.model import Model


def with_statistics(model: Model) -> Model:
    """Return the model with all that its first member's rows would otherwise have given."""
    _remember_means(model)
    return _with_groups(_with_pooled_shape(model))


def _remember_means(model: Model) -> None:
    """Give the model its members' mean statistics. It has no likelihood, and so no AIC."""
    members = model.members
    averaged: list[Callable[[Model], float]] = [
        statistics.deviance,
        statistics.null_deviance,
        weights.total_weight,
    ]
    if statistics.models_classes(model):
        averaged.append(statistics.ungrouped_null)
    if model.likelihood.has_one_predictor:
        averaged.append(statistics.pearson_ratio)
    for statistic in averaged:
        model.remember(float(np.mean([statistic(member) for member in members])), statistic)
    model.remember(np.nan, statistics.saturated_loglik)
    for shared in statistics.rank, statistics.limiting_size:
        model.remember(shared(members[0]), shared)
    levels = _mean_by_name([counts.level_counts(member) for member in members])
    model.remember(levels, counts.level_counts)
    if counts.shows_weighted_shares(model):
        shares = _mean_by_name([counts.weighted_shares(member) for member in members])
        model.remember(shares, counts.weighted_shares)
    if exposures := [found for member in members if (found := counts.exposure(member))]:
        by_level = _mean_by_name([found.by_level for found in exposures])
        mean = cast(counts.Exposure | None, replace(exposures[0], by_level=by_level))
        model.remember(mean, counts.exposure)


def _mean_by_name(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Return the mean tables. Counts stay whole: a tenth of a person would puzzle a reader."""
    means = {}
    for name in (name for name in tables[0] if all(name in table for table in tables)):
        stack = np.array([table[name] for table in tables])
        is_whole = (stack % 1 == 0).all(axis=(0, 1))
        mean = stack.mean(axis=0)
        means[name] = np.where(is_whole, _rounded_to_total(mean), mean)
    return means


def _rounded_to_total(counts: Array) -> Array:
    """Round down each column, and then up where most was lost, until it has its total again."""
    whole = np.floor(counts)
    ranks = np.argsort(np.argsort(whole - counts, axis=0, kind="stable"), axis=0)
    return whole + (ranks < np.round((counts - whole).sum(axis=0)))


def _with_pooled_shape(model: Model) -> Model:
    """Pool a negative binomial's θ through 1/θ, which is finite without overdispersion."""
    if not model.family.estimates_shape:
        return model
    shapes = np.array([shape.estimate(member) for member in model.members])
    errors = np.array([shape.standard_error(member) for member in model.members])
    pooled = float(1 / np.mean(1 / shapes))
    variance = np.mean((errors / shapes**2) ** 2) + _excess(1 / shapes)
    model.remember(float(pooled**2 * np.sqrt(variance)), shape.standard_error)
    family = model.family.with_shape(pooled)  # type: ignore[attr-defined]
    return replace(model, likelihood=replace(model.likelihood, family=family))


@singledispatch
def _with_groups(model: Model) -> Model:
    return model


@_with_groups.register
def _with_random_effects(model: MixedModel) -> Model:
    """Each σ's limits keep their lopsidedness: either side is widened as an error would be."""
    members = cast(Sequence[MixedModel], model.members)
    each = np.array([variances.deviations(member) for member in members])
    sides = np.array([variances.limits(member) for member in members]) - each[..., None]
    excess = variances.CUTOFF**2 * _excess(each)[:, None]
    half = np.sqrt(np.mean(sides**2, axis=0) + excess)
    limits = variances.deviations(model)[:, None] + half * [-1, 1]
    model.remember(limits.clip(min=0), variances.limits)
    if any(member.effects is None for member in members):
        return replace(model, effects=None)
    effects = []
    for found in zip(*(member.group_effects for member in members), strict=True):
        modes = np.array([x.estimates for x in found])
        errors = np.sqrt(np.mean([x.std_errors**2 for x in found], axis=0) + _excess(modes))
        effects.append(replace(found[0], estimates=modes.mean(axis=0), std_errors=errors))
    return replace(model, effects=tuple(effects))


@_with_groups.register
def _without_levels(model: AbsorbedModel) -> Model:
    """The levels' effects have no errors to pool, so they stay with the members."""
    model.remember(max(map(perfect_rows, model.members)), perfect_rows)
    return replace(model, recipe=replace(model.recipe, factors=(), effects=None))


def _excess(estimates: Array) -> Array:
    """Return (1 + 1/m)B, of estimates that have a row for each imputation."""
    return (1 + 1 / len(estimates)) * estimates.var(axis=0, ddof=1)
