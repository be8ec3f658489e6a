"""The sections that exact prediction needs: "design" and "estimate"."""

from typing import Any

import numpy as np

from glmlogit.design.basis import WorkingBasis
from glmlogit.design.layout import lay_out
from glmlogit.fitting.boundary import Boundary
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.formula.coding import Coding
from glmlogit.inference.covariance import Covariance, covariance, estimated, model_df, support
from glmlogit.inference.covariance.effective_sample import EffectiveSample
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model
from glmlogit.storage.document import Field, compressed


def write_design(design: WorkingBasis) -> dict[str, Any]:
    return {
        "centres": design.centre,
        "extents": design.raw_extent,
        "mixes": design.mixes,
        "working_to_stored": compressed(design.basis),
        "working_to_model": compressed(design.to_model),
        "aliased": design.aliased,
        "dependencies": compressed(design.null),
        "tie_tolerance": design.rounding,
    }


def read_design(stored: Field, coding: Coding) -> WorkingBasis:
    layout, columns = lay_out(coding), len(coding.names)
    raw, mixes = layout.size, []
    for mix in stored["mixes"].each(lambda mix: mix):
        mixes.append(mix.array(None, raw))
        raw += len(mixes[-1])
    aliased = stored["aliased"].each(lambda column: column.whole(columns))
    size = columns - len(aliased)

    def matrix(key: str, height: int, width: int, needed: bool) -> Any:
        return stored[key].sparse(height, width) if needed or stored[key].value else None

    return WorkingBasis(
        layout,
        centre=stored["centres"].array(len(layout.dense)),
        raw_extent=stored["extents"].array(raw),
        basis=matrix("working_to_stored", raw, size, raw != size or bool(mixes)),
        to_model=matrix("working_to_model", columns, size, bool(aliased or mixes)),
        mixes=tuple(mixes),
        aliased=np.array(aliased, int),
        null=matrix("dependencies", columns, len(aliased), bool(aliased)),
        rounding=stored["tie_tolerance"].number(),
    )


def write_estimate(model: Model) -> dict[str, Any]:
    estimate, limit = model.estimate, model.estimate.limit
    return {
        "parameters": estimate.theta,
        "covariance": None if model.penalty else covariance(model),
        "robust": _write_support(support(model)) if is_robust(model) else None,
        "penalty": model.penalty.strength,
        "objective": estimate.value,
        "trace": estimate.trace,
        "converged": bool(estimate.converged),
        "on_boundary": estimate.boundary is not None,
        "limit": limit
        and {"direction": limit.direction, "free": compressed(limit.span), "signs": limit.signs},
    }


def is_robust(model: Model) -> bool:
    return model.options.robust and not model.penalty


def _write_support(found: EffectiveSample) -> dict[str, Any]:
    return {
        "df": found.df,
        "lone_directions": compressed(found.lone) if found.lone.size else None,
        "effective_clusters": found.effective,
        "model_covariance": found.model_covariance,
    }


def _read_support(stored: Field, model: Model) -> EffectiveSample:
    size, df = model.likelihood.size, stored["df"].number()
    lone = stored["lone_directions"].maybe(lambda field: field.sparse(size, None).toarray())
    found = EffectiveSample.even(model, df) if lone is None else EffectiveSample(df, lone)
    if stored["effective_clusters"].value is None:
        return found
    effective = stored["effective_clusters"].array(len(model.names), finite=False)
    return EffectiveSample(df, found.lone, effective, stored["model_covariance"].array(size, size))


def read_covariance(stored: Field, clusters: Field, model: Model) -> None:
    """Give a loaded model the covariance that it can't compute. A ridge fit has none."""
    if model.penalty:
        return
    size, names = model.likelihood.size, model.options.cluster or ()
    matrix = stored["covariance"].array(size, size, finite=False)
    counts = dict(zip(names, clusters.each(Field.whole, len(names)), strict=True))
    found = EffectiveSample.even(model, model_df(model))
    if is_robust(model):
        found = _read_support(stored["robust"], model)
    model.remember(Covariance(matrix, found, counts), estimated)


def read_estimate(stored: Field, likelihood: Likelihood) -> Optimum:
    """The inverse information is left out: all that uses it needs the rows too."""
    theta = stored["parameters"].array(likelihood.size)

    def read_limit(limit: Field) -> RecessionDirection:
        return RecessionDirection(
            limit["direction"].array(len(theta)),
            limit["free"].sparse(len(theta), None).toarray(),
            limit["signs"].array(len(likelihood.coefficients(theta)), finite=False),
        )

    on_boundary = stored["on_boundary"].flag()
    bounded = likelihood.family.bounds != (None, None)
    stored["on_boundary"].check(bounded or not on_boundary, "false for this link")
    return Optimum(
        theta,
        value=stored["objective"].number(),
        inverse=None,
        converged=stored["converged"].flag(),
        trace=list(stored["trace"].each(Field.number)),
        limit=stored["limit"].maybe(read_limit),
        boundary=Boundary(theta, theta) if on_boundary else None,
    )
