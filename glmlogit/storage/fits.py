"""A model to a file and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit import errors
from glmlogit.compute import files
from glmlogit.compute.files import FilePath
from glmlogit.design.prepare import RowCounts
from glmlogit.errors import GlmError
from glmlogit.fitting.penalties import penalty_for
from glmlogit.formula.inputs import are_mixed
from glmlogit.inference import overdispersion
from glmlogit.inference.covariance import standard_errors
from glmlogit.model import Model, flat_names
from glmlogit.pipeline import likelihood_for
from glmlogit.storage import document, estimates, recipes, results, tables
from glmlogit.storage.document import Field
from glmlogit.version import __version__

FORMAT, VERSION = "glmlogit fit", 3
WARNINGS: dict[str, type[Warning]] = {
    "data": errors.DataWarning,
    "separation": errors.SeparationWarning,
    "convergence": errors.ConvergenceWarning,
    "boundary": errors.BoundaryWarning,
}


def save(model: Model, path: FilePath) -> None:
    target = files.as_path(path)
    try:
        # Before the costly results: the formula is what a file may be unable to hold.
        recipe = _write_recipe(model)
        check = Field(document.loads(document.dumps(recipe).encode()))
        recipes.read_recipe(check, recipes.read_options(check["call"]))
    except GlmError as error:
        raise GlmError(
            f"This fit can't be saved. {error} Compute that term as a column first, or use pickle."
        ) from None
    content = {"format": FORMAT, "version": VERSION, "written_by": f"glmlogit {__version__}"}
    files.write(target, document.dumps(content | recipe | _write_fit(model)).encode() + b"\n")


def _write_recipe(model: Model) -> dict[str, Any]:
    return {
        "call": recipes.write_call(model),
        "outcome": recipes.write_outcome(model.recipe.outcome),
        "predictors": recipes.write_predictors(model.recipe),
    }


def _write_fit(model: Model) -> dict[str, Any]:
    census, kinds = model.census, {kind: name for name, kind in WARNINGS.items()}
    return {
        "coefficients": {
            "names": flat_names(model),
            "estimates": model.coefficients,
            "std_errors": standard_errors(model),
        },
        "rows": {
            "fitted": census.rows,
            "dropped": census.dropped,
            "missing_by_column": census.missing,
            "fractional_weights": census.fractional_weights,
        },
        "warnings": [{"kind": kinds[type(note)], "message": str(note)} for note in model.notes],
        "results": results.write_results(model),
        "table": tables.write_table(model),
        "design": estimates.write_design(model.design),
        "estimate": estimates.write_estimate(model),
    }


def load(path: FilePath) -> Model:
    source = files.as_path(path)
    name, content = repr(str(source)), source.read_bytes()
    try:
        stored = document.loads(content)
    except (ValueError, RecursionError):
        ours = FORMAT.encode() in content[:100]
        problem = "is cut short or damaged" if ours else "is not a fit that glmlogit saved"
        raise GlmError(f"{name} {problem}: it is not valid JSON.") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise GlmError(f"{name} is not a fit that glmlogit saved.")
    try:
        version = Field(stored)["version"].whole()
        if version > VERSION:
            raise GlmError(
                f"It is in version {version} of the format, from a newer release; glmlogit "
                f"{__version__} reads up to version {VERSION}. Upgrade glmlogit."
            )
        return _read_model(_migrated(Field(stored), version))
    except (GlmError, OverflowError) as error:
        raise GlmError(f"Can't load {name}. {error}") from None


def _migrated(file: Field, version: int) -> Field:
    """Return an older file as the present version would have it."""
    if version < 2 and file["call"].entries():
        file["call"].value["standardize"] = False
    if version < 3:
        _add_weighting(file)
        _add_input_flags(file["predictors"])
        file.value["table"] = tables.EMPTY
        _add_support(file["estimate"])
    return file


def _add_input_flags(predictors: Field) -> None:
    """Before format 3, text was fitted as it was typed. Only the levels show which was mixed."""
    variables = predictors["variables"].each(
        lambda x: (x["expression"].text(), x["levels"].maybe(Field.labels) or ())
    )
    for name, known in predictors["inputs"].entries().items():
        levels = [level for text, levels in variables if name in text for level in levels]
        has_labels = known["kind"].text() == "labels"
        mixed = has_labels and are_mixed(level for level in levels if isinstance(level, str))
        known.value.update(mixed=mixed, verbatim=has_labels)


def _add_support(estimate: Field) -> None:
    """Robust errors were referred to the normal distribution, and every coefficient had one."""
    if estimate.entries():
        estimate.value["robust"] = {
            "df": np.inf,
            "lone_directions": None,
            "effective_clusters": None,
        }


def _add_weighting(file: Field) -> None:
    """Before format 3, all weights were counts, and Pearson's statistic alone judged dispersion."""
    call, outcome, found = file["call"], file["outcome"], file["results"]
    is_default = call["vcov"].text() == "model"
    call.value["vcov_by_default"] = is_default
    if outcome.entries():
        outcome.value.update(weighting="counts", weight_unit=1.0, unweighted_totals=[])
    ratio = found["pearson_ratio"].maybe(Field.number)
    notable = ratio and overdispersion.is_notable(ratio, found["unseparated_df"].number())
    found.value.update(overdispersion=ratio if notable else None, total_weight=None)


