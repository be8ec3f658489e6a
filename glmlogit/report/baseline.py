"""Which rows, columns and weights Table 1 describes: those of some data, or those of a fit."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from glmlogit.data.labels import flattened, of_attrs
from glmlogit.data.sources import open_data
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import DataError, GlmError, caller, check_choice, described, suggestion, warn
from glmlogit.formula.names import columns_of
from glmlogit.frame.specification import GIVEN_AS_VALUES
from glmlogit.frame.subset import AS_VALUES, misspelt_levels, restrict
from glmlogit.frame.survey import Survey
from glmlogit.inference.baseline.cohort import Cohort, roles
from glmlogit.model import Model
from glmlogit.report import description, notes, table_one
from glmlogit.report.table import Table
from glmlogit.report.tables.style import Names, check_digits, names_in
from glmlogit.report.wording import RECODINGS, Labels, Wording, inside


@dataclass(frozen=True)
class Arguments:
    """As the user gave them to `gl.table_one` or `fit.table_one`."""

    columns: Names
    by: str | None
    labels: Labels | None
    categorical: Names
    median: bool | Names
    p_values: bool
    digits: int | None

    def choices(
        self, dataset: Dataset, default: Sequence[str], factors: Sequence[str] = ()
    ) -> table_one.Choices:
        check_choice("p_values", self.p_values, (False, True))
        check_digits(self.digits)
        if not isinstance(self.by, str | None):
            raise GlmError(f"by={described(self.by)} must be the name of one column.")
        _known(dataset, "by", self.by)
        columns = _known(dataset, "columns", self.columns) or default
        columns = [name for name in columns if name != self.by]
        median = self.median
        if not isinstance(median, bool | None):
            median = _known(dataset, "median", median)
        return table_one.Choices(
            columns,
            are_asked=self.columns is not None,
            categorical={*_known(dataset, "categorical", self.categorical), *factors},
            median=median,
            p_values=bool(self.p_values),
            digits=self.digits,
            wording=Wording(of_attrs(dataset.whole.attrs) | flattened(self.labels), {}),
        )


def of_data(
    data: Any, subset: Any, weights: Any, survey: Survey | None, arguments: Arguments
) -> Table:
    dataset = open_data(data)
    if not isinstance(survey, Survey | None):
        raise GlmError("survey= takes a gl.Survey, as in survey=gl.Survey(weights='w').")
    if survey and weights is not None:
        raise GlmError("A survey has its own weights. Give them as gl.Survey(weights=...) alone.")
    weights = survey.weights if survey else weights
    if not isinstance(weights, str | None):
        dataset = dataset.with_column("(weights)", weights)
        weights = "(weights)"
    design = roles(dataset, None, weights, survey)
    _known(dataset, "weights", design)
    choices = arguments.choices(dataset, [name for name in dataset.names if name not in design])
    said = []
    if subset is not None:
        dataset, condition = _restricted(dataset, subset)
        said.append(f"Describes {notes.rows_where(condition)}.")
    needed = [*choices.columns, *roles(dataset, arguments.by, weights, survey)]
    tables = dataset.tables(list(dict.fromkeys(needed)))
    cohort = Cohort.of(dataset, tables, arguments.by, weights, survey)
    return table_one.table(cohort.with_weights_read(choices.columns), choices, said)


def _restricted(dataset: Dataset, subset: Any) -> tuple[Dataset, str]:
    """Return the rows that a condition or some booleans choose, and the condition's text."""
    if not isinstance(subset, str):
        dataset, subset = dataset.with_column(AS_VALUES, subset), AS_VALUES
    frame = caller()[0]
    rows, condition = restrict(dataset, subset, ChainMap(frame.f_locals, frame.f_globals))
    for note in misspelt_levels(rows):
        warn(note)
    return rows, condition


def of_model(model: Model, arguments: Arguments) -> Table:
    dataset, chooser = model.as_observed
    spec = model.recipe.spec
    outcome = model.recipe.outcome
    default = columns_of(*spec.formula.variables)
    pairs = zip(spec.formula.variables, model.recipe.coding.variables, strict=True)
    recoded = [inside(node, *RECODINGS) for node, x in pairs if x.levels]
    factors = [node.value for node in recoded if node.kind == "column"]
    choices = arguments.choices(dataset, default, factors)
    weights = None if outcome.weights_are_sizes else model.options.weights
    survey = _design_of(model, weights)
    needed = [*spec.columns, *choices.columns, *roles(dataset, arguments.by, weights, survey)]
    tables = dataset.tables(list(dict.fromkeys(needed))).view(chooser.complete)
    cohort = Cohort.of(dataset, tables.view(attrgetter("table")), arguments.by, weights, survey)
    said = [f"The model was fitted to {description.size(model, choices.wording)}."]
    if model.options.subset is not None:
        said.append(f"Describes {notes.rows_where(model.options.subset)}.")
    said += notes.dropped(model, choices.wording)
    if units := _units(model):
        names = " or ".join(map(choices.wording.column, units))
        said.append(f"N counts rows, of which several may share one {names}.")
    if model.options.pooled:
        said.append("These are the values that were observed, without any imputed one.")
    has_sizes = outcome.weights_are_sizes and model.options.weights is not None
    if outcome.has_trials or has_sizes or spec.counts_classes:
        said.append("Here a row counts the same whatever its size.")
    return table_one.table(cohort, choices, said)


def _units(model: Model) -> list[str]:
    """Return the columns that name the patients, firms or other units on which rows repeat."""
    formula = model.recipe.spec.formula
    random = columns_of(*(node for term in formula.random for node in term.groups))
    absorbed = [name for factor in formula.absorbed for name in factor]
    clusters = () if model.options.survey else model.recipe.spec.roles.cluster_columns
    named = [name for name in clusters if name not in GIVEN_AS_VALUES]
    return list(dict.fromkeys([*random, *absorbed, *named]))


def _design_of(model: Model, weights: str | None) -> Survey | None:
    """Return the design that the fit's errors allow for, as far as a survey can state it."""
    options = model.options
    if options.survey:
        return options.survey
    if weights and not model.recipe.outcome.sampled:
        return None
    cluster = options.cluster[0] if len(options.cluster or ()) == 1 else None
    return Survey(weights=weights, cluster=cluster) if weights or cluster else None


def _known(dataset: Dataset, argument: str, value: Names) -> list[str]:
    """Return the columns that an argument names, and refuse one that the data lacks."""
    if value is None or (isinstance(value, list | tuple) and not value):
        return []
    names = names_in(argument, value)
    for name in names:
        if name not in dataset.names:
            raise DataError(f"The data has no column {name!r}.{suggestion(name, dataset.names)}")
    return names
