"""The notes on how a fit was made, for its summary and for the footnotes of its tables.

A new kind of model, covariance or penalty needs no change here. Each gives its own sentences, in
`Likelihood.notes`, `Model.statements`, `covariance.description` and `Penalty.description`.
"""

from collections.abc import Iterator

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.sections import shown_profiles
from glmlogit.errors import counted, having, listing
from glmlogit.formula.names import columns_of
from glmlogit.frame.rows import missing_by_column
from glmlogit.frame.specification import GIVEN_AS_VALUES
from glmlogit.imputation.refusals import obstacle
from glmlogit.inference import coefficients, covariance, shape
from glmlogit.inference.counts import exposure
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model, flat_names
from glmlogit.report import numbers
from glmlogit.report.caveats import Note
from glmlogit.report.wording import PLAIN, Wording

EFFECTS = "effects"  # in place of a method: Wald's, with no profile of any estimate
CONTRASTS = "contrasts"  # in place of a method: what `contrast` does
NO_INTERVALS = "none"  # in place of a method, for a table whose intervals are not the fit's
MANY_DROPPED = 0.1  # of the rows
UNEVEN_RANGES = 20  # a column so much narrower than another is penalised 400 times as hard


def of(
    model: Model, method: str | None, with_dropped: bool = True, wording: Wording = PLAIN
) -> list[Note]:
    named = wording.grouping
    of_kind = model.likelihood.notes(wording.outcome(model), wording.classes(model), named)
    return [
        *_references(model),
        *map(Note.for_both, of_kind),
        *(Note(*texts) for texts in model.statements(named)),
        *_shape(model),
        *_offset(model, wording),
        *_subset(model),
        *map(Note.for_both, dropped(model, wording) if with_dropped else ()),
        *_imputation_advice(model),
        *map(Note.for_both, covariance.description(model, named)),
        *_penalty(model, wording),
        *_intervals(model, method),
    ]


def for_readers(model: Model, method: str | None, wording: Wording) -> list[str]:
    texts = (note.for_reader for note in of(model, method, wording=wording))
    return list(dict.fromkeys(filter(None, texts)))


def profiled(model: Model, method: str | None) -> Array:
    """Return the positions of the coefficients that a table profiles."""
    return shown_profiles(model) if method is None else coefficients.profiled(model, method)


def dropped(model: Model, wording: Wording) -> Iterator[str]:
    row_counts = model.row_counts
    if row_counts.dropped:
        rows = counted(row_counts.dropped, "row")
        missing = {x: n for x, n in row_counts.missing.items() if x not in _imputable(model)}
        yield f"Left out {rows} with missing values: {missing_by_column(missing, wording.column)}."


def _imputable(model: Model) -> set[str]:
    """Return the columns in which a gap is no reason to leave a row out."""
    if not model.options.imputation:
        return set()
    spec = model.recipe.spec
    needed = {*columns_of(spec.formula.outcome, *spec.offsets), spec.roles.trials}
    return set(columns_of(*spec.formula.variables)) - needed


def _imputation_advice(model: Model) -> Iterator[Note]:
    """Point to imputation, where it is on offer and would keep many rows."""
    spec = model.recipe.spec
    counts = model.row_counts
    predictors = columns_of(*spec.formula.variables)
    lost_anyway = sum(count for name, count in counts.missing.items() if name not in predictors)
    are_many = counts.dropped - lost_anyway >= MANY_DROPPED * (counts.rows + counts.dropped)
    if are_many and model.training and not (model.ensemble or obstacle(model.options, spec)):
        yield Note("Leaving rows out loses precision and can bias estimates: try missing='impute'.")


def _references(model: Model) -> Iterator[Note]:
    coding = model.recipe.coding
    compared = sorted({v for _, product in coding.products for v, reduced in product if reduced})
    variables = [coding.variables[v] for v in compared]
    levels = [having(x.name, x.reference) for x in variables if x.reference is not None]
    if levels:
        noun = "levels" if len(levels) > 1 else "level"
        yield Note(f"Reference {noun}: {listing(levels, 12, quote=False)}.")


def _subset(model: Model) -> Iterator[Note]:
    if model.options.subset is not None:
        yield Note.for_both(f"Fitted to {rows_where(model.options.subset)}.")


def rows_where(subset: str) -> str:
    if subset in GIVEN_AS_VALUES:
        return "a subset of the rows"
    return f"the rows where {' '.join(subset.split())}"


def _shape(model: Model) -> Iterator[Note]:
    theta = model.family.shape
    if theta is None or (theta == np.inf and model.family.estimates_shape):  # a warning says that
        return
    if not model.family.estimates_shape:
        yield Note.for_both(f"The variance is μ + μ²/θ, with θ fixed at {theta:g}.")
        return
    error = numbers.amount(shape.standard_error(model))
    value = numbers.amount(theta) + (f" (standard error {error})" if error else "")
    yield Note.for_both(f"The variance is μ + μ²/θ, with θ estimated as {value}.")


