"""One model from the fits to several completed data sets, by Rubin's rules."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source, add
from glmlogit.data.columns import Columns
from glmlogit.data.sources.base import Dataset
from glmlogit.design.prepare import FitData, ModelFrame
from glmlogit.errors import DataError, DataWarning, GlmError, counted
from glmlogit.frame.rows import missing_by_column
from glmlogit.frame.specification import Specification
from glmlogit.imputation.agreement import check_poolable
from glmlogit.imputation.comparing import compare_pooled
from glmlogit.imputation.completed import Completions
from glmlogit.inference import counts, covariance, nested, shape, statistics, weights
from glmlogit.inference.checks import overdispersion
from glmlogit.inference.covariance.effective_sample import EffectiveSample
from glmlogit.inference.estimates import estimates_of
from glmlogit.inference.rubin import PooledEstimates
from glmlogit.model import Model

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Imputed:
    """How many rows had a value imputed, and how many values each column had."""

    rows: int
    by_column: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class PooledModel(Model):
    """The mean of its `members`, in the first one's basis. `between` is their θ's covariance.

    It has no `data`, so whatever needs the rows of one fit refuses it. A model that made its own
    imputations has `imputed` and, unless it was saved, `completions`.
    """

    between: Array
    imputed: Imputed | None = None
    completions: Completions | None = field(default=None, compare=False)

    @classmethod
    def around(cls, model: Model, between: Array, **parts: Any) -> "PooledModel":
        """Return the model, which remembers the total covariance, with Rubin's inference."""
        own = {x.name: getattr(model, x.name) for x in fields(model)}
        pooled = cls(**own | parts, between=between)
        estimates = PooledEstimates.of(estimates_of(pooled), between, model.options.pooled)
        pooled.remember(estimates, estimates_of)
        return pooled

    @property
    def data(self) -> FitData:
        if not self.members:
            return super().data
        raise DataError(
            "This needs one set of rows, and a pooled fit has a completed set for each "
            "imputation. Ask each fit in fit.fits, or pass new data if the method takes it."
        )

    @cached_property
    def population(self) -> FitData:
        if not self.members:
            return self.data
        parts = [member.data for member in self.members]
        selections = Stacked([data.rows.selections for data in parts])
        blocks = selections.view(attrgetter("table")).view(self.without_rows.block)
        dataset = StackedData([data.dataset for data in parts])
        return replace(parts[0], rows=ModelFrame(selections, blocks, blocks), dataset=dataset)

    @property
    def as_observed(self) -> tuple[Dataset, Specification]:
        if not self.completions:
            return super().as_observed
        return self.completions.source, self.recipe.spec.without_terms()

    @cached_property
    def without_rows(self) -> Model:
        return replace(self, members=(), completions=None, known={})

    def derived(self, fit: Callable[[Model], Model]) -> Model:
        if not self.members:
            return fit(self)
        pooled = pool([fit(member) for member in self.members])
        options = replace(pooled.options, missing=self.options.missing)
        return replace(pooled, options=options, imputed=self.imputed)

    def refitted(self, fit: Callable[[Model], Model]) -> Model:
        """Imputations suit one formula only, so those that the model made are made again."""
        if not self.completions:
            return self.derived(fit)
        first = self.members[0]
        data = replace(first.data, dataset=self.completions.source)
        return fit(replace(first, options=replace(self.options, pooled=0), training=data))

    def statements(self) -> list[tuple[str, str]]:
        text = f"Estimates are pooled over {self.options.pooled} imputations by Rubin's rules."
        if self.imputed and (impute := self.options.imputation):
            columns = missing_by_column(self.imputed.by_column)
            helped = f", helped by {', '.join(impute.auxiliary)}" if impute.auxiliary else ""
            text = (
                f"Missing values in {counted(self.imputed.rows, 'row')} were imputed: {columns}. "
                f"Chained equations drew them in keeping with the model{helped}, assuming that "
                f"they are missing at random. {text}"
            )
        fmi = estimates_of(self).tidy()["fmi"].max()
        missing = f" Up to {fmi:.0%} of a coefficient's information is missing." if fmi > 0 else ""
        return [
            *super().statements(),
            (
                f"{text} Deviances are means over them.{missing}",
                f"{text} Counts and measures of fit are means over them.",
            ),
        ]


class Stacked(Source[T]):
    """The parts of several sources, one after another."""

    def __init__(self, sources: Sequence[Source[T]]) -> None:
        self.sources = sources
        self.resident = all(source.resident for source in sources)

    def map(self, function: Callable[[T], R]) -> Iterable[R]:
        return itertools.chain.from_iterable(source.map(function) for source in self.sources)

    def total(self, function: Callable[[T], Any]) -> Any:
        return functools.reduce(add, (source.total(function) for source in self.sources))


class StackedData(Dataset):
    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.datasets = datasets
        self.names = datasets[0].names

    def tables(self, columns: list[str]) -> Source[Columns]:
        return Stacked([dataset.tables(columns) for dataset in self.datasets])


