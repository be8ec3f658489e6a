"""The keys "family" and "theta_se": parameters of the family that the fit estimated."""

from dataclasses import fields, replace
from typing import Any

from glmlogit.families.base import Family
from glmlogit.inference import shape
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def _parameters(family: Family) -> dict[str, float]:
    """Return the family's real-valued fields. Its names and counts are never estimated."""
    real = [field.name for field in fields(family) if field.type not in (str, int, bool)]
    return {name: getattr(family, name) for name in real}


def write(model: Model) -> dict[str, float]:
    """Return the parameters that don't follow from the call and the outcome."""
    named = model.options.model_family()
    initial = named.for_outcome(model.likelihood.totals, model.row_counts.rows)
    fitted = _parameters(model.family)
    return {name: value for name, value in fitted.items() if value != getattr(initial, name)}


def read(file: Field, model: Model) -> Model:
    stored = file["family"]
    known = _parameters(model.family).keys()
    stored.check(stored.entries().keys() <= known, "parameters of the call's family")
    parameters: dict[str, Any] = {name: x.number() for name, x in stored.entries().items()}
    family = replace(model.family, **parameters)
    return replace(model, likelihood=replace(model.likelihood, family=family))


def read_error(file: Field, model: Model) -> Model:
    model.remember(file["theta_se"].number(), shape.standard_error)
    return model


SECTION = Section("family", write, read)
ERROR = Section("theta_se", shape.standard_error, read_error, lambda m: m.family.estimates_shape)
