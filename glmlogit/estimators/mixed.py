"""Maximum likelihood for a mixed model. A plain fit first finds aliasing and separation."""

from dataclasses import replace

import numpy as np

from glmlogit.call import Call
from glmlogit.compute.linalg import Array, Subspace
from glmlogit.design import random
from glmlogit.design.prepare import FitData
from glmlogit.design.random import RandomRows
from glmlogit.errors import DataError
from glmlogit.estimators import likelihood as plain
from glmlogit.fitting.mixed.estimate import Maximum, maximise
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.modes import Mode
from glmlogit.fitting.mixed.start import starting_values
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.inference.mixed import checks, comparison  # noqa: F401  (registers its test)
from glmlogit.inference.mixed.model import MixedModel, gather
from glmlogit.inference.mixed.recipe import GroupEffects
from glmlogit.likelihoods.mixed import MixedLikelihood
from glmlogit.model import Model
from glmlogit.options import Options


def applies_to(call: Call) -> bool:
    return call.options.function == "mixed"


def estimate(formula: str, data: FitData, options: Options) -> Model:
    if options.sampling_weights and options.has_likelihood:
        raise DataError(
            "The weights can't be counts of observations, and a mixed model takes no sampling "
            "weights. Use gl.glm with cluster=, or pass vcov='model' to take them as counts."
        )
    checks.check_options(options)
    checks.check_size(data)
    rows = random.learn(data.recipe, data.rows.tables)
    points = checks.points_for(options.points, rows.design)
    checks.check_groups(data, rows)
    start = plain.estimate(formula, data, options)
    likelihood = MixedLikelihood.around(start.single("A random effect"), rows.design.blocks)
    limit = _padded(start.estimate.limit, likelihood.size)
    fitted = gather(start.data.rows.blocks, rows.Z, rows.groupings, likelihood, limit)
    beta = start.estimate.theta
    if len(fitted.response.y):
        checks.check_outcomes(likelihood, fitted, rows.design)
        loss = Marginal.of(likelihood, fitted)
        del fitted  # the parts have their own copy
        theta = starting_values(loss.parts, loss.family, loss.parameters, beta)
        held = limit.held(loss.extent) if limit else np.zeros(len(theta), bool)
        found = maximise(loss, Subspace.holding(theta, held), points)
        modes = loss.modes_near(found.theta)
        likelihood = replace(likelihood, family=loss.family_at(found.theta))
        deviance = _deviance(loss, found, modes)
    else:  # separation has settled every row
        theta = np.pad(beta, (0, likelihood.size - len(beta)))
        found = Maximum(theta, 0.0, np.zeros((len(theta),) * 2), points or 1, [0.0], True)
        modes = []
        deviance = 0.0

    model = MixedModel(
        formula=formula,
        options=options,
        recipe=data.recipe,
        likelihood=likelihood,
        estimate=Optimum(
            found.theta, found.value, found.covariance, found.converged, found.trace, limit
        ),
        row_counts=data.row_counts,
        training=start.data,
        random=rows.design,
        points=found.points,
        effects=_effects(rows, modes, likelihood.parameters.root(found.theta)),
        deviance=deviance,
        identified=found.identified,
    )
    model = replace(model, training=model.for_groups("own").training)
    return replace(model, notes=list(checks.warnings_of(model, found)))


def _padded(limit: RecessionDirection | None, size: int) -> RecessionDirection | None:
    """Return the limit in all of θ. It moves no variance."""
    if limit is None:
        return None
    padding = 0, size - len(limit.direction)
    span = np.pad(limit.span, (padding, (0, 0)))
    return replace(limit, direction=np.pad(limit.direction, padding), span=span)


def _deviance(loss: Marginal, found: Maximum, modes: list[Mode]) -> float:
    """Return twice the log-likelihood's shortfall from that of a perfect fit without groups."""
    deviance = 2 * found.value
    for mode in modes:
        family = mode.model.family
        response = mode.model.part.response
        if loss.parameters.overdispersed:
            deviance -= 2 * mode.model.negative_binomial.loss_of_counts(response)
        if not (family.predicts_probability and response.y.dtype == bool):  # or the two are equal
            deviance += family.deviances(mode.eta, response).sum() - 2 * mode.loss.sum()
    return float(deviance)


def _effects(rows: RandomRows, modes: list[Mode], root: Array) -> tuple[GroupEffects, ...]:
    """Return the groups' modes. One whose rows were all separated has its prior distribution."""
    by_part = [(mode.model.part.levels, mode.effects()) for mode in modes]
    design = rows.design
    found = []
    for f, (factor, terms) in enumerate(zip(design.factors, design.slices, strict=True)):
        means = np.zeros((factor.count, len(factor.names)))
        covariances = np.tile(root[terms] @ root[terms].T, (factor.count, 1, 1))
        for levels, effects in by_part:
            means[levels[f]], covariances[levels[f]] = effects[f]
        variance = np.einsum("kj,gkl,lj->gj", factor.scaling, covariances, factor.scaling)
        found.append(GroupEffects(rows.labels[f], means @ factor.scaling, np.sqrt(abs(variance))))
    return tuple(found)
