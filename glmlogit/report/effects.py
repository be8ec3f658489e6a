"""A model's average marginal effects as findings, one column of the data after another."""

from dataclasses import replace

from glmlogit.data.columns import Label, as_label
from glmlogit.effects import marginal
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.errors import each_warning_once
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.report import numbers, tally
from glmlogit.report.tables.content import Finding, Findings, Place
from glmlogit.report.tables.style import Style
from glmlogit.report.wording import PLAIN, Wording

NOTE = (
    "Each effect is averaged over the fitted rows: a slope, or the change from the reference "
    "level. Errors are from the delta method."
)


def note(style: Style) -> str:
    per = f" Effects are events per {numbers.count(style.rate)} of exposure." if style.rate else ""
    return NOTE + per


@each_warning_once()
def findings(model: Model, wording: Wording, style: Style) -> Findings:
    """Return the effects. A column that `style` leaves out is only named, which saves its time."""
    outcomes = [""]
    if model.recipe.outcome.several_classes:
        outcomes = [f"{wording.outcome(model)} = {x}" for x in wording.classes(model)]
    found = {}
    for column in columns_of(*model.recipe.spec.formula.variables):
        blank = _blank(model, column, wording)
        term = frozenset([("effect", column)])
        if not style.keeps(blank.names):
            found[Place(outcomes[0], term, frozenset())] = blank
            continue
        x = focal_variable(model, column)
        for i, finding in enumerate(_of_column(model, x, blank, wording, style, len(outcomes))):
            levels = frozenset([*finding.labels, x.term])
            found[Place(outcomes[i % len(outcomes)], term, levels)] = finding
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
    return Finding(wording.column(column), None, "stepped", names=names, terms=terms)


def _of_column(
    model: Model, x: FocalVariable, blank: Finding, wording: Wording, style: Style, outcomes: int
) -> list[Finding]:
    """Return the column's findings by level, and within each level by outcome."""
    if not (x.has_slope or x.settings):
        return [blank] * outcomes
    table = marginal.marginal_effects(
        model, x.name, "difference", None, None, style.level, style.rate
    )
    unit = wording.per.get(x.name, 1)
    figures = table[["estimate", "conf_low", "conf_high", "p_value", "std_error"]].to_numpy()
    figures = figures * [unit, unit, unit, 1, abs(unit)]
    figures[:, 1:3].sort(axis=1)  # a negative unit turns the limits round
    if x.has_slope or x.name in wording.per:
        name = blank.variable + wording.unit(x.name)
        slope = replace(blank, variable=name, remark=wording.codes(x.name))
        return [slope.with_figures(row) for row in figures.tolist()]
    first, *later = (_at_level(model, x, as_label(k), blank, wording) for k in x.settings or ())
    reference = replace(first, kind="reference", estimate=0.0)
    compared = [later[i // outcomes].with_figures(row) for i, row in enumerate(figures.tolist())]
    return [reference] * outcomes + compared


def _at_level(
    model: Model, x: FocalVariable, value: Label, blank: Finding, wording: Wording
) -> Finding:
    finding = replace(blank, level=wording.value(x.name, value), labels=(value,))
    own = _own_variables(model, x.name)
    if len(own) != 1:
        return finding
    (v,) = own
    if x.term:  # the levels are the term's, as for `age > 65`
        name = wording.variable(model, v)
        finding = replace(finding, variable=name, level=wording.level(model, v, value))
    is_column = model.recipe.spec.formula.variables[v].kind == "column"
    is_counted = x.term or is_column or value in model.recipe.coding.variables[v].places
    if is_counted and not model.recipe.outcome.several_classes:
        finding = replace(finding, counts=tally.at_level(model, v, value))
    return finding
