"""Whether fits can be pooled: each coefficient must be finite, and mean the same in all of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glmlogit.errors import DataError, GlmError, listing
from glmlogit.inference import separation
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.model import Model, flat_names

# What must be equal, by its name in the message.
SHARED: dict[str, Callable[[Model], Any]] = {
    "formula": lambda model: str(model.recipe.spec.formula),
    "family or link": lambda model: (model.family.name, model.family.link_name),
    "theta= or power=": lambda model: (model.options.theta, model.options.power),
    "method=": lambda model: model.options.method,
    "kind of standard errors": lambda model: kind_of(model).key,
    "weights, trials, offset or groups": lambda model: model.recipe.spec.roles,
    "values for the formula's constants": lambda model: repr(model.recipe.spec.borrowed),
    "classes, event or order of the outcome": lambda model: model.recipe.outcome.classes,
}


def check_poolable(members: Sequence[Model]) -> None:
    if len(members) < 2:
        raise GlmError("gl.pool needs two or more fits: one for each completed data set.")
    for number, member in enumerate(members, 1):
        _check_own(member, number)
    for number, member in enumerate(members[1:], 2):
        if difference := _difference(members[0], member):
            raise DataError(f"Fits 1 and {number} can't be pooled: {difference}")


def _check_own(model: Model, number: int) -> None:
    if model.options.pooled:
        raise GlmError(f"Fit {number} is pooled already. Give gl.pool the fits in its .fits.")
    if model.penalty.shrinks:
        raise GlmError(
            f"Rubin's rules need standard errors, and a {model.penalty.label} fit has none. Fit "
            "without penalty=."
        )
    if model.estimate.limit:
        infinite = np.array(flat_names(model))[separation.diverging(model)].tolist()
        raise DataError(
            f"Completed data set {number} is separated, and Rubin's rules can't average the "
            f"infinite estimate of {listing(infinite)}. Merge sparse levels, leave out the term "
            "or, for a logistic model, use method='firth'."
        )


def _difference(a: Model, b: Model) -> str | None:
    for what, value in SHARED.items():
        if value(a) != value(b):
            return f"they differ in their {what}. Fit the same model to each completed data set."
    if a.row_counts.rows != b.row_counts.rows:
        return (
            f"they have {a.row_counts.rows:,} and {b.row_counts.rows:,} rows. Rubin's rules are "
            "for the same rows, completed in different ways, and not for separate samples."
        )
    learnt = b.recipe.spec.evaluator.learnt
    for term, state in a.recipe.spec.evaluator.learnt.items():
        if not _same(state, learnt.get(term)):
            return (
                f"{term} learnt other knots, breaks or scaling from each, so its coefficients "
                "mean different things. Write them in the formula, as in ns(x, knots=c(40, 60), "
                "Boundary.knots=c(20, 80)) or poly(x, 2, raw=TRUE), or use missing='impute'."
            )
    for x, other in zip(a.recipe.coding.variables, b.recipe.coding.variables, strict=True):
        if (x.levels, x.reference) != (other.levels, other.reference):
            return (
                f"{x.name!r} has the levels {listing(x.levels or ())} in one and "
                f"{listing(other.levels or ())} in the other. Give it the same in all."
            )
    if isinstance(a, MixedModel) and isinstance(b, MixedModel) and not _same_groups(a, b):
        return "their groups differ, or a column that has a random slope was imputed."
    if not a.names.equals(b.names):
        return "their coefficients differ, as with another reference class."
    if (differ := a.aliased != b.aliased).any():
        names = np.array(flat_names(a))[differ].tolist()
        return (
            f"{listing(names)} is aliased in only one, as when a combination of levels has no "
            "rows. Merge sparse levels, or leave out the term."
        )
    return None


def _same_groups(a: MixedModel, b: MixedModel) -> bool:
    pairs = zip(a.effects or (), b.effects or (), strict=False)
    same_labels = all(x.labels.equals(other.labels) for x, other in pairs)
    return same_labels and np.allclose(a.random.scaling, b.random.scaling, rtol=1e-9)


def _same(a: Any, b: Any) -> bool:
    """Return whether two learnt states are equal, but for the rounding of sums in another order."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return bool(np.isclose(a, b, rtol=1e-12, atol=1e-14))
    return bool(a == b)
