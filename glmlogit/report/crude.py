"""The one-variable models behind a table's crude estimates."""

from collections.abc import Iterator
from dataclasses import replace

from glmlogit.compute.progress import tracked
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows


def crude_models(model: Model) -> Iterator[Model]:
    """Yield a model for each variable, on the same rows and with the same offsets and options.

    Terms of the same columns stay together, since `age` means little without its `I(age^2)`.
    """
    model.check_own_outcome("crude table")
    spec = model.recipe.spec
    call = model.call
    groups: dict[frozenset[str], list[int]] = {}
    for v in (term[0] for term in spec.formula.terms if len(term) == 1):
        groups.setdefault(frozenset(columns_of(spec.formula.variables[v])), []).append(v)
    options = replace(model.options, penalty=model.penalty.strength or None, progress=False)
    for group in tracked(groups.values(), "Fitting crude models", model.options.progress):
        formula = replace(
            spec.formula,
            intercept=True,
            variables=tuple(spec.formula.variables[v] for v in group),
            terms=tuple((v,) for v in range(len(group))),
        )
        alone = replace(spec, formula=formula)
        crude = replace(call, formula=str(formula), spec=alone, options=options)
        yield fit_rows(crude, model.data.rows.tables)
