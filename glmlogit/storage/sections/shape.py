"""The key "theta_se": the standard error of a negative binomial's estimated θ."""

from glmlogit.inference import shape
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def read(file: Field, model: Model) -> Model:
    model.remember(file["theta_se"].number(), shape.standard_error)
    return model


SECTION = Section("theta_se", shape.standard_error, read, lambda m: m.family.estimates_shape)
