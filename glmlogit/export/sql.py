"""A fit's prediction as one SQL expression."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmlogit.compute.linalg import Array, generic_weights
from glmlogit.data.columns import Columns, Factor, Label
from glmlogit.errors import FormulaError, GlmError, check_choice
from glmlogit.export import linear
from glmlogit.export import sql_text as sql
from glmlogit.export.sql_terms import Translator
from glmlogit.formula.syntax import Node
from glmlogit.frame.groups import name_of
from glmlogit.model import Model

UNIDENTIFIED = 1e-6  # as in DesignMatrix.unidentified


def to_sql(model: Model, kind: str) -> str | dict[Label, str]:
    if model.recipe.outcome.several_classes:
        check_choice("type", kind, ("response",))
        return _probabilities(model)
    check_choice("type", kind, ("response", "link"))
    return _mean(model, kind)


def _mean(model: Model, kind: str) -> str:
    """Return the mean, or η, of a model with one linear predictor."""
    writer = _Writer.of(model)
    family = model.single("One SQL expression").family
    (beta,), _ = linear.by_predictor(model, model.estimate.theta)
    eta = sql.total([writer.predictor(beta), *writer.offsets])
    value = eta if kind == "link" else sql.INVERSE_LINKS[family.link_name](eta)
    value = writer.if_identified(value)
    if limit := model.estimate.limit:
        if kind == "link":
            raise GlmError("A separated fit's link is infinite in some rows. Use type='response'.")
        (direction,), _ = linear.by_predictor(model, limit.direction)
        drift = sql.total([writer.predictor(direction), *(f"0 * {x}" for x in writer.offsets)])
        tolerance = sql.number(model.basis.rounding * model.basis.eta_bound(limit.direction))
        ends = family.mean(np.array([np.inf, -np.inf]))
        up, down = (sql.number(end if np.isfinite(end) else np.nan) for end in ends)
        value = sql.case([(f"{drift} > {tolerance}", up), (f"{drift} < -{tolerance}", down)], value)
    return writer.if_finite(value)


def _probabilities(model: Model) -> dict[Label, str]:
    """Return the probability of each class."""
    if model.estimate.limit:
        raise GlmError("A separated fit of several classes can't be written in SQL. Use penalty=.")
    writer = _Writer.of(model)
    classes = model.recipe.outcome.classes
    betas, cutpoints = linear.by_predictor(model, model.estimate.theta)
    if len(cutpoints):
        eta = sql.total([writer.predictor(betas[0]), *writer.offsets])
        inverse = sql.INVERSE_LINKS[model.family.link_name]
        below = ["0", *(inverse(f"({sql.number(cut)} - {eta})") for cut in cutpoints), "1"]
        values = [f"({below[k + 1]} - {below[k]})" for k in range(len(classes))]
    else:
        of_class = np.zeros((len(classes), betas.shape[1]))
        of_class[list(model.likelihood.compared_classes)] = betas
        values = [
            _softmax(writer, np.delete(of_class - own, k, 0)) for k, own in enumerate(of_class)
        ]
    checked = (writer.if_finite(writer.if_identified(value)) for value in values)
    return dict(zip(classes, checked, strict=True))


def _softmax(writer: "_Writer", differences: Array) -> str:
    """Return pₖ = 1/(1 + Σⱼ exp(ηⱼ − ηₖ)), given βⱼ − βₖ for each other class j."""
    limit = sql.MAX_EXPONENT
    odds = [
        sql.case([(f"{x} > {limit}", "1e300"), (f"{x} < -{limit}", "0")], f"EXP({x})")
        for x in map(writer.predictor, differences)
    ]
    return f"(1 / {sql.total(['1e0', *odds])})"


@contextmanager
def _naming(node: Node) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise FormulaError(
            f"The term {node.text} can't be written in SQL: {error}. Compute it as a column, "
            "both in the data and in the database, and fit that."
        ) from None


@dataclass(frozen=True)
class _Writer:
    model: Model
    translator: Translator

    @classmethod
    def of(cls, model: Model) -> "_Writer":
        if absorbed := model.recipe.spec.formula.absorbed:
            raise FormulaError(
                f"The absorbed term {name_of(absorbed[0])} can't be written in SQL. Fit it as "
                "factor(), or join fit.fixed_effects to your table."
            )
        return cls(model, Translator(model.recipe.spec.evaluator, _booleans(model)))

    @cached_property
    def offsets(self) -> list[str]:
        found = []
        for node in self.model.recipe.spec.offsets:
            with _naming(node):
                found.append(self.translator.number(node))
        return found

    def predictor(self, beta: Array) -> str:
        """Return Xβ. A term of 0 stays, as it still makes the sum NULL where its input is."""
        terms = linear.terms_of(self.model.recipe.coding, beta)
        return sql.total([self._term(term.variables, term.coefficients) for term in terms])

    def _term(self, variables: Sequence[int], coefficients: Array) -> str:
        if not variables:
            return sql.number(float(coefficients))
        recipe = self.model.recipe
        v, *rest = variables
        node = recipe.spec.formula.variables[v]
        variable = recipe.coding.variables[v]
        last_basis = variable.width and not rest
        inner = [] if last_basis else [self._term(rest, part) for part in coefficients]
        with _naming(node):
            if last_basis:
                return self.translator.combination(node, coefficients)
            if variable.levels:
                results = dict(zip(variable.levels, inner, strict=True))
                return sql.double(self.translator.value(node).by_level(results))
            if not variable.width:
                return f"({inner[0]} * {self.translator.number(node)})"
            columns = (self.translator.combination(node, unit) for unit in np.eye(variable.width))
            return sql.total([f"({a} * {b})" for a, b in zip(columns, inner, strict=True)])

    def if_identified(self, value: str) -> str:
        """Return NULL for a row that needs an aliased coefficient."""
        basis = self.model.basis
        if not len(basis.aliased):
            return value
        assert basis.null is not None
        raw = basis.null if basis.layout.contrasts is None else basis.layout.contrasts @ basis.null
        sizes = basis.raw_extent[: basis.layout.size] @ abs(raw)
        probe = basis.uncentred(basis.null @ (generic_weights(len(sizes)) / sizes))
        return sql.only_if(f"ABS({self.predictor(probe)}) <= {sql.number(UNIDENTIFIED)}", value)

    def if_finite(self, value: str) -> str:
        """Return NULL unless the numbers are finite.

        In SQLite that also catches text such as 'NA', which it would cast to 0, and the name of a
        column that is not there, which it would read as text.
        """
        recipe = self.model.recipe
        inputs = recipe.spec.evaluator.inputs
        used = (name for name in recipe.predictor_columns if name not in self.translator.booleans)
        numbers = [name for name in used if name in inputs and inputs[name].kind == "numbers"]
        checks = [
            f"COALESCE({sql.name(x)}, 0) BETWEEN -{sql.LARGEST} AND {sql.LARGEST}" for x in numbers
        ]
        return sql.double(sql.only_if(sql.joined("AND", checks), value) if checks else value)


def _booleans(model: Model) -> frozenset[str]:
    """Return the columns of True and False. A saved fit knows just those that are terms."""
    recipe = model.recipe
    pairs = zip(recipe.spec.formula.variables, recipe.coding.variables, strict=True)
    found = {
        node.value
        for node, variable in pairs
        if node.kind == "column" and variable.levels and isinstance(variable.levels[0], bool)
    }
    names = recipe.predictor_columns

    def in_part(table: Columns) -> list[str]:
        columns = ((name, table.columns[name]) for name in names)
        return [name for name, x in columns if isinstance(x, Factor) and x.origin == "logical"]

    return frozenset(found.union(model.data.rows.tables.total(in_part) if model.training else ()))
