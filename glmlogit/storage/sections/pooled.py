"""The key "pooled": the variance between imputations, and how many values were imputed."""

from dataclasses import asdict
from typing import Any

from glmlogit.imputation.pooling import Imputed, PooledModel
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def write(model: PooledModel) -> dict[str, Any]:
    return {"between": model.between, "imputed": model.imputed and asdict(model.imputed)}


def _read_imputed(stored: Field) -> Imputed:
    by_column = {name: count.whole() for name, count in stored["by_column"].entries().items()}
    return Imputed(stored["rows"].whole(), by_column)


def read(file: Field, model: Model) -> Model:
    file["call"]["pooled"].check(model.options.pooled > 1, "0, or two or more imputations")
    stored = file["pooled"]
    size = model.likelihood.size
    between = stored["between"].array(size, size)
    return PooledModel.around(model, between, imputed=stored["imputed"].maybe(_read_imputed))


SECTION = Section("pooled", write, read, lambda model: model.options.pooled > 0)
