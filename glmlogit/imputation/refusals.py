"""What imputation can't do validly, and why."""

import itertools
from collections.abc import Sequence

import numpy as np

from glmlogit.data.columns import Columns
from glmlogit.errors import DataError, GlmError, counted, listing
from glmlogit.formula.names import columns_of
from glmlogit.frame.specification import Specification
from glmlogit.imputation.predictors import Predictor
from glmlogit.imputation.sample import groupings
from glmlogit.model import Model
from glmlogit.options import Options

MAX_LEVELS = 50  # of an incomplete factor
MAX_REGRESSORS = 500
MAX_PARAMETERS = 2_000  # in the model of one factor
MIN_OBSERVED = 10
COLLINEAR = 1e-10  # an eigenvalue of the correlation matrix


def obstacle(options: Options, spec: Specification) -> str | None:
    """Return why this kind of fit can't be imputed, if it can't."""
    if options.penalty:
        return "Rubin's rules need standard errors, and a penalised fit has none."
    if spec.counts_classes:
        return "it needs one row for each observation, and not counts of classes."
    if options.weights is not None and not options.sampling_weights:
        return (
            "a row with a weight stands for several observations, whose missing values differ. "
            "Repeat each row by its count, give binomial totals as trials=, or give sampling "
            "weights as survey=gl.Survey(weights=...)."
        )
    if len(groupings(spec)) > 1 or spec.random_variables or spec.roles.strata:
        return (
            "it allows for one set of clusters or groups, and not for several, for random slopes "
            "or for matched sets. Write a grouping with few levels as a factor. Or impute with a "
            "simpler model, and use gl.pool([gl.glm(...) for data in simpler.imputations])."
        )
    return None


def check_call(options: Options, spec: Specification) -> None:
    if reason := obstacle(options, spec):
        raise GlmError(f"This fit can't impute its missing values: {reason}")


def check_outcome(pilot: Model) -> None:
    outcome = pilot.recipe.outcome
    if outcome.has_labels and not outcome.several_classes and not pilot.family.predicts_probability:
        raise GlmError(
            f"A {pilot.family.label} model is not the likelihood of a yes-or-no outcome, so it "
            "can't guide imputation. Impute with the logistic model, and then use "
            "gl.pool([gl.glm(...) for data in logistic.imputations])."
        )


def check_terms(spec: Specification, incomplete: Sequence[Predictor]) -> None:
    """Refuse a column whose missing values a term gives a meaning, as `is.na` and `fillna` do."""
    for x, node in itertools.product(incomplete, spec.formula.variables):
        asks = (n for n in node.walk() if n.calls("is.na", "notna", "fillna"))
        if x.name in columns_of(*asks):
            raise GlmError(
                f"{node.text} gives the missing values of {x.name!r} a meaning, which imputing "
                "them would change. Leave out that term, or compute it as a column first."
            )


def check_columns(predictors: Sequence[Predictor]) -> None:
    incomplete = [x for x in predictors if len(x.gaps)]
    regressors = 1 + sum(x.width for x in predictors)
    if regressors > MAX_REGRESSORS:
        widest = max(predictors, key=lambda x: x.width)
        raise DataError(
            f"Imputation takes up to {MAX_REGRESSORS:,} columns and levels, and this model has "
            f"{regressors:,}, of which {widest.name!r} has {widest.width:,}."
        )
    for x in incomplete:
        _check_column(x, regressors - x.width)
    for a, b in itertools.combinations(incomplete, 2):
        if not ((a.codes >= 0) & (b.codes >= 0)).any():
            raise DataError(
                f"No row has both {a.name!r} and {b.name!r}, so the data can't tell their "
                "effects apart. Leave one out."
            )


def _check_column(x: Predictor, regressors: int) -> None:
    observed = int((x.unit_codes >= 0).sum())
    unit = "cluster" if x.is_shared else "row"
    least = max(MIN_OBSERVED, regressors + 2)
    if observed < least and observed < len(x.unit_codes):  # or each cluster fills its own gaps
        raise DataError(
            f"{x.name!r} is observed in {counted(observed, unit)}, and a model to impute it from "
            f"the other columns needs at least {least}. Leave it out."
        )
    if len(x.donors) < 2:
        raise DataError(
            f"{x.name!r} has only one value where it is observed. If a blank stands for another "
            "value, such as 'no', fill that in first."
        )
    if x.is_categorical and (x.width >= MAX_LEVELS or x.width * regressors > MAX_PARAMETERS):
        raise DataError(
            f"{x.name!r} has {len(x.donors):,} levels, too many to impute from {regressors:,} "
            "columns. Merge some, or leave out the rows that lack it."
        )


def check_independent(predictors: Sequence[Predictor]) -> None:
    """Refuse an incomplete column that others determine.

    Its imputed values would break the tie by chance, and an aliased term would get an estimate.
    """
    complete = np.logical_and.reduce([x.codes >= 0 for x in predictors])
    Z = np.vstack([x.regressors(x.codes[complete]) for x in predictors])
    if Z.shape[1] < len(Z) + MIN_OBSERVED:
        return
    owners = np.repeat(np.arange(len(predictors)), [x.width for x in predictors])
    # Levels with few rows can coincide by chance.
    varies = (np.median(Z, axis=1, keepdims=True) != Z).sum(axis=1) >= MIN_OBSERVED
    if varies.sum() < 2:
        return
    spectrum, axes = np.linalg.eigh(np.corrcoef(Z[varies]))
    is_tied = (abs(axes[:, spectrum < COLLINEAR]) > 1e-4).any(axis=1)
    tied = [predictors[j] for j in np.unique(owners[varies][is_tied])]
    if any(len(x.gaps) for x in tied):
        raise DataError(
            f"The columns {listing([x.name for x in tied])} are collinear where they are observed, "
            "and imputing them would hide that. Fill in what follows from the others, and leave "
            "one of them out."
        )


def check_finite(predictors: Sequence[Predictor], table: Columns) -> None:
    for x in predictors:
        if (infinite := np.isinf(x.numbers)).any():
            where = table.cite(infinite[x.codes] & (x.codes >= 0), [x.name])
            raise DataError(
                f"Column {x.name!r} has infinite values: {where}. Correct them, or set them to "
                "NaN to have them imputed."
            )


def check_auxiliary(names: Sequence[str], spec: Specification) -> None:
    if own := [name for name in names if name in columns_of(spec.formula.outcome)]:
        raise GlmError(f"Leave the outcome {listing(own)} out of auxiliary=: it is always used.")
