"""What a paper calls each variable and level: the user's labels, and no formula syntax."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmlogit.data.columns import Label, as_label
from glmlogit.data.labels import Names, flattened, level_name
from glmlogit.effects.comparisons.terms import Effect, Side
from glmlogit.errors import GlmError, having
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import label
from glmlogit.inference import coefficients
from glmlogit.inference.labels import data_labels
from glmlogit.model import Model
from glmlogit.report.render.text import typeset

Labels = Mapping[Any, Any]  # in the forms that `data.labels.flattened` reads
RECODINGS = ("factor", "C", "relevel", "as.character")  # the result is still the same variable
CURVES = {"poly": "polynomial"} | dict.fromkeys(["ns", "bs", "rcs", "cr", "cs", "cc"], "spline")
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""  # a formula's text values
_MIDNIGHT = re.compile(r"(?<=\d{4}-\d\d-\d\d) 00:00:00(?![.\d])(?:[+-]\d\d:\d\d)?")


def inside(node: Node, *functions: str) -> Node:
    """Return the expression without these functions around it."""
    while node.calls(*functions) and node.args:
        node = node.args[0]
    return node


def _unit(value: float) -> str:
    """Return a unit as it was typed, or to four digits if it was computed."""
    return f"{value:,.10g}" if value == float(f"{value:.8g}") or value > 1e3 else f"{value:.4g}"


@dataclass(frozen=True)
class Wording:
    """The user's `labels`, and the unit that each numeric variable's estimate is `per`."""

    labels: Names
    per: Mapping[str, float]

    @classmethod
    def of(
        cls, models: Sequence[Model], labels: Labels | None, per: Mapping[str, float] | None = None
    ) -> "Wording":
        """Return the wording, with the data's own labels where the user gave none."""
        if not isinstance(per, Mapping | None):
            raise GlmError("per= takes a dict, as in per={'age': 10}.")
        defaults = {key: text for model in models for key, text in data_labels(model).items()}
        wording = cls(defaults | flattened(labels), per or {})
        used = {name for model in models for name in wording.units_in(model)}
        coefficients.units(models[0], {k: v for k, v in wording.per.items() if k not in used})
        return wording

    def column(self, name: str) -> str:
        return self.labels.get(name, name)

    def value(self, column: str, level: Any) -> str:
        """Return what one value of a column is called."""
        name = level_name(self.labels, [column], as_label(level))
        return _level_text(level) if name is None else name

    def classes(self, model: Model) -> list[str]:
        """Return what each class of the outcome is called."""
        node = inside(model.recipe.spec.formula.outcome, *RECODINGS)
        name = node.value if node.kind == "column" else label(node)
        return [self.value(name, value) for value in model.recipe.outcome.classes]

    def event(self, model: Model) -> str:
        """Return "default = Yes", or just "age > 65" if the outcome is a condition."""
        is_true = model.recipe.outcome.classes[1] is True
        if is_true and model.recipe.spec.formula.outcome.kind != "column":
            return self.outcome(model)
        return having(self.outcome(model), self.classes(model)[1])

    def predicted(self, model: Model) -> str:
        """Return what an axis calls the outcome: "default = Yes", or "died" if that is True."""
        if model.likelihood.cutpoints:
            return f"higher {self.outcome(model)}"
        outcome = model.recipe.outcome
        is_binary = outcome.has_labels and not outcome.several_classes
        has_value = is_binary and self.classes(model)[1] != str(True)
        return self.event(model) if has_value else self.outcome(model)

    def headings(self, model: Model) -> dict[int, str]:
        """Return the headings of the coefficients, by the position of the first under each."""
        return model.likelihood.sections(len(model.recipe.coding.names), self.classes(model))

    def contests(self, model: Model) -> list[str]:
        """Return "b vs a" for each class that has slopes of its own."""
        return list(self.headings(model).values()) if model.likelihood.compared_classes else []

    def exposure(self, model: Model) -> str | None:
        """Return the name of t, if the model's one offset is log(t)."""
        offset, *others = (inside(node, "offset") for node in model.recipe.spec.offsets)
        is_logged = offset.calls("log") and len(offset.args) == 1 and not others
        return self.expression(offset.args[0]) if is_logged else None

    def per_exposure(self, model: Model, rate: float) -> str:
        """Return "per 1,000 years", or "per unit of years"."""
        name = self.exposure(model) if model.recipe.spec.offsets else None
        if rate in (0, 1):
            return f"per unit of {name or 'exposure'}"
        return f"per {_unit(float(rate))} {name or 'units of exposure'}"

    def settings(self, values: Mapping[str, Any]) -> str:
        """Return "age = 40, smoker = no"."""
        return ", ".join(
            f"{self.column(name)} = {level_name(self.labels, [name], value) or _rounded(value)}"
            for name, value in values.items()
        )

    def coefficient(self, model: Model, j: int) -> str:
        """Return a coefficient's name as a reader would say it: "eth: white × smoke"."""
        coding = model.recipe.coding
        column = model.likelihood.by_coefficient(np.arange(len(coding.names)), -1)[j]
        if column < 0:
            return f"cutpoint {model.names[j]}"
        parts = [
            self.variable(model, v) + ("" if field is None else f": {self.level(model, v, field)}")
            for v, field in coding.fields[column]
        ]
        name = " × ".join(parts) or "Intercept"
        contests = self.contests(model)
        return f"{name} ({contests[j // len(coding.names)]})" if contests else name

    def units_in(self, model: Model) -> dict[str, float]:
        """Return the part of `per` that applies to this model."""
        numeric = {x.name for x in model.recipe.coding.variables if not (x.levels or x.width)}
        return {name: unit for name, unit in self.per.items() if name in numeric}

    def outcome(self, model: Model) -> str:
        """Return the outcome's name, which for `cbind` is that of the successes."""
        node = model.recipe.spec.formula.outcome
        if model.recipe.spec.counts_classes:
            return " / ".join(map(self.expression, node.args))
        return self.expression(inside(node.children[0] if node.calls("cbind") else node, "I"))

    def effect(self, model: Model, effect: Effect) -> str:
        """Return an effect's heading, with the unit of each rescaled slope."""
        names = []
        for side in effect.compared_sides.values():
            variable = model.recipe.coding.variables[side.variables[0]]
            per = "" if effect.is_curve or variable.levels else self.unit(variable.name)
            names.append(self.side(model, side) + per)
        groups = " and ".join(self.variable(model, v) for v in effect.within)
        heading = (" and " if effect.has_cells else " × ").join(names)
        return f"{heading}, within {groups}" if groups else heading

    def unit(self, name: str) -> str:
        """Return ", per 10" for a variable that the user rescaled."""
        return f", per {_unit(float(self.per[name]))}" if name in self.per else ""

    def codes(self, name: str) -> str:
        """Return a remark for a column with labelled values that is fitted as a number."""
        named = [
            having(str(key[1]), text)
            for key, text in self.labels.items()
            if isinstance(key, tuple) and key[0] == name
        ]
        if len(named) < 2:
            return ""
        return f"code as a number: {', '.join(named[:2])}{', …' * (len(named) > 2)}"

    def grouping(self, name: str) -> str:
        """Return what a column is called, or a combination of labelled columns, as in "a:b"."""
        columns = re.split("[:^]", name)
        if name in self.labels or not all(column in self.labels for column in columns):
            return self.column(name)
        return " × ".join(map(self.column, columns))

    def side(self, model: Model, side: Side) -> str:
        first, *others = side.variables
        if not others:
            return self.variable(model, first)
        (column,) = columns_of(model.recipe.spec.formula.variables[first])
        df = sum(model.recipe.coding.variables[v].size(False) for v in side.variables)
        return f"{self.column(column)} (curve, {df} df)"

    def variable(self, model: Model, v: int) -> str:
        node = model.recipe.spec.formula.variables[v]
        variable = model.recipe.coding.variables[v]
        if variable.name in self.labels:
            return str(self.labels[variable.name])
        if node.calls(*CURVES) and variable.width:
            return f"{self.expression(node.args[0])} ({CURVES[node.value]}, {variable.width} df)"
        return self.expression(inside(node, *RECODINGS, "cut", "I"))

    def level(self, model: Model, v: int, level: Label) -> str:
        names = [model.recipe.coding.variables[v].name]
        source = inside(model.recipe.spec.formula.variables[v], *RECODINGS, "cut")
        if source.kind == "column":  # the levels of `g == 1` are not values of g
            names.append(source.value)
        name = level_name(self.labels, names, level)
        return _level_text(level) if name is None else name

    def source(self, model: Model, name: str) -> str:
        """Return what a column is called, or a variable of the formula, as `cut(age, 3)` is."""
        v = _position(model, name)
        return self.column(name) if v is None else self.variable(model, v)

    def source_level(self, model: Model, name: str, level: Any) -> str:
        v = _position(model, name)
        return self.value(name, level) if v is None else self.level(model, v, as_label(level))

    def expression(self, node: Node) -> str:
        """Return the expression with a label in place of each column that has one."""
        if node.kind == "column":
            return self.column(node.value)
        names = {n.text: self.expression(n) for n in node.walk() if n.kind == "column"}
        spelt = "|".join(map(re.escape, names))
        whole_name_or_text = rf"(?<![\w.])(?:{spelt})(?![\w.(])|{_QUOTED}"
        return re.sub(whole_name_or_text, lambda m: names.get(m[0], m[0]), label(node))


PLAIN = Wording({}, {})


def _position(model: Model, name: str) -> int | None:
    return next((v for v, x in enumerate(model.recipe.coding.variables) if x.name == name), None)


def _level_text(level: object) -> str:
    """Return a level as a reader writes it: a date has no time of 00:00:00."""
    return _MIDNIGHT.sub("", str(level)) or "(blank)"


def _rounded(value: Any) -> str:
    if not isinstance(value, float):
        return _level_text(value)
    return typeset(f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}")
