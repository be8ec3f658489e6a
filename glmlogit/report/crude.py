"""The one-variable models behind a table's crude estimates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from glmlogit.compute.progress import tracked
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows


def crude_models(model: Model) -> Iterator[Model]:
    """Yield a model for each variable, on the same rows and with the same offsets and options.

    Terms of the same columns stay together, since `age` means little without its `I(age^2)`.
    """
    model.check_own_outcome("crude table")
    formula = model.recipe.spec.formula
    groups: dict[frozenset[str], list[int]] = {}
    for v in (term[0] for term in formula.terms if len(term) == 1):
        groups.setdefault(frozenset(columns_of(formula.variables[v])), []).append(v)
    for group in tracked(groups.values(), "Fitting crude models", model.options.progress):
        yield model.derived(partial(_with_only, group))


def _with_only(variables: list[int], model: Model) -> Model:
    spec = model.recipe.spec
    formula = replace(
        spec.formula,
        intercept=True,
        variables=tuple(spec.formula.variables[v] for v in variables),
        terms=tuple((v,) for v in range(len(variables))),
    )
    options = replace(model.options, penalty=model.penalty.strength or None, progress=False)
    alone = replace(spec, formula=formula)
    crude = replace(model.call, formula=str(formula), spec=alone, options=options)
    return fit_rows(crude, model.data.rows.tables)
