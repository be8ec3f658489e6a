"""The report: one document that an analyst can send to a co-author as it is."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from glmlogit.compute import files
from glmlogit.documents import checks, figures, provenance
from glmlogit.effects.comparisons.sections import sections
from glmlogit.errors import GlmError, each_warning_once, listing
from glmlogit.formula.names import columns_of
from glmlogit.imputation.pooling import completions_of
from glmlogit.model import Model
from glmlogit.plots import Plots, forest, ratio_curve
from glmlogit.report import caveats, description, gather, notes
from glmlogit.report.render import html, markdown, word
from glmlogit.report.render.layout import Code, Heading, Paragraph, Part
from glmlogit.report.tables import paper, summary
from glmlogit.report.tables.style import Style
from glmlogit.report.wording import Wording

FORMATS = {".html": html.document, ".md": markdown.document, ".docx": word.document}
MAX_PLOTS = 9  # of curves, and of imputed columns
FOREST_SIZE = (8.0, None)
CURVE_SIZE = (6.0, 4.2)

# matplotlib is not thread-safe, and pandas swaps the process's warning filters as it makes frames.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Report:
    model: Model
    wording: Wording
    style: Style
    crude: bool
    has_plots: bool
    validation: Any  # held-out data, or None

    def write(self, path: files.FilePath, title: str | None) -> None:
        model = self.model
        target = files.as_path(path)
        render = FORMATS.get(target.suffix.lower())
        if render is None:
            endings = " or ".join(FORMATS)
            raise GlmError(f"A report's path must end in {endings}, and {target.name!r} doesn't.")
        if self.validation is not None and not model.likelihood.sums_over_rows:
            raise GlmError(
                f"validation= judges predictions for single rows, and a {model.family.label} "
                "model has none."
            )
        with _one_at_a_time, each_warning_once():
            last = list(_provenance(model))  # made first, as a fit without rows stops here
            parts = [*self._opening(), *self._results(), *self._checks(), *self._validation()]
        if title is None:
            title = f"{description.kind(model)} of {self.wording.outcome(model)}"
        for file, contents in render(str(title), parts + last, target).items():
            if file.parent != target.parent:
                file.parent.mkdir(exist_ok=True)
            files.write(file, contents)

    def _opening(self) -> Iterator[Part]:
        yield Code([description.formula(self.model)])
        size = description.size(self.model, self.wording)
        dropped = notes.dropped(self.model, self.wording)
        yield Paragraph(" ".join([f"Fitted to {size}.", *dropped]))
        for caveat in caveats.of(self.model):
            prefix = "Warning: " if caveat.is_alarm else ""
            yield Paragraph(prefix + caveat.for_analyst, alert=caveat.is_alarm)

    def _results(self) -> Iterator[Part]:
        model = self.model
        if model.recipe.coding.terms:
            (results,) = gather.results([model], self.wording, self.style)
            crude = gather.crude(model, self.wording, results.panel) if self.crude else None
            pointer = ["The cautions at the top of this report apply."] if results.caveats else []
            yield Heading("Results")
            yield replace(paper.one_model(replace(results, caveats=pointer), crude)[0], title=[])
            caption = "The model's estimates, each adjusted for its other variables."
            caption = " ".join([caption, *results.conditions])
            yield from self._picture(
                "forest", caption, partial(forest.of_results, results), FOREST_SIZE
            )
        caption = "A curve of the model, adjusted for its other variables."
        for number, column in enumerate(_curved_columns(model)[:MAX_PLOTS], 1):
            yield from self._picture(f"curve_{number}", caption, self._curve(column), CURVE_SIZE)
        yield Heading("Coefficients")
        fit = description.summary(model, self.style.level, with_caveats=False)
        yield replace(summary.layout(fit, self.style.max_rows), title=[])

    def _curve(self, column: str) -> Callable[..., Any]:
        model, wording, level = self.model, self.wording, self.style.level
        if not model.likelihood.has_contrasts:
            return partial(Plots(model).curve, column, level=level, labels=wording.labels)
        return partial(
            ratio_curve.draw, model, column, None, None, None, level, wording, with_caveats=False
        )

    def _checks(self) -> Iterator[Part]:
        model = self.model
        plot = Plots(model)
        if checks.has_term_tests(model):
            yield Heading("Tests of terms")
            yield checks.term_tests(model, self.wording)
        yield Heading("Diagnostics")
        yield checks.measures_of_fit(model)
        if not model.options.pooled:  # which has no one set of rows to diagnose
            yield from self._diagnostic_plots(plot)
        completions = completions_of(model)
        caption = "Imputed values beside the observed ones."
        for number, column in enumerate(
            list(completions.gaps if completions else ())[:MAX_PLOTS], 1
        ):
            yield from self._plot(f"imputed_{number}", caption, plot.imputations, column=column)

    def _diagnostic_plots(self, plot: Plots) -> Iterator[Part]:
        if self.model.family.predicts_probability:
            caption = "Discrimination: the nearer the top left corner, the better."
            yield from self._plot("roc", caption, plot.roc, level=self.style.level)
            caption = "Calibration: the points of a good model lie on the diagonal."
            yield from self._plot("calibration", caption, plot.calibration)
        if self.model.likelihood.has_one_predictor:
            caption = "Residuals: a trend suggests a missing term or a wrong link."
            yield from self._plot("residuals", caption, plot.residuals)
            if self.model.family.has_constant_variance:
                caption = "Normality: the residuals of a Gaussian model should follow the line."
                yield from self._plot("qq", caption, plot.qq)
            # Row labels may identify people, so none is shown.
            caption = "Influence: large points are rows that sway the estimates."
            yield from self._plot("influence", caption, plot.influence, label=0)

    def _validation(self) -> Iterator[Part]:
        data, level = self.validation, self.style.level
        if data is None:
            return
        plot = Plots(self.model)
        yield Heading("Validation")
        yield checks.validation(self.model, data, level)
        if self.model.family.predicts_probability:
            caption = "Discrimination on the validation data."
            yield from self._plot("validation_roc", caption, plot.roc, data=data, level=level)
        caption = "Calibration on the validation data."
        yield from self._plot("validation_calibration", caption, plot.calibration, data=data)

    def _plot(self, name: str, caption: str, method: Any, **arguments: Any) -> list[Part]:
        draw = partial(method, labels=self.wording.labels, **arguments)
        return self._picture(name, caption, draw, figures.HALF_WIDTH)

    def _picture(self, name: str, caption: str, draw: Any, size: figures.Size) -> list[Part]:
        try:
            return [figures.picture(name, caption, draw, size)] if self.has_plots else []
        except GlmError as error:
            return [Paragraph(f"There is no {name} plot. {error}")]


def _curved_columns(model: Model) -> list[str]:
    """Return the columns that enter as curves, of which a table can give no estimate."""
    nodes = model.recipe.spec.formula.variables
    sides = (side for section in sections(model) for side in section.effect.sides.values())
    curves = (columns_of(nodes[side.variables[0]]) for side in sides if side.is_curve)
    return list(dict.fromkeys(columns[0] for columns in curves if len(columns) == 1))


def _provenance(model: Model) -> Iterator[Part]:
    columns = listing(model.recipe.spec.columns, 20, quote=False)
    yield Heading("Reproducing this fit")
    yield Code(provenance.call(model))
    rows = "completed rows of all imputations" if model.options.pooled else "fitted rows"
    yield Paragraph(
        f"Data fingerprint: {provenance.fingerprint(model)}. It is a checksum of the {rows}, "
        f"in any order, in the columns {columns}."
    )
    yield Paragraph(f"Made with {provenance.versions()}.")
