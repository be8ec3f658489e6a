"""One model from the fits to several completed data sets, by Rubin's rules."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.records import converted
from glmlogit.compute.threads import numerical
from glmlogit.data.labels import Naming
from glmlogit.data.sources.base import Dataset
from glmlogit.design.prepare import FitData, ModelFrame
from glmlogit.errors import DataError, DataWarning, GlmError, counted
from glmlogit.frame.rows import missing_by_column
from glmlogit.frame.specification import Specification
from glmlogit.imputation.agreement import check_poolable
from glmlogit.imputation.comparing import compare_pooled
from glmlogit.imputation.completed import Completions
from glmlogit.imputation.sample import groupings
from glmlogit.imputation.stacked import Stacked, StackedData
from glmlogit.imputation.statistics import with_statistics
from glmlogit.inference import covariance, nested
from glmlogit.inference.absorbed.model import AbsorbedModel
from glmlogit.inference.checks import overdispersion
from glmlogit.inference.conditional import ConditionalModel
from glmlogit.inference.covariance.base import Covariance
from glmlogit.inference.estimates import Estimates, estimates_of
from glmlogit.inference.gee import GeeModel
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.inference.rubin import PooledEstimates
from glmlogit.model import Method, Model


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

    refit_gives_deviance = False

    @property
    def refusals(self) -> dict[Method, GlmError]:
        return super().refusals | {
            "add1": GlmError(
                "Imputations made without a term pull it towards 0. Add it with fit.update(), and "
                "test it with anova()."
            ),
            "step": GlmError(
                "A pooled fit has no AIC to select by. Use the tests of drop1() or anova()."
            ),
        }

    @staticmethod
    def around(model: Model, between: Array, **parts: Any) -> "PooledModel":
        """Return the model, which remembers the total covariance, with Rubin's inference."""
        pooled = converted(model, POOLED[type(model)], between=between, **parts)
        estimates = PooledEstimates.of(estimates_of(pooled), between, model.options.pooled)
        pooled.remember(cast(Estimates, estimates), estimates_of)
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
    def user_data(self) -> Dataset:
        """Of a file, the completed sets hold only the columns that the model uses."""
        return self.completions.source if self.completions else super().user_data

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

    def caption(
        self, subject: Literal["estimates", "fitted values"], named: Naming = str
    ) -> list[str]:
        pooled = f"Pooled over {self.options.pooled} imputations of missing values."
        return [*super().caption(subject, named), pooled]

    def statements(self, named: Naming) -> list[tuple[str, str]]:
        text = f"Estimates are pooled over {self.options.pooled} imputations by Rubin's rules."
        if self.imputed and (impute := self.options.imputation):
            columns = missing_by_column(self.imputed.by_column, named)
            design = " and the clusters" if groupings(self.recipe.spec) else ""
            if self.options.survey or self.recipe.outcome.sampled:
                design = " and the sample's design"
            helped = (
                f", helped by {', '.join(map(named, impute.auxiliary))}" if impute.auxiliary else ""
            )
            text = (
                f"Missing values in {counted(self.imputed.rows, 'row')} were imputed: {columns}. "
                f"Chained equations drew them in keeping with the model{design}{helped}, "
                f"assuming that they are missing at random. {text}"
            )
        fmi = estimates_of(self).tidy()["fmi"].max()
        missing = f" Up to {fmi:.0%} of a coefficient's information is missing." if fmi > 0 else ""
        return [
            *super().statements(named),
            (
                f"{text} Deviances are means over them.{missing}",
                f"{text} Counts and measures of fit are means over them.",
            ),
        ]


@dataclass(frozen=True, kw_only=True)
class PooledMixedModel(PooledModel, MixedModel):
    def for_groups(self, groups: str) -> MixedModel:
        members = tuple(member.for_groups(groups) for member in self.members)
        return replace(super().for_groups(groups), members=members)


@dataclass(frozen=True, kw_only=True)
class PooledAbsorbedModel(PooledModel, AbsorbedModel):
    def for_contrasts(self) -> Model:
        """The levels' effects cancel, so the first member's will do."""
        return replace(self, recipe=self.members[0].recipe) if self.members else self


class PooledGeeModel(PooledModel, GeeModel):
    pass


class PooledConditionalModel(PooledModel, ConditionalModel):
    pass


POOLED: dict[type[Model], type[PooledModel]] = {
    Model: PooledModel,
    MixedModel: PooledMixedModel,
    AbsorbedModel: PooledAbsorbedModel,
    GeeModel: PooledGeeModel,
    ConditionalModel: PooledConditionalModel,
}


@numerical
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
    if estimate.correlation is not None:
        correlations = np.array([member.estimate.correlation for member in members])
        estimate = replace(estimate, correlation=float(correlations.mean()))
    model = replace(
        first,
        options=replace(first.options, pooled=m),
        estimate=estimate,
        training=None,
        notes=_distinct_warnings(members),
        members=tuple(members),
        known={},
    )
    total = _with_least_df(within + (1 + 1 / m) * between, maps, members)
    model.remember(total, covariance.estimated)
    return PooledModel.around(with_statistics(model), between)


def _to_basis_of(first: Model, member: Model) -> Array:
    """Return A, for which Aθ in the first's basis has the member's β. Their centring differs."""
    kept = ~first.aliased
    fixed = slice(np.count_nonzero(kept))  # a mixed model's variances follow these
    A = np.eye(first.likelihood.size)
    A[fixed, fixed] = np.linalg.solve(
        first.combinations[kept, fixed], member.combinations[kept, fixed]
    )
    return A


def _mean_covariance(maps: Sequence[Array], matrices: Sequence[Array]) -> Array:
    return np.mean([A @ V @ A.T for A, V in zip(maps, matrices, strict=True)], axis=0)


def _with_least_df(matrix: Array, maps: Sequence[Array], members: Sequence[Model]) -> Covariance:
    """Return the total covariance, with the fewest df and effective clusters of any member."""
    found = [covariance.estimated(member) for member in members]
    df = min(min(x.df for x in found), min(map(covariance.df_residual, members)))
    lone = np.hstack([A @ x.lone for A, x in zip(maps, found, strict=True)])
    few = [(A, x) for A, x in zip(maps, found, strict=True) if x.effective is not None]
    if not few:
        return Covariance(matrix, df, lone, found[0].clusters)
    effective = np.min([np.asarray(x.effective) for _, x in few], axis=0)
    A, example = few[0]
    inverse = A @ np.asarray(example.model_covariance) @ A.T
    return Covariance(matrix, df, lone, found[0].clusters, effective, inverse)


def _distinct_warnings(members: Sequence[Model]) -> list[Warning]:
    """Return each kind of warning once, although its numbers differ between the imputations."""
    found: dict[str, Warning] = {}
    for member in members:
        ratio = overdispersion.ratio(member)
        mild = [DataWarning(overdispersion.message(member, ratio))] if ratio else []
        for note in *member.notes, *mild:
            found.setdefault(re.sub(r"[\d.,]+|s\b", "", str(note)), note)
    return list(found.values())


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
