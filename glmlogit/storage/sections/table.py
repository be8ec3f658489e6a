"""The keys "table" and "survey": what a paper's table computes from the rows."""

from dataclasses import asdict
from typing import Any

from glmlogit.compute.linalg import Array
from glmlogit.effects.comparisons.sections import compound_ratios, shown_profiles
from glmlogit.inference import combinations
from glmlogit.inference.counts import (
    Exposure,
    exposure,
    level_counts,
    shows_weighted_shares,
    weighted_shares,
)
from glmlogit.inference.labels import data_labels
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section
from glmlogit.storage.sections.results import LEVEL


def write(model: Model) -> dict[str, Any]:
    found = exposure(model)
    labels = [
        [*key, text] if isinstance(key, tuple) else [key, text]
        for key, text in data_labels(model).items()
    ]
    return ({"labels": labels} if labels else {}) | {
        "exposure": asdict(found) if found else None,
        "contrasts": [
            {"coefficients": [j for j, _ in key], "weights": [w for _, w in key], "values": values}
            for key, values in _contrasts(model).items()
        ],
    }


def _contrasts(model: Model) -> dict[combinations.Key, list[float]]:
    """Return the ratios of several coefficients whose signs or limits take a refit."""
    if not model.training or not (model.estimate.limit or len(shown_profiles(model))):
        return combinations.stored(model)
    keys = [combinations.key_of(model, row)[0] for row in compound_ratios(model)]
    values = combinations.tidy(model, [dict(key) for key in keys], LEVEL, shown_profiles(model))
    return dict(zip(keys, values.tolist(), strict=True))


def read(file: Field, model: Model) -> Model:
    def read_exposure(field: Field) -> Exposure:
        sizes = {name: len(rows) for name, rows in level_counts(model).items()}
        by_level = {x: field["by_level"][x].array(n, finite=False) for x, n in sizes.items()}
        return Exposure(field["total"].number(), by_level)

    def read_contrast(field: Field) -> tuple[combinations.Key, list[float]]:
        positions = field["coefficients"].each(lambda j: j.whole(len(model.names)))
        weights = field["weights"].array(len(positions)).tolist()
        values = list(field["values"].each(Field.number, 4))
        return tuple(zip(positions, weights, strict=True)), values

    def read_label(field: Field) -> tuple[Any, str]:
        parts = field.items()
        field.check(len(parts) in (2, 3), "a column, perhaps one of its values, and a label")
        name = parts[0].text()
        return (name, parts[1].label()) if len(parts) == 3 else name, parts[-1].text()

    stored = file["table"]
    if "labels" in stored.entries():
        model.remember(dict(stored["labels"].each(read_label)), data_labels)
    model.remember(stored["exposure"].maybe(read_exposure), exposure)
    model.remember(dict(stored["contrasts"].each(read_contrast)), combinations.stored)
    return model


def write_shares(model: Model) -> dict[str, dict[str, Array]]:
    return {"weighted_shares": weighted_shares(model)}


def read_shares(file: Field, model: Model) -> Model:
    stored = file["survey"]["weighted_shares"]
    shares = {name: stored[name].array(*rows.shape) for name, rows in level_counts(model).items()}
    model.remember(shares, weighted_shares)
    return model


SECTION = Section("table", write, read)
SHARES = Section("survey", write_shares, read_shares, shows_weighted_shares)
