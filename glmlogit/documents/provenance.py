"""What it takes to get the same fit again: the data's fingerprint, the call, and the versions."""

import platform
from collections.abc import Iterator
from dataclasses import fields
from importlib import metadata
from typing import Any

import numpy as np

from glmlogit.data.columns import Columns, as_label
from glmlogit.data.sources.digests import Digest
from glmlogit.frame.missing import Impute
from glmlogit.frame.specification import GIVEN_AS_VALUES
from glmlogit.frame.survey import Survey
from glmlogit.inference.weights import are_large
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.version import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "formulaic")


def fingerprint(model: Model) -> str:
    """Return a checksum of the fitted rows, which their order and their index don't change."""
    names = tuple(sorted(model.recipe.spec.columns))

    def of_table(table: Columns) -> int:
        used = Columns({name: table[name] for name in names}, table.index)
        return Digest.of([used]).contents[names]

    return f"{model.population.rows.tables.total(of_table) % 2**64:016x}"


def call(model: Model) -> list[str]:
    """Return the lines of Python that fit the model to a table called `data`."""
    function = "glm" if model.likelihood.has_one_predictor else model.family.name
    function = model.options.function or function
    member = ""
    if model.ensemble:
        function, key = model.ensemble
        member = f".models[{key!r}]"
    formula = model.formula
    if model.selection:
        formula = model.selection.formula
        member = f".{model.selection.call}"
    arguments = ", ".join([repr(formula), "data", *_keywords(model)])
    fit = f"gl.{function}({arguments}){member}"
    if model.options.pooled and not model.options.imputation:
        fit = f"gl.pool([{fit} for data in completed])"
    return ["import glmlogit as gl", "", *_inputs(model), f"fit = {fit}"]


def _keywords(model: Model) -> Iterator[str]:
    """Yield the options that differ from their defaults, and that the call does not imply."""
    options = model.options
    implied = {"function", "progress", "pooled", "vcov_by_default", "sampling_weights"}
    if options.survey:
        implied |= {"weights", "vcov"}
    if model.ensemble:
        implied.add("event")
    if not model.likelihood.has_one_predictor:
        implied.add("family")
    # A default that depends on the weights is spelt out, as an update may have inherited it.
    inherited = options.sampling_weights or (options.sampling_weights is False and are_large(model))
    if options.vcov_by_default and (options.cluster or not inherited):
        implied.add("vcov")
    for field in fields(Options):
        if field.name not in implied and getattr(options, field.name) != field.default:
            value = getattr(options, field.name)
            is_one_offset = field.name == "offset" and value and isinstance(value[0], float)
            yield f"{field.name}={_spelt(value[0] if is_one_offset else value)}"


def _inputs(model: Model) -> Iterator[str]:
    """Yield a line for each value that the call needs besides the data."""
    spec = model.recipe.spec
    if model.selection and model.selection.search:
        spec = model.selection.search.largest.spec
    subset = model.options.subset
    for name, value in (spec.borrowed | (subset.borrowed if subset else {})).items():
        is_plain = name.isidentifier() and isinstance(value, int | float | str | tuple)
        yield f"{name} = {_spelt(value)}" if is_plain else f"# The formula needs {name}."
    for name in GIVEN_AS_VALUES:
        if name in (*spec.roles.columns, subset):
            yield f"# {_spelt(name)} holds one value for each row of data."


def _spelt(value: Any) -> str:
    if isinstance(value, Survey):
        return repr(value)
    if isinstance(value, Impute):
        return f"gl.{value!r}"
    if isinstance(value, tuple):
        items = [_spelt(item) for item in value]
        return items[0] if set(value) & set(GIVEN_AS_VALUES) else f"[{', '.join(items)}]"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return value[1:-1] if value in GIVEN_AS_VALUES else repr(as_label(value))


def versions() -> str:
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES)
    return f"glmlogit {__version__}, Python {platform.python_version()}, {libraries}"
