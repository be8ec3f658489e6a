"""Leverages and the errors of predictions, in which the effects' own uncertainty counts.

X̃ is orthogonal to Z, so a row's η has the variance φ·(x̃ᵀI⁻¹x̃ + zᵀ(ZᵀWZ)⁻z).
"""

from collections.abc import Callable

import numpy as np

from glmlogit.compute.elimination import MAX_DENSE
from glmlogit.compute.groupings import connected_sets, joined_columns
from glmlogit.compute.linalg import Array
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import GlmError
from glmlogit.inference import statistics, wald
from glmlogit.inference.absorbed.model import AbsorbedModel, within
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.estimates import Errors


def _effect_variances(model: AbsorbedModel) -> Callable[[DesignMatrix], Array]:
    """Return the function that gives zᵀ(ZᵀWZ)⁻z for each row of a block."""
    effects = model.elimination
    Z = effects.design
    sizes = joined_columns(connected_sets(Z.groupings), Z.groupings)
    if sizes @ sizes > MAX_DENSE**2:
        raise GlmError(
            f"Leverages and the limits of predictions allow {MAX_DENSE:,} connected levels beside "
            f"those of the largest absorbed factor, and this model has {effects.rest:,}."
        )
    return lambda X: effects.variances(within(X).levels)


@statistics.leverages.register
def _leverages(model: AbsorbedModel, inverse: Array | None = None) -> Callable[[Block], Array]:
    likelihood = model.likelihood
    theta = model.estimate.theta
    form = model.basis.raw_form(statistics.inverse_information(model))
    of_effects = _effect_variances(model)

    def of_block(block: Block) -> Array:
        variances = block.X.quadratic(form) + of_effects(block.X)
        return likelihood.working_weights(block, theta) * variances

    return of_block


@wald.row_errors.register
def _row_errors(model: AbsorbedModel) -> Callable[[DesignMatrix], Errors]:
    if not kind_of(model).trusts_likelihood:
        raise GlmError(
            "A prediction rests on its own levels' fixed effects, which have no robust errors. "
            "For limits, use marginal_means(), or fit with vcov='model' and no cluster=."
        )
    of_slopes = wald.row_errors.dispatch(object)(model)
    of_effects = _effect_variances(model)
    phi = statistics.dispersion(model)

    def of_rows(X: DesignMatrix) -> Errors:
        errors = of_slopes(X)
        variances = errors.std_error**2 + phi * of_effects(X)
        return Errors(np.sqrt(variances), errors.df)

    return of_rows
