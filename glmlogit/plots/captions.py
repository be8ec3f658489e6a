"""The phrases that name a model's quantities on an axis or in a legend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmlogit.data.labels import level_name
from glmlogit.model import Model
from glmlogit.report import description, numbers
from glmlogit.report.render.text import typeset as typeset
from glmlogit.report.wording import PLAIN, Wording, level_text, variables_of


def event(model: Model, wording: Wording = PLAIN) -> str:
    """Return what the model predicts, as in "default = Yes"."""
    if model.likelihood.cutpoints:
        return f"higher {wording.outcome(model)}"
    outcome = model.recipe.outcome
    is_binary = outcome.has_labels and not outcome.several_classes
    has_value = is_binary and wording.classes(model)[1] != "True"
    return wording.event(model) if has_value else wording.outcome(model)


def interval(level: float) -> str:
    return f"{numbers.percent(level)} CI"


def settings(values: Mapping[str, Any], wording: Wording) -> str:
    """Return "age = 40, smoker = no"."""
    return ", ".join(
        f"{wording.column(name)} = {level_name(wording.labels, [name], value) or _value(value)}"
        for name, value in values.items()
    )


def _value(value: Any) -> str:
    if not isinstance(value, float):
        return level_text(value)
    return typeset(f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}")


def coefficient(model: Model, j: int, wording: Wording = PLAIN) -> str:
    """Return a coefficient's name as a reader would say it: "eth: white × smoke"."""
    coding = model.recipe.coding
    pairs = variables_of(model)
    column = model.likelihood.by_coefficient(np.arange(len(coding.names)), -1)[j]
    if column < 0:
        return f"cutpoint {model.names[j]}"
    parts = [
        wording.variable(*pairs[v])
        + ("" if field is None else f": {wording.level(pairs[v][0], pairs[v][1], field)}")
        for v, field in coding.fields[column]
    ]
    name = " × ".join(parts) or "Intercept"
    contests = description.contests(model, wording)
    return f"{name} ({contests[j // len(coding.names)]})" if contests else name
