"""A variable's ratio within each subgroup, from the model with their interaction."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.call import read_call
from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, Factor, Label, as_factor
from glmlogit.effects.averages import Population, present_levels
from glmlogit.effects.contrasts import Contrasts, differences_in_eta
from glmlogit.effects.focal import FocalVariable, degree, focal_variable
from glmlogit.effects.marginal import check_not_exposure
from glmlogit.errors import DataError, GlmError, suggestion, warn
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node, Parser, quote
from glmlogit.formula.update import updated
from glmlogit.frame.specification import Specification
from glmlogit.inference import anova
from glmlogit.inference.checks.estimation import aliasing
from glmlogit.model import Model
from glmlogit.pipeline import fit_call, fit_data, prepare

MAX_LEVELS = 50
MAX_NUMBERS = 10  # a numeric column with more values is a measurement, not a set of codes


@dataclass(frozen=True)
class Split:
    """The model with one interaction added. `variable` is the position of the subgroups' own."""

    model: Model
    variable: int
    rows: dict[Label, Source[Columns]]  # of each subgroup
    p_interaction: float
    harmless: list[str]  # the model's warnings that don't bear on the subgroups' ratios


def treatment(model: Model, name: str) -> FocalVariable:
    """Return the variable that is compared, and refuse one that has no single ratio."""
    model.check_contrasts("A subgroup analysis")
    model.check_unpenalised("A subgroup analysis")
    model.check_own_outcome("subgroups")
    x = focal_variable(model, name)
    check_not_exposure(model, [x])
    has_one_ratio = degree(model, name) <= 1 if x.has_slope else bool(x.settings)
    if own_variable(model, name) is None or not has_one_ratio:
        raise GlmError(
            f"{name!r} must enter the model as one factor or one straight line, to have a ratio in "
            "each subgroup. For a curve, use fit.plot.curve(..., scale='ratio', by=...)."
        )
    return x


def own_variable(model: Model, name: str) -> int | None:
    """Return the position of the variable that is made from the column, if there is just one."""
    nodes = model.recipe.spec.formula.variables
    users = [v for v, node in enumerate(nodes) if name in columns_of(node)]
    return users[0] if len(users) == 1 and columns_of(nodes[users[0]]) == [name] else None


def split(model: Model, x: FocalVariable, by: str) -> Split:
    """Fit the interaction with a column, or with an expression such as "age >= 65"."""
    spec = model.recipe.spec
    own = spec.formula.variables[own_variable(model, x.name) or 0].text
    term, replaced = _term(model, by)
    kept = f". - {replaced}" if replaced else "."
    change = f". ~ {kept} + {own} * {term}"
    larger = model.refitted(partial(_with_interaction, updated(spec.formula, change), term, x, by))
    texts = [node.text for node in larger.recipe.spec.formula.variables]
    v = texts.index(term)
    node = larger.recipe.spec.formula.variables[v]
    harmless = _harmless(larger, v)
    for note in larger.notes:
        if str(note) not in (*map(str, model.notes), *harmless):
            warn(type(note)(f"In the subgroups of {by}: {note}"))
    tables = larger.population.rows.tables
    levels = larger.recipe.coding.variables[v].levels or present_levels(tables, by)
    rows = {k: tables.view(partial(_rows_at, larger.recipe.spec, node, k)) for k in levels}
    return Split(larger, v, rows, _interaction_p(larger, {v, texts.index(own)}), harmless)


def _harmless(model: Model, variable: int) -> list[str]:
    """Return the warning of aliasing, if it is only of the subgroups' own main effect.

    A region's effect is aliased with those of its firms, but its interaction is still estimable.
    """
    terms = model.recipe.coding.terms
    aliased = {terms[t] for t in model.term_of_coefficient[model.aliased]}
    return list(map(str, aliasing(model))) if aliased == {(variable,)} else []


def _with_interaction(formula: str, term: str, x: FocalVariable, by: str, model: Model) -> Model:
    """Fit the larger model. Imputations are made again, or they would hide the interaction."""
    spec = model.recipe.spec
    options = model.options.updated({}, same_data=True)
    call = read_call(formula, model.data.dataset, options, spec.borrowed)
    texts = [node.text for node in call.spec.formula.variables]
    if term not in texts:
        raise GlmError(f"by={by!r} must be one column, or one expression such as 'age >= 65'.")
    v = texts.index(term)
    node = call.spec.formula.variables[v]
    if not set(columns_of(node)).isdisjoint([x.name, *columns_of(spec.formula.outcome)]):
        raise GlmError(f"by={by!r} can't make subgroups: it uses the outcome or {x.name!r}.")
    data = prepare(replace(call, spec=call.spec.afresh()), call.tables())
    _check_size(by, data.recipe.coding.variables[v].size(False), MAX_LEVELS)
    return fit_call(call) if options.imputation else fit_data(call, data)


def _term(model: Model, by: str) -> tuple[str, str]:
    """Return the subgroups as a formula's term, and the numeric term that it replaces, if any."""
    dataset = model.user_data
    if by not in dataset.names:
        if by.isidentifier():
            raise DataError(f"The data has no column {by!r}.{suggestion(by, dataset.names)}")
        text = Parser(by).expression().text
        nodes = model.recipe.spec.formula.variables
        pairs = zip(nodes, model.recipe.coding.variables, strict=True)
        is_in_model = any(node.text == text and x.levels for node, x in pairs)
        return text if is_in_model else Parser(f"factor({by})").expression().text, ""
    v = own_variable(model, by)
    node = None if v is None else model.recipe.spec.formula.variables[v]
    if node and v is not None and model.recipe.coding.variables[v].levels:
        return node.text, ""
    tables = dataset.tables([by])
    is_factor = tables.total(lambda table: isinstance(table.columns[by], Factor))
    size = len(present_levels(tables.view(lambda t: t.take(np.arange(min(len(t), 10_000)))), by))
    _check_size(by, size, MAX_LEVELS if is_factor else MAX_NUMBERS)
    if is_factor or (node and node.kind == "column" and size <= 2):
        return quote(by), ""
    is_term = node is not None and (v,) in model.recipe.coding.terms
    return f"factor({quote(by)})", node.text if node and is_term else ""


def _check_size(by: str, size: int, most: int) -> None:
    if size > most:
        raise GlmError(
            f"{by!r} has more than {most} values, which is too many subgroups. Group them, as in "
            'by=["age >= 65"] or by=["cut(age, c(0, 50, 70, Inf))"].'
        )


def _rows_at(spec: Specification, node: Node, level: Label, table: Columns) -> Columns:
    if not len(table):
        return table
    factor = as_factor(spec.value(node, table))
    return table.take(factor.spread([x == level for x in factor.levels], False))


def _interaction_p(model: Model, variables: set[int]) -> float:
    """Return the interaction's p-value in `anova`, without refitting for the other terms."""
    terms = list(map(set, model.recipe.coding.terms))
    containing = [t for t, term in enumerate(terms) if term >= variables]
    small = anova.Submodel.without(model, containing)
    large = anova.Submodel.without(model, [t for t in containing if terms[t] != variables])
    return anova.compare(small, large, anova.chosen_test(model, None))[2]


def contrasts_in(model: Model, name: str, rows: Source[Columns], level: float) -> Array:
    """Return `contrast`'s differences in η in these rows: estimate, limits and p-value."""
    results = Contrasts(model)
    population = Population(model, rows, {}, {})
    for label, lines in differences_in_eta(population, focal_variable(model, name)):
        results.add([("term", label)], lines)
    return results.unadjusted(level).to_numpy()
