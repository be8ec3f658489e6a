"""The key "survey": the weighted shares that a survey's table shows."""

from glmlogit.compute.linalg import Array
from glmlogit.inference.counts import level_counts, shows_weighted_shares, weighted_shares
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def write(model: Model) -> dict[str, dict[str, Array]]:
    return {"weighted_shares": weighted_shares(model)}


def read(file: Field, model: Model) -> Model:
    stored = file["survey"]["weighted_shares"]
    shares = {name: stored[name].array(*rows.shape) for name, rows in level_counts(model).items()}
    model.remember(shares, weighted_shares)
    return model


SECTION = Section("survey", write, read, shows_weighted_shares)