def _offset(model: Model, wording: Wording) -> Iterator[Note]:
    spec = model.recipe.spec
    names = [node.text.removeprefix("offset(").removesuffix(")") for node in spec.formula.offsets]
    names += map(_given, spec.roles.offset)
    if spec.roles.exposure is not None:
        names.append(f"log({wording.column(_given(spec.roles.exposure))})")
    if names:
        text = f"Offset: {' + '.join(names)}."
        yield Note(text, "" if exposure(model) else text)  # a table of rates shows its exposure


def _given(role: str | float) -> str:
    return "the values given" if role in GIVEN_AS_VALUES else str(role)


def _penalty(model: Model, wording: Wording) -> Iterator[Note]:
    if not model.penalty.shrinks:
        yield Note(model.penalty.description)
        return
    yield Note.for_both(model.penalty.description)
    if model.penalty.selects:
        yield Note(kept(model), kept(model, wording))
    if _is_unevenly_penalised(model):
        yield Note(
            "The penalty acts on the columns in their own units. Their ranges differ widely, so "
            "the narrow ones are shrunk most; standardize=True evens that out."
        )
    if not model.penalty.selects:
        yield Note("For intervals, use bootstrap().")


def kept(model: Model, wording: Wording | None = None) -> str:
    """Return how many slopes a lasso kept, and which it set to 0, by name or in `wording`."""
    slopes = int(np.count_nonzero(model.term_of_coefficient >= 0))
    names = flat_names(model)
    positions = np.flatnonzero(model.removed).tolist()
    removed = [wording.coefficient(model, j) if wording else names[j] for j in positions]
    text = f"Kept {slopes - len(removed):,} of {counted(slopes, 'slope')}."
    return f"{text} Set to 0: {listing(removed, 12, quote=False)}." if removed else text


def _is_unevenly_penalised(model: Model) -> bool:
    nodes = model.recipe.spec.formula.variables
    if model.options.standardised or all(node.calls("scale", "standardize") for node in nodes):
        return False
    basis = model.basis
    dense = basis.layout.dense_raw
    constant = dense[basis.raw_extent[dense] <= 1e-6 * abs(basis.centre)]
    intercept = [0] if basis.layout.intercept else []
    ranges = np.delete(basis.raw_extent, [*constant, *intercept])
    return bool(len(ranges) and ranges.max() >= UNEVEN_RANGES * ranges.min())


def _intervals(model: Model, method: str | None) -> Iterator[Note]:
    """Say how intervals and p-values were made. A summary takes plain Wald ones for granted."""
    if model.penalty.shrinks or method == NO_INTERVALS:
        return
    if method in (EFFECTS, CONTRASTS):
        yield Note("", contrast_method(model) if method == CONTRASTS else _wald_method(model))
        return
    positions = profiled(model, method)
    text = _interval_method(model, positions)
    is_plain = covariance.kind_of(model).trusts_likelihood and not (
        model.penalty.prefers_profile or model.estimate.limit or len(profiled(model, None))
    )
    yield Note("" if is_plain else text, text)
    skipped = model.coefficients[np.setdiff1d(coefficients.profiled(model, method), positions)]
    if pinned := int(np.isfinite(skipped).sum()):
        fact = f"To save time, {counted(pinned, 'such estimate')} got Wald's narrower limits here"
        yield Note(f"{fact}; tidy() has the profile's.", f"{fact}; see method='profile'.")
    if unbounded := int((~np.isfinite(skipped)).sum()):
        count = counted(unbounded, "infinite estimate")
        fact = f"To save time, {count} got no limit or p-value here"
        yield Note(f"{fact}; tidy() has them.", f"{fact}; method='profile' has them.")


def contrast_method(model: Model) -> str:
    """Return how the intervals and p-values of a model's contrasts were made."""
    positions = coefficients.profiled(model, None)
    if model.penalty.prefers_profile:
        return _interval_method(model, positions)
    return _wald_method(model, model.coefficients[positions])


def _interval_method(model: Model, positions: Array) -> str:
    if coefficients.are_all_profiled(model, positions):
        likelihood = "penalised profile" if model.penalty.label else "profile"
        return f"Intervals and p-values are from the {likelihood} likelihood."
    return _wald_method(model, model.coefficients[positions])


def _wald_method(model: Model, exceptions: Array | tuple[()] = ()) -> str:
    """Describe Wald's method. `exceptions` has the estimates that were profiled instead."""
    if np.isfinite(exceptions).any():
        return (
            "Intervals and p-values are Wald's, but from the profile likelihood for an estimate "
            "that rests on a level at the end of its range."
        )
    if np.isinf(exceptions).any():
        return (
            "Intervals and p-values are Wald's, but an infinite estimate has a profile limit and a "
            "likelihood-ratio p-value."
        )
    if rule := estimates_of(model).df.name:
        return f"Intervals and p-values are Wald's, from t on {rule}."
    df = estimates_of(model).df.overall
    if covariance.kind_of(model).trusts_likelihood or not 0 < df < np.inf:
        return "Intervals and p-values are Wald's."
    fewer = "" if covariance.estimated(model).effective is None else " or fewer"
    return f"Intervals and p-values are Wald's, from t on {numbers.count(df)} df{fewer}."
