"""One model's columns in a paper's table: each estimate with its interval, and its p-value."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from glmlogit.report import numbers
from glmlogit.report.tables.content import Finding, Findings, Measure, Place
from glmlogit.report.tables.style import Style

EXPLANATIONS = {
    "curve": "Curve: it has no single estimate.",
    "varies": "Varies: it changes along a curve that it interacts with, so has no single estimate.",
    "stepped": "Stepped: it has neither a slope nor a few levels, so has no single effect.",
    "aliased": "Not estimable: the data can't tell this comparison from others (it is aliased).",
    "unbounded": "Unbounded: the data give it no finite estimate.",
    "undetermined": "Undetermined: separation leaves even the direction of the effect open.",
}


@dataclass(frozen=True)
class Panel:
    """The columns of one model, or of all the crude ones.

    `left_out` names the terms that `terms=` hid, and `overall` has the p-value of each whole term.
    """

    measure: Measure
    style: Style
    findings: Findings
    left_out: Sequence[str] = ()
    overall: Mapping[Hashable, float] = field(default_factory=dict)
    least_decimals: int = 0

    def headers(self) -> list[str]:
        heading = self.measure.heading
        if self.measure.has_limits:
            heading += " (SE)" if self.style.se else f" ({numbers.ci(self.style.level)})"
        return self.padded(heading, "p")

    def cells(self, place: Place) -> list[str]:
        if place not in self.findings:
            return self.padded("")
        found = self.findings[place]
        return self.padded(self.estimate(found), numbers.p_value(found.p_value))

    def heading_cells(self, term: Hashable) -> list[str]:
        return self.padded("", numbers.p_value(self.overall.get(term, math.nan)))

    def padded(self, first: str, p_value: str = "") -> list[str]:
        """Return a cell for each of the panel's columns."""
        has_p_values = self.measure.has_limits and (self.style.overall or not self.style.stars)
        return [first, p_value] if has_p_values else [first]

    def estimate(self, found: Finding) -> str:
        """Return an estimate with its interval or its error, or the reason why there is none."""
        stars = "*" * sum(found.p_value < level for level in self.style.stars)
        if found.kind == "aliased":
            return "Not estimable"
        if found.kind != "estimate":
            return found.kind.capitalize() + stars
        spread = [found.std_error] if self.style.se else [found.conf_low, found.conf_high]
        values = found.estimate, *spread
        decimals = max(self.decimals, self._decimals_needed(found))
        value, *ends = (numbers.in_column(x, decimals, self.measure.is_ratio) for x in values)
        if decimals > numbers.MAX_DECIMALS + 1 and self.style.digits is None:
            value, *ends = (numbers.fixed(x, 0) for x in values)
        return f"{value}{stars} ({' to '.join(ends)})" if all(ends) else value + stars

    @cached_property
    def decimals(self) -> int:
        """The measure's usual decimals, or one more if some row needs just that many."""
        if self.style.digits is not None:
            return self.style.digits
        usual = self.measure.decimals
        needs_more = usual + 1 in map(self._decimals_needed, self.findings.values())
        return max(usual + needs_more, self.least_decimals)

    def _decimals_needed(self, found: Finding) -> int:
        value, low, high = found.estimate, found.conf_low, found.conf_high
        if (digits := self.style.digits) is not None:
            return digits if self.style.se else numbers.decimals_apart(digits, low, high)
        if self.style.se:
            low, high = value - found.std_error, value + found.std_error
        measure = self.measure
        if measure.is_ratio and not low < high:  # without limits, it must still differ from 1
            low = high = value
        return numbers.decimals_needed(value, low, high, measure.decimals, measure.is_ratio)


def legend(measures: Collection[Measure], style: Style, findings: Iterable[Finding]) -> str:
    """Return what the headings stand for, and what each word in place of an estimate means."""
    meanings = list(dict.fromkeys(f"{m.heading} = {m.meaning}" for m in measures))
    explanations = dict(EXPLANATIONS)
    if any(measure.has_limits for measure in measures):
        by_delta = ", a ratio's by the delta method" if any(m.is_ratio for m in measures) else ""
        spread = f"SE = standard error{by_delta}" if style.se else "CI = confidence interval"
        meanings += [spread, *(f"{'*' * k} p < {p:g}" for k, p in enumerate(style.stars, 1))]
        explanations["curve"] += " Its p is Wald's test of all its coefficients."
    kinds = {finding.kind for finding in findings}
    needed = (text for kind, text in explanations.items() if kind in kinds)
    return " ".join(["; ".join(meanings) + ".", *needed])
