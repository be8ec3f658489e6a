"""The key "family": parameters of the family that were estimated with the coefficients."""

from dataclasses import asdict, fields, replace
from typing import Any

from glmlogit.families import family_named
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def write(model: Model) -> dict[str, float]:
    """Return the family's fields that don't follow from the call and the outcome."""
    named = family_named(model.options.family, model.options.link)
    initial = named.for_outcome(model.likelihood.totals, model.row_counts.rows)
    fitted = asdict(model.family)
    return {name: value for name, value in fitted.items() if value != getattr(initial, name)}


def read(file: Field, model: Model) -> Model:
    stored = file["family"]
    numbers = {field.name for field in fields(model.family) if field.type not in (str, int)}
    stored.check(stored.entries().keys() <= numbers, "parameters of the call's family")
    parameters: dict[str, Any] = {name: x.number() for name, x in stored.entries().items()}
    family = replace(model.family, **parameters)
    return replace(model, likelihood=replace(model.likelihood, family=family))


SECTION = Section("family", write, read)
