"""The key "coefficients", which is written for other programs.

Loading checks it against the coefficients that the rest of the file gives.
"""

from typing import Any

import numpy as np

from glmlogit.inference.covariance import standard_errors
from glmlogit.model import Model, flat_names
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def write(model: Model) -> dict[str, Any]:
    return {
        "names": flat_names(model),
        "estimates": model.coefficients,
        "std_errors": standard_errors(model),
    }


def read(file: Field, model: Model) -> Model:
    stored = file["coefficients"]
    names = stored["names"].each(Field.text)
    stored["names"].check(list(names) == flat_names(model), "the columns of the predictors")
    beta = stored["estimates"].array(len(names), finite=False)
    # An intercept is a difference, which may have lost the digits of its larger parts.
    parts = abs(model.basis.centre).max(initial=0) * abs(model.estimate.theta).max(initial=0)
    agree = np.isclose(beta, model.coefficients, 1e-8, 1e-12 * (1 + parts), equal_nan=True)
    stored["estimates"].check(agree.all(), "what estimate.parameters and the design give")
    model.remember(stored["std_errors"].array(len(names), finite=False), standard_errors)
    return model


SECTION = Section("coefficients", write, read)
