"""Fitting a generalised linear model, and comparing fits."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError, check_choice
from glmlogit.evaluation import roc
from glmlogit.families import GLM_FAMILIES, our_spelling
from glmlogit.frame.survey import Survey
from glmlogit.habits import check_family_is_named
from glmlogit.inference.hypotheses import TestResult
from glmlogit.inference.nested import compare_fits
from glmlogit.options import FamilyName, LinkName, Missing, Options, Penalty, Solver, Vcov
from glmlogit.pipeline import fit_model
from glmlogit.results.base import BaseFit
from glmlogit.results.glm import Fit
from glmlogit.results.inference import Test


@numerical
def glm(
    formula: str,
    data: Any,
    family: FamilyName = "binomial",
    *,
    link: LinkName | None = None,
    theta: float | None = None,
    power: float | None = None,
    trials: Any = None,
    weights: Any = None,
    offset: Any = None,
    exposure: Any = None,
    subset: Any = None,
    event: Any = None,
    method: Literal["ml", "firth"] = "ml",
    penalty: Penalty = None,
    l1_ratio: float = 0.0,
    standardize: bool | None = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    cluster: str | Sequence[str] | None = None,
    correlation: Literal["exchangeable"] | None = None,
    survey: Survey | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> Fit:
    """Return the fit of a generalised linear model: by default, a logistic regression.

    Args:
        formula: The model as R writes it, such as `"y ~ x + ns(age, 3) * sex"`. Factors after a
            `|` are absorbed as fixed effects. For random effects, use `gl.mixed`.
        data: A pandas, polars or Dask DataFrame, an Arrow table, a dict of columns, or the path
            of a Parquet file, folder or glob.
        family: The outcome's distribution: `"binomial"` for two classes or proportions;
            `"poisson"` or `"negative_binomial"` for counts; `"gaussian"`, `"gamma"`,
            `"inverse_gaussian"` or `"tweedie"` for amounts. `"quasibinomial"` and
            `"quasipoisson"` estimate a dispersion, as the families of amounts do.
        link: By default R's: the logit for a binomial model, the log for counts and Tweedie, the
            identity for a Gaussian model, and the inverse for a gamma one.
        theta: Fixes the negative binomial's θ, in its variance μ + μ²/θ. By default θ is estimated.
        power: The Tweedie family's p, in its variance φ·μᵖ: between 1 and 2.
        trials: The number of trials, if the outcome counts successes.
        weights: How many observations each row stands for, a proportion's trials, a rate's
            exposure, or sampling weights.
        offset: Added to the linear predictor. Like `trials` and `weights`, it is a column's name
            or one value for each row. It may also be one number.
        exposure: Time at risk or the like, whose log is an offset. For the log link.
        subset: The rows to fit: a condition such as `"age >= 20 & sex == 'f'"`, or one boolean
            for each row. Levels and knots are learnt on those rows.
        event: The outcome value that counts as a success.
        method: `"firth"` gives finite, less biased estimates for the logit.
        penalty: The λ of a ridge, lasso or elastic net. `"cv"` chooses it by cross-validation,
            and `"cv1se"` takes the largest within one standard error of that.
        l1_ratio: The lasso's share of the penalty: 0 is a ridge, and 1 the lasso.
        standardize: Whether the penalty acts as if each column had a variance of 1, as glmnet's
            does: by default, only if `l1_ratio` is above 0. Coefficients keep their own units.
        solver: `"gradient"` finds the same optimum without forming the Hessian.
        vcov: The model's own covariance, or a heteroskedasticity-consistent one. By default the
            model's, unless the weights can't be counts of observations: then `"HC1"`.
        cluster: The columns whose values mark rows that are not independent. A list is crossed,
            and "a:b" is one cluster for each combination.
        correlation: `"exchangeable"` fits GEE, with one correlation for all pairs in a cluster.
        survey: The weights, clusters and strata of a sample, as a `gl.Survey`.
        missing: Whether to leave out rows with a missing value, to refuse them, or to impute
            the predictors many times and pool the fits. `gl.Impute` has the settings.
        progress: Whether to show a bar on long work. By default, only in a terminal or notebook.

    The fit's `summary()` prints it, `odds_ratios()` and `table()` give its ratios, and
    `predict(data)` its predictions. `help(gl.Fit)` lists the rest.

    >>> fit = gl.glm("bought ~ ads", gl.load_dataset("ads"), trials="shown")
    >>> fit.odds_ratios().round(3)
               odds_ratio  conf_low  conf_high  p_value
    term
    Intercept       0.992     0.831      1.183    0.928
    ads             1.957     1.766      2.170    0.000
    """
    check_family_is_named(data, family, GLM_FAMILIES)
    check_choice("family", our_spelling(family), GLM_FAMILIES)
    options = Options(
        family=family,
        link=link,
        theta=theta,
        power=power,
        trials=trials,
        weights=weights,
        offset=offset,
        exposure=exposure,
        subset=subset,
        event=event,
        method=method,
        penalty=penalty,
        l1_ratio=l1_ratio,
        standardize=standardize,
        solver=solver,
        vcov=vcov,
        cluster=cluster,
        correlation=correlation,
        survey=survey,
        missing=missing,
        progress=progress,
    )
    return Fit(fit_model(formula, data, options))


@numerical
def anova(*fits: BaseFit, test: Test = None) -> pd.DataFrame:
    """Return one row for each of some nested fits, with its test against the row above.

    >>> gl.anova(fit.update(". ~ . - student"), fit)[["df", "statistic"]].round(2)
                                  df  statistic
    model
    default ~ balance            NaN        NaN
    default ~ student + balance  1.0      24.77
    """
    if not all(isinstance(fit, BaseFit) for fit in fits):
        raise GlmError("gl.anova takes fits, as in gl.anova(small, large).")
    return compare_fits([fit._model for fit in fits], test)


@numerical
def roc_test(first: Fit, second: Fit, data: Any = None) -> TestResult:
    """Return DeLong's test that two fits have the same AUC, on the same rows.

    Its `estimate` is the second's AUC less the first's. For nested fits, give new `data`: on the
    fitted rows the test is too cautious, and `gl.anova` answers the question.

    >>> old, new = credit[:5000], credit[5000:]
    >>> gl.roc_test(gl.glm("default ~ balance", old), gl.glm("default ~ income", old), new)
    Second AUC less first -0.4132 (standard error 0.0240): chi-square 296.8 on 1 df, p = 1.64e-66
    """
    if not (isinstance(first, Fit) and isinstance(second, Fit)):
        raise GlmError("gl.roc_test takes two binomial fits, as in gl.roc_test(old, new, data).")
    return roc.roc_test((first._model, second._model), data)
