"""The key "call": the formula and the options.

Every field of `Options` is saved under its own name, and one that a file lacks takes its default.
So a new option needs no code here if it holds a label, a tuple of labels or None.
Any other needs an entry in `write_call` and one in `READERS`.
"""

from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from glmlogit.data.columns import as_label
from glmlogit.errors import GlmError
from glmlogit.frame.missing import Impute
from glmlogit.frame.subset import Condition
from glmlogit.frame.survey import Survey
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.storage.document import Field

NOT_SAVED = ("progress", "sampling_weights")  # they steer a fit, and change nothing after it


def _names(stored: Field) -> tuple[str, ...] | None:
    return stored.each(Field.text) or None


def _optional(read: Callable[[Field], Any]) -> Callable[[Field], Any]:
    return lambda stored: stored.maybe(read)


def _name_or_number(stored: Field) -> str | float:
    return stored.text() if isinstance(stored.value, str) else stored.number()


def _survey(stored: Field) -> Survey:
    given: dict[str, Any] = {x.name: stored[x.name].maybe(Field.text) for x in fields(Survey)}
    return Survey(**given)


def _missing(stored: Field) -> str | Impute:
    if not isinstance(stored.value, dict):
        return stored.text()
    auxiliary = stored["auxiliary"].each(Field.text)
    rounds = stored["rounds"].maybe(Field.whole)
    return Impute(stored["m"].whole(), stored["seed"].whole(), auxiliary, rounds)


READERS: dict[str, Callable[[Field], Any]] = {
    "family": Field.text,
    "link": _optional(Field.text),
    "method": Field.text,
    "solver": Field.text,
    "vcov": Field.text,
    "missing": _missing,
    "pooled": Field.whole,
    "trials": _optional(Field.text),
    "weights": _optional(Field.text),
    "offset": lambda stored: stored.each(_name_or_number) or None,
    "exposure": _optional(_name_or_number),
    "subset": _optional(lambda stored: Condition(stored.text(), trusted=False)),
    "cluster": _names,
    "survey": _optional(_survey),
    "strata": _optional(_names),
    "event": _optional(Field.label),
    "reference": _optional(Field.label),
    "order": _optional(Field.labels),
    "penalty": _optional(_name_or_number),
    "l1_ratio": Field.number,
    "standardize": _optional(Field.flag),
    "vcov_by_default": Field.flag,
}


def write_call(model: Model) -> dict[str, Any]:
    options = model.options
    spec = model.recipe.spec
    searched = isinstance(options.penalty, str)
    values = {name: getattr(options, name) for name in _saved_options()} | {
        "offset": options.offset or (),
        "cluster": options.cluster or (),
        "missing": asdict(options.imputation) if options.imputation else options.missing,
        "survey": options.survey and asdict(options.survey),
        "penalty": options.penalty if searched else model.penalty.strength or None,
        "l1_ratio": float(options.l1_ratio) if model.penalty.shrinks else 0.0,
        "standardize": None if options.standardize is None else bool(options.standardize),
        "event": _as_labels(options.event),
        "reference": _as_labels(options.reference),
        "order": _as_labels(options.order),
    }
    return {
        "formula": model.formula,
        "columns": spec.columns,
        "constants": {name: _constant(name, value) for name, value in spec.borrowed.items()},
        **values,
    }


def read_options(call: Field) -> Options:
    # Without these two, the rest of the file could be read as another model.
    names = {"family", "link"} | call.entries().keys()
    given = {
        name: READERS.get(name, Field.constant)(call[name])
        for name in _saved_options()
        if name in names
    }
    options = Options(**given)
    options.check()
    return options


def _saved_options() -> list[str]:
    return [field.name for field in fields(Options) if field.name not in NOT_SAVED]


def _as_labels(value: Any) -> Any:
    if isinstance(value, tuple):
        return [as_label(item) for item in value]
    return None if value is None else as_label(value)


def _constant(name: str, value: Any) -> Any:
    items = value if isinstance(value, tuple) else [value]
    if value is not None and not all(isinstance(item, int | float | str) for item in items):
        raise GlmError(
            f"The formula uses {name}, which is outside the vocabulary that a saved fit may use."
        )
    return value
