"""A formula that is written in terms of an old one, as in `. ~ . + age - sex`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit.errors import FormulaError
from glmlogit.formula.names import frozen
from glmlogit.formula.syntax import Node, Parser, all_nodes
from glmlogit.formula.terms import Formula, absorbed, expand, sides, uses_dot


class Revised(str):
    """The text of a formula that `update` made.

    `typed` holds the names in the terms that the user added, and `kept` those in the terms that
    came from the old formula. `idle` holds the terms to remove that the model didn't have.
    """

    typed: frozenset[str]
    kept: frozenset[str]
    idle: Sequence[Node]


def updated(old: Formula, text: str) -> Revised:
    """Return the formula that `text` makes of an old one, where `.` is the old side."""
    text = "." + text if text.lstrip().startswith("~") else text
    outcome, summands = sides(text)
    dot = [Parser(summand).expression() for summand in old.summands()]
    inherits = any(uses_dot(summand) for _, summand in summands)
    if inherits and not old.intercept:
        summands = [("+", Node("literal", 0, "0")), *summands]

    new_outcome = _with_outcome(outcome, old.outcome)
    new = expand(new_outcome, summands, dot)
    factors = absorbed(text, old.absorbed)
    if factors is None:
        factors = old.absorbed if inherits or outcome.kind == "dot" else ()
    new = replace(new, absorbed=factors)
    present = set(old.summands())

    def removes_nothing(i: int) -> bool:
        sign, node = summands[i]
        if sign == "+" or node.kind == "literal" or node.text in present:
            return False
        before = expand(new_outcome, summands[:i], dot)
        after = expand(new_outcome, summands[: i + 1], dot)
        return str(before) == str(after)

    revised = Revised(new)
    revised.idle = [node for i, (_, node) in enumerate(summands) if removes_nothing(i)]
    known = {node.text for node in (*old.variables, *old.offsets)}
    kept = [node for node in (*new.variables, *new.offsets) if inherits and node.text in known]
    if inherits:
        kept += [node for term in old.random for node in term.effects.variables]
    if outcome.kind == "dot":
        kept.append(Parser(old.outcome.text).expression())
    revised.kept = _names(*kept)
    revised.typed = _names(outcome, *(node for sign, node in summands if sign == "+"))
    return revised


def inherited(formula: str, old: Mapping[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
    """Return what `update` keeps of the old fit's constants: those that were not typed again."""
    if not isinstance(formula, Revised):
        return dict(old)
    renewed = {name for name in formula.typed if name in old and name in current}
    for name in renewed & formula.kept:
        before = np.array(old[name], object)
        now = np.array(frozen(current[name]), object)
        if not np.array_equal(before, now):
            raise FormulaError(
                f"{name} has changed since the fit, whose terms use its old value. Give the new "
                "value another name, or write the whole formula to use it throughout."
            )
    return {name: value for name, value in old.items() if name not in renewed}


def _names(*nodes: Node) -> frozenset[str]:
    return frozenset(n.value for n in all_nodes(nodes) if n.kind in ("name", "call"))


def _with_outcome(new: Node, old: Node) -> Node:
    if new.kind == "dot":
        return old
    if uses_dot(new):
        raise FormulaError(f"Write the new outcome in full, not as {new.text!r}.")
    return new
