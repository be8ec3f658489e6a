"""Degrees of freedom, the null model, and the effects themselves."""

from dataclasses import replace

import numpy as np

from glmlogit.compute import factor_rank
from glmlogit.compute.groupings import Grouping
from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.layout import lay_out
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.recipe import Recipe
from glmlogit.errors import DataWarning
from glmlogit.fitting.absorbed.joint import JointLoss
from glmlogit.fitting.absorbed.separation import unidentified
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.coding import Coding
from glmlogit.inference import anova, statistics
from glmlogit.inference.absorbed.model import AbsorbedModel, perfect_rows, within
from glmlogit.inference.checks import roles, separation
from glmlogit.inference.covariance import kind_of
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model, remembered


@statistics.rank.register
def _rank(model: AbsorbedModel) -> float:
    X = within(model.all_rows.X)
    slopes = model.likelihood.size
    if len(model.basis.aliased) and perfect_rows(model):
        slopes = max(slopes, _columns_beside_effects(model))
    return slopes + factor_rank.rank(X.groupings())


def _columns_beside_effects(model: AbsorbedModel) -> int:
    """Count an aliased column too, as factor() does, if it varies in perfectly predicted rows."""
    block = model.all_rows
    basis = model.data.basis
    raw = block.X.dense[: basis.layout.size]
    columns = DesignMatrix.of_dense(basis, raw).with_basis(basis).dot(np.eye(basis.size))
    extent = basis.working(model.basis.raw_extent[: len(raw)])
    bounds = np.maximum(abs(extent), abs(columns).max(axis=1))
    Z = within(block.X).indicators()
    loss = replace(JointLoss.of_effects(model.likelihood, block, Z), X=columns, bounds=bounds)
    return int(np.count_nonzero(~unidentified(loss)[1]))


@statistics.limiting_size.register
def _limiting_size(model: AbsorbedModel) -> tuple[int, float]:
    if not model.has_settled_rows:
        return model.row_counts.rows, statistics.df_residual(model)
    X = within(model.open_rows.X)
    limit = model.estimate.limit
    slopes = model.likelihood.size - (limit.span.shape[1] if limit else 0)
    return len(X), len(X) - slopes - factor_rank.rank(X.groupings())


@statistics.df_null.register
def _df_null(model: AbsorbedModel) -> float:
    return statistics.observations(model) - 1


@statistics.null_deviance.register
def _null_deviance(model: AbsorbedModel) -> float:
    """The null model has one intercept, as it does when the effects are written with factor()."""
    recipe = Recipe(model.recipe.spec, model.recipe.outcome, Coding((), (), True))
    basis = WorkingBasis(lay_out(recipe.coding), np.zeros(1), np.ones(1))
    own = model.likelihood
    likelihood = GlmLikelihood(own.family.with_shape_held(), basis, own.totals, own.has_offset)

    def constant(table: Columns) -> Block:
        X = DesignMatrix.of_dense(basis, np.ones((1, len(table))))
        return Block(X, recipe.outcome.response(recipe.spec, table), recipe.spec.offset(table))

    blocks = model.data.rows.tables.transform(constant)
    theta = likelihood.start()
    if likelihood.has_offset:
        theta = fit(Loss(likelihood, blocks), FitControl(model.row_counts.rows))[1].theta
    return statistics.deviance_at(likelihood, blocks, theta)


@anova.against_null.register
def _against_effects_alone(model: AbsorbedModel) -> list[float] | None:
    if not (size := model.likelihood.size):
        return None
    without = anova.Submodel.zero(model, np.eye(size))
    if kind_of(model).trusts_likelihood:
        return anova.tested(model, size, max(2 * without.refit.rise, 0))
    return anova.robust_test(without, without.rows[:0], without.wald)


@roles.biased_shape.register
def _shape_in_short_panel(model: AbsorbedModel) -> list[Warning]:
    """Absorbed levels fit some of the noise, which a negative binomial's θ doesn't allow for."""
    if not model.family.estimates_shape or model.options.robust:
        return []
    each = model.recipe.outcome.size / statistics.rank(model)
    if each >= roles.MIN_OBSERVATIONS_A_SET:
        return []
    message = (
        f"With {each:.1f} observations for each absorbed level, θ is too large and the standard "
        "errors are too small.\nUse family='poisson' with cluster=."
    )
    return [DataWarning(message)]


@separation.find_causes.register
def _no_simple_cause(model: AbsorbedModel) -> tuple[int, list[separation.Cause]]:
    """The stored columns are residuals, so no threshold on them would mean anything to a user."""
    return int(model.settled(model.all_rows).sum()), []


@remembered
def effects(model: Model) -> Array:
    """Return α, in the order of Z, for the user's own columns.

    The formula's first factor holds the constant. Each other's first level is 0, in every set of
    levels that rows connect. A level whose rows are all predicted perfectly is infinite.
    """
    assert isinstance(model, AbsorbedModel)
    recipe = model.recipe
    fitted = recipe.fitted_effects
    gamma = DesignMatrix.of_dense(model.basis, fitted.gamma).with_basis(model.basis)
    alpha = fitted.a - gamma.dot(model.estimate.theta)
    factors = within(model.open_rows.X).groupings()
    by_factor = np.split(alpha, np.cumsum(recipe.sizes)[:-1])
    first = [factor.columns for factor in recipe.factors].index(recipe.spec.formula.absorbed[0])
    for j in np.delete(np.arange(len(factors)), first):
        _move_references(factors[first], factors[j], by_factor[first], by_factor[j])
    X = within(model.all_rows.X)
    eta = model.linear_predictor(X, None)
    perfect = X.level_sums(np.isfinite(eta)) == 0
    alpha[perfect] = fitted.drift[perfect] * np.inf  # NaN if it depends on an infinite slope
    return alpha


def _move_references(first: Grouping, other: Grouping, gains: Array, loses: Array) -> None:
    """Make the other factor's first level in each connected set 0, leaving every row's sum."""
    count, sets = factor_rank.linked_levels(first, other)
    of_first, of_other = np.split(sets, [first.levels])
    shift = np.zeros(count)
    numbers, references = np.unique(of_other, return_index=True)
    shift[numbers] = loses[references]
    gains += shift[of_first]
    loses -= shift[of_other]
