"""Tests between nested fits, of which one or more are mixed."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from glmlogit.errors import DataError, DataWarning, GlmError, warn
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.refit import MixedRefitter
from glmlogit.fitting.objectives import Loss
from glmlogit.inference import anova, nested, statistics
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.model import Model

Effect = tuple[frozenset[str], str]  # the grouping's columns, and the term


@nested.compare_pair.register
def compare(kind: MixedModel, small: Model, large: Model, test: str, largest: Model) -> list[float]:
    """Return df, statistic and p-value."""
    before, after = _covariances(small), _covariances(large)
    if not before <= after:
        raise DataError(
            f"The models are not nested: {large.formula!r} doesn't have all the random effects "
            f"of {small.formula!r}."
        )
    fixed = _fixed_part(small), _fixed_part(large)
    reduced = nested.as_submodel(*fixed, nested.shared_rows(*fixed))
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
    statistic = max(2 * (_loglik(large, beside=small) - _loglik(small, beside=large)), 0)
    p_value = special.chdtrc(df, statistic)
    if any(len(pair) == 1 for pair in added) and statistic > 1e-6:
        # A new variance is estimated as 0 half of the time (Self and Liang). With several new
        # ones this p-value is too large, if anything.
        p_value = (p_value + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2
    return [df, statistic, p_value]


def _loglik(model: Model, beside: Model) -> float:
    """Laplace's error mostly cancels between two fits, but only if both have it."""
    loglik = statistics.loglik(model)
    if not (isinstance(model, MixedModel) and isinstance(beside, MixedModel)):
        return loglik
    if model.points == 1 or beside.points > 1:
        return loglik
    warn(
        DataWarning(
            f"For the test, {model.formula!r} was fitted again with points=1, so that both fits "
            "have the same approximation. The statistic is then not the difference of deviances."
        )
    )
    loss = Marginal.of(model.likelihood, model.rows(limiting=True))
    return loglik - MixedRefitter(lambda limiting: loss, model.estimate).unconstrained().rise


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
    size = model.likelihood.parameters.fixed
    limit = model.estimate.limit
    if limit:
        limit = replace(limit, direction=limit.direction[:size], span=limit.span[:size])
    estimate = replace(model.estimate, theta=model.estimate.theta[:size], inverse=None, limit=limit)
    likelihood = model.likelihood.fixed
    blocks = model.data.rows.tables.view(partial(model.recipe.block, model.basis))
    data = replace(model.data, rows=replace(model.data.rows, blocks=blocks, compact=blocks))
    fixed = Model(
        model.formula, model.options, model.recipe, likelihood, estimate, model.row_counts, data
    )
    loss = Loss(likelihood, fixed.remaining_blocks).value(estimate.theta)
    return replace(fixed, estimate=replace(estimate, value=loss))
