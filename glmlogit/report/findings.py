"""A model's results, variable by variable and level by level, as numbers."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Label
from glmlogit.effects.comparisons.sections import Section, by_coefficient, sections
from glmlogit.effects.comparisons.terms import Effect
from glmlogit.effects.comparisons.weights import Comparison, Levels, Weights
from glmlogit.formula.coding import Variable
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import label
from glmlogit.inference import anova, coefficients, combinations
from glmlogit.inference.counts import BINARY, exposure, level_counts
from glmlogit.model import Model
from glmlogit.report.description import contests
from glmlogit.report.tally import Counts
from glmlogit.report.wording import RECODINGS, Wording, inside, variables_of


@dataclass(frozen=True)
class Place:
    """Where a finding belongs. Findings of two models share a place if they compare the same."""

    outcome: str
    term: frozenset[Hashable]
    levels: frozenset[Hashable]


@dataclass(frozen=True)
class Finding:
    """`kind` is "estimate", "reference", "curve", or another key of `panels.EXPLANATIONS`."""

    variable: str
    level: str | None
    kind: str
    estimate: float = math.nan
    conf_low: float = math.nan
    conf_high: float = math.nan
    p_value: float = math.nan
    counts: Counts | None = None  # of its level's rows, for a main effect
    remark: str = ""  # for the heading, if the estimate is not a plain ratio
    labels: tuple[Label, ...] = ()  # its levels as the data has them, to sort by
    std_error: float = math.nan  # on the scale of the estimate
    names: frozenset[str] = frozenset()  # by which `terms=` can ask for it
    terms: tuple[int, ...] = ()  # the numbers of the model's terms that it stands for


@dataclass(frozen=True)
class Reader:
    """Turns one model's comparisons into findings. `profiled` are positions of coefficients."""

    model: Model
    wording: Wording
    is_ratio: bool
    level: float
    profiled: Array
    with_errors: bool = False

    def findings(self) -> dict[Place, Finding]:
        model = self.model
        rows = [
            (k, outcome, section, row)
            for k, outcome in enumerate(contests(model, self.wording) or [""])
            for section in sections(model)
            if not self._is_removed(k, section)
            for row in section.rows
        ]
        single = [
            self._by_coefficient(k, row.weights[0])
            for k, _, section, row in rows
            if _kind(section, row) == "estimate"
        ]
        values = combinations.tidy(model, single, self.level, self.profiled)
        errors = [
            combinations.std_error(model, row) if self.with_errors else np.nan for row in single
        ]
        values = np.c_[values, errors]
        if self.is_ratio:
            values[:, :3] = np.exp(values[:, :3])
            values[:, 4] *= values[:, 0]  # the delta method
        estimates = iter(values.tolist())
        found: dict[Place, Finding] = {}
        for k, outcome, section, row in rows:
            finding = self._finding(k, section, row, estimates)
            for shown, counted in self._with_counts(k, section.effect, row, finding):
                place = self._place(outcome, section.effect, shown)
                found.setdefault(place, self._labelled(section.effect, shown, counted))
        return found

    def _is_removed(self, k: int, section: Section) -> bool:
        """Return whether a lasso has set all of a section's coefficients to 0, and kept others."""
        model = self.model
        if not model.penalty.selects or model.removed[model.term_of_coefficient >= 0].all():
            return False
        weights = (w for row in section.rows for w in row.weights)
        return all(model.removed[j] for w in weights for j in by_coefficient(model, k, w))

    def _by_coefficient(self, k: int, weights: Weights) -> Weights:
        """Return weights on the k-th set of slopes, in the units that the user asked for."""
        return {j: w * self._units[j] for j, w in by_coefficient(self.model, k, weights).items()}

    @cached_property
    def _units(self) -> Array:
        return coefficients.units(self.model, self.wording.units_in(self.model))

    @cached_property
    def _pairs(self) -> list[tuple[Node, Variable]]:
        return variables_of(self.model)

    @cached_property
    def _keys(self) -> list[Hashable]:
        """What identifies each variable in any model."""
        return [(label(inside(node, *RECODINGS)), bool(x.levels)) for node, x in self._pairs]

    def _finding(
        self, k: int, section: Section, row: Comparison, estimates: Iterator[list[float]]
    ) -> Finding:
        kind = _kind(section, row)
        if kind == "reference":
            return self._reference
        if kind == "curve":  # the coefficients of a basis mean nothing one by one
            weights = [self._by_coefficient(k, w) for w in row.weights]
            return Finding("", None, kind, p_value=self._joint_p_value(weights))
        if kind != "estimate":
            return Finding("", None, kind)
        estimate, low, high, p_value, std_error = next(estimates)
        kind = "undetermined" if math.isnan(estimate) else kind
        return Finding("", None, kind, estimate, low, high, p_value, std_error=std_error)

    @cached_property
    def _reference(self) -> Finding:
        return Finding("", None, "reference", 1.0 if self.is_ratio else 0.0)

    def _joint_p_value(self, weights: Sequence[Weights]) -> float:
        model = self.model
        limit = model.estimate.limit
        rows = np.array([combinations.in_theta(model, row) for row in weights])
        if model.penalty.shrinks or (limit and not limit.leaves_finite(rows)):
            return math.nan
        flat, whole = anova.Submodel.zero(model, rows), anova.Submodel.zero(model, rows[:0])
        return anova.compare(flat, whole, "wald")[2]

    def _is_binary(self, v: int) -> bool:
        """Return whether a numeric variable is shown as the two levels 0 and 1."""
        variable = self._pairs[v][1]
        is_rescaled = variable.name in self.wording.per
        return variable.name in level_counts(self.model) and not variable.levels and not is_rescaled

    def _with_counts(
        self, k: int, effect: Effect, row: Comparison, finding: Finding
    ) -> Iterator[tuple[Comparison, Finding]]:
        """Yield a main effect's row with its level's counts, after a reference row for 0 and 1."""
        v, *others = effect.variables
        if others:
            yield row, finding
        elif self._is_binary(v):
            for level, found in zip(BINARY, (self._reference, finding), strict=True):
                counts = self._counts(k, v, level)
                yield replace(row, levels=((v, level),)), replace(found, counts=counts)
        elif row.levels:
            yield row, replace(finding, counts=self._counts(k, v, row.levels[0][1]))
        else:
            yield row, finding

    def _counts(self, k: int, v: int, level: Label) -> Counts | None:
        return counts_at(self.model, self._pairs[v][1], level, k)

    def _place(self, outcome: str, effect: Effect, row: Comparison) -> Place:
        def role(v: int) -> str:
            if v in effect.within:
                return "within"
            return "cell" if effect.has_cells else "compared"

        sides = (side.variables for side in effect.sides.values())
        term = frozenset((role(vs[0]), *(self._keys[v] for v in vs)) for vs in sides)
        levels: list[Hashable] = [(self._keys[v], x) for v, x in row.within + row.levels]
        if effect.is_product:  # it has no row to mark as the reference
            levels += [(self._keys[v], "against", x) for v, x in row.reference]
        return Place(outcome, term, frozenset(levels))

    def _labelled(self, effect: Effect, row: Comparison, finding: Finding) -> Finding:
        remark = ""
        if effect.is_product and not effect.is_curve:
            remark = "ratio of ratios" if self.is_ratio else "difference of effects"
        compared = self._versus(effect, row) if effect.is_product else self._names(row.levels)
        level = ": ".join(filter(None, [self._names(row.within), compared]))
        if not (level or effect.is_product or effect.is_curve):
            remark = self.wording.codes(self._pairs[effect.compared[0]][1].name)
        return replace(
            finding,
            variable=self.wording.effect(self.model, effect),
            level=level if row.within or row.levels or compared else None,
            remark=remark,
            labels=tuple(x for _, x in row.within + row.levels),
            names=_names_of(self.model, effect),
            terms=effect.terms,
        )

    def _name(self, v: int, level: Label) -> str:
        return self.wording.level(*self._pairs[v], level)

    def _names(self, levels: Levels) -> str:
        return ", ".join(self._name(v, level) for v, level in levels)

    def _versus(self, effect: Effect, row: Comparison) -> str:
        """Return the levels of a ratio of ratios: "(b vs a) × (new vs old)"."""
        reference = dict(row.reference)
        pairs = {v: (level, reference[v]) for v, level in row.levels}
        pairs |= {v: (1, 0) for v in effect.compared if self._is_binary(v)}
        parts = [
            " vs ".join(self._name(v, level) for level in pairs[v])
            for v in effect.compared
            if v in pairs
        ]
        return parts[0] if len(parts) == 1 else " × ".join(f"({part})" for part in parts)


