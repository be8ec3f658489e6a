"""Tests of whole terms: each compares two sets of constraints on the one fitted model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, singledispatch
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array, Cholesky, Subspace
from glmlogit.compute.progress import tracked
from glmlogit.errors import ConvergenceWarning, DataWarning, GlmError, check_choice, warn
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.penalties import Penalty
from glmlogit.fitting.refit import Refit
from glmlogit.inference import hypotheses, statistics
from glmlogit.inference.covariance import check_likelihood, kind_of
from glmlogit.inference.covariance.model_based import model_df
from glmlogit.inference.estimates import estimates_of
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model, remembered

R_TESTS = {"Chisq": "lr", "LRT": "lr", "LR": "lr", "F": "lr", "Rao": "score", "Wald": "wald"}
COLUMNS = ["df", "statistic", "p_value"]
ROUNDING = 1e-14  # of the null deviance


@dataclass(frozen=True)
class Submodel:
    """The model under rows @ θ = values."""

    model: Model
    rows: Array
    values: Array

    @classmethod
    def zero(cls, model: Model, rows: Array) -> "Submodel":
        return cls(model, rows, np.zeros(len(rows)))

    @classmethod
    def without(cls, model: Model, terms: Sequence[int] = ()) -> "Submodel":
        return cls.zero(model, hypotheses.without_terms(model, terms))

    @cached_property
    def refit(self) -> Refit:
        if not len(self.rows):
            return Refit(self.model.estimate.theta, 0.0, np.zeros(0), True)
        refit = self.model.refit(self.rows, self.values, gain=1e-10)
        if not refit.converged:
            warn(ConvergenceWarning("A reduced model did not converge, so its test may be off."))
        return refit

    @cached_property
    def wald(self) -> float:
        return estimates_of(self.model).wald_statistic(self.rows, self.values)

    @property
    def loss(self) -> Loss:
        """The plain loss, on the rows that the refit used."""
        refitter = self.model.refit
        loss = refitter.remaining if refitter.is_finite(self.rows) else refitter.whole
        return replace(loss, penalty=Penalty()).with_family(self.refit.family or self.model.family)

    def deviance(self) -> float:
        """Return the model's deviance plus the likelihood-ratio statistic, so that they compare."""
        model = self.model
        if not model.refit_gives_deviance:
            return np.nan
        rise = self.refit.rise
        if model.penalty.enters_tests:  # the refit's rise includes the penalty's
            rise = self.loss.value(self.refit.theta) - self.loss.value(model.estimate.theta)
        if statistics.is_perfect(model) and rise <= ROUNDING * statistics.null_deviance(model):
            return 0.0
        return statistics.deviance(model) + 2 * rise


def chosen_test(model: Model, test: str | None) -> str:
    """Return "lr", "wald" or "score" for our name or R's, and refuse a test that is invalid."""
    if test == "F" and not kind_of(model).trusts_likelihood:
        test = "wald"
    if test == "F" and not model.family.estimates_dispersion:
        raise GlmError("An F test needs an estimated dispersion. Use a quasi family, or test='lr'.")
    if test == "Chisq" and model.family.estimates_dispersion:
        raise GlmError(
            f"The {model.family.label} family has F tests, which allow for its dispersion. "
            "Use test='F'."
        )
    test = R_TESTS.get(test, test) if isinstance(test, str) else test
    check_choice("test", test, (None, "lr", "wald", "score"))
    model.check_unpenalised("A test of terms")
    if test in ("lr", "score"):
        check_likelihood(model, "A likelihood-ratio test" if test == "lr" else "A score test")
    if test == "score" and model.penalty.enters_tests:
        label = model.penalty.label
        raise GlmError(f"A {label} fit has no score test. Use test='lr', which keeps its penalty.")
    return test or ("lr" if kind_of(model).trusts_likelihood else "wald")


def compare(small: Submodel, large: Submodel, test: str, scale: Model | None = None) -> list[float]:
    """Return df, statistic and p-value. An estimated dispersion comes from `scale`."""
    df = len(small.rows) - len(large.rows)
    model = large.model
    if not df:
        return [0, np.nan, np.nan]
    if test == "wald":
        estimates = estimates_of(model)
        statistic = estimates.wald_beyond(small.rows, small.values, large.rows, large.values)
        if np.isnan(statistic) and not estimates.lacks_error(small.rows).any():
            warn(DataWarning(hypotheses.UNTESTABLE))
        if not kind_of(model).trusts_likelihood:
            return robust_test(small, large.rows, float(np.maximum(statistic, 0)))
        statistic *= statistics.dispersion(model)
    elif test == "score":
        statistic = _score(small, large)
    else:
        statistic = 2 * (small.refit.rise - large.refit.rise)
    return tested(scale or model, df, float(np.maximum(statistic, 0)))