def pool(members: Sequence[Model]) -> PooledModel:
    """Return the pooled model of fits of one model to the same rows, completed in several ways."""
    check_poolable(members)
    first = members[0]
    m = len(members)
    maps = [_to_basis_of(first, member) for member in members]
    thetas = np.array([A @ x.estimate.theta for A, x in zip(maps, members, strict=True)])
    between = np.atleast_2d(np.cov(thetas.T))
    within = _mean_covariance(maps, [covariance.covariance(member) for member in members])
    inverses = [x.estimate.inverse for x in members if x.estimate.inverse is not None]
    estimate = replace(
        first.estimate,
        theta=thetas.mean(axis=0),
        inverse=_mean_covariance(maps, inverses) if len(inverses) == m else None,
        converged=all(member.estimate.converged for member in members),
        boundary=next((x.estimate.boundary for x in members if x.estimate.boundary), None),
    )
    model = replace(
        first,
        options=replace(first.options, pooled=m),
        estimate=estimate,
        training=None,
        notes=_distinct_warnings(members),
        members=tuple(members),
        known={},
    )
    total = replace(
        covariance.estimated(first),
        matrix=within + (1 + 1 / m) * between,
        support=_least_support(maps, members),
    )
    model.remember(total, covariance.estimated)
    _remember_means(model)
    return PooledModel.around(_with_pooled_shape(model), between)


def _to_basis_of(first: Model, member: Model) -> Array:
    """Return A, for which Aθ in the first's basis has the member's β. Their centring differs."""
    kept = ~first.aliased
    return np.linalg.solve(first.combinations[kept], member.combinations[kept])


def _mean_covariance(maps: Sequence[Array], matrices: Sequence[Array]) -> Array:
    return np.mean([A @ V @ A.T for A, V in zip(maps, matrices, strict=True)], axis=0)


def _least_support(maps: Sequence[Array], members: Sequence[Model]) -> EffectiveSample:
    """Return what the errors rest on in the completed data that gives them least."""
    found = [covariance.support(member) for member in members]
    df = min(min(x.df for x in found), min(map(covariance.df_residual, members)))
    lone = np.hstack([A @ x.lone for A, x in zip(maps, found, strict=True)])
    few = [(A, x) for A, x in zip(maps, found, strict=True) if x.effective is not None]
    if not few:
        return EffectiveSample(df, lone)
    effective = np.min([np.asarray(x.effective) for _, x in few], axis=0)
    A, example = few[0]
    return EffectiveSample(df, lone, effective, A @ np.asarray(example.model_covariance) @ A.T)


def _distinct_warnings(members: Sequence[Model]) -> list[Warning]:
    """Return each kind of warning once, although its numbers differ between the imputations."""
    found: dict[str, Warning] = {}
    for member in members:
        ratio = overdispersion.ratio(member)
        mild = [DataWarning(overdispersion.message(member, ratio))] if ratio else []
        for note in *member.notes, *mild:
            found.setdefault(re.sub(r"[\d.,]+", "", str(note)), note)
    return list(found.values())


def _remember_means(model: Model) -> None:
    """Give the model its members' mean statistics. It has no likelihood, and so no AIC."""
    members = model.members
    averaged = [statistics.deviance, statistics.null_deviance, weights.total_weight]
    if statistics.models_classes(model):
        averaged.append(statistics.ungrouped_null)
    if model.likelihood.has_one_predictor:
        averaged.append(statistics.pearson_ratio)
    for statistic in averaged:
        model.remember(float(np.mean([statistic(member) for member in members])), statistic)
    model.remember(np.nan, statistics.saturated_loglik)
    levels = _mean_by_name([counts.level_counts(member) for member in members])
    model.remember(levels, counts.level_counts)
    if counts.shows_weighted_shares(model):
        shares = _mean_by_name([counts.weighted_shares(member) for member in members])
        model.remember(shares, counts.weighted_shares)
    if exposures := [found for member in members if (found := counts.exposure(member))]:
        by_level = _mean_by_name([found.by_level for found in exposures])
        model.remember(replace(exposures[0], by_level=by_level), counts.exposure)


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
    excess = (1 + 1 / len(shapes)) * np.var(1 / shapes, ddof=1)
    variance = np.mean((errors / shapes**2) ** 2) + excess
    model.remember(float(pooled**2 * np.sqrt(variance)), shape.standard_error)
    family = model.family.with_shape(pooled)  # type: ignore[attr-defined]
    return replace(model, likelihood=replace(model.likelihood, family=family))


def members_of(model: Model) -> tuple[Model, ...]:
    """Return the completed fits: none for a plain fit, and an error for a saved pooled one."""
    if model.options.pooled and not model.members:
        raise GlmError("A saved fit doesn't hold its completed data sets, or their fits.")
    return model.members


def completions_of(model: Model) -> Completions | None:
    return model.completions if isinstance(model, PooledModel) and members_of(model) else None


def completed_frames(model: Model) -> list[pd.DataFrame] | None:
    completions = completions_of(model)
    return completions.frames() if completions else None


nested.compare_pair.register(PooledModel, compare_pooled)
