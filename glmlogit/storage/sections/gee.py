"""The key "gee": the working correlation."""

from dataclasses import replace

from glmlogit.compute.records import converted
from glmlogit.inference.gee import GeeModel
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return model.options.correlation is not None


def write(model: Model) -> dict[str, float | None]:
    return {"correlation": model.estimate.correlation}


def read(file: Field, model: Model) -> Model:
    stored = file["gee"]["correlation"]
    stored.check(not abs(stored.number()) >= 1, "between -1 and 1")
    estimate = replace(model.estimate, correlation=stored.number())
    return converted(model, GeeModel, estimate=estimate)


SECTION = Section("gee", write, read, applies)
