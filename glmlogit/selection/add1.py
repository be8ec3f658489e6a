"""The test of each term that could be added to a model."""

from typing import Any

import pandas as pd

from glmlogit.compute.progress import tracked
from glmlogit.errors import ConvergenceWarning, GlmError, listing, warn
from glmlogit.formula.terms import label
from glmlogit.inference import anova, statistics
from glmlogit.inference.nested import compare_fits
from glmlogit.model import Model
from glmlogit.selection.scope import formula_of, scope_of, terms_of


def add1(model: Model, upper: Any, test: str | None) -> pd.DataFrame:
    model.check_own_outcome("add1()")
    model.check_offers("add1")
    anova.chosen_test(model, test)
    scope, same_rows = scope_of(model, upper)
    own = terms_of(model.recipe.spec.formula)
    typed = formula_of(model, upper)
    addable = scope.addable(own)
    names = {
        term: ":".join(label(typed.variables[v]) for v in variables)
        for term, variables in zip(terms_of(typed), typed.terms, strict=True)
        if term in addable
    }
    if not names:
        raise GlmError("The model has every term of the scope. Name others, as in '~ . + age'.")

    small = model if same_rows else scope.fit(own)
    rows = []
    unfinished = []
    for term in tracked(names, "Testing", model.options.progress):
        large = scope.fit([*own, term])
        tested = compare_fits([small, large], test)[anova.COLUMNS].iloc[-1]
        rows.append([*tested, statistics.deviance(large), statistics.aic(large)])
        if not large.estimate.converged:
            unfinished.append(names[term])
    if unfinished:
        warn(ConvergenceWarning(f"The fits with {listing(unfinished)} added did not converge."))
    index = pd.Index(list(names.values()), name="term")
    return pd.DataFrame(rows, index, [*anova.COLUMNS, "deviance", "aic"]).astype({"df": int})
