"""The report: one document that an analyst can send to a co-author as it is."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from glmlogit.compute import files
from glmlogit.compute.files import FilePath
from glmlogit.documents import checks, figures, provenance
from glmlogit.effects.comparisons.sections import sections
from glmlogit.errors import GlmError, each_warning_once, listing
from glmlogit.formula.names import columns_of
from glmlogit.imputation.pooling import completions_of
from glmlogit.model import Model
from glmlogit.plots import Plots, ratio_curve
from glmlogit.report import caveats, description, notes, paper, summary
from glmlogit.report.render import html, markdown, word
from glmlogit.report.render.layout import Code, Heading, Paragraph, Part
from glmlogit.report.table import Labels
from glmlogit.report.wording import Wording

Drawings = dict[str, Callable[..., Any]]

FORMATS = {".html": html.document, ".md": markdown.document, ".docx": word.document}
MAX_CURVES = 9
OF_FITTED_ROWS = ("roc", "calibration", "residuals", "qq", "influence")
CAPTIONS = {
    "forest": "The model's estimates, each adjusted for its other variables.",
    "curve": "A curve of the model, adjusted for its other variables.",
    "imputed": "Imputed values beside the observed ones.",
    "roc": "Discrimination: the nearer the top left corner, the better.",
    "calibration": "Calibration: the points of a good model lie on the diagonal.",
    "residuals": "Residuals: a trend suggests a missing term or a wrong link.",
    "qq": "Normality: the residuals of a Gaussian model should follow the line.",
    "influence": "Influence: large points are rows that sway the estimates.",
    "validation_roc": "Discrimination on the validation data.",
    "validation_calibration": "Calibration on the validation data.",
}

# matplotlib is not thread-safe, and pandas swaps the process's warning filters as it makes frames.
_one_at_a_time = threading.RLock()


def write(
    model: Model,
    path: FilePath,
    title: str | None,
    crude: bool,
    plots: bool,
    request: paper.Request,
    validation: Any,
) -> None:
    target = files.as_path(path)
    render = FORMATS.get(target.suffix.lower())
    if render is None:
        endings = " or ".join(FORMATS)
        raise GlmError(f"A report's path must end in {endings}, and {target.name!r} doesn't.")
    if validation is not None and not checks.predicts_rows(model):
        raise GlmError(
            f"validation= judges predictions for single rows, and a "
            f"{model.family.label} model has none."
        )
    drawings = _drawings(model, request, validation) if plots else {}
    with _one_at_a_time, each_warning_once():
        provenance_parts = list(_provenance(model))  # first, as a fit without rows stops here
        parts = [
            *_opening(model, request.wording),
            *_results(model, crude, request, drawings),
            *_diagnostics(model, request, drawings),
            *_validation(model, validation, request, drawings),
            *provenance_parts,
        ]
    title = paper.title(model, request.wording) if title is None else str(title)
    for file, contents in render(title, parts, target).items():
        if file.parent != target.parent:
            file.parent.mkdir(exist_ok=True)
        files.write(file, contents)


def _drawings(model: Model, request: paper.Request, validation: Any) -> Drawings:
    """Return the plots that this kind of model has."""
    plot = Plots(model)
    wording = request.wording
    drawings: Drawings = {}
    if model.recipe.coding.terms:
        drawings["forest"] = partial(
            plot.forest,
            per=wording.per,
            level=request.level,
            method=request.method,  # type: ignore[arg-type]
        )
    for number, column in enumerate(_curved_columns(model)[:MAX_CURVES], 1):
        drawings[f"curve_{number}"] = partial(_curve, model, column, request.level)
    if model.family.predicts_probability:
        drawings |= {"roc": partial(plot.roc, level=request.level), "calibration": plot.calibration}
        for name in "roc", "calibration":
            drawings[f"validation_{name}"] = partial(drawings[name], validation)
    else:
        drawings["validation_calibration"] = partial(plot.calibration, validation)
    if model.likelihood.has_one_predictor:
        # Row labels may identify people, so none is shown.
        drawings |= {"residuals": plot.residuals, "influence": partial(plot.influence, label=0)}
    if model.family.has_constant_variance:
        drawings["qq"] = plot.qq
    if model.options.pooled:  # it has no one set of rows to diagnose
        drawings = {name: draw for name, draw in drawings.items() if name not in OF_FITTED_ROWS}
    completions = completions_of(model)
    for number, column in enumerate(list(completions.gaps if completions else ())[:MAX_CURVES], 1):
        drawings[f"imputed_{number}"] = partial(plot.imputations, column)
    return {name: partial(draw, labels=wording.labels) for name, draw in drawings.items()}


def _curve(model: Model, column: str, level: float, labels: Labels, ax: Any) -> Any:
    if not model.likelihood.has_contrasts:
        return Plots(model).curve(column, level=level, labels=labels, ax=ax)
    wording = Wording.of(model, labels)
    return ratio_curve.draw(model, column, None, None, None, level, wording, ax, with_caveats=False)


def _curved_columns(model: Model) -> list[str]:
    """Return the columns that enter as curves, of which a table can give no estimate."""
    nodes = model.recipe.spec.formula.variables
    sides = (side for section in sections(model) for side in section.effect.sides.values())
    curves = (columns_of(nodes[side.variables[0]]) for side in sides if side.is_curve)
    return list(dict.fromkeys(columns[0] for columns in curves if len(columns) == 1))


def _pictures(drawings: Drawings, *names: str, remarks: Sequence[str] = ()) -> Iterator[Part]:
    for name in filter(drawings.__contains__, names):
        try:
            yield figures.picture(
                name, " ".join([CAPTIONS[name.rstrip("_0123456789")], *remarks]), drawings[name]
            )
        except GlmError as error:
            yield Paragraph(f"There is no {name} plot. {error}")


def _opening(model: Model, wording: Wording) -> Iterator[Part]:
    yield Code([description.formula(model)])
    size = description.size(model, wording)
    yield Paragraph(" ".join([f"Fitted to {size}.", *notes.dropped(model)]))
    for caveat in caveats.of(model):
        prefix = "Warning: " if caveat.is_alarm else ""
        yield Paragraph(prefix + caveat.for_analyst, alert=caveat.is_alarm)


def _results(
    model: Model, crude: bool, request: paper.Request, drawings: Drawings
) -> Iterator[Part]:
    if model.recipe.coding.terms:
        yield Heading("Results")
        table = paper.one_model(model, crude, replace(request, states_caveats=False))[0]
        yield replace(table, title=[])
        yield from _pictures(drawings, "forest", remarks=request.conditions(model))
        yield from _pictures(drawings, *(name for name in drawings if name.startswith("curve")))
    yield Heading("Coefficients")
    table = summary.layout(model, request.level, paper.MAX_ROWS)[0]
    said = {*(caveat.for_analyst for caveat in caveats.of(model)), *notes.dropped(model)}
    yield replace(table, title=[], notes=[note for note in table.notes if note not in said])


def _diagnostics(model: Model, request: paper.Request, drawings: Drawings) -> Iterator[Part]:
    if checks.has_term_tests(model):
        yield Heading("Tests of terms")
        yield checks.term_tests(model, request.wording)
    yield Heading("Diagnostics")
    yield checks.measures_of_fit(model)
    yield from _pictures(drawings, *OF_FITTED_ROWS)
    yield from _pictures(drawings, *(name for name in drawings if name.startswith("imputed")))


def _validation(
    model: Model, data: Any, request: paper.Request, drawings: Drawings
) -> Iterator[Part]:
    if data is not None:
        yield Heading("Validation")
        yield checks.validation(model, data, request.level)
        yield from _pictures(drawings, "validation_roc", "validation_calibration")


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
