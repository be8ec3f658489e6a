"""What the frame from each of a fit's methods means: its title, its estimate's name, its notes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

from glmlogit.effects.contrasts import interacts
from glmlogit.effects.focal import FocalVariable, focal_variable
from glmlogit.effects.marginal import effect_name, focal_variables
from glmlogit.effects.pairwise import adjustment, pair_name
from glmlogit.errors import counted, listing, sentence_case
from glmlogit.formula.names import columns_of
from glmlogit.inference import anova
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model
from glmlogit.report import description
from glmlogit.report.notes import CONTRASTS, EFFECTS, NO_INTERVALS
from glmlogit.report.wording import Wording

ADJUSTED = {
    "tukey": "They allow for the number of pairs, by Tukey's method.",
    "dunnett": "They allow for the number of comparisons with the control, by Dunnett's method.",
    "holm": "For the number of pairs, p-values have Holm's adjustment and intervals Bonferroni's.",
    "bonferroni": "They allow for the number of pairs, by Bonferroni's method.",
    "none": "They do not allow for the number of pairs.",
}
ABSORBED = "The limits leave out any variation between clusters that the fixed effects absorb."
TESTS = {"lr": "Likelihood-ratio", "wald": "Wald", "score": "Score"}
TYPES = {
    "1 I": "of each term after those above it",
    "2 II": "of each term after all that do not contain it",
    "3 III": "of each term after all the others",
}


@dataclass(frozen=True)
class Meaning:
    """`headings` and `rows` replace the frame's own names."""

    title: str
    notes: Sequence[str] = ()
    headings: dict[str, str] = field(default_factory=dict)
    rows: dict[str, str] = field(default_factory=dict)
    method: str = NO_INTERVALS  # of the limits, if they come from the fit
    is_ratio: bool = False
    level: float | None = None


