"""Gathers the words for a table of any frame of a fit's results."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from glmlogit.errors import GlmError, sentence_case
from glmlogit.model import Model
from glmlogit.report import caveats, description, notes
from glmlogit.report.meanings import Meaning, Meanings
from glmlogit.report.origin import Origin
from glmlogit.report.table import Table
from glmlogit.report.tables import frames
from glmlogit.report.tables.style import check_digits
from glmlogit.report.wording import Wording

INITIALS = "aic", "auc", "bic", "fmi", "gvif", "ks", "mae", "npv", "rmse", "sd"
SPELT = {name: name.upper() for name in INITIALS} | {
    "brier": "Brier score",
    "conf_high": "Upper limit",
    "conf_low": "Lower limit",
    "df": "df",
    "df_residual": "Residual df",
    "log_loss": "Log loss",
    "p_value": "p",
    "std_error": "SE",
}
OUR_INDEXES = "term", "measure", "bin", "fold", "model", "threshold", "p"


def table(
    model: Model, given: Any, title: str | None, wording: Wording, digits: int | None
) -> Table:
    check_digits(digits)
    frame = _of_numbers(given)
    meaning = _meaning(model, Origin.of(given, model), frame, wording)
    names = _Names(model, wording, meaning)
    shown = _by_outcome(frame)
    *outer, inner = map(shown.index.get_level_values, range(shown.index.nlevels))
    labels = [*map(names.group_headings, outer), names.labels(inner)]
    if_separated = "undetermined" if meaning.method == notes.CONTRASTS else "unbounded"
    if_missing = if_separated if model.estimate.limit else "aliased"
    words = frames.Words(
        title=meaning.title if title is None else str(title),
        stub=names.index(inner.name),
        rows=list(zip(*labels, strict=True)),
        heading=names.heading,
        notes=_footnote(model, wording, meaning),
        level=meaning.level,
        is_ratio=meaning.is_ratio or str(frame.columns[0]).endswith("_ratio"),
        if_missing=if_missing if meaning.method != notes.NO_INTERVALS and meaning.rows else "",
    )
    return Table(frames.layout(shown, words, digits), frame)


def _footnote(model: Model, wording: Wording, meaning: Meaning) -> list[str]:
    said = [
        f"{description.kind(model)}.",
        *description.sample(model, wording),
        *notes.for_readers(model, meaning.method, wording),
        *meaning.notes,
        *caveats.for_readers(model),
    ]
    return list(dict.fromkeys(said))


def _by_outcome(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with those of each class together."""
    if frame.index.nlevels == 1 or frame.index.names[0] != "outcome":
        return frame
    return frame.iloc[frame.index.get_level_values(0).factorize()[0].argsort(kind="stable")]


def _of_numbers(given: Any) -> pd.DataFrame:
    """Return a copy with only numbers in its columns, and any text moved to its index."""
    if not isinstance(given, pd.DataFrame | pd.Series):
        raise GlmError("tabulate takes a frame, as in fit.tabulate(fit.marginal_means('arm')).")
    frame = given.to_frame(given.name or "value") if isinstance(given, pd.Series) else given.copy()
    if frame.columns.nlevels > 1 or frame.columns.has_duplicates:
        raise GlmError("Give each column of the frame one name of its own.")
    text = [name for name, column in frame.items() if column.dtype.kind not in "biuf"]
    if text:
        frame = frame.set_index(text, append=not isinstance(frame.index, pd.RangeIndex))
    if not frame.notna().to_numpy().any():
        raise GlmError("The frame has no numbers to put in a table.")
    if "p_value" in frame and (frame["p_value"] == 0).any() and frame.equals(frame.round(2)):
        raise GlmError(
            "A p-value that was rounded to 0 may not be <0.001. Use digits=, not round()."
        )
    return frame


def _meaning(model: Model, origin: Origin | None, frame: pd.DataFrame, wording: Wording) -> Meaning:
    if origin is None:
        return Meaning(f"{description.kind(model)} of {wording.outcome(model)}")
    meaning = Meanings(model, wording, origin.arguments).of(origin.method)
    if origin.estimates and not origin.describes(frame):  # as after times 100, or a log
        return replace(meaning, headings={}, is_ratio=False)
    return meaning


@dataclass(frozen=True)
class _Names:
    """What a reader calls the frame's columns, and the levels and labels of its index."""

    model: Model
    wording: Wording
    meaning: Meaning

    def heading(self, name: Hashable) -> str:
        text = str(name)
        if text in self.wording.labels and text not in self.model.recipe.spec.columns:
            return self.wording.column(text)
        if text.islower() and text.isidentifier():
            spelt = SPELT.get(text, sentence_case(text.replace("_", " ")))
            return self.meaning.headings.get(text, spelt)
        return text

    def index(self, name: Hashable) -> str:
        if self._is_ours(name):
            return self.heading(name)
        return "" if name is None else self.wording.source(self.model, str(name))

    def labels(self, level: pd.Index) -> list[str]:
        model, wording = self.model, self.wording
        if level.name == "term":  # which may also be a column, as the term of a loan is
            known = self._terms() | self.meaning.rows
            return [known.get(x) or wording.value("term", x) for x in level]
        if level.name in (None, "measure"):
            are_measures = bool(self.meaning.notes)
            spell = self.heading if are_measures else lambda x: SPELT.get(x, wording.column(x))
            return [spell(str(x)) for x in level]
        if self._has_classes(level):
            classes = dict(zip(model.recipe.outcome.classes, wording.classes(model), strict=True))
            return [str(classes.get(x, x)) for x in level]
        return [wording.source_level(model, str(level.name), x) for x in level]

    def group_headings(self, level: pd.Index) -> list[str]:
        name = self.index(level.name)
        if self._has_classes(level):
            name = self.wording.outcome(self.model)
        return [f"{name} = {label}" if name else label for label in self.labels(level)]

    def _is_ours(self, name: Hashable) -> bool:
        return name in OUR_INDEXES and name not in self.model.recipe.predictor_columns

    def _has_classes(self, level: pd.Index) -> bool:
        return level.name == "outcome" and self.model.recipe.outcome.several_classes

    def _terms(self) -> dict[Any, str]:
        """Return what a reader calls each coefficient and each term."""
        model, wording = self.model, self.wording
        coding = model.recipe.coding
        names = {x: wording.coefficient(model, j) for j, x in enumerate(model.names)}
        for name, term in zip(coding.term_names, coding.terms, strict=True):
            names[name] = " × ".join(wording.variable(model, v) for v in term)
        return names
