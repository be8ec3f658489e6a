"""A fitted model: the facts that every table, test and plot is computed from.

Under separation the likelihood rises without end along some direction. The rows that this predicts
perfectly are *settled*, and the *limiting model* is the finite fit to the *remaining* ones.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar, cast

import numpy as np
import pandas as pd

from glmlogit.call import Call
from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.data.labels import Naming
from glmlogit.data.sources.base import Dataset
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.prepare import FitData
from glmlogit.design.recipe import Recipe
from glmlogit.errors import GlmError, with_article
from glmlogit.families.base import Family
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting.boundary import OUTSIDE
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.refit import Refitter
from glmlogit.formula.terms import label
from glmlogit.frame import cells
from glmlogit.frame.rows import RowCounts
from glmlogit.frame.specification import Specification
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.options import Options
from glmlogit.steps import Stepwise

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")
# What some kind of model refuses, although its other facts would allow it.
Method = Literal[
    "add1", "decision_boundary", "hosmer_lemeshow", "influence", "path", "step", "validate"
]


@dataclass(frozen=True)
class Model:
    """A model of independent rows. Each other kind of model is a subclass.

    `search` is the table of the penalties that cross-validation tried, by column. `known` is the
    cache of `remembered` functions, under the function and its arguments.
    """

    formula: str
    options: Options
    recipe: Recipe
    likelihood: Likelihood
    estimate: Optimum
    row_counts: RowCounts
    training: FitData | None
    penalty: Penalty = field(default_factory=Penalty)
    notes: list[Warning] = field(default_factory=list)
    search: dict[str, list[float]] | None = None
    ensemble: tuple[str, Any] | None = None  # the function that made it, and its key in `.models`
    selection: Stepwise | None = None
    members: tuple["Model", ...] = ()  # of a pooled model: the fit to each completed data set
    known: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    null_name: ClassVar[str] = "the null model"  # against which all terms are tested at once
    aliased_if: ClassVar[str] = "constant, or a combination of the columns before it"
    refit_gives_deviance: ClassVar[bool] = True  # whether `refit` fits a smaller model of this kind
    has_plain_loss: ClassVar[bool] = True  # whether the fit minimises a sum of the rows' own losses

    @property
    def refusals(self) -> dict[Method, GlmError]:
        """The error for each method that would be wrong for this kind of model."""
        return {}

    def check_offers(self, method: Method) -> None:
        if error := self.refusals.get(method):
            raise error

    @property
    def data(self) -> FitData:
        if self.training is None:
            raise GlmError(
                "This needs the rows that were fitted, and a saved fit doesn't hold them. Fit the "
                "model again, as with fit.update(data=...), or pass data if the method takes it."
            )
        return self.training

    @property
    def completed(self) -> tuple["Model", ...]:
        """The models that each have one set of rows: this one, unless it is pooled."""
        return self.members or (self,)

    @property
    def population(self) -> FitData:
        """The rows that effects are averaged over: those of all the `completed` models."""
        return self.data

    @property
    def user_data(self) -> Dataset:
        """The data with every column that a larger model could use."""
        return self.population.dataset

    @property
    def as_observed(self) -> tuple[Dataset, Specification]:
        """The user's data without any imputed value, and what picks the fitted rows from it."""
        return self.data.dataset, self.recipe.spec

    def derived(self, fit: Callable[["Model"], "Model"]) -> "Model":
        """Return what `fit` makes of this model's rows, or of each completed set and pooled."""
        return fit(self)

    def refitted(self, fit: Callable[["Model"], "Model"]) -> "Model":
        """Like `derived`, for a `fit` that starts again from the user's data and options."""
        return fit(self)

    @property
    def call(self) -> Call:
        """The call that fits the model again, to other rows or with changes."""
        return Call(self.formula, self.recipe.spec, self.options, self.data.dataset)

    @cached_property
    def loss(self) -> Loss:
        return Loss(self.likelihood, self.data.rows.compact, self.penalty)

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def basis(self) -> WorkingBasis:
        return self.likelihood.basis

    @property
    def outcome_name(self) -> str:
        return label(self.recipe.spec.formula.outcome)

    @property
    def has_exposure(self) -> bool:
        """Whether the mean is proportional to exp(offset)."""
        return self.family.link.is_log and bool(self.recipe.spec.offsets)

    def single(self, what: str) -> GlmLikelihood:
        """Return the likelihood of a model with one linear predictor, and refuse the others."""
        if not self.likelihood.has_one_predictor:
            raise GlmError(f"{what} is not defined for {with_article(self.family.label)} model.")
        return cast(GlmLikelihood, self.likelihood)

    def check_contrasts(self, what: str) -> None:
        """Refuse a model in which a change in a column has no single ratio."""
        if not self.likelihood.has_contrasts:
            raise GlmError(f"{what} is not defined for {with_article(self.family.label)} model.")

    def binomial(self, what: str) -> GlmFamily:
        if not (family := self.single(what).family).predicts_probability:
            raise GlmError(f"{what} needs a binomial model, and this one is {family.label}.")
        return family

    def check_own_outcome(self, what: str, rows_kept: bool = True) -> None:
        """Refuse to fit an ensemble's member again, unless its rows have only its two classes."""
        if self.ensemble and not (rows_kept and len(self.recipe.outcome.codes) == 2):
            outcome = self.recipe.spec.formula.outcome.text
            event = self.recipe.outcome.classes[1]
            raise GlmError(
                f"One model of gl.{self.ensemble[0]} has no {what}. Fit its class with gl.glm, as "
                f'in "I({outcome} == {event!r}) ~ ...".'
            )

    def check_unpenalised(self, what: str) -> None:
        if self.penalty.shrinks:
            raise GlmError(
                f"{what} is not valid for {with_article(self.penalty.label)} fit, whose "
                "estimates are shrunk on purpose. Use fit.bootstrap() or fit.cross_validate(), or "
                "fit without penalty=."
            )

    @cached_property
    def names(self) -> pd.Index:
        """The coefficients' names."""
        return self.likelihood.names(self.recipe.coding, self.recipe.outcome.classes)

    @cached_property
    def term_of_coefficient(self) -> Array:
        """The number of each coefficient's term; −1 for an intercept or a cutpoint."""
        return self.likelihood.by_coefficient(self.recipe.coding.term_of_column, -1)

    @cached_property
    def aliased(self) -> Array:
        columns = np.zeros(len(self.recipe.coding.names), bool)
        columns[self.basis.aliased] = True
        return self.likelihood.by_coefficient(columns, False)

    @cached_property
    def coefficients(self) -> Array:
        beta = self.likelihood.coefficients(self.estimate.theta)
        if limit := self.estimate.limit:
            infinite = np.where(limit.signs == 0, 1, limit.signs) * np.inf  # NaN if of either sign
            beta = np.where(limit.signs == 0, beta, infinite)
        return np.where(self.aliased, np.nan, beta)

    @cached_property
    def removed(self) -> Array:
        """Marks the slopes that a lasso has set to 0."""
        return self.penalty.selects & (self.coefficients == 0) & (self.term_of_coefficient >= 0)

    @cached_property
    def combinations(self) -> Array:
        """Each coefficient as a combination of θ, one in each row."""
        return self.likelihood.coefficients(np.eye(self.likelihood.size))

    @cached_property
    def refit(self) -> Refitter:
        return Refitter(self.loss, self.estimate)

    @cached_property
    def without_rows(self) -> "Model":
        """A small copy, which can be sent to Dask's workers."""
        return replace(self, training=None, selection=None, known={})

    def for_groups(self, groups: str) -> "Model":
        """Return the model as it predicts for a row's "own" groups, or on "average" over groups.

        Only random effects make a difference.
        """
        return self

    def for_contrasts(self) -> "Model":
        """Return a model whose η is right up to terms that cancel between two values of a row."""
        return self

    @property
    def group_columns(self) -> list[str]:
        """The columns of the groups that cross-validation keeps whole, in place of clusters."""
        return []

    def caption(
        self, subject: Literal["estimates", "fitted values"], named: Naming = str
    ) -> list[str]:
        """Return what this kind of model adds to a plot or table of this subject."""
        return []

    def statements(self, named: Naming) -> list[tuple[str, str]]:
        """Return what this kind of model adds to a summary, and to the notes of a paper's table."""
        return []

    def remember(self, result: R, function: Callable[..., R], *arguments: Any) -> None:
        """Cache a `remembered` function's result, in a model without rows: saved, or pooled."""
        self.known[function, *arguments] = result

    def block(self, table: Columns) -> Block:
        return self.recipe.block(self.basis, table)

    @property
    def has_settled_rows(self) -> bool:
        """Whether some rows may be predicted perfectly, and so leave the limiting model."""
        return self.estimate.limit is not None and not self.family.can_vanish

    def settled(self, block: Block) -> Array:
        """Mark the rows that are predicted perfectly."""
        if not (limit := self.estimate.limit):
            return np.zeros(len(block), bool)
        return self.family.settled(limit.certain(self.likelihood, block), block.response)

    def remaining(self, block: Block) -> Block:
        """Return the block as the limiting model has it."""
        limit = self.estimate.limit
        return limit.remaining(self.likelihood, block) if limit else block

    @property
    def remaining_blocks(self) -> Source[Block]:
        return self.data.rows.blocks.view(self.remaining)

    def eta(self, block: Block) -> Array:
        """Return the limiting model's η, which is finite."""
        return self.likelihood.eta(block.X, block.offset, self.estimate.theta)

    def linear_predictor(self, X: DesignMatrix, offset: Array | None) -> Array:
        """Return η as it is predicted: ±∞ in the rows that a separating direction moves."""
        eta = self.likelihood.eta(X, offset, self.estimate.theta)
        if self.estimate.boundary:
            edge = np.clip(eta, *self.family.bounds)
            eta = np.where(abs(eta - edge) < OUTSIDE * self.family.unit, edge, eta)
        if limit := self.estimate.limit:
            drift = self.likelihood.eta(X, None, limit.direction)
            eta = self.family.limit(eta, drift, self.likelihood.tolerance(X, limit.direction))
        return eta

    def by_row(self, function: Callable[[Block], Array], what: str, width: int = 1) -> Array:
        """Return a result for every fitted row, with rows on the last axis."""
        blocks = self.data.rows.blocks
        blocks.check_room(8 * (width + 1) * self.row_counts.rows, what)
        return blocks.concatenated(function)[..., self.data_rows]

    @property
    def data_rows(self) -> Array | slice:
        """The first fitted row of each of the data's rows: cbind(a, b, c) makes several."""
        if not self.row_counts.further_cells:
            return slice(None)
        return self.data.rows.tables.concatenated(cells.firsts)


def flat_names(model: Model) -> list[str]:
    """Return one string for each coefficient: `outcome:term` in a multinomial model."""
    return [name if isinstance(name, str) else f"{name[0]}:{name[1]}" for name in model.names]


def remembered(function: F) -> F:
    """Compute a result of a model when it is first asked for, and keep it."""

    @functools.wraps(function)
    def recall(model: Model, /, *args: Any, **kwargs: Any) -> Any:
        if (key := (recall, *args, *kwargs.values())) not in model.known:
            model.known[key] = function(model, *args, **kwargs)
        return model.known[key]

    return cast(F, recall)


def fitted_index(model: Model) -> pd.Index:
    """Return the labels of the fitted rows. They are kept only if the rows are in memory."""
    rows = model.data.rows
    index = _kept_index(model).view() if rows.selections.resident else rows.index()
    return index[model.data_rows] if model.row_counts.further_cells else index


@remembered
def _kept_index(model: Model) -> pd.Index:
    return model.data.rows.index()
