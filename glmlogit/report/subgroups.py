"""A paper's table of subgroups: a ratio and its counts in each, and the test of interaction."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, Label, as_label
from glmlogit.effects import subgroups
from glmlogit.effects.contrasts import interacts
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.errors import GlmError, counted, having, listing
from glmlogit.formula.names import columns_of
from glmlogit.inference.counts import totals_by
from glmlogit.model import Model
from glmlogit.report import caveats, description, goodness, notes, numbers, panels
from glmlogit.report.description import Measure
from glmlogit.report.findings import Finding, Place
from glmlogit.report.outline import Line
from glmlogit.report.paper import Request
from glmlogit.report.render.layout import TableLayout
from glmlogit.report.style import names_in
from glmlogit.report.tally import Counts, Tally, columns_for
from glmlogit.report.wording import variables_of

NOT_ESTIMABLE = "Not estimable: in that subgroup an arm has no rows, or its outcome never varies."


@dataclass(frozen=True)
class Subgroup:
    """`findings` has one entry for each comparison, and `counts` one for each arm."""

    variable: str
    level: str | None
    findings: list[Finding]
    counts: list[Counts]
    p_interaction: float = math.nan


@dataclass(frozen=True)
class Analysis:
    """The variable `x`, in all rows and then in the subgroups of each of the `splits`."""

    model: Model
    x: FocalVariable
    splits: Sequence[subgroups.Split]
    request: Request

    @classmethod
    def of(cls, model: Model, variable: str, by: Any, request: Request) -> "Analysis":
        x = subgroups.treatment(model, variable)
        columns = tracked(names_in("by", by), "Fitting subgroups", model.options.progress)
        return cls(model, x, [subgroups.split(model, x, name) for name in columns], request)

    @cached_property
    def measure(self) -> Measure:
        return Measure.of(self.model)

    @cached_property
    def tally(self) -> Tally:
        return columns_for(self.model)

    @property
    def _own(self) -> tuple[Any, Any]:
        return variables_of(self.model)[subgroups.own_variable(self.model, self.x.name) or 0]

    @cached_property
    def arms(self) -> dict[Label | None, str]:
        """The name of each level, the reference first. A slope has one arm, of all rows."""
        wording = self.request.wording
        if self.x.has_slope or self.x.name in wording.per:
            return {None: ""}
        levels = map(as_label, self.x.settings or ())
        if self.x.term:
            return {level: wording.level(*self._own, level) for level in levels}
        return {level: wording.value(self.x.name, level) for level in levels}

    @cached_property
    def comparisons(self) -> list[str]:
        reference, *others = self.arms.values()
        return [f"{arm} vs {reference}" for arm in others] or [""]

    @property
    def name(self) -> str:
        wording = self.request.wording
        return wording.variable(*self._own) if self.x.term else wording.column(self.x.name)

    @property
    def subject(self) -> str:
        """What is compared, as in "drug (new vs old)"."""
        first, *others = self.comparisons
        compared = f" ({first})" if first and not others else ""
        return self.name + compared + self.request.wording.unit(self.x.name)

    @cached_property
    def groups(self) -> list[list[Subgroup]]:
        """The subgroups of each split, after the one group of all rows."""
        wording = self.request.wording
        found = [[self._subgroup(self.model, self.model.population.rows.tables, "Overall", None)]]
        for split in self.splits:
            node, variable = variables_of(split.model)[split.variable]
            name = wording.variable(node, variable)
            each = (
                self._subgroup(split.model, rows, name, wording.level(node, variable, level))
                for level, rows in split.rows.items()
            )
            found.append([replace(group, p_interaction=split.p_interaction) for group in each])
        return found

    def _subgroup(
        self, model: Model, rows: Source[Columns], name: str, level: str | None
    ) -> Subgroup:
        levels = map(as_label, focal_variable(model, self.x.name).settings or ())
        if None not in self.arms and list(levels) != list(self.arms):
            raise GlmError(f"The rows in which {name} is known lack a level of {self.x.name!r}.")
        values = subgroups.contrasts_in(model, self.x.name, rows, self.request.level).copy()
        values[:, :3] *= self.request.wording.per.get(self.x.name, 1)
        values[:, 1:3].sort(axis=1)  # a negative unit turns the limits round
        if self.measure.is_ratio:
            values[:, :3] = np.exp(values[:, :3])
        findings = [
            Finding(name, level, "aliased" if math.isnan(row[0]) else "estimate", *row)
            for row in values.tolist()
        ]
        return Subgroup(name, level, findings, self._counts(model, rows))

    def _counts(self, model: Model, rows: Source[Columns]) -> list[Counts]:
        spec, node, column = model.recipe.spec, self._own[0], self.x.name
        has_arms, has_term = None not in self.arms, bool(self.x.term)

        def arm(table: Columns) -> Any:
            if not has_arms:
                return np.zeros(len(table))
            return spec.value(node, table) if has_term else table[column]

        totals = totals_by(model, rows, arm)
        found = [totals.get(0 if level is None else level) for level in self.arms]
        return [Counts.of_totals(model, x) if x else Counts(0, 0) for x in found]

    @property
    def headers(self) -> list[str]:
        """Those of each arm's counts, of the estimate, and of the test."""
        interval = f"{self.measure.heading} ({numbers.percent(self.request.level)} CI)"
        return [*self.tally.headers * len(self.arms), interval, "p for interaction"]

    @property
    def spans(self) -> list[str]:
        def name(level: Label | None, text: str) -> str:
            is_bare = level is not None and text == str(level)
            return having(self.name, text) if is_bare else text

        return [*(name(*arm) for arm in self.arms.items() for _ in self.tally.headers), "", ""]

    def lines(self) -> Iterator[Line]:
        every = [x for groups in self.groups for group in groups for x in group.findings]
        findings = {Place("", frozenset([i]), frozenset()): x for i, x in enumerate(every)}
        panel = panels.Panel("", self.measure, findings, self.request.style)
        blank = [""] * (len(self.headers) - 2)
        for groups in self.groups:
            first = groups[0]
            if first.level is not None:
                test = numbers.p_value(first.p_interaction)
                yield Line(first.variable, [*blank, "", test], bold=True)
            for group in groups:
                depth = int(group.level is not None)
                label = group.variable if group.level is None else group.level
                counts = [cell for arm in group.counts for cell in self.tally.cells(arm)]
                estimates = [panel.estimate(x) for x in group.findings]
                if len(estimates) == 1:
                    cells = [*counts, *estimates, ""]
                    yield Line(label, cells, depth, not depth, finding=group.findings[0])
                    continue
                yield Line(label, [*counts, "", ""], depth, not depth)
                for name, text, x in zip(self.comparisons, estimates, group.findings, strict=True):
                    yield Line(name, [*blank, text, ""], depth + 1, finding=x)

    def notes(self) -> Iterator[str]:
        model, wording = self.model, self.request.wording
        test = goodness.test_name(model).replace("Likelihood", "likelihood")
        yield (
            f"Each variable's subgroups come from the model with its interaction with {self.name}; "
            f"p is that interaction's {test} test, not adjusted for multiple comparisons."
        )
        if any(split.model.options.imputation and split.model.members for split in self.splits):
            yield "Each of those models has its own imputations, also of a missing subgroup."
        elif model.options.pooled:
            yield "Imputations that were made without an interaction understate it."
        others = [x for x in columns_of(*model.recipe.spec.formula.variables) if x != self.x.name]
        if others:
            yield f"Adjusted for {listing([wording.column(x) for x in others], 30, quote=False)}."
        if any(interacts(model, self.x.name, other) for other in others):
            yield "Estimates are averaged, on the link scale, over the model's other interactions."
        if any(x.kind != "estimate" for gs in self.groups for g in gs for x in g.findings):
            yield NOT_ESTIMABLE
        shared = caveats.for_readers(model)
        yield from shared
        for split, groups in zip(self.splits, self.groups[1:], strict=True):
            known = [*shared, *split.harmless]
            own = [note for note in caveats.for_readers(split.model) if note not in known]
            if lost := model.row_counts.rows - split.model.row_counts.rows:
                own.insert(0, f"Left out {counted(lost, 'row')} in which it is missing.")
            if own:
                yield f"Subgroups of {groups[0].variable}: {' '.join(own)}"


