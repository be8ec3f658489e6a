"""Comparing separate fits. Nesting is judged by the columns' span, not by the terms' names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from itertools import pairwise
from operator import attrgetter

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from glmlogit.compute.linalg import Array, Cholesky, generic_weights
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError, GlmError
from glmlogit.inference import anova, statistics
from glmlogit.inference.anova import Submodel
from glmlogit.inference.covariance import df_residual, kind_of
from glmlogit.model import Model


def _common_test(models: Sequence[Model], test: str | None) -> str:
    """Return the test to use, unless the fits are of kinds that can't be compared."""
    if len(models) < 2:
        raise GlmError("gl.anova compares two or more fits. For one fit's terms, use fit.anova().")
    kinds = {(m.family.name, m.family.link_name, m.options.method) for m in models}
    if len(kinds) > 1:
        raise DataError("The models are not nested: their families, links or methods differ.")
    if len({(m.options.theta, m.options.power) for m in models}) > 1:
        raise DataError("The models are not nested: they were given different theta= or power=.")
    if len({kind_of(m).key for m in models}) > 1:
        raise GlmError(
            "The models have different vcov=, cluster=, correlation= or survey=, as given or as "
            "their weights called for. Give them all the same."
        )
    (test,) = {anova.chosen_test(model, test) for model in models}
    return test


def compare_fits(models: Sequence[Model], test: str | None) -> pd.DataFrame:
    test = _common_test(models, test)
    largest = max(models, key=statistics.rank)
    pairs = (sorted(pair, key=statistics.rank) for pair in pairwise(models))
    rows = [[np.nan] * 3, *(_compare(small, large, test, largest) for small, large in pairs)]
    table = pd.DataFrame(rows, pd.Index([m.formula for m in models], name="model"), anova.COLUMNS)
    deviances = [statistics.deviance(model) * _weight_ratio(model, largest) for model in models]
    table.insert(0, "deviance", deviances)
    table.insert(0, "df_residual", [df_residual(model) for model in models])
    return table


def _weight_ratio(model: Model, other: Model) -> float:
    """Return what puts a sum on the other's scale, if only one of them rescaled its weights."""
    if model.recipe.outcome.sampled == other.recipe.outcome.sampled:
        return 1.0
    return model.recipe.outcome.weight_unit / other.recipe.outcome.weight_unit


def _compare(small: Model, large: Model, test: str, largest: Model) -> list[float]:
    kind = large if isinstance(large, type(small)) else small
    return compare_pair(kind, small, large, test, largest)


@singledispatch
def compare_pair(kind: Model, small: Model, large: Model, test: str, largest: Model) -> list[float]:
    """Return df, statistic and p-value. `kind`, the more special of the two, picks the test."""
    reduced = as_submodel(small, large, shared_rows(small, large))
    if test == "lr" and not large.penalty.enters_tests and len(reduced.rows):
        return anova.tested(largest, len(reduced.rows), max(twice_gain(small, large), 0))
    return anova.compare(reduced, Submodel.zero(large, reduced.rows[:0]), test, largest)


def twice_gain(small: Model, large: Model) -> float:
    """Return the likelihood-ratio statistic. Deviances at different shapes don't compare."""
    if large.family.estimates_shape:
        return 2 * (statistics.loglik(large) - statistics.loglik(small))
    return statistics.deviance(small) - statistics.deviance(large)


def shared_rows(small: Model, large: Model) -> Source[tuple[Block, ...]]:
    """Return both models' blocks on the larger one's rows, if those are the smaller one's too."""
    advice = " Drop the rows with missing values first, and fit both models to what is left."
    if small.options.subset is not None or large.options.subset is not None:
        advice += " Give both the same subset=."
    if small.row_counts.rows != large.row_counts.rows:
        raise DataError(
            f"The models were fitted on different rows ({small.row_counts.rows:,} and "
            f"{large.row_counts.rows:,}).{advice}"
        )
    dataset = large.data.dataset
    spec = large.recipe.spec
    if small.recipe.spec.roles.weights == "(weights)" != spec.roles.weights:
        raise DataError("Give both models their weights in the same way: by name, or as values.")
    if absent := [name for name in small.recipe.spec.columns if name not in dataset.names]:
        raise DataError(f"The models are not nested: the larger one's data has no {absent[0]!r}.")
    columns = list(dict.fromkeys(spec.columns + small.recipe.spec.columns))
    tables = dataset.tables(columns).view(spec.select).view(attrgetter("table"))

    def both(table: Columns) -> tuple[Block, ...]:
        if len(small.recipe.spec.select(table).table) < len(table):
            raise DataError(f"The models were fitted on different rows.{advice}")
        block = large.block(table)
        return replace(small.block(table), response=block.response), block

    pairs = large.likelihood.arranged(tables.transform(both), tables)
    # On the same rows, outcomes and weights, the smaller model must have its own deviance again.
    blocks = pairs.view(lambda pair: small.remaining(pair[0]))
    again = statistics.deviance_at(small.likelihood, blocks, small.estimate.theta)
    again *= _weight_ratio(large, small)
    if not np.isclose(again, statistics.deviance(small), rtol=1e-8, atol=1e-6 * small.family.scale):
        raise DataError(f"The models were fitted on different rows, outcomes or weights.{advice}")
    return pairs


def as_submodel(small: Model, large: Model, pairs: Source[tuple[Block, ...]]) -> Submodel:
    """Return the smaller model as constraints on the larger one, or refuse it as not nested.

    Least squares gives X₀ = X₁C, and offset₀ − offset₁ = X₁d. So the smaller model is θ = Cθ₀ + d,
    which is Rθ = Rd for the rows R with RC = 0. One generic θ₀ shows whether those fits are exact.
    """
    unit = large.family.unit

    def shift(a: Block, b: Block) -> Array:
        """The difference of offsets, in the unit of η."""
        first, second = (np.zeros(len(x)) if x.offset is None else x.offset for x in (a, b))
        return (first - second) / unit

    def products(pair: tuple[Block, ...]) -> tuple[object, Array]:
        a, b = pair
        cross = (b.X.sparse().T @ a.X.sparse()).toarray()
        return b.X.gram(np.ones(len(b))), np.c_[cross, b.X.tdot(shift(a, b))]

    gram, cross = pairs.total(products)
    coordinates = Cholesky(gram.matrix()).solve(cross)
    generic = generic_weights(small.basis.size) / small.basis.extent

    def misfit(pair: tuple[Block, ...]) -> list[float]:
        a, b = pair
        residual = a.X.dot(generic) + shift(a, b) - b.X.dot(coordinates @ np.r_[generic, 1])
        return [abs(residual).max(initial=0)]

    rounding = max(small.basis.rounding, large.basis.rounding)
    if max(pairs.total(misfit)) > max(1e-6, 100 * rounding):
        raise DataError(
            f"The models are not nested: {large.formula!r} doesn't contain {small.formula!r}."
        )
    extent = large.basis.extent
    span = coordinates[:, :-1] * extent[:, None]
    rows = null_space((span / np.linalg.norm(span, axis=0)).T).T
    rows = np.where(abs(rows) > 1e-11, rows, 0) * extent
    lifted = large.likelihood.expand_constraints(rows)
    return Submodel(large, lifted, np.resize(rows @ coordinates[:, -1] * unit, len(lifted)))
