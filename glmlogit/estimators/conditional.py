"""Maximum conditional likelihood, for matched sets."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.call import Call
from glmlogit.compute.sums import Memory
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import FitData
from glmlogit.design.sets import SetBlock, gathered, split, within_sets
from glmlogit.errors import DataError, counted, listing
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.frame.groups import number_groups
from glmlogit.inference.conditional import ConditionalModel
from glmlogit.likelihoods.conditional import ConditionalLikelihood, SetCounts
from glmlogit.model import Model
from glmlogit.options import Options


def applies_to(call: Call) -> bool:
    return bool(call.options.strata)


def estimate(formula: str, data: FitData, options: Options) -> Model:
    control = FitControl(data.row_counts.rows, options.solver, options.progress)
    loss, optimum = fit(_loss(data, options), control)
    blocks = data.rows.blocks.view(partial(Block.with_basis, basis=loss.likelihood.basis))
    return ConditionalModel(
        formula=formula,
        options=options,
        recipe=data.recipe,
        likelihood=loss.likelihood,
        estimate=optimum,
        row_counts=data.row_counts,
        training=replace(data, rows=replace(data.rows, blocks=blocks, compact=loss.blocks)),
    )


def _loss(data: FitData, options: Options) -> Loss:
    """Return the loss of the sets that have both a case and a control."""
    outcome = data.recipe.outcome
    if not outcome.has_labels:
        raise DataError(
            "A conditional fit needs a row for each case and each control, with an outcome of two "
            "values. Repeat the rows of a table of counts: data.loc[data.index.repeat(counts)]."
        )
    whole = gathered(data.rows.blocks, data.row_counts.rows, data.basis.layout.size)
    every_set = within_sets(whole, number_groups(data.rows.tables, options.strata)[0])
    block = every_set.informative()
    if not len(block):
        raise DataError(
            f"None of the {counted(len(every_set.cases), 'set')} of {listing(options.strata)} has "
            "both a case and a control. Name the column that the members of a matched set share."
        )
    likelihood = ConditionalLikelihood(
        options.model_family(),
        data.basis,
        outcome.totals,
        has_offset=block.offset is not None,
        strata=options.strata,
        counts=_counts(every_set, block),
    )
    return Loss(likelihood, Memory(list(split(block)))).with_basis(_scaled(data.basis, block))


def _counts(every_set: SetBlock, mixed: SetBlock) -> SetCounts:
    varies = mixed.sets.sum(np.count_nonzero(mixed.X.dense, axis=0)) > 0
    return SetCounts(
        total=len(every_set.cases),
        without_case=int(np.sum(every_set.cases == 0)),
        without_control=int(np.sum(every_set.cases == every_set.sets.sizes)),
        concordant=int(np.sum(~varies)),
    )


def _scaled(basis: WorkingBasis, block: SetBlock) -> WorkingBasis:
    """Return the basis with each column's extent taken from its differences within sets."""
    extent = abs(block.X.dense).max(axis=1)
    return replace(basis, raw_extent=np.where(extent > 0, extent, basis.raw_extent))
