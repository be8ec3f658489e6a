"""The phrases that name a model's quantities on an axis or in a legend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmlogit.model import Model
from glmlogit.report import description, numbers
from glmlogit.report.wording import Wording, variables_of

PLAIN = Wording({}, {})


def event(model: Model, wording: Wording = PLAIN) -> str:
    """Return what the model predicts, as in "default = Yes"."""
    outcome = model.recipe.outcome
    name = wording.outcome(model)
    has_value = outcome.has_labels and outcome.classes[1] is not True
    return description.event(model, name) if has_value else name


def interval(level: float) -> str:
    return f"{numbers.percent(level)} CI"


def typeset(figures: str) -> str:
    """Return our own numbers with a true minus sign and infinity."""
    return figures.replace("inf", "∞").replace("-", "−")


def settings(values: Mapping[str, Any]) -> str:
    """Return "age = 40, smoker = no"."""
    return ", ".join(f"{name} = {_value(value)}" for name, value in values.items())


def _value(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return typeset(f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}")


def coefficient(model: Model, j: int) -> str:
    """Return a coefficient's name as a reader would say it: "eth: white × smoke"."""
    coding = model.recipe.coding
    pairs = variables_of(model)
    column = model.likelihood.by_coefficient(np.arange(len(coding.names)), -1)[j]
    if column < 0:
        return f"cutpoint {model.names[j]}"
    parts = [
        PLAIN.variable(*pairs[v]) + ("" if field is None else f": {field}")
        for v, field in coding.fields[column]
    ]
    name = " × ".join(parts) or "Intercept"
    contests = description.contests(model)
    return f"{name} ({contests[j // len(coding.names)]})" if contests else name
