"""The deviance and the information criterion of each model that a search meets."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError
from glmlogit.formula.coding import Coding
from glmlogit.inference import hypotheses, statistics
from glmlogit.model import Model
from glmlogit.pipeline import fit_data, prepare
from glmlogit.selection.scope import Scope, Term, Terms, terms_of

# A largest model past these limits would cost more than fitting the small ones apart.
MAX_SHARED_TERMS = 100
MAX_SHARED_COEFFICIENTS = 300
GAIN = 1e-9  # how far above its minimum a refit may stop


class Score(NamedTuple):
    """`theta` is the estimate within the largest model, if the model was refitted there."""

    loglik: float
    parameters: float
    deviance: float
    theta: Array | None = None

    def criterion(self, k: float) -> float:
        return -2 * self.loglik + k * self.parameters


@dataclass
class Scorer:
    """Scores sets of terms, each once.

    Where it can be, a model is fitted as the `largest` with some coefficients constrained to 0,
    which reuses that fit's information. Otherwise it is fitted on its own.
    """

    scope: Scope
    largest: Model | None
    unfinished: int = 0  # fits that did not converge
    known: dict[frozenset[Term], Score] = field(default_factory=dict)
    constraints: dict[frozenset[Term], Array | None] = field(default_factory=dict)

    def score(self, terms: Terms, near: Score | None = None) -> Score:
        key = frozenset(terms)
        if key not in self.known:
            self.known[key] = self._refitted(terms, near) or self._fitted(terms)
            self.constraints.pop(key, None)
        return self.known[key]

    def bound(self, terms: Terms) -> Score | None:
        """Return the best possible score, without fitting: that of a larger model's likelihood."""
        key = frozenset(terms)
        if key in self.known:
            return self.known[key]
        rows = self._constraints(terms)
        if self.largest is None or rows is None:
            return None
        larger = (score.loglik for other, score in self.known.items() if key < other)
        parameters = statistics.parameters(self.largest) - len(rows)
        return Score(min(larger, default=np.inf), parameters, np.nan)

    def _fitted(self, terms: Terms) -> Score:
        model = self.scope.fit(terms)
        self.unfinished += not model.estimate.converged
        loglik = statistics.loglik(model)
        return Score(loglik, statistics.parameters(model), statistics.deviance(model))

    def _refitted(self, terms: Terms, near: Score | None) -> Score | None:
        model = self.largest
        rows = self._constraints(terms)
        if model is None or rows is None:
            return None
        deviance = statistics.deviance(model)
        theta = model.estimate.theta
        if len(rows):
            refit = model.refit(rows, np.zeros(len(rows)), near.theta if near else None, GAIN)
            if not refit.converged:
                return None
            deviance += 2 * refit.rise
            theta = refit.theta
        parameters = statistics.parameters(model) - len(rows)
        return Score(statistics.loglik_at(model, deviance), parameters, deviance, theta)

    def _constraints(self, terms: Terms) -> Array | None:
        key = frozenset(terms)
        if self.largest is not None and key not in self.constraints:
            absent = [t for t, term in enumerate(self.scope.terms) if term not in key]
            is_part = _keeps_its_columns(self.largest.recipe.coding, absent)
            rows = hypotheses.without_terms(self.largest, absent) if is_part else None
            self.constraints[key] = rows
        return self.constraints.get(key)


def _keeps_its_columns(coding: Coding, absent: list[int]) -> bool:
    """Return whether the other terms are coded alike without these, and any column is left.

    They are not if one takes over a margin, as the second factor does in `0 + a + b` without `a`.
    """
    terms = tuple(term for t, term in enumerate(coding.terms) if t not in absent)
    if coding.intercept and all(len(term) == 1 for term in terms):
        return True
    kept = [product for t, product in coding.products if t not in absent]
    alone = Coding(coding.variables, terms, coding.intercept)
    return bool(kept) and kept == [product for _, product in alone.products]


def scorer_for(scope: Scope, fitted: Model) -> Scorer:
    """Return the scorer. `fitted` is a model of the scope's rows, which may be the largest."""
    if not fitted.has_plain_loss:
        return Scorer(scope, None)
    is_largest = terms_of(fitted.recipe.spec.formula) == scope.terms
    largest = fitted if is_largest else _fit_largest(scope)
    if largest is None or largest.family.estimates_shape:
        return Scorer(scope, None)
    estimate = largest.estimate
    is_regular = estimate.converged and not (estimate.limit or estimate.boundary)
    # A refit's deviance is the largest model's plus a rise, which can't show that it is exactly 0.
    return Scorer(scope, largest if is_regular and statistics.deviance(largest) > 0 else None)


def _fit_largest(scope: Scope) -> Model | None:
    if len(scope.terms) > MAX_SHARED_TERMS:
        return None
    call = scope.call(scope.terms)
    try:
        data = prepare(call, scope.tables)
    except DataError:  # too large as a whole. Any other fault recurs in a smaller model.
        return None
    size = len(data.recipe.coding.names)
    if size > min(MAX_SHARED_COEFFICIENTS, data.row_counts.rows / 4):
        return None
    return fit_data(call, data, inference=False)
