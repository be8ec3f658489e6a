"""From a formula's text and the data's names to a `Specification`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from glmlogit.errors import DataError, DataWarning, FormulaError, GlmError, listing
from glmlogit.formula import terms
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import Resolver, columns_of
from glmlogit.formula.terms import Formula, RandomTerm
from glmlogit.formula.update import Revised, updated
from glmlogit.frame.specification import GIVEN_AS_VALUES, Roles, Specification

NAMELESS = re.compile(r"(Unnamed: \d+(\.\d+)*)?")  # as pandas reads an empty heading


def specify(
    text: str,
    columns: Mapping[str, Any],
    roles: Roles,
    namespace: Mapping[str, Any],
    trusted: bool = True,
    in_index: Collection[str] = (),
    earlier: bool = False,
) -> tuple[Specification, list[Warning]]:
    """Return the formula resolved against these columns, and what the user should know of it."""
    names = Resolver(columns, namespace, trusted, in_index, earlier)
    if roles.groupings:
        roles = replace(roles, combined=tuple(x for x in roles.groupings if x not in columns))
    for name in roles.columns:
        if name not in columns:
            raise _no_column_for_role(name, roles, names)
    outcome = names.variable(terms.sides(text)[0])
    absorbed = [name for factor in terms.absorbed(text) or () for name in factor]
    if absent := [name for name in absorbed if name not in columns]:
        raise names.no_column(absent[0])
    dot, notes = _dot(text, columns, {*columns_of(outcome), *absorbed, *roles.columns}, trusted)
    formula = terms.parse(text, dot)
    if outcome.text in [formula.variables[v].text for v, *others in formula.terms if not others]:
        formula = terms.parse(updated(formula, f". ~ . - {outcome.text}"))
        message = f"The outcome {outcome.text} is also on the right side, and was dropped there."
        notes.append(DataWarning(message))
    notes += _check_removals(text, formula, Resolver(columns, namespace, trusted))
    formula = replace(
        formula,
        outcome=outcome,
        variables=tuple(map(names.variable, formula.variables)),
        offsets=tuple(map(names.variable, formula.offsets)),
        random=tuple(_resolved(term, names) for term in formula.random),
        removed=(),
    )
    return Specification(formula, roles, names.borrowed, Evaluator(earlier=earlier)), notes


def _resolved(term: RandomTerm, names: Resolver) -> RandomTerm:
    groups = tuple(map(names.variable, term.groups))
    if any(node.kind != "column" for node in groups):
        raise FormulaError(f"The groups of {term.text} must be columns. Compute them first.")
    effects = replace(term.effects, variables=tuple(map(names.variable, term.effects.variables)))
    return replace(term, effects=effects, groups=groups)


def _check_removals(text: str, formula: Formula, names: Resolver) -> list[Warning]:
    """Refuse a misspelt name after a minus sign, and warn of an update that removes nothing."""
    idle = text.idle if isinstance(text, Revised) else []
    for node in *formula.removed, *(node for node in idle if node.kind == "name"):
        names.variable(node)
    if not idle:
        return []
    absent = listing([node.text for node in idle])
    present = listing(formula.summands() or ["1"], 8)
    return [DataWarning(f"The model has no term {absent} to remove. It has {present}.")]


def _dot(
    text: str, columns: Mapping[str, Any], taken: set[str], trusted: bool
) -> tuple[tuple[str, ...], list[Warning]]:
    """Return the columns that `.` stands for. In a saved fit, they were chosen already."""
    if not terms.has_dot(text):
        return (), []
    taken = taken | {node.value for term in terms.parse(text).random for node in term.groups}
    others = [name for name, stored in columns.items() if stored and name not in taken]
    typed = {node.value for _, summand in terms.sides(text)[1] for node in summand.walk()}
    nameless = [x for x in others if trusted and NAMELESS.fullmatch(x) and x not in typed]
    note = DataWarning(
        f"'.' leaves out {listing(nameless)}: a column with no name usually holds a file's row "
        "numbers, which read_csv's index_col=0 makes the index. To fit it, add it by name."
    )
    return tuple(x for x in others if x not in nameless), [note] if nameless else []


def _no_column_for_role(name: str, roles: Roles, names: Resolver) -> GlmError:
    if name in GIVEN_AS_VALUES:
        return DataError(
            f"The {name[1:-1]} came as values for the old data. Pass {name[1:-1]}= again."
        )
    if not re.search(r"[(/*^+]", name) or name in names.in_index:
        return names.no_column(name)
    advice = "Compute it as a column first, or pass its values."
    if name in roles.offset:
        advice = f"Add + offset({name}) to the formula instead."
    elif name in roles.cluster:
        advice = "List crossed clusters, as in ['a', 'b'], or write 'a:b' for each combination."
    return FormulaError(
        f"The data has no column {name!r}, and an argument can't be an expression. {advice}"
    )