@dataclass(frozen=True)
class Meanings:
    """Has a method for each `recorded` method of a fit. `given` holds the call's arguments."""

    model: Model
    wording: Wording
    given: dict[str, Any]

    def of(self, method: str) -> Meaning:
        describe: Callable[[], Meaning] = getattr(self, method)
        return describe()

    def marginal_means(self) -> Meaning:
        noun = "rate" if self.given["rate"] else self.model.family.mean_name
        notes = ["Each estimate is the mean prediction with all rows set to that value."]
        if self.model.recipe.spec.formula.absorbed and self.model.options.cluster:
            notes.append(ABSORBED)
        title = f"Predicted {noun} of {self._outcome}"
        return self._effects(title, f"{noun}{self._per}", notes + self._averaging)

    def marginal_effects(self) -> Meaning:
        noun = "rate" if self.given["rate"] else self.model.family.mean_name
        heading = {
            "difference": f"Difference in {noun}{self._per}",
            "ratio": "Risk ratio" if noun == "probability" else f"{noun} ratio",
            "odds_ratio": "Marginal odds ratio",
        }[self.given["scale"]]
        notes = ["Each estimate compares mean predictions over the rows, or is their slope."]
        title = f"Average effects on the {noun} of {self._outcome}"
        is_ratio = self.given["scale"] != "difference"
        return self._effects(title, heading, notes + self._averaging, is_ratio)

    def contrast(self, notes: Sequence[str] = ()) -> Meaning:
        measure = description.measure(self.model)
        heading = measure.name
        if measure.scale:
            heading = f"Difference on the {self.model.family.link_name} scale"
        notes = [*notes, *self._adjusted_for()]
        free = set(self._columns) - set(self._groups)
        if any(interacts(self.model, x.name, other) for x in self._focals for other in free):
            notes.append("Estimates are averaged, on the link scale, over the interactions.")
        title = f"Comparisons for {self._outcome}"
        return replace(self._effects(title, heading, notes, measure.is_ratio), method=CONTRASTS)

    def pairwise(self) -> Meaning:
        if self.model.penalty.shrinks:
            return self.contrast()
        notes = [ADJUSTED[adjustment(self.given["adjust"], self.given["control"])]]
        if self._groups:
            notes.append("Each group is adjusted on its own.")
        return self.contrast(notes)

    def solve(self) -> Meaning:
        name = self.wording.column(self.given["variable"])
        p = self.given["p"]
        reached = "each value" if isinstance(p, list) else f"{p:g}"
        title = f"{name} at which the probability of {self._outcome} reaches {reached}"
        compare = self.given["compare"]
        heading = f"{sentence_case(compare)} against the first group" if compare else name
        headings = {"estimate": heading, "p": "Probability"}
        return Meaning(title, (), headings, {}, EFFECTS, compare == "ratio", self._level)

    def anova(self) -> Meaning:
        order = next(text for key, text in TYPES.items() if str(self.given["type"]) in key.split())
        return self._tests(order)

    def drop1(self) -> Meaning:
        return self._tests("of dropping each term")

    def add1(self) -> Meaning:
        return self._tests("of adding each term")

    def metrics(self) -> Meaning:
        return Meaning(f"Prediction of {self._outcome}", [self._judged, *self._threshold])

    def calibration(self) -> Meaning:
        notes = [self._judged, "Bins run from the lowest predictions to the highest."]
        return Meaning(f"Calibration for {self._outcome}", notes, level=0.95)

    def calibration_line(self) -> Meaning:
        notes = [self._judged, "The intercept is fitted with the slope held at 1."]
        rows = {"intercept": "Intercept", "slope": "Slope"}
        return Meaning(f"Calibration for {self._outcome}", notes, rows=rows, level=self._level)

    def validate(self) -> Meaning:
        notes = [
            f"Optimism is from Harrell's bootstrap, with {counted(self.given['n'], 'resample')}.",
            "A resample that gave no value of a measure is left out of it.",
        ]
        if self.model.selection or self.model.search:
            notes.append("Each resample repeats the choice of terms or of the penalty.")
        if self.model.members:
            notes.append("Resamples are drawn from one completed data set and judged on another.")
        headings = {"failed": "Resamples without a value"}
        return Meaning(f"Internal validation for {self._outcome}", notes, headings)

    def cross_validate(self) -> Meaning:
        notes = ["Each fold is predicted by a fit to the others.", *self._threshold]
        return Meaning(f"Cross-validation for {self._outcome}", notes)

    def _effects(
        self, title: str, heading: str, notes: list[str], is_ratio: bool = False
    ) -> Meaning:
        rows = {name: label for x in self._focals for name, label in self._comparisons(x)}
        headings = {"estimate": sentence_case(heading)}
        return Meaning(title, notes, headings, rows, EFFECTS, is_ratio, self._level)

    def _comparisons(self, x: FocalVariable) -> Iterator[tuple[str, str]]:
        """Yield each name that a row about this column can have, with what a reader calls it."""
        source = x.term or x.name
        name = self.wording.source(self.model, source)
        levels = {k: self.wording.source_level(self.model, source, k) for k in x.settings or ()}
        if "adjust" in self.given:
            for a, b in permutations(levels, 2):
                yield pair_name(a, b), f"{name}: {pair_name(levels[a], levels[b])}"
        elif x.has_slope:
            yield x.name, f"{name}, per unit"
        else:
            reference = next(iter(levels.values()), None)
            for k, level in levels.items():
                yield effect_name(x, k), f"{name}: {pair_name(level, reference)}"

    def _tests(self, subject: str) -> Meaning:
        model = self.model
        test = TESTS[anova.chosen_test(model, self.given["test"])]
        is_f = estimates_of(model).df.overall < math.inf
        headings = {"statistic": "F" if is_f else "Chi-square"}
        return Meaning(
            f"Tests of terms for {self._outcome}", [f"{test} tests {subject}."], headings
        )

    def _adjusted_for(self) -> list[str]:
        shown = [x.name for x in self._focals] if len(self._focals) == 1 else []
        others = [self.wording.column(x) for x in self._columns if x not in shown + self._groups]
        if len(self._focals) > 1:
            return [f"The model's predictors are {listing(others, 30, False)}."] if others else []
        return [f"Adjusted for {listing(others, 30, False)}."] if others else []

    @property
    def _outcome(self) -> str:
        several = self.model.recipe.outcome.several_classes
        return self.wording.outcome(self.model) if several else self.wording.predicted(self.model)

    @property
    def _level(self) -> float:
        return float(self.given["level"])

    @property
    def _columns(self) -> list[str]:
        return columns_of(*self.model.recipe.spec.formula.variables)

    @property
    def _groups(self) -> list[str]:
        by = self.given["by"] or []
        return [*([by] if isinstance(by, str) else by), *(self.given["at"] or ())]

    @property
    def _focals(self) -> list[FocalVariable]:
        if self.given["variable"] is None:
            return [focal_variable(self.model, name) for name in self._columns]
        return focal_variables(self.model, self.given["variable"])

    @property
    def _per(self) -> str:
        rate = self.given["rate"]
        return f" {self.wording.per_exposure(self.model, rate)}" if rate else ""

    @property
    def _averaging(self) -> list[str]:
        notes = ["Each group is averaged over its own rows."] if self.given["by"] else []
        if self.model.has_exposure and not self.given["rate"]:
            notes.append("Predictions are at each row's own exposure.")
        if self.model.recipe.spec.formula.random:
            notes.append(
                "Unlike the model's own ratios, these are averaged over the random effects."
            )
        return [*notes, *self._adjusted_for()]

    @property
    def _judged(self) -> str:
        return (
            "Measured on validation data." if self.given["data"] else "Measured on the fitted rows."
        )

    @property
    def _threshold(self) -> list[str]:
        if not self.model.family.predicts_probability or "threshold" not in self.given:
            return []
        return [f"Classes are predicted at a threshold of {self.given['threshold']:g}."]
