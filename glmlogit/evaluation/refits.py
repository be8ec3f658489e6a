"""Making a fit again on other rows, in the way that it was made: by `step`, or a search for λ."""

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


def tables_of(model: Model, more: Sequence[str] = ()) -> Source[Columns]:
    """Return the fitted rows, with every column that making the fit could use, and `more`."""
    tables = stepwise.searched_tables(model) if model.selection else model.data.rows.tables
    if not more:
        return tables
    call = (
        model.selection.search.largest if model.selection and model.selection.search else model.call
    )
    columns = list(dict.fromkeys([*call.spec.columns, *more]))
    parts = call.dataset.tables(columns).transform(model.recipe.spec.select)
    return parts.view(attrgetter("table"))


def made_again(
    model: Model, tables: Source[Columns], change: Callable[[Call], Call] = lambda call: call
) -> Model:
    """Return the model that the fit's procedure makes of these rows. It is fit only to predict."""
    if model.selection and (search := model.selection.search):
        selection = replace(model.selection, search=replace(search, largest=change(search.largest)))
        return stepwise.repeat(replace(model, selection=selection), tables)
    recipe = model.recipe
    evaluator = Evaluator(fallback=recipe.spec.evaluator.learnt)
    spec = replace(recipe.spec, evaluator=evaluator, fallback=recipe.coding.variables)
    call = replace(model.call, spec=spec, options=replace(model.options, progress=False))
    return fit_rows(change(call), tables, inference=False)