def layout(analysis: Analysis) -> tuple[TableLayout, pd.DataFrame]:
    model, wording = analysis.model, analysis.request.wording
    measure = description.sentence_case(analysis.measure.name)
    title = f"{measure} of {wording.outcome(model)} for {analysis.subject}, by subgroup"
    fitted = f"{description.kind(model)}, fitted to {description.size(model, wording)}."
    methods = caveats.readers_text(notes.of(model, "wald"))
    said = [
        panels.legend([analysis.measure], analysis.request.style, ()),
        " ".join([fitted, *map(wording.in_note, methods), *analysis.notes()]),
    ]
    spans = ["", *analysis.spans] if any(analysis.spans) else []
    table = TableLayout(
        [title], ["Subgroup", *analysis.headers], list(analysis.lines()), said, spans
    )
    return table, _frame(analysis)


def _frame(analysis: Analysis) -> pd.DataFrame:
    """Return a row for each subgroup and comparison, with the counts of both its arms."""
    records = []
    for group in (group for groups in analysis.groups for group in groups):
        reference, *arms = map(asdict, group.counts)
        against = {f"reference_{key}": value for key, value in reference.items()} if arms else {}
        for name, x, arm in zip(
            analysis.comparisons, group.findings, arms or [reference], strict=True
        ):
            place = {"variable": x.variable, "level": x.level, "comparison": name or None}
            figures = {
                key: getattr(x, key) for key in ("estimate", "conf_low", "conf_high", "p_value")
            }
            records.append(place | figures | {"p_interaction": group.p_interaction} | arm | against)
    frame = pd.DataFrame(records)
    optional = ["comparison", *frame.columns[frame.columns.get_loc("events") :]]
    return frame.drop(columns=[name for name in optional if frame[name].isna().all()])
