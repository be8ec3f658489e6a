"""The key "selection": the steps that chose the terms, or null."""

from dataclasses import replace
from typing import Any

from glmlogit.model import Model
from glmlogit.steps import CRITERIA, DIRECTIONS, Step, Stepwise
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section


def write(model: Model) -> dict[str, Any] | None:
    if (selection := model.selection) is None:
        return None
    return {
        "formula": selection.formula,
        "lower": selection.lower,
        "upper": selection.upper,
        "direction": selection.direction,
        "criterion": selection.criterion,
        "steps": [step._asdict() for step in selection.steps],
    }


def _read_step(step: Field) -> Step:
    deviance = step["deviance"].number()
    return Step(step["change"].text(), step["df"].whole(), deviance, step["criterion"].number())


def read(file: Field, model: Model) -> Model:
    if "selection" not in file.entries() or file["selection"].value is None:
        return model
    stored = file["selection"]
    selection = Stepwise(
        stored["formula"].text(),
        stored["lower"].maybe(Field.text),
        stored["upper"].maybe(Field.text),
        stored["direction"].choice(DIRECTIONS),
        stored["criterion"].choice(CRITERIA),
        stored["steps"].each(_read_step),
    )
    return replace(model, selection=selection)


SECTION = Section("selection", write, read)
