"""Gathers a variable's ratio and counts in each subgroup, from the models with its interactions."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Column, Columns, Label, as_label
from glmlogit.effects import subgroups
from glmlogit.effects.contrasts import interacts
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.errors import GlmError, counted, having, listing
from glmlogit.formula.names import columns_of
from glmlogit.inference import coefficients
from glmlogit.inference.counts import totals_by
from glmlogit.model import Model
from glmlogit.report import caveats, description, goodness, notes, tally
from glmlogit.report.tables.content import Counts, Finding, Place
from glmlogit.report.tables.panels import Panel
from glmlogit.report.tables.style import Style, names_in
from glmlogit.report.tables.subgroups import Analysis, Subgroup
from glmlogit.report.wording import Wording


def gather(model: Model, variable: str, by: Any, wording: Wording, style: Style) -> Analysis:
    x = subgroups.treatment(model, variable)
    columns = tracked(names_in("by", by), "Fitting subgroups", model.options.progress)
    splits = [subgroups.split(model, x, name) for name in columns]
    own = subgroups.own_variable(model, x.name) or 0
    name = wording.variable(model, own) if x.term else wording.column(x.name)
    name_of = partial(wording.level, model, own) if x.term else partial(wording.value, x.name)
    levels = [] if x.has_slope or x.name in wording.per else list(map(as_label, x.settings or ()))
    arms = [name_of(level) for level in levels]
    comparisons = [f"{arm} vs {arms[0]}" for arm in arms[1:]]
    measure = description.measure(model)

    def subgroup(fit: Model, rows: Source[Columns], by: str, at: str | None, p: float) -> Subgroup:
        if levels and levels != list(map(as_label, focal_variable(fit, x.name).settings or ())):
            raise GlmError(f"The rows in which {by} is known lack a level of {x.name!r}.")
        values = subgroups.contrasts_in(fit, x.name, rows, style.level).copy()
        values[:, :3] *= wording.per.get(x.name, 1)
        values[:, 1:3].sort(axis=1)  # a negative unit turns the limits round
        if measure.is_ratio:
            values[:, :3] = np.exp(values[:, :3])
        findings = [
            Finding(by, at, "aliased" if math.isnan(row[0]) else "estimate", *row)
            for row in values.tolist()
        ]
        return Subgroup(by, at, findings, _counts(fit, rows, x, levels), p)

    groups = [[subgroup(model, model.population.rows.tables, "Overall", None, math.nan)]]
    for split in splits:
        fit, v, p = split.model, split.variable, split.p_interaction
        title = wording.variable(fit, v)
        each = ((wording.level(fit, v, level), rows) for level, rows in split.rows.items())
        groups.append([subgroup(fit, rows, title, level, p) for level, rows in each])
    every = [found for split in groups for group in split for found in group.findings]
    findings = {Place("", frozenset([i]), frozenset()): found for i, found in enumerate(every)}
    compared = f" ({comparisons[0]})" if len(comparisons) == 1 else ""
    fitted = f"{description.kind(model)}, fitted to {description.size(model, wording)}."
    headings = [having(name, a) if a == str(k) else a for k, a in zip(levels, arms, strict=True)]
    fits = [model, *(split.model for split in splits)]
    return Analysis(
        groups,
        Panel(measure, style, findings),
        tally.columns(model),
        arms=headings or [""],
        comparisons=comparisons or [""],
        subject=name + compared + wording.unit(x.name),
        outcome=wording.outcome(model),
        predicted=wording.predicted(model),
        methods=[fitted, *notes.for_readers(model, notes.NO_INTERVALS, wording), _intervals(fits)],
        captions=model.caption("estimates", wording.grouping),
        notes=[
            *_methods(model, x, name, splits, wording),
            *_caveats(model, splits, every, wording),
        ],
    )


def _intervals(fits: Sequence[Model]) -> str:
    """Say how the intervals were made, by the first model that profiles any."""
    profiling = (fit for fit in fits if len(coefficients.profiled(fit, None)))
    return notes.contrast_method(next(profiling, fits[0]))


def _counts(
    model: Model, rows: Source[Columns], x: FocalVariable, levels: list[Label]
) -> list[Counts]:
    """Return the counts at each level of x, or of all the rows if it has none."""
    spec = model.recipe.spec
    node = spec.formula.variables[subgroups.own_variable(model, x.name) or 0]

    def arm(table: Columns) -> Column:
        if not levels:
            return np.zeros(len(table))
        return spec.value(node, table) if x.term else table[x.name]

    totals = totals_by(model, rows, arm)
    return [
        tally.of_totals(model, totals[k]) if k in totals else Counts(0, 0) for k in levels or [0]
    ]


def _methods(
    model: Model, x: FocalVariable, name: str, splits: Sequence[subgroups.Split], wording: Wording
) -> Iterator[str]:
    yield (
        f"Each variable's subgroups come from the model with its interaction with {name}; p is "
        f"that interaction's {goodness.test_name(model)} test, not adjusted for multiple "
        "comparisons."
    )
    if any(split.model.options.imputation and split.model.members for split in splits):
        yield "Each of those models has its own imputations, also of a missing subgroup."
    elif model.options.pooled:
        yield "Imputations that were made without an interaction understate it."
    others = [c for c in columns_of(*model.recipe.spec.formula.variables) if c != x.name]
    if others:
        yield f"Adjusted for {listing([wording.column(c) for c in others], 30, quote=False)}."
    if any(interacts(model, x.name, other) for other in others):
        yield "Estimates are averaged, on the link scale, over the model's other interactions."


def _caveats(
    model: Model, splits: Sequence[subgroups.Split], findings: list[Finding], wording: Wording
) -> Iterator[str]:
    if any(found.kind != "estimate" for found in findings):
        yield "Not estimable: in that subgroup an arm has no rows, or the outcome never varies."
    shared = caveats.for_readers(model)
    yield from shared
    for split in splits:
        known = [*shared, *split.harmless]
        own = [note for note in caveats.for_readers(split.model) if note not in known]
        if lost := model.row_counts.rows - split.model.row_counts.rows:
            own.insert(0, f"Left out {counted(lost, 'row')} in which it is missing.")
        if own:
            yield f"Subgroups of {wording.variable(split.model, split.variable)}: {' '.join(own)}"
