"""GEE: the fit of independent rows, continued under an exchangeable correlation."""

from dataclasses import replace

import numpy as np

from glmlogit.call import Call
from glmlogit.compute.records import converted
from glmlogit.design.prepare import FitData
from glmlogit.errors import BoundaryWarning, DataError
from glmlogit.estimators import likelihood
from glmlogit.fitting import gee
from glmlogit.inference.covariance.exchangeable import whole_clusters
from glmlogit.inference.gee import GeeModel
from glmlogit.model import Model
from glmlogit.options import Options


def applies_to(call: Call) -> bool:
    return call.options.correlation is not None


def estimate(formula: str, data: FitData, options: Options) -> Model:
    """Aliased columns, separated rows and a negative binomial's θ stay as in the first fit."""
    model = converted(likelihood.estimate(formula, data, options), GeeModel)
    start = model.estimate
    if start.boundary:
        raise DataError(
            f"Some fitted values lie on the edge of the {model.family.link_name} link's range, "
            "where GEE has no solution. Use the default link or, for risk ratios, family='poisson'."
        )
    clusters = whole_clusters(model)
    if max(clusters.map(lambda part: part.rows.sets.sizes.max()), default=0) < 2:
        if start.limit:
            return replace(model, estimate=replace(start, correlation=np.nan))
        raise DataError(
            f"No two rows share a value of cluster={options.cluster[0]!r}, so there is no "
            "correlation to estimate. Name the column that repeats, or leave out correlation=."
        )
    try:
        return replace(model, estimate=gee.solve(model.single("GEE"), clusters, start))
    except gee.OutOfRangeError as error:
        notes = [*model.notes, _out_of_range(error)]
        return replace(model, estimate=replace(start, correlation=0.0), notes=notes)


def _out_of_range(error: gee.OutOfRangeError) -> BoundaryWarning:
    return BoundaryWarning(
        f"The exchangeable correlation was estimated as {error.alpha:.3g}, outside the range that "
        f"these clusters allow ({error.lowest:.3g} to 1), so the working correlation is 0.\n"
        "The estimates and errors are those of cluster= alone, and are valid. One correlation "
        "doesn't describe these clusters, as when their sizes differ widely or the outcome "
        "hardly varies within them."
    )