def _read_model(file: Field) -> Model:
    options = recipes.read_options(file["call"])
    recipe = recipes.read_recipe(file, options)
    design = estimates.read_design(file["design"], recipe.coding)
    likelihood = likelihood_for(options, recipe, design)
    estimate, penalty = file["estimate"], file["estimate"]["penalty"].number()
    estimate["penalty"].check((penalty > 0) == bool(options.penalty), "above 0 just for a ridge")
    search = file["results"]["penalty_search"]
    model = Model(
        formula=file["call"]["formula"].text(),
        options=options,
        recipe=recipe,
        likelihood=likelihood,
        estimate=estimates.read_estimate(estimate, likelihood),
        census=_read_census(file["rows"]),
        training=None,
        penalty=replace(
            penalty_for(options.method, options.penalty, options.standardize), strength=penalty
        ),
        notes=list(file["warnings"].each(_read_warning)),
        search=results.read_search(search) if options.penalty == "cv" else None,
    )
    results.read_results(file["results"], model)
    tables.read_table(file["table"], model)
    estimates.read_covariance(estimate, file["results"]["clusters"], model)
    _check_coefficients(file["coefficients"], model)
    return model


def _read_census(rows: Field) -> RowCounts:
    rows["fitted"].check(rows["fitted"].whole(), "above 0")
    return RowCounts(
        rows=rows["fitted"].whole(),
        dropped=rows["dropped"].whole(),
        missing={name: n.whole() for name, n in rows["missing_by_column"].entries().items()},
        fractional_weights=rows["fractional_weights"].flag(),
    )


def _read_warning(warning: Field) -> Warning:
    return WARNINGS[warning["kind"].choice(WARNINGS)](warning["message"].text())


def _check_coefficients(stored: Field, model: Model) -> None:
    """These are written for other readers. Here they show that the rest was read as meant."""
    names = stored["names"].each(Field.text)
    stored["names"].check(list(names) == flat_names(model), "the columns of the predictors")
    beta = stored["estimates"].array(len(names), finite=False)
    # An intercept is a difference, which may have lost the digits of its larger parts.
    parts = abs(model.design.centre).max(initial=0) * abs(model.estimate.theta).max(initial=0)
    agree = np.isclose(beta, model.coefficients, 1e-8, 1e-12 * (1 + parts), equal_nan=True)
    stored["estimates"].check(agree.all(), "what estimate.parameters and the design give")
    model.remember(stored["std_errors"].array(len(names), finite=False), standard_errors)
