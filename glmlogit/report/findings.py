"""A model's comparisons as findings, variable by variable and level by level."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from glmlogit.effects.comparisons.sections import Section, by_coefficient, sections
from glmlogit.effects.comparisons.terms import Effect
from glmlogit.effects.comparisons.weights import Comparison, Levels, Weights
from glmlogit.formula.names import columns_of
from glmlogit.formula.terms import label
from glmlogit.inference import anova, coefficients, combinations
from glmlogit.inference.counts import BINARY, level_counts
from glmlogit.model import Model
from glmlogit.report import notes, tally
from glmlogit.report.tables.content import Finding, Findings, Place
from glmlogit.report.tables.style import Style
from glmlogit.report.wording import RECODINGS, Wording, inside


def of_model(model: Model, wording: Wording, style: Style, is_ratio: bool) -> Findings:
    profiled = notes.profiled(model, style.method)
    units = coefficients.units(model, wording.units_in(model))
    found: Findings = {}
    estimable: dict[Place, Weights] = {}
    for k, outcome in enumerate(wording.contests(model) or [""]):
        for section in (x for x in sections(model) if not _is_removed(model, k, x)):
            for row in _rows(model, wording, section):
                place = _place(model, outcome, section.effect, row)
                if place in found:
                    continue
                finding = _labelled(model, wording, k, section, row, is_ratio)
                own = (by_coefficient(model, k, weights) for weights in row.weights)
                scaled = [{j: w * units[j] for j, w in weights.items()} for weights in own]
                if finding.kind == "estimate":
                    estimable[place] = scaled[0]
                elif finding.kind == "curve":  # a basis's coefficients mean nothing one by one
                    finding = replace(finding, p_value=_joint_p_value(model, scaled))
                found[place] = finding
    values = combinations.tidy(model, list(estimable.values()), style.level, profiled)
    errors = [combinations.std_error(model, w) if style.se else np.nan for w in estimable.values()]
    values = np.c_[values, errors]
    if is_ratio:
        values[:, :3] = np.exp(values[:, :3])
        values[:, 4] *= values[:, 0]  # the delta method
    for place, figures in zip(estimable, values.tolist(), strict=True):
        found[place] = found[place].with_figures(figures, if_missing="undetermined")
    return found


def term_names(model: Model) -> set[str]:
    """Return every name that `terms=` may give."""
    return {name for section in sections(model) for name in _names_of(model, section.effect)}


def _is_removed(model: Model, k: int, section: Section) -> bool:
    """Return whether a lasso has set all of a section's coefficients to 0, and kept others."""
    if not model.penalty.selects or model.removed[model.term_of_coefficient >= 0].all():
        return False
    weights = (w for row in section.rows for w in row.weights)
    return all(model.removed[j] for w in weights for j in by_coefficient(model, k, w))


def _is_binary(model: Model, wording: Wording, v: int) -> bool:
    """Return whether a numeric variable is shown as the two levels 0 and 1."""
    x = model.recipe.coding.variables[v]
    return x.name in level_counts(model) and not x.levels and x.name not in wording.per


def _rows(model: Model, wording: Wording, section: Section) -> Iterator[Comparison]:
    """Yield a section's comparisons, with a reference row before the slope of a 0/1 column."""
    v, *others = section.effect.variables
    for row in section.rows:
        if others or not _is_binary(model, wording, v):
            yield row
        else:
            yield from (replace(row, levels=((v, x),), reference=((v, 0),)) for x in BINARY)


def _kind(section: Section, row: Comparison) -> str:
    if row.is_reference:
        return "reference"
    if not row.weights:
        return "aliased"
    if section.varies:  # it would hold where a basis is 0, which may be at no value at all
        return "varies"
    return "curve" if section.effect.is_curve else "estimate"


def _joint_p_value(model: Model, weights: Sequence[Weights]) -> float:
    limit = model.estimate.limit
    rows = np.array([combinations.in_theta(model, row) for row in weights])
    if model.penalty.shrinks or (limit and not limit.leaves_finite(rows)):
        return math.nan
    flat, whole = anova.Submodel.zero(model, rows), anova.Submodel.zero(model, rows[:0])
    return anova.compare(flat, whole, "wald")[2]


def _place(model: Model, outcome: str, effect: Effect, row: Comparison) -> Place:
    def key(v: int) -> Hashable:
        """Identify a variable in any model, whichever level is its reference."""
        node = inside(model.recipe.spec.formula.variables[v], *RECODINGS)
        return label(node), bool(model.recipe.coding.variables[v].levels)

    role = "cell" if effect.has_cells else "compared"
    sides = (side.variables for side in effect.sides.values())
    term = frozenset(("within" if vs[0] in effect.within else role, *map(key, vs)) for vs in sides)
    levels: list[Hashable] = [(key(v), x) for v, x in row.within + row.levels]
    if effect.is_product:  # it has no row to mark as the reference
        levels += [(key(v), "against", x) for v, x in row.reference]
    return Place(outcome, term, frozenset(levels))


def _labelled(
    model: Model, wording: Wording, k: int, section: Section, row: Comparison, is_ratio: bool
) -> Finding:
    """Return a row's finding in the k-th set of slopes, with its counts but no estimate yet."""

    def names(levels: Levels) -> str:
        return ", ".join(wording.level(model, v, level) for v, level in levels)

    effect = section.effect
    compared = _versus(model, wording, effect, row) if effect.is_product else names(row.levels)
    level = ": ".join(filter(None, [names(row.within), compared]))
    remark = ""
    if effect.is_product and not effect.is_curve:
        remark = "ratio of ratios" if is_ratio else "difference of effects"
    elif not (level or effect.is_curve):
        remark = wording.codes(model.recipe.coding.variables[effect.compared[0]].name)
    is_counted = row.levels and len(effect.variables) == 1
    return Finding(
        wording.effect(model, effect),
        level if row.within or row.levels or compared else None,
        _kind(section, row),
        estimate=float(is_ratio) if row.is_reference else math.nan,
        counts=tally.at_level(model, *row.levels[0], k) if is_counted else None,
        remark=remark,
        labels=tuple(x for _, x in row.within + row.levels),
        names=_names_of(model, effect),
        terms=effect.terms,
    )


def _versus(model: Model, wording: Wording, effect: Effect, row: Comparison) -> str:
    """Return the levels of a ratio of ratios: "(b vs a) × (new vs old)"."""
    reference = dict(row.reference)
    pairs = {v: (level, reference[v]) for v, level in row.levels}
    pairs |= {v: (1, 0) for v in effect.compared if _is_binary(model, wording, v)}
    parts = [
        " vs ".join(wording.level(model, v, level) for level in pairs[v])
        for v in effect.compared
        if v in pairs
    ]
    return parts[0] if len(parts) == 1 else " × ".join(f"({part})" for part in parts)


def _names_of(model: Model, effect: Effect) -> frozenset[str]:
    """Return the names of an effect's terms. A column names every term that is only of it."""
    columns = columns_of(*(model.recipe.spec.formula.variables[v] for v in effect.variables))
    terms = (model.recipe.coding.term_names[term] for term in effect.terms)
    return frozenset([*terms, ":".join(columns), ":".join(reversed(columns))])
