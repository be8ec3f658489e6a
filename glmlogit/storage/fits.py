"""A model to a file and back: first what predicts, and then each section that applies."""

from typing import Any

from glmlogit import errors
from glmlogit.compute import files
from glmlogit.compute.files import FilePath
from glmlogit.errors import GlmError
from glmlogit.frame.rows import RowCounts
from glmlogit.likelihoods import likelihood_for
from glmlogit.model import Model
from glmlogit.storage import document
from glmlogit.storage.call import read_options, write_call
from glmlogit.storage.design import read_design, write_design
from glmlogit.storage.document import Field
from glmlogit.storage.estimate import read_estimate, read_penalty, write_estimate
from glmlogit.storage.migrations import migrate
from glmlogit.storage.outcome import write_outcome
from glmlogit.storage.predictors import read_recipe, write_predictors
from glmlogit.storage.sections import SECTIONS
from glmlogit.version import __version__

FORMAT = "glmlogit fit"
VERSION = 3
ON_WEIGHTS = "The weights are taken as sampling"  # the format has no `kind` for that warning
WARNINGS: dict[str, type[Warning]] = {
    "data": errors.DataWarning,
    "separation": errors.SeparationWarning,
    "convergence": errors.ConvergenceWarning,
    "boundary": errors.BoundaryWarning,
}


def save(model: Model, path: FilePath, groups: bool = False) -> None:
    target = files.as_path(path)
    try:
        # A file can't hold every formula, so try that before computing the costly results.
        recipe = _write_recipe(model)
        check = Field(document.loads(document.dumps(recipe).encode()))
        read_recipe(check, read_options(check["call"]))
    except GlmError as error:
        raise GlmError(
            f"This fit can't be saved. {error} Compute that term as a column first, or use pickle."
        ) from None
    header = {"format": FORMAT, "version": VERSION, "written_by": f"glmlogit {__version__}"}
    content: dict[str, Any] = header | recipe | _write_fit(model)
    for section in SECTIONS:
        if groups and section.key in content and section.write_groups:
            content[section.key]["groups"] = section.write_groups(model)
    files.write(target, document.dumps(content).encode() + b"\n")


def _write_recipe(model: Model) -> dict[str, Any]:
    return {
        "call": write_call(model),
        "outcome": write_outcome(model.recipe.outcome),
        "predictors": write_predictors(model.recipe),
    }


def _write_fit(model: Model) -> dict[str, Any]:
    row_counts = model.row_counts
    kinds = {kind: name for name, kind in WARNINGS.items()}
    return {
        "rows": {
            "fitted": row_counts.rows,
            "further_cells": row_counts.further_cells,
            "dropped": row_counts.dropped,
            "missing_by_column": row_counts.missing,
            "fractional_weights": row_counts.fractional_weights,
        },
        "warnings": [{"kind": kinds[type(note)], "message": str(note)} for note in model.notes],
        **{section.key: section.write(model) for section in SECTIONS if section.applies(model)},
        "design": write_design(model.basis),
        "estimate": write_estimate(model),
    }


def load(path: FilePath) -> Model:
    source = files.as_path(path)
    name = repr(str(source))
    content = source.read_bytes()
    try:
        stored = document.loads(content)
    except (ValueError, RecursionError):
        ours = FORMAT.encode() in content[:100]
        problem = "is cut short or damaged" if ours else "is not a fit that glmlogit saved"
        raise GlmError(f"{name} {problem}: it is not valid JSON.") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise GlmError(f"{name} is not a fit that glmlogit saved.")
    try:
        file = Field(stored)
        version = file["version"].whole()
        if version > VERSION:
            raise GlmError(
                f"It is in version {version} of the format, from a newer release; glmlogit "
                f"{__version__} reads up to version {VERSION}. Upgrade glmlogit."
            )
        migrate(file, version)
        return _read_model(file)
    except (GlmError, OverflowError) as error:
        raise GlmError(f"Can't load {name}. {error}") from None


def _read_model(file: Field) -> Model:
    options = read_options(file["call"])
    recipe = read_recipe(file, options)
    basis = read_design(file["design"], recipe.coding)
    row_counts = _read_rows(file["rows"])
    family = options.model_family()
    likelihood = likelihood_for(family, recipe, basis, row_counts.rows, options.reference)
    for section in SECTIONS:
        if section.likelihood:
            likelihood = section.likelihood(file, recipe, likelihood)
    model = Model(
        formula=file["call"]["formula"].text(),
        options=options,
        recipe=recipe,
        likelihood=likelihood,
        estimate=read_estimate(file["estimate"], likelihood),
        row_counts=row_counts,
        training=None,
        penalty=read_penalty(file["estimate"]["penalty"], options),
        notes=list(file["warnings"].each(_read_warning)),
    )
    for section in SECTIONS:
        if section.applies(model):
            model = section.read(file, model)
    return model


def _read_rows(rows: Field) -> RowCounts:
    rows["fitted"].check(rows["fitted"].whole(), "above 0")
    return RowCounts(
        rows=rows["fitted"].whole(),
        dropped=rows["dropped"].whole(),
        missing={name: n.whole() for name, n in rows["missing_by_column"].entries().items()},
        fractional_weights=rows["fractional_weights"].flag(),
        further_cells=rows["further_cells"].whole() if "further_cells" in rows.entries() else 0,
    )


def _read_warning(stored: Field) -> Warning:
    warning = WARNINGS[stored["kind"].choice(WARNINGS)](stored["message"].text())
    if isinstance(warning, errors.DataWarning):
        warning.is_on_weights = str(warning).startswith(ON_WEIGHTS)
    return warning
