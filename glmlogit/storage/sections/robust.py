"""The key "robust": the degrees of freedom and effective clusters of robust errors."""

from dataclasses import replace
from typing import Any

from glmlogit.inference.covariance import estimated, kind_of
from glmlogit.model import Model
from glmlogit.storage.document import Field, compressed
from glmlogit.storage.sections.base import Section


def applies(model: Model) -> bool:
    return not (kind_of(model).trusts_likelihood or model.penalty.shrinks)


def write(model: Model) -> dict[str, Any]:
    found = estimated(model)
    return {
        "df": found.df,
        "lone_directions": compressed(found.lone) if found.lone.size else None,
        "effective_clusters": found.effective,
        "model_covariance": found.model_covariance,
    }


def read(file: Field, model: Model) -> Model:
    stored = file["robust"]
    size = model.likelihood.size
    found = replace(estimated(model), df=stored["df"].number())
    if stored["lone_directions"].value is not None:
        found = replace(found, lone=stored["lone_directions"].sparse(size, None).toarray())
    if stored["effective_clusters"].value is not None:
        found = replace(
            found,
            effective=stored["effective_clusters"].array(len(model.names), finite=False),
            model_covariance=stored["model_covariance"].array(size, size),
        )
    model.remember(found, estimated)
    return model


SECTION = Section("robust", write, read, applies)
