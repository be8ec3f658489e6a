"""Stepwise selection: add or drop one term at a time, while that lowers AIC or BIC."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit.call import read_call
from glmlogit.compute.progress import tracked
from glmlogit.compute.threads import numerical
from glmlogit.errors import ConvergenceWarning, GlmError, check_choice, counted, listing, warn
from glmlogit.inference import statistics
from glmlogit.inference.covariance import kind_of
from glmlogit.model import Model
from glmlogit.options import Options
from glmlogit.pipeline import fit_rows
from glmlogit.selection.criteria import Score, Scorer, scorer_for
from glmlogit.selection.scope import Scope, Term, Terms, formula_of, right_side, scope_of, terms_of
from glmlogit.steps import CRITERIA, DIRECTIONS, Search, Step, Stepwise

TIE = 1e-7  # criteria this close are equal, and the first of the models is taken


def step(model: Model, scope: Any, direction: str, criterion: str) -> Model:
    """Return the chosen model, and issue its warnings. Those of other candidates are not issued."""
    check_choice("direction", direction, DIRECTIONS)
    check_choice("criterion", criterion, CRITERIA)
    _check_has_criterion(model)
    lower, upper = _limits(scope)
    if direction == "forward" and upper is None:
        raise GlmError("direction='forward' needs the terms to try, as in scope='~ a + b + c'.")
    start = terms_of(model.recipe.spec.formula)
    kept = () if lower is None else terms_of(formula_of(model, lower))
    if absent := [":".join(sorted(term)) for term in kept if term not in start]:
        raise GlmError(f"The lower scope has {listing(absent)}, which the model lacks.")
    models, same_rows = scope_of(model, None if direction == "backward" else upper)
    search = Search(models.largest, start, kept)
    plan = Stepwise(model.formula, lower, upper, direction, criterion, (), search)
    chosen = select(plan, models, model if same_rows else None, inference=True)
    for note in chosen.notes:
        warn(note)
    return chosen


@numerical
def with_options(model: Model, options: Options) -> Model:
    """Return a selected model fitted again to its rows, with options that change no estimate."""
    own = model.recipe.spec
    call = read_call(model.formula, model.data.dataset, options, own.borrowed)
    call = replace(call, spec=replace(call.spec, required=own.required))
    refitted = fit_rows(call, call.tables())
    for note in refitted.notes:
        warn(note)
    return replace(refitted, selection=model.selection)


def _check_has_criterion(model: Model) -> None:
    model.check_own_outcome("step()")
    model.check_unpenalised("step()")
    model.check_offers("step")
    if model.penalty.enters_tests:
        raise GlmError(
            f"A {model.penalty.label} fit has no AIC to select by, as each model has its own "
            "penalty. Use drop1()."
        )
    if model.recipe.outcome.sampled or not kind_of(model).allows_aic:
        raise GlmError(
            "AIC and BIC count rows as independent observations, which clustered or sampled rows "
            "are not. So such a fit, like a survey or GEE fit, has no AIC to select by. Use the "
            "Wald tests of drop1() and add1()."
        )
    if np.isnan(statistics.loglik(model)):
        raise GlmError(
            f"The {model.family.label} family has no likelihood, and so no AIC to select by. "
            "Use the F tests of drop1() and add1()."
        )


def _limits(scope: Any) -> tuple[str | None, str | None]:
    """Return the right sides of the lower and the upper scope."""
    scope = scope if isinstance(scope, Mapping) else {"upper": scope}
    for key in scope:
        check_choice("A key of scope", key, ("lower", "upper"))
    sides = {key: right_side(x).strip() for key, x in scope.items() if x is not None}
    return sides.get("lower"), sides.get("upper")


def select(plan: Stepwise, scope: Scope, fitted: Model | None, inference: bool) -> Model:
    """Run the search. `fitted` is its starting model, if there is one on the scope's rows."""
    search = plan.search
    assert search
    first = fitted or scope.fit(search.start)
    n = first.likelihood.sample_size(first.row_counts.rows)
    k = 2.0 if plan.criterion == "aic" else float(np.log(n))
    scorer = scorer_for(scope, first)
    terms = search.start
    score = scorer.score(terms)
    steps = [Step("", 0, score.deviance, score.criterion(k))]
    for _ in tracked(itertools.count(), "Selecting", scope.largest.options.progress, "step"):
        term = _best_change(scorer, terms, _changeable(plan, scope, terms), k)
        if term is None:
            break
        change = f"{'-' if term in terms else '+'} {scope.name(term)}"
        terms = _changed(terms, term)
        before = score
        score = scorer.score(terms)
        df = round(abs(score.parameters - before.parameters))
        steps.append(Step(change, df, score.deviance, score.criterion(k)))

    chosen = fit_rows(scope.call(terms), scope.tables, inference)
    notes = chosen.notes
    if scorer.unfinished:
        fits = counted(scorer.unfinished, "model")
        notes = [*notes, ConvergenceWarning(f"The search compared {fits} that did not converge.")]
    variables = (scorer.largest or first).recipe.coding.variables + chosen.recipe.coding.variables
    record = replace(plan, steps=tuple(steps), search=replace(search, variables=variables))
    return replace(chosen, notes=notes, selection=record)


def _changeable(plan: Stepwise, scope: Scope, terms: Terms) -> list[Term]:
    """Return the terms that can be dropped, and then added, without breaking marginality."""
    assert plan.search
    free = [term for term in terms if term not in plan.search.kept]
    droppable = [term for term in free if not any(term < other for other in terms)]
    if len(terms) == 1 and not scope.largest.spec.formula.intercept:
        droppable = []  # a model needs a column
    drops = [] if plan.direction == "forward" else droppable
    return drops + ([] if plan.direction == "backward" else scope.addable(terms))


def _changed(terms: Terms, term: Term) -> Terms:
    return tuple(other for other in terms if other != term) if term in terms else (*terms, term)


def _best_change(scorer: Scorer, terms: Terms, candidates: list[Term], k: float) -> Term | None:
    """Return the term whose change lowers the criterion most, if any does.

    By branch and bound: a candidate is fitted only if its lower bound beats the best so far.
    """
    current = scorer.score(terms)
    bounds: dict[Term, Score] = {}
    for term in candidates:
        changed = _changed(terms, term)
        bounds[term] = scorer.bound(changed) or scorer.score(changed, current)
    # As in R, a wholly aliased term is dropped before any other, and is never added.
    aliased = [term for term in candidates if bounds[term].parameters == current.parameters]
    if redundant := [term for term in aliased if term in terms]:
        return redundant[-1]

    least = current.criterion(k)
    values: dict[Term, float] = {}
    for term in sorted(candidates, key=lambda term: bounds[term].criterion(k)):
        if term not in aliased and bounds[term].criterion(k) <= least + TIE:
            values[term] = scorer.score(_changed(terms, term), current).criterion(k)
            least = min(least, values[term])
    if not least < current.criterion(k) - TIE:
        return None
    return next(term for term in candidates if values.get(term, np.inf) <= least + TIE)
