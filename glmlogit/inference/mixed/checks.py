"""What a mixed model refuses, and what it warns of."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from glmlogit.design.prepare import FitData
from glmlogit.design.random import RandomDesign, RandomRows
from glmlogit.errors import (
    BoundaryWarning,
    ConvergenceWarning,
    DataError,
    DataWarning,
    FormulaError,
    GlmError,
    counted,
    described,
)
from glmlogit.fitting.mixed.estimate import MAX_POINTS, Maximum
from glmlogit.fitting.mixed.parts import MixedRows
from glmlogit.inference.mixed import variances
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.likelihoods.mixed import MixedLikelihood
from glmlogit.options import Options

FEW_GROUPS = 5
LAPLACE_SCALE = 10.0  # a standard deviation of η at which nearly every group has one outcome
MAX_FIXED = 1_000  # each group has a score for every coefficient
BYTES_A_ROW = 400  # beside three copies of the design's columns
ONE_ROW_EACH = (
    "{!r} has a different group in each row. One outcome of 0 or 1 says nothing of its own "
    "variance, so the random effect can't be estimated. Leave it out, or use gl.glm."
)


def check_options(options: Options) -> None:
    """Refuse what a mixed model can't take, before any data is read."""
    family = options.model_family()
    points = options.points
    if family.estimates_dispersion or not family.has_leverage:
        raise GlmError(
            f"A mixed model is binomial, Poisson or negative binomial, not {family.label}: a "
            "dispersion or several classes would need other methods. For a measured outcome, use "
            "gl.glm with cluster=, or a linear mixed model such as statsmodels' MixedLM."
        )
    if family.bounds != (None, None) or not family.link.log_concave:
        raise GlmError(
            f"A mixed model can't have the {family.link_name} link, under which a normal random "
            "effect leaves the range of the mean or has several modes. Use the default link; "
            "marginal_effects() gives differences and ratios."
        )
    if options.penalty or options.method != "ml":
        raise GlmError("A mixed model is fitted by maximum likelihood, without a penalty.")
    if options.robust or not options.has_likelihood:
        raise GlmError(
            "A mixed model has its own errors, which allow for the groups. It takes no vcov=, "
            "cluster= or survey design. For robust errors, use gl.glm with cluster=."
        )
    is_count = isinstance(points, Integral) and not isinstance(points, bool) and int(points) > 0
    if not (points is None or is_count):
        raise GlmError(f"points={described(points)} must be a whole number from 1 up, or None.")


def check_size(data: FitData) -> None:
    spec = data.recipe.spec
    size = data.basis.size
    rows = data.row_counts.rows
    if not spec.formula.random:
        raise FormulaError(
            "The formula has no random effect. Add one, as in 'y ~ x + (1 | site)', or use gl.glm."
        )
    if spec.formula.absorbed:
        raise FormulaError(
            "A mixed model can't absorb factors after a |. Make each a term, or a random effect."
        )
    if size > MAX_FIXED:
        raise DataError(
            f"The model has {size:,} fixed coefficients, and a mixed model's limit is "
            f"{MAX_FIXED:,}. A factor of many levels can be a random effect instead: (1 | f)."
        )
    layout = data.basis.layout
    needed = (BYTES_A_ROW + 30 * (len(layout.dense) + len(layout.pieces))) * rows
    data.rows.blocks.check_room(needed, "A mixed model")


def points_for(points: int | None, design: RandomDesign) -> int | None:
    """Return the number of points to use, or None for as many as are needed."""
    most = MAX_POINTS.get(len(design.blocks)) if len(design.factors) == 1 else None
    if most is None:
        if points not in (None, 1):
            raise GlmError(
                f"points={points} needs one grouping with one or two random terms. Larger "
                "structures are fitted by Laplace's approximation: leave points= out."
            )
        return 1
    if points is not None and points > most:
        raise GlmError(f"points={points} is past the limit of {most:,} for this model.")
    return None if points is None else int(points)


def check_groups(data: FitData, rows: RandomRows) -> None:
    for factor in rows.design.factors:
        if factor.count == 1:
            raise DataError(
                f"{factor.name!r} has only one group in the fitted rows, so it has no variance."
            )
        if factor.count == data.row_counts.rows and data.recipe.outcome.has_labels:
            raise DataError(ONE_ROW_EACH.format(factor.name))


def check_outcomes(likelihood: MixedLikelihood, rows: MixedRows, design: RandomDesign) -> None:
    """Refuse groups that all have one outcome, whose likelihood rises with the variance forever."""
    if not likelihood.family.predicts_probability:
        return
    response = rows.response
    trials = 1 if response.trials is None else response.trials
    for factor, grouping in zip(design.factors, rows.groupings, strict=True):
        events, others = (
            np.bincount(grouping.codes, counts, grouping.levels)
            for counts in (response.y, trials - response.y.astype(float))
        )
        if (events + others).max() <= 1:
            raise DataError(ONE_ROW_EACH.format(factor.name))
        if "Intercept" in factor.names and not (events * others).any():
            raise DataError(
                f"Every group of {factor.name!r} has the same outcome in all its rows, so the "
                "variance between groups has no finite estimate. Fit one row for each group with "
                "gl.glm, or use cluster=."
            )


def _is_past_laplace(model: MixedModel) -> bool:
    scales = model.estimate.theta[model.likelihood.parameters.random]
    return model.family.predicts_probability and bool(abs(scales).max() > LAPLACE_SCALE)


def warnings_of(model: MixedModel, found: Maximum) -> Iterator[Warning]:
    for factor in model.random.factors:
        if factor.count < FEW_GROUPS:
            yield DataWarning(
                f"{factor.name} has only {counted(factor.count, 'group')}, too few to estimate a "
                "variance, so the intervals may be too narrow.\nConsider a fixed factor instead."
            )
    if found.diverges:
        yield ConvergenceWarning(
            "A variance grows without end, since the groups' effects can predict the outcome "
            "perfectly."
        )
    elif found.converged and not found.identified:
        yield ConvergenceWarning(
            "The data can't tell the variances apart, so their estimates are arbitrary.\n"
            "A random slope needs a column that varies within groups, and two groupings must "
            "differ. Use fewer random terms."
        )
    elif not found.enough_points:
        yield ConvergenceWarning(
            f"The variance is so large that {found.points:,} quadrature points are not enough, so "
            "the last digits of the estimates are uncertain."
        )
    elif found.points == 1 and _is_past_laplace(model):
        yield DataWarning(
            "The variance is so large that Laplace's approximation can be far off, and the "
            "estimates too large.\nWith one grouping and up to two terms, quadrature is exact."
        )
    on_boundary = found.converged and not found.theta[model.likelihood.parameters.scales].all()
    if on_boundary and (clauses := " and ".join(variances.boundaries(model))):
        yield BoundaryWarning(
            f"On the boundary: {clauses}. The standard errors take that as known.\n"
            "The estimates are right, but the data may not support so many random terms."
        )
