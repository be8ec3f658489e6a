"""Repeating a fit's whole procedure on other rows, with any `step` or search for λ."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

from glmlogit.call import Call
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.formula.evaluate import Evaluator
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows
from glmlogit.selection import stepwise
from glmlogit.selection.scope import Scope


def tables_of(model: Model, more: Sequence[str] = ()) -> Source[Columns]:
    """Return the fitted rows, with every column that the procedure could use, and `more`."""
    tables = model.data.rows.tables
    search = model.selection and model.selection.search
    if not (search or more):
        return tables
    call = search.largest if search else model.call
    columns = list(dict.fromkeys([*call.spec.columns, *more]))
    parts = call.dataset.tables(columns).transform(model.recipe.spec.select)
    return parts.view(attrgetter("table"))


def made_again(
    model: Model, tables: Source[Columns], change: Callable[[Call], Call] = lambda call: call
) -> Model:
    """Return the procedure's model of these rows, without warnings or checks of its errors.

    A term that can't be learnt from them, such as a factor of one level, keeps the fit's coding.
    """
    search = model.selection and model.selection.search
    call = change(search.largest if search else model.call)
    spec = replace(
        call.spec,
        evaluator=Evaluator(fallback=model.recipe.spec.evaluator.learnt),
        fallback=search.variables if search else model.recipe.coding.variables,
    )
    call = replace(call, spec=spec, options=replace(call.options, progress=False))
    if model.selection:
        return stepwise.select(model.selection, Scope(call, tables), None, inference=False)
    return fit_rows(call, tables, inference=False)