def term_names(model: Model) -> set[str]:
    """Return every name that `terms=` may give."""
    return {name for section in sections(model) for name in _names_of(model, section.effect)}


def _names_of(model: Model, effect: Effect) -> frozenset[str]:
    """Return the names of an effect's terms. A column names every term that is only of it."""
    columns = columns_of(*(model.recipe.spec.formula.variables[v] for v in effect.variables))
    terms = (model.recipe.coding.term_names[term] for term in effect.terms)
    return frozenset([*terms, ":".join(columns), ":".join(reversed(columns))])


def counts_at(model: Model, variable: Variable, level: Label, equation: int = 0) -> Counts | None:
    """Return the counts at one level of a main effect, if it has any."""
    if variable.name not in level_counts(model):
        return None
    i = variable.places[level] if variable.levels else BINARY.index(level)
    counts = Counts.at_level(model, variable.name, i, equation)
    summed = exposure(model)
    return replace(counts, exposure=summed.by_level[variable.name][i]) if summed else counts


def _kind(section: Section, row: Comparison) -> str:
    if row.is_reference:
        return "reference"
    if not row.weights:
        return "aliased"
    if section.varies:  # it would hold where a basis is 0, which may be at no value at all
        return "varies"
    return "curve" if section.effect.is_curve else "estimate"
