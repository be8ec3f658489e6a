"""The models between a fit and the largest one of a scope, all on the same rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from glmlogit.call import Call, read_call
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.errors import DataWarning, FormulaError, GlmError, counted, described, warn
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import columns_of
from glmlogit.formula.terms import Formula, label, parse
from glmlogit.formula.update import updated
from glmlogit.frame.rows import RowCounts, check_rows, missing_by_column
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows

Term = frozenset[str]  # the texts of its variables, so that a:b is b:a
Terms = tuple[Term, ...]


def terms_of(formula: Formula) -> Terms:
    return tuple(frozenset(formula.variables[v].text for v in term) for term in formula.terms)


def right_side(scope: Any) -> str:
    """Return the terms of a scope that is a formula, the right side of one, or a list of terms."""
    if isinstance(scope, list | tuple) and scope and all(isinstance(x, str) for x in scope):
        return " + ".join(scope)
    if not isinstance(scope, str):
        raise GlmError(f"scope={described(scope)} must be a formula, such as '~ (a + b)^2 + c'.")
    left, tilde, right = scope.partition("~")
    return right if tilde else left


def formula_of(model: Model, scope: Any) -> Formula:
    """Return the scope as a formula, in which `.` is the model's terms."""
    return parse(str(updated(model.recipe.spec.formula, f"~ {right_side(scope)}")))


@dataclass(frozen=True)
class Scope:
    """`largest` is the call of the model with every term, and `tables` are the rows to choose from.

    Every model leaves out the rows that the largest does.
    """

    largest: Call
    tables: Source[Columns]

    @cached_property
    def terms(self) -> Terms:
        return terms_of(self.largest.spec.formula)

    def name(self, term: Term) -> str:
        variables = self.largest.spec.formula.variables
        return ":".join(label(node) for node in variables if node.text in term)

    def addable(self, terms: Terms) -> list[Term]:
        """Return the absent terms whose margins are all in the model, or else not in the scope."""
        absent = [term for term in self.terms if term not in terms]
        return [term for term in absent if not any(other < term for other in absent)]

    def call(self, terms: Iterable[Term]) -> Call:
        """Return the call of the model with these terms, which has yet to learn from its rows."""
        spec = self.largest.spec
        ordered = sorted(terms, key=len)
        appearing = (
            node for term in ordered for node in spec.formula.variables if node.text in term
        )
        nodes = {node.text: node for node in appearing}
        place = {text: v for v, text in enumerate(nodes)}
        formula = replace(
            spec.formula,
            variables=tuple(nodes.values()),
            terms=tuple(tuple(sorted(place[text] for text in term)) for term in ordered),
        )
        text = str(formula)
        borrowed = {name: value for name, value in spec.borrowed.items() if name in text}
        evaluator = Evaluator(fallback=spec.evaluator.fallback)
        spec = replace(spec, formula=formula, borrowed=borrowed, evaluator=evaluator)
        return replace(self.largest, formula=text, spec=spec, notes=())

    def fit(self, terms: Iterable[Term]) -> Model:
        """Return a model to compare with others: without a progress bar or checks of its errors."""
        call = self.call(terms)
        quiet = replace(call, options=replace(call.options, progress=False))
        return fit_rows(quiet, self.tables, inference=False)


def scope_of(model: Model, upper: Any) -> tuple[Scope, bool]:
    """Return the scope of the model's terms and `upper`'s, and whether it has the model's rows."""
    own = model.recipe.spec
    dataset = model.data.dataset
    if upper is None:
        call = replace(model.call, options=model.options.updated({}, same_data=True))
    else:
        formula = updated(own.formula, f"~ . + ({right_side(upper)})")
        call = read_call(formula, dataset, model.options.updated({}, same_data=True), own.borrowed)
        _check_only_terms(own.formula, call.spec.formula)
        largest = replace(call.spec.formula, intercept=own.formula.intercept)
        call = replace(call, spec=replace(call.spec, formula=largest))
    spec = replace(call.spec, required=own.required)
    tables = call.dataset.tables(spec.columns)
    counts = model.row_counts
    if upper is not None:
        parts = tables.view(spec.select)
        rows, dropped, missing = parts.total(
            lambda part: (len(part.table), part.dropped_count, part.missing)
        )
        counts = RowCounts(rows, dropped, missing, fractional_weights=False)
        check_rows(counts, strict=model.options.missing == "raise")
    incomplete = [x for x in spec.formula.variables if counts.missing.keys() & columns_of(x)]
    # Every model requires these, so that all have the same complete cases.
    spec = replace(spec, required=(*own.required, *incomplete))
    lost = counts.dropped - model.row_counts.dropped
    if lost:
        warn(
            DataWarning(
                f"To compare all models on the same rows, this leaves out {counted(lost, 'row')} "
                f"that the fit has. Values are missing in {missing_by_column(counts.missing)}."
            )
        )
    return Scope(replace(call, spec=spec), tables), not lost


def _check_only_terms(own: Formula, largest: Formula) -> None:
    if len(largest.offsets) > len(own.offsets) or (own.intercept and not largest.intercept):
        raise FormulaError("A scope holds terms alone. Change an offset or intercept by update().")
