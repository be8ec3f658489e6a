"""A model's average marginal effects as findings, one column of the data after another."""

import math
from collections.abc import Iterator
from dataclasses import replace

from glmlogit.data.columns import Label, as_label
from glmlogit.effects import marginal
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.errors import each_warning_once
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.report.findings import Finding, Place, counts_at
from glmlogit.report.style import Style
from glmlogit.report.wording import PLAIN, Wording, variables_of

NOTE = (
    "Each effect is averaged over the fitted rows: a slope, or the change from the reference "
    "level. Errors are from the delta method."
)


@each_warning_once()
def findings(model: Model, wording: Wording, style: Style, level: float) -> dict[Place, Finding]:
    """Return the effects. A column that `style` leaves out is only named, which saves its time."""
    outcome = model.recipe.outcome
    name = wording.outcome(model)
    outcomes = (
        [f"{name} = {x}" for x in wording.classes(model)] if outcome.several_classes else [""]
    )
    found = {}
    for column in columns_of(*model.recipe.spec.formula.variables):
        blank = _blank(model, column, wording)
        term = frozenset([("effect", column)])
        if not style.keeps(blank.names):
            found[Place(outcomes[0], term, frozenset())] = blank
            continue
        x = focal_variable(model, column)
        for k, finding in _of_column(model, x, blank, wording, level, len(outcomes)):
            against = (*finding.labels, x.term)
            found[Place(outcomes[k], term, frozenset(against))] = finding
    return found


def term_names(model: Model) -> set[str]:
    """Return every name that `terms=` may give."""
    columns = columns_of(*model.recipe.spec.formula.variables)
    return {name for column in columns for name in _blank(model, column, PLAIN).names}


def _own_variables(model: Model, column: str) -> list[int]:
    nodes = model.recipe.spec.formula.variables
    return [v for v, node in enumerate(nodes) if columns_of(node) == [column]]


def _blank(model: Model, column: str, wording: Wording) -> Finding:
    coding = model.recipe.coding
    own = _own_variables(model, column)
    names = frozenset([column, *(coding.variables[v].name for v in own)])
    terms = tuple(t for t, term in enumerate(coding.terms) if len(term) == 1 and term[0] in own)
    return Finding(wording.column(column), None, "varies", names=names, terms=terms)


def _of_column(
    model: Model, x: FocalVariable, blank: Finding, wording: Wording, level: float, outcomes: int
) -> Iterator[tuple[int, Finding]]:
    """Yield each of the column's findings with the number of its outcome."""
    if not (x.has_slope or x.settings):
        yield from ((k, replace(blank, kind="stepped")) for k in range(outcomes))
        return
    table = marginal.marginal_effects(model, x.name, "difference", None, None, level)
    rows = table[["estimate", "conf_low", "conf_high", "std_error", "p_value"]].to_numpy()
    if x.has_slope or x.name in wording.per:
        unit = wording.per.get(x.name, 1)
        name = blank.variable + wording.unit(x.name)
        slope = replace(blank, variable=name, remark=wording.codes(x.name))
        yield from ((k, _estimated(slope, row, unit)) for k, row in enumerate(rows.tolist()))
        return
    later = iter(rows.tolist())  # by level, and then by outcome
    for i, value in enumerate(map(as_label, x.settings or ())):
        at_level = _at_level(model, x, value, blank, wording)
        reference = replace(at_level, kind="reference", estimate=0.0)
        for k in range(outcomes):
            yield k, _estimated(at_level, next(later), 1) if i else reference


def _at_level(
    model: Model, x: FocalVariable, value: Label, blank: Finding, wording: Wording
) -> Finding:
    finding = replace(blank, level=wording.value(x.name, value), labels=(value,))
    own = _own_variables(model, x.name)
    if len(own) != 1:
        return finding
    node, variable = variables_of(model)[own[0]]
    if x.term:  # the levels are the term's, as for `age > 65`
        name = wording.variable(node, variable)
        finding = replace(finding, variable=name, level=wording.level(node, variable, value))
    is_counted = x.term or node.kind == "column" or value in variable.places
    if is_counted and not model.recipe.outcome.several_classes:
        finding = replace(finding, counts=counts_at(model, variable, value))
    return finding


def _estimated(finding: Finding, row: list[float], unit: float) -> Finding:
    estimate, low, high, std_error, p_value = row
    low, high = (low, high) if unit > 0 else (high, low)
    return replace(
        finding,
        kind="aliased" if math.isnan(estimate) else "estimate",
        estimate=unit * estimate,
        conf_low=unit * low,
        conf_high=unit * high,
        std_error=abs(unit) * std_error,
        p_value=p_value,
    )
