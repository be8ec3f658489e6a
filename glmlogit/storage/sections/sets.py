"""The key "sets": how many matched sets a conditional fit has. Their labels are not saved."""

from dataclasses import asdict, fields, replace

from glmlogit.likelihoods.conditional import ConditionalLikelihood, SetCounts
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return isinstance(model.likelihood, ConditionalLikelihood)


def write(model: Model) -> dict[str, int]:
    assert isinstance(model.likelihood, ConditionalLikelihood)
    return asdict(model.likelihood.counts)


def read(file: Field, model: Model) -> Model:
    assert isinstance(model.likelihood, ConditionalLikelihood)
    stored = file["sets"]
    strata = model.options.strata
    file["call"]["strata"].check(bool(strata), "the columns of the matched sets")
    counts = SetCounts(*(stored[field.name].whole() for field in fields(SetCounts)))
    stored.check(counts.informative >= 0, "counts that add up to no more than their total")
    return replace(model, likelihood=replace(model.likelihood, strata=strata, counts=counts))


SECTION = Section("sets", write, read, applies)