def robust_test(small: Submodel, given: Array, statistic: float) -> list[float]:
    denominator = estimates_of(small.model).df.of_test(small.rows, given)
    return TestResult.wald(statistic, len(small.rows) - len(given), denominator).row


def tested(model: Model, df: Any, statistic: float) -> list[float]:
    """Refer a statistic on the deviance's scale to chi-square, or to F if φ is estimated."""
    return TestResult.wald(statistic / statistics.error_variance(model), df, model_df(model)).row


def _score(small: Submodel, large: Submodel) -> float:
    """Return Rao's UᵀI⁻¹U, with the larger model's U and I at the smaller one's estimate."""
    loss = small.loss
    theta = small.refit.theta
    score = loss(theta, False).gradient
    information = loss.expected_information(theta)
    if len(large.rows):
        subspace = Subspace.where(large.rows, large.values, 1 / loss.extent)
        score = subspace.gradient(score)
        information = subspace.information(information)
    return float(score @ Cholesky(information).solve(score))


def _containing(model: Model, term: int) -> list[int]:
    terms = model.recipe.coding.terms
    return [other for other in range(len(terms)) if set(terms[other]) > set(terms[term])]


def _table(
    model: Model, terms: Iterable[int], rows: list[list[float]], columns: list[str]
) -> pd.DataFrame:
    names = pd.Index([model.recipe.coding.term_names[term] for term in terms], name="term")
    return pd.DataFrame(rows, names, columns, dtype=float).astype({"df": int})


def anova(model: Model, kind: Any, test: str | None) -> pd.DataFrame:
    kind = {"I": 1, "II": 2, "III": 3}.get(kind, kind) if isinstance(kind, str) else kind
    check_choice("type", kind, (1, 2, 3))
    test = chosen_test(model, test)
    terms = range(len(model.recipe.coding.terms))

    @cache
    def without(*dropped: int) -> Submodel:
        return Submodel.without(model, dropped)

    def pair(term: int) -> tuple[Submodel, Submodel]:
        if kind == 3:
            return Submodel.zero(model, hypotheses.type_three(model, term)), without()
        later = terms[term + 1 :] if kind == 1 else _containing(model, term)
        return without(term, *later), without(*later)

    progress = tracked(terms, "Testing", model.options.progress)
    rows = [compare(*pair(term), test) for term in progress]
    return _table(model, terms, rows, COLUMNS)


def drop1(model: Model, test: str | None) -> pd.DataFrame:
    test = chosen_test(model, test)
    whole = Submodel.without(model)
    terms = [term for term in range(len(model.recipe.coding.terms)) if not _containing(model, term)]
    rows = []
    for term in tracked(terms, "Testing", model.options.progress):
        small = Submodel.without(model, [term])
        deviance = small.deviance()
        parameters = statistics.parameters(model) - len(small.rows)
        aic = -2 * statistics.loglik_at(model, deviance) + 2 * parameters
        rows.append([*compare(small, whole, test), deviance, aic])
    return _table(model, terms, rows, [*COLUMNS, "deviance", "aic"])


@remembered
@singledispatch
def against_null(model: Model) -> list[float] | None:
    """Return df, statistic and p-value of the test of every term at once, if there is one."""
    df = model.likelihood.size - int(model.likelihood.intercepts.sum())
    if model.penalty.shrinks or not df:
        return None
    null = _null(model)
    if not kind_of(model).trusts_likelihood:
        return robust_test(null, null.rows[:0], null.wald)
    if model.penalty.enters_tests or model.family.estimates_shape:  # the deviances don't compare
        return tested(model, df, 2 * null.refit.rise)
    return tested(model, df, max(statistics.null_deviance(model) - statistics.deviance(model), 0))


def null_denominator(model: Model) -> float:
    """Return the second df of `against_null`'s F; infinite if its statistic is chi-square."""
    if kind_of(model).trusts_likelihood:
        return estimates_of(model).df.overall
    rows = _null(model).rows
    return estimates_of(model).df.of_test(rows, rows[:0])


def _null(model: Model) -> Submodel:
    return Submodel.zero(model, np.eye(model.likelihood.size)[~model.likelihood.intercepts])
