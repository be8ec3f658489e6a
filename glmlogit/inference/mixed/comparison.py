"""Tests between nested fits, of which one or more are mixed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from glmlogit.errors import DataError, GlmError
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.refit import MixedRefitter
from glmlogit.inference import anova, nested, statistics
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.model import Model

Effect = tuple[frozenset[str], str]  # the grouping's columns, and the term


def compare_fits(models: Sequence[Model], test: str | None) -> pd.DataFrame:
    """Return each fit's test against the one before it.

    Laplace's error differs from model to model, but cancels far better against itself than against
    quadrature. So if one fit has it, those that don't are fitted again with it.
    """
    test = nested.common_test(models, test)
    by_laplace = any(isinstance(model, MixedModel) and model.points == 1 for model in models)
    names, deviances, logliks = [], [], []
    for model in models:
        again = by_laplace and isinstance(model, MixedModel) and model.points > 1
        rise = _rise_by_laplace(model) if again and isinstance(model, MixedModel) else 0.0
        names.append(f"{model.formula} (with points=1)" if again else model.formula)
        deviances.append(statistics.deviance(model) + 2 * rise)
        logliks.append(statistics.loglik(model) - rise)
    rows = [[np.nan] * 3]
    for pair in pairwise(zip(models, logliks, strict=True)):
        (small, lower), (large, higher) = sorted(pair, key=lambda x: statistics.rank(x[0]))
        rows.append(_compare(small, large, max(2 * (higher - lower), 0), test))
    table = pd.DataFrame(rows, pd.Index(names, name="model"), anova.COLUMNS)
    table.insert(0, "deviance", deviances)
    table.insert(0, "df_residual", [statistics.df_residual(model) for model in models])
    return table


def _rise_by_laplace(model: MixedModel) -> float:
    loss = Marginal.of(model.likelihood, model.rows(limiting=True))
    refit = MixedRefitter(lambda limiting: loss, model.estimate)
    return refit.unconstrained().rise


def _compare(small: Model, large: Model, statistic: float, test: str) -> list[float]:
    fixed = _fixed_part(small), _fixed_part(large)
    reduced = nested.as_submodel(*fixed, nested.shared_rows(*fixed))
    before, after = _covariances(small), _covariances(large)
    if not before <= after:
        raise DataError(
            f"The models are not nested: {large.formula!r} doesn't have all the random effects "
            f"of {small.formula!r}."
        )
    added = after - before
    df = len(reduced.rows) + len(added)
    if not df:
        return [0, np.nan, np.nan]
    if test != "lr":
        if added:
            raise GlmError("Random effects are tested by the likelihood ratio. Use test='lr'.")
        rows = large.likelihood.expand_constraints(reduced.rows)
        whole = anova.Submodel.zero(large, rows[:0])
        return anova.compare(anova.Submodel(large, rows, reduced.values), whole, test)
    p_value = special.chdtrc(df, statistic)
    if any(len(pair) == 1 for pair in added) and statistic > 1e-6:
        # A new variance is estimated as 0 half of the time (Self and Liang). With several new
        # ones this p-value is too large, if anything.
        p_value = (p_value + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2
    return [df, statistic, p_value]


def _covariances(model: Model) -> set[frozenset[Effect]]:
    """Return the pairs of effects that have a covariance. A variance is a pair of one."""
    if not isinstance(model, MixedModel):
        return set()
    effects = [(frozenset(f.columns), name) for f in model.random.factors for name in f.names]
    entries = zip(*model.likelihood.parameters.entries, strict=True)
    return {frozenset([effects[j], effects[k]]) for j, k in entries}


def _fixed_part(model: Model) -> Model:
    """Return the model without its random effects, whose rows and columns can be compared."""
    if not isinstance(model, MixedModel):
        return model
    size, limit = model.likelihood.parameters.fixed, model.estimate.limit
    if limit:
        limit = replace(limit, direction=limit.direction[:size], span=limit.span[:size])
    estimate = replace(model.estimate, theta=model.estimate.theta[:size], inverse=None, limit=limit)
    likelihood = model.likelihood.fixed
    fixed = Model(
        model.formula,
        model.options,
        model.recipe,
        likelihood,
        estimate,
        model.row_counts,
        model.data,
    )
    blocks = model.data.rows.tables.view(partial(model.recipe.block, model.basis))
    deviance = statistics.deviance_at(likelihood, blocks.view(fixed.remaining), estimate.theta)
    fixed.remember(deviance, statistics.deviance)
    return fixed
