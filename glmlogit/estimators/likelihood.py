"""Maximum likelihood, with or without a penalty, for rows that are independent."""

from dataclasses import replace

from glmlogit.call import Call
from glmlogit.design.prepare import FitData
from glmlogit.fitting import tuning
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.shrinkage import penalty_for
from glmlogit.likelihoods import likelihood_for
from glmlogit.model import Model
from glmlogit.options import Options


def applies_to(call: Call) -> bool:
    return True


def estimate(formula: str, data: FitData, options: Options) -> Model:
    loss = _loss(data, options)
    control = FitControl(data.row_counts.rows, options.solver, options.progress)
    search = None
    if isinstance(options.penalty, str):
        search = tuning.choose_penalty(data, loss, control)
        if loss.likelihood.family.estimates_shape:
            # The information, and so the best penalty, depends on the shape: search again at it.
            family = fit(search.loss, search.control)[0].likelihood.family
            search = tuning.choose_penalty(data, loss.with_family(family), control)
        loss = search.loss
        control = search.control
    if data.rows.compact is not data.rows.blocks:
        control = replace(control, rows=data.rows.compact.total(len))
    loss, optimum = fit(loss, control)
    if loss.likelihood.basis is not data.basis:
        data = replace(data, rows=data.rows.with_basis(loss.likelihood.basis, loss.blocks))
    return Model(
        formula=formula,
        options=options,
        recipe=data.recipe,
        likelihood=loss.likelihood,
        estimate=optimum,
        row_counts=data.row_counts,
        training=data,
        penalty=loss.penalty,
        notes=search.notes if search else [],
        search=search.table if search else None,
    )


def _loss(data: FitData, options: Options) -> Loss:
    likelihood = likelihood_for(
        options.model_family(), data.recipe, data.basis, data.row_counts.rows, options.reference
    )
    penalty = penalty_for(options.method, options.penalty, options.standardised, options.l1_ratio)
    return Loss(likelihood, data.rows.compact, penalty.for_columns(data.rows.compact))
