"""Fitting models of more than two classes. Shared arguments mean what they do in `gl.glm`."""

from collections.abc import Sequence
from typing import Any, Literal

from glmlogit.compute.threads import numerical
from glmlogit.ensembles import fit_ensemble
from glmlogit.frame.survey import Survey
from glmlogit.options import Missing, Options, Penalty, Solver, Vcov
from glmlogit.pipeline import fit_model
from glmlogit.results.classes import EnsembleFit, MultinomialFit, OrdinalFit


@numerical
def multinomial(
    formula: str,
    data: Any,
    *,
    reference: Any = None,
    weights: Any = None,
    subset: Any = None,
    penalty: Penalty = None,
    l1_ratio: float = 0.0,
    standardize: bool | None = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    cluster: str | Sequence[str] | None = None,
    survey: Survey | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> MultinomialFit:
    """Return a softmax regression, for an outcome of unordered classes.

    Args:
        formula: As for `glm`. The outcome holds classes, or is `cbind(a, b, c)` of their counts.
        reference: The class that the others are compared with. By default, the first.

    The other arguments are `glm`'s.

    >>> iris = gl.load_dataset("iris")
    >>> round(gl.multinomial("species ~ sepal_length", iris).deviance, 2)
    182.07
    """
    options = Options(
        "multinomial",
        weights=weights,
        subset=subset,
        penalty=penalty,
        l1_ratio=l1_ratio,
        standardize=standardize,
        solver=solver,
        vcov=vcov,
        cluster=cluster,
        survey=survey,
        missing=missing,
        progress=progress,
        reference=reference,
    )
    return MultinomialFit(fit_model(formula, data, options))


@numerical
def ordinal(
    formula: str,
    data: Any,
    *,
    order: Sequence[Any] | None = None,
    link: Literal["logit", "probit", "cloglog", "cauchit"] = "logit",
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    penalty: Penalty = None,
    l1_ratio: float = 0.0,
    standardize: bool | None = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    cluster: str | Sequence[str] | None = None,
    survey: Survey | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> OrdinalFit:
    """Return the cumulative-link model P(y ≤ k) = F(cut_k − xβ): by default, proportional odds.

    Args:
        formula: As for `glm`. The outcome holds classes, or is `cbind(a, b, c)` of their counts.
        order: The classes from lowest to highest. Numbers and ordered categoricals don't need it.
        link: The inverse of F.

    The other arguments are `glm`'s.

    >>> housing, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
    >>> gl.ordinal("satisfaction ~ influence", housing, order=order, weights="count").classes
    ['Low', 'Medium', 'High']
    """
    options = Options(
        "ordinal",
        link=link,
        weights=weights,
        subset=subset,
        penalty=penalty,
        l1_ratio=l1_ratio,
        standardize=standardize,
        solver=solver,
        vcov=vcov,
        cluster=cluster,
        survey=survey,
        missing=missing,
        progress=progress,
        order=order,
        offset=offset,
    )
    return OrdinalFit(fit_model(formula, data, options))


@numerical
def one_vs_rest(
    formula: str,
    data: Any,
    *,
    penalty: Penalty = None,
    method: Literal["ml", "firth"] = "ml",
    weights: Any = None,
    subset: Any = None,
    l1_ratio: float = 0.0,
    standardize: bool | None = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> EnsembleFit:
    """Return a logistic regression of each class against all others. The highest score wins.

    The outcome holds classes, and the other arguments are `glm`'s.

    >>> gl.one_vs_rest("species ~ .", gl.load_dataset("iris"), penalty=1)
    One-vs-rest: species ~ .
    150 rows, 3 binary fits for the classes 'setosa', 'versicolor', 'virginica'
    """
    options = Options(
        weights=weights,
        subset=subset,
        penalty=penalty,
        l1_ratio=l1_ratio,
        standardize=standardize,
        solver=solver,
        vcov=vcov,
        missing=missing,
        progress=progress,
        method=method,
    )
    return EnsembleFit(fit_ensemble(formula, data, options, pairwise=False))


@numerical
def one_vs_one(
    formula: str,
    data: Any,
    *,
    penalty: Penalty = None,
    method: Literal["ml", "firth"] = "ml",
    weights: Any = None,
    subset: Any = None,
    l1_ratio: float = 0.0,
    standardize: bool | None = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> EnsembleFit:
    """Return a logistic regression for each pair of classes. The class with most votes wins.

    Summed scores break ties. The outcome holds classes, and the other arguments are `glm`'s.

    >>> gl.one_vs_one("species ~ .", gl.load_dataset("iris"), penalty=1)
    One-vs-one: species ~ .
    150 rows, 3 binary fits for the classes 'setosa', 'versicolor', 'virginica'
    """
    options = Options(
        weights=weights,
        subset=subset,
        penalty=penalty,
        l1_ratio=l1_ratio,
        standardize=standardize,
        solver=solver,
        vcov=vcov,
        missing=missing,
        progress=progress,
        method=method,
    )
    return EnsembleFit(fit_ensemble(formula, data, options, pairwise=True))
