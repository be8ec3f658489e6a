"""What every fit offers. In the examples, `fit` is this model of credit-card default:

>>> credit = gl.load_dataset("default")
>>> fit = gl.glm("default ~ student + balance", credit)
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.effects import augment, marginal, prediction
from glmlogit.errors import GlmError, check_choice, suggestion
from glmlogit.evaluation import classification, labelled, validation
from glmlogit.families import GLM_FAMILIES
from glmlogit.formula.terms import updated
from glmlogit.inference import anova, coefficients, covariance, diagnostics, hypotheses, statistics
from glmlogit.inference.bootstrap import Bootstrap, bootstrap
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model
from glmlogit.pipeline import fit_model
from glmlogit.results.outputs import Outputs
from glmlogit.results.separation import Separation

Method = Literal["wald", "profile"] | None
Test = Literal["lr", "wald", "score"] | None


class BaseFit(Outputs):
    """A fitted model. It never changes: each table that it returns is the caller's own copy."""

    __slots__ = ("_model",)
    _ARGUMENTS: ClassVar[tuple[str, ...]] = (
        *("weights", "penalty", "standardize", "solver", "vcov", "cluster", "missing", "progress"),
    )

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def formula(self) -> str:
        """The formula, as it was given.

        >>> fit.formula
        'default ~ student + balance'
        """
        return self._model.formula

    @property
    def coef(self) -> pd.Series:
        """The estimates: NaN if aliased, and ±inf or NaN where separation drives them.

        >>> fit.coef.round(3).tolist()
        [-10.749, -0.715, 0.006]
        """
        return pd.Series(
            self._model.coefficients, self._model.names.view(), name="estimate", copy=True
        )

    @property
    @numerical
    def se(self) -> pd.Series:
        """The standard errors, of the kind that `vcov=` and `cluster=` asked for.

        >>> fit.se.round(4).tolist()
        [0.3692, 0.1475, 0.0002]
        """
        errors = covariance.standard_errors(self._model)
        return pd.Series(errors, self._model.names.view(), name="std_error", copy=True)

    @property
    @numerical
    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the estimates.

        >>> fit.vcov.shape
        (3, 3)
        """
        names = self._model.names
        return pd.DataFrame(covariance.vcov(self._model), names.view(), names.view())

    @property
    @numerical
    def deviance(self) -> float:
        """Twice the log-likelihood that the model falls short of a perfect fit by.

        >>> round(fit.deviance, 2)
        1571.68
        """
        return statistics.deviance(self._model)

    @property
    @numerical
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset.

        >>> round(fit.null_deviance, 2)
        2920.65
        """
        return statistics.null_deviance(self._model)

    @property
    @numerical
    def df_residual(self) -> float:
        """The rows less the estimated coefficients (their effective number, for a ridge fit).

        >>> fit.df_residual
        9997
        """
        return statistics.df_residual(self._model)

    @property
    def df_null(self) -> float:
        """The null model's residual degrees of freedom.

        >>> fit.df_null
        9999
        """
        return statistics.df_null(self._model)

    @property
    @numerical
    def loglik(self) -> float:
        """The log-likelihood at the estimate, without any penalty. NaN for a quasi family.

        >>> round(fit.loglik, 2)
        -785.84
        """
        return statistics.loglik(self._model)

    @property
    @numerical
    def aic(self) -> float:
        """Akaike's information criterion.

        >>> round(fit.aic, 2)
        1577.68
        """
        return statistics.aic(self._model)

    @property
    @numerical
    def bic(self) -> float:
        """The Bayesian information criterion.

        >>> round(fit.bic, 2)
        1599.31
        """
        return statistics.bic(self._model)

    @property
    @numerical
    def dispersion(self) -> float:
        """Pearson's estimate for a quasi family, and 1 for the others.

        >>> round(fit.update(family="quasibinomial").dispersion, 2)
        0.7
        """
        return statistics.dispersion(self._model)

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted.

        >>> fit.nobs
        10000
        """
        return self._model.census.rows

    @property
    def converged(self) -> bool:
        """Whether the solver reached the optimum. A separated fit counts as converged.

        >>> fit.converged
        True
        """
        return self._model.estimate.converged

    @property
    def iterations(self) -> int:
        """The number of points that the solver stepped through on the full data.

        >>> fit.iterations < 15
        True
        """
        return len(self._model.estimate.trace)

    @property
    def trace(self) -> pd.Series:
        """The objective at each iteration: the penalised loss, without its constant.

        >>> fit.trace.round().tolist()[::3]
        [1460.0, 798.0, 786.0]
        """
        index = pd.RangeIndex(1, self.iterations + 1, name="iteration")
        return pd.Series(self._model.estimate.trace, index, name="objective")

    @property
    def aliased(self) -> list[str]:
        """The names of the columns that were dropped as collinear.

        >>> fit.update(". ~ . + I(balance / 100)").aliased
        ['I(balance / 100)']
        """
        return [self._model.recipe.coding.names[j] for j in sorted(self._model.design.aliased)]

    @property
    def separation(self) -> Separation | None:
        """How the data are separated, or None if they are not.

        >>> fit.separation is None
        True
        """
        return Separation(self._model) if self._model.estimate.limit else None

    @property
    @numerical
    def dropped(self) -> pd.Index:
        """The index labels of the rows that were left out for a missing value.

        >>> gl.glm("y ~ x", {"y": [0, 1, 0, 1, 1], "x": [1, 2, 3, 4, None]}).dropped.tolist()
        [4]
        """
        return self._model.data.rows.dropped()

    @property
    @numerical
    def fitted(self) -> Any:
        """The prediction for each fitted row.

        >>> fit.fitted.head(3).round(4).tolist()
        [0.0014, 0.0011, 0.0101]
        """
        return prediction.predict(self._model, None, "response")

    @property
    def penalty(self) -> float | None:
        """The ridge's λ, as given or as cross-validation chose it.

        >>> fit.update(penalty=2).penalty
        2.0
        """
        return self._model.penalty.strength or None

    @property
    def cv(self) -> pd.DataFrame | None:
        """The held-out log loss of each λ that `penalty="cv"` tried.

        >>> list(fit.update(penalty="cv").cv)
        ['penalty', 'log_loss', 'std_error']
        """
        return pd.DataFrame(self._model.search) if self._model.search else None

    @numerical
    def tidy(self, level: float = 0.95, method: Method = None) -> pd.DataFrame:
        """Return each coefficient's estimate, standard error, test and interval.

        >>> fit.tidy()[["estimate", "std_error", "p_value"]].round(4)
                        estimate  std_error  p_value
        term
        Intercept       -10.7495     0.3692      0.0
        student[T.Yes]   -0.7149     0.1475      0.0
        balance           0.0057     0.0002      0.0
        """
        return coefficients.tidy(self._model, level, coefficients.profiled(self._model, method))

    @numerical
    def confint(self, level: float = 0.95, method: Method = None) -> pd.DataFrame:
        """Return confidence limits on the link scale.

        They are Wald's by default (R's are profile limits), but profile limits for a Firth fit
        and for an infinite estimate.

        >>> fit.confint(method="profile").round(4)
                        conf_low  conf_high
        term
        Intercept       -11.4981   -10.0498
        student[T.Yes]   -1.0078    -0.4291
        balance           0.0053     0.0062
        """
        return coefficients.confint(self._model, level, method)

    @numerical
    def odds_ratios(
        self, level: float = 0.95, method: Method = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Return exp(estimate) with limits and p-values, for the logit link.

        >>> fit.odds_ratios(per={"balance": 100}).round(3)
                        odds_ratio  conf_low  conf_high  p_value
        term
        Intercept            0.000     0.000      0.000      0.0
        student[T.Yes]       0.489     0.366      0.653      0.0
        balance              1.775     1.696      1.858      0.0
        """
        return coefficients.ratios(self._model, "odds_ratio", level, method, per)

    @numerical
    def glance(self) -> pd.DataFrame:
        """Return one row of fit statistics, with McFadden's and Nagelkerke's pseudo-R².

        >>> fit.glance()[["nobs", "aic", "r2_mcfadden"]].round(2)
            nobs      aic  r2_mcfadden
        0  10000  1577.68         0.46
        """
        return pd.DataFrame([statistics.glance(self._model)])

    @numerical
    def augment(self) -> pd.DataFrame:
        """Return the model's columns on the fitted rows, with fitted values and diagnostics.

        >>> list(fit.augment())[3:]
        ['fitted', 'residual', 'hat', 'cooks_distance', 'std_residual']
        """
        return augment.augment(self._model)

    def update(self, formula: str | None = None, **arguments: Any) -> Self:
        """Return a new fit with some arguments changed. In the formula, `.` is the old side.

        >>> fit.update(". ~ . - student + income", link="probit").formula
        'default ~ balance + income'
        """
        model, allowed = self._model, ("data", *self._ARGUMENTS)
        for name in arguments.keys() - allowed:
            raise GlmError(f"This kind of fit has no argument {name!r}.{suggestion(name, allowed)}")
        model.check_own_outcome("update()", rows_kept="data" in arguments)
        same_data = "data" not in arguments
        data = model.data.dataset if same_data else arguments.pop("data")
        spec, options = model.recipe.spec, model.options.updated(arguments, same_data)
        if "family" in arguments:
            check_choice("family", options.family, GLM_FAMILIES)
        text = updated(spec.formula, formula) if isinstance(formula, str) else formula
        return type(self)(
            fit_model(model.formula if text is None else text, data, options, spec.borrowed)
        )

    @numerical
    def wald_test(self, hypothesis: str | Sequence[str]) -> TestResult:
        """Return the joint Wald test of linear equations in the coefficients, or of whole terms.

        With robust errors, the statistic is F.

        >>> fit.wald_test("`student[T.Yes]` + 100 * balance = 0")
        chi-square 0.9719 on 1 df, p = 0.324
        """
        return hypotheses.wald_test(self._model, hypothesis)

    @numerical
    def anova(self, type: Literal[1, 2, 3] = 2, test: Test = None) -> pd.DataFrame:
        """Return a test of each term: in sequence (1), after the others (2), or last of all (3).

        The default test is the likelihood ratio, or Wald's for a fit with robust errors. Then,
        and for a quasi family, the statistic is F.

        >>> fit.anova().round(2)
                 df  statistic  p_value
        term
        student   1      24.77      0.0
        balance   1    1337.00      0.0
        """
        return anova.anova(self._model, type, test)

    @numerical
    def drop1(self, test: Test = None) -> pd.DataFrame:
        """Return the test, deviance and AIC for dropping each term that is in no interaction.

        >>> fit.drop1().round(2)
                 df  statistic  p_value  deviance      aic
        term
        student   1      24.77      0.0   1596.45  1600.45
        balance   1    1337.00      0.0   2908.68  2912.68
        """
        return anova.drop1(self._model, test)

    @numerical
    def vif(self) -> pd.DataFrame:
        """Return each term's generalised variance inflation factor.

        >>> fit.vif().round(3)
                  gvif  df
        term
        student  1.077   1
        balance  1.077   1
        """
        return diagnostics.vif(self._model)

    @numerical
    def bootstrap(self, n: int = 1000, seed: int = 0) -> Bootstrap:
        """Return the coefficients of `n` resamples: of clusters, if the fit has them.

        >>> fit.bootstrap(n=50).draws.shape
        (50, 3)
        """
        return bootstrap(self._model, n, seed)

    @numerical
    def marginal_effects(
        self,
        variable: str | Sequence[str] | Mapping[str, Sequence[Any]] | None = None,
        scale: Literal["difference", "ratio", "odds_ratio"] = "difference",
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        rate: bool = False,
    ) -> pd.DataFrame:
        """Return the average slope of a number, or each level against a factor's reference.

        `{"age": [60, 70]}` compares given values with the first. `by` averages within groups of
        rows, and `at` first sets columns to given values. `rate=True` is per unit of exposure.

        >>> fit.marginal_effects("student").iloc[:, :4].round(4)
                        estimate  std_error  conf_low  conf_high
        term
        student[T.Yes]   -0.0146     0.0029   -0.0202     -0.009
        """
        return marginal.marginal_effects(self._model, variable, scale, by, at, level, rate)

    @numerical
    def marginal_means(
        self,
        variable: str | Sequence[str] | Mapping[str, Sequence[Any]],
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        rate: bool = False,
    ) -> pd.DataFrame:
        """Return the average prediction with every row set to each level in turn.

        Several columns are crossed, and `{"age": [50, 60]}` gives values in place of levels.
        `rate=True` divides the predicted events by the exposure.

        >>> fit.marginal_means("student").round(4)
                 estimate  std_error  conf_low  conf_high
        student
        No         0.0399     0.0021    0.0357      0.044
        Yes        0.0252     0.0019    0.0215      0.029
        """
        return marginal.marginal_means(self._model, variable, by, at, level, rate)

    @numerical
    def confusion(self, data: Any = None, threshold: float = 0.5) -> pd.DataFrame:
        """Return counts of actual classes (rows) by predicted classes (columns).

        >>> fit.confusion(threshold=0.2)
        predicted    No  Yes
        actual
        No         9391  276
        Yes         130  203
        """
        return classification.confusion(self._model, data, threshold)

    @numerical
    def metrics(self, data: Any = None, threshold: float = 0.5) -> pd.Series:
        """Return accuracy, log loss and Brier score; for two classes, the rates and AUC too.

        >>> fit.metrics()[["accuracy", "sensitivity", "auc"]].round(3).to_dict()
        {'accuracy': 0.973, 'sensitivity': 0.315, 'auc': 0.95}
        """
        return classification.metrics(self._model, labelled.blocks_of(self._model, data), threshold)

    @numerical
    def cross_validate(self, folds: int = 5, seed: int = 0, threshold: float = 0.5) -> pd.DataFrame:
        """Return the held-out metrics of each fold. Terms are learnt anew, and clusters stay whole.

        >>> float(fit.cross_validate()["auc"].mean().round(2))
        0.95
        """
        return validation.cross_validate(self._model, folds, seed, threshold)
