"""The key "sets": how many matched sets a conditional fit has. Their labels are not saved."""

from dataclasses import asdict, fields, replace
from typing import cast

from glmlogit.compute.records import converted
from glmlogit.inference.conditional import ConditionalModel
from glmlogit.likelihoods.conditional import ConditionalLikelihood, SetCounts
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return bool(model.options.strata)


def write(model: Model) -> dict[str, int]:
    return asdict(cast(ConditionalLikelihood, model.likelihood).counts)


def read(file: Field, model: Model) -> Model:
    file["call"]["family"].choice(("conditional",))
    likelihood = cast(ConditionalLikelihood, model.likelihood)
    stored = file["sets"]
    counts = SetCounts(*(stored[field.name].whole() for field in fields(SetCounts)))
    stored.check(counts.informative >= 0, "counts that add up to no more than their total")
    return converted(model, ConditionalModel, likelihood=replace(likelihood, counts=counts))


SECTION = Section("sets", write, read, applies)
