"""A fit with one linear predictor: a generalised linear model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Label
from glmlogit.effects import columns, contrasts, effective_dose, pairwise, prediction
from glmlogit.effects.absorbed import fixed_effects
from glmlogit.errors import GlmError, check_choice
from glmlogit.evaluation import calibration, classification, roc
from glmlogit.evaluation.roc import Roc
from glmlogit.inference import coefficients, diagnostics, shape
from glmlogit.inference.covariance import exchangeable
from glmlogit.inference.hypotheses import TestResult
from glmlogit.report.origin import recorded
from glmlogit.results.base import BaseFit
from glmlogit.results.coefficients import Method


class Fit(BaseFit):
    """What `gl.glm` returns. The examples of its methods use this one.

    >>> credit = gl.load_dataset("default")
    >>> fit = gl.glm("default ~ student + balance", credit)
    >>> fit.nobs, fit.event, round(fit.deviance, 1)
    (10000, 'Yes', 1571.7)
    """

    __slots__ = ()
    _ARGUMENTS = (
        *BaseFit._ARGUMENTS,
        "family",
        "link",
        "theta",
        "power",
        "trials",
        "offset",
        "exposure",
        "event",
        "method",
        "correlation",
    )

    @property
    def family(self) -> str:
        """The family's name.

        >>> fit.family
        'binomial'
        """
        return self._model.family.name

    @property
    def link(self) -> str:
        """The link's name.

        >>> fit.link
        'logit'
        """
        return self._model.family.link_name

    @property
    def event(self) -> Label | None:
        """The outcome value that counts as a success, or None if the outcome holds counts.

        >>> fit.event
        'Yes'
        """
        outcome = self._model.recipe.outcome
        return outcome.classes[1] if outcome.has_labels else None

    @property
    def correlation(self) -> float:
        """GEE's working correlation between any two rows of a cluster.

        >>> pairs = {"y": [1, 2, 4, 6, 9, 7] * 10, "id": sorted([*range(30)] * 2)}
        >>> gee = gl.glm("y ~ 1", pairs, "gaussian", cluster="id", correlation="exchangeable")
        >>> round(gee.correlation, 3)
        0.808
        """
        return exchangeable.correlation(self._model)

    @property
    @numerical
    def fixed_effects(self) -> dict[str, pd.Series]:
        """The effects of the factors after the formula's `|`, by factor and level.

        A row's η is its terms plus its levels' effects. The first factor holds the constant.

        >>> fit.update(". ~ balance | student").fixed_effects["student"].round(2).to_dict()
        {'No': -10.75, 'Yes': -11.46}
        """
        return fixed_effects(self._model)

    @property
    def boundary(self) -> bool:
        """Whether the optimum lies on the edge of the link's range, as a fitted risk of 1 does.

        >>> fit.boundary
        False
        """
        return self._model.estimate.boundary is not None

    @property
    def theta(self) -> float:
        """The negative binomial's θ, in its variance μ + μ²/θ. Without overdispersion it is inf.

        >>> counts = {"k": [0, 1, 9, 2, 0, 14, 3, 1]}
        >>> round(gl.glm("k ~ 1", counts, "negative_binomial").theta, 2)
        0.66
        """
        return shape.estimate(self._model)

    @property
    @numerical
    def theta_se(self) -> float:
        """The standard error of `theta` under the model, or NaN if it is fixed or infinite.

        >>> counts = {"k": [0, 1, 9, 2, 0, 14, 3, 1]}
        >>> round(gl.glm("k ~ 1", counts, "negative_binomial").theta_se, 2)
        0.41
        """
        return shape.standard_error(self._model)

    @numerical
    def predict(
        self,
        data: Any = None,
        type: Literal["response", "link", "class", "terms"] = "response",
        threshold: float = 0.5,
        *,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> Any:
        """Return a prediction for each row, or NaN where an input is missing.

        The class is the event where the probability is above `threshold`. A row that can't be
        scored, as with an unseen level, is an error, or with `unseen="nan"` NaN and a warning.
        `type="terms"` gives a column for each term's part of the link, centred as in R.

        >>> fit.predict({"student": ["No", "Yes"], "balance": [2000, 2000]}).round(3).tolist()
        [0.674, 0.503]
        """
        if isinstance(type, str) and type == "terms":
            return columns.terms(self._model, data, prediction.Gaps(unseen))
        return prediction.predict(self._model, data, type, threshold, prediction.Gaps(unseen))

    @numerical
    def predict_interval(
        self,
        data: Any = None,
        level: float = 0.95,
        type: Literal["response", "link"] = "response",
        *,
        interval: Literal["confidence", "prediction"] = "confidence",
        weight: float | None = None,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> pd.DataFrame:
        """Return each row's mean with its confidence limits, which are made on the link scale.

        In a Gaussian model, `interval="prediction"` gives the error and limits of a new
        observation instead. After a weighted fit, that needs the new rows' `weight`.

        >>> fit.predict_interval({"student": "No", "balance": 2000}).round(3)
           estimate  std_error  conf_low  conf_high
        0     0.674       0.03     0.614      0.729
        """
        check_choice("interval", interval, ("confidence", "prediction"))
        gaps = prediction.Gaps(unseen)
        if interval == "prediction":
            check_choice("type", type, ("response",))
            return prediction.observation_interval(self._model, data, level, weight, gaps)
        if weight is not None:
            raise GlmError("weight= is for interval='prediction'. A mean doesn't depend on it.")
        return prediction.predict_interval(self._model, data, level, type, gaps)

    @numerical
    def residuals(
        self, type: Literal["deviance", "pearson", "response", "working"] = "deviance"
    ) -> pd.Series:
        """Return the residual of each fitted row.

        >>> round(float((fit.residuals() ** 2).sum()), 1)
        1571.7
        """
        return diagnostics.residuals(self._model, type)

    @numerical
    def risk_ratios(
        self, level: float = 0.95, method: Method = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Return exp(estimate) with limits and p-values, for a log link and a binary outcome.

        >>> gl.glm("default ~ student", credit, link="log").risk_ratios().round(3)
                        risk_ratio  conf_low  conf_high  p_value
        term
        Intercept            0.029     0.026      0.033      0.0
        student[T.Yes]       1.478     1.189      1.836      0.0
        """
        return coefficients.ratios(self._model, "risk_ratio", level, method, per)

    @numerical
    def rate_ratios(
        self, level: float = 0.95, method: Method = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Return exp(estimate) with limits and p-values, for a Poisson model with the log link.

        >>> ads = gl.load_dataset("ads")
        >>> gl.glm("bought ~ ads + offset(log(shown))", ads, "poisson").rate_ratios().round(3)
                   rate_ratio  conf_low  conf_high  p_value
        term
        Intercept       0.424     0.375      0.479      0.0
        ads             1.336     1.261      1.416      0.0
        """
        return coefficients.ratios(self._model, "rate_ratio", level, method, per)

    @numerical
    def mean_ratios(
        self, level: float = 0.95, method: Method = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Return exp(estimate) with limits and p-values, for a measured outcome and the log link.

        >>> incomes = gl.glm("income ~ student", credit, "gamma", link="log")
        >>> round(float(incomes.mean_ratios().loc["student[T.Yes]", "mean_ratio"]), 2)
        0.45
        """
        return coefficients.ratios(self._model, "mean_ratio", level, method, per)

    @numerical
    @recorded
    def contrast(
        self,
        variable: str | Sequence[str] | Mapping[str, Sequence[Any]] | None = None,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Return the model's own odds, risk or rate ratio for a change in one column.

        The arguments are those of `marginal_effects`, but the change is averaged on the link
        scale. So it gives a ratio within each stratum, or between two points of a curve. `by`
        must interact with the column, and a curve needs its points: `{"age": [50, 60]}`.

        >>> fit.update(". ~ student * balance").contrast("student", at={"balance": 2000}).round(3)
                                odds_ratio  conf_low  conf_high  p_value
        balance term
        2000    student[T.Yes]       0.454     0.294        0.7      0.0
        """
        return contrasts.contrast(self._model, variable, by, at, level)

    @numerical
    @recorded
    def pairwise(
        self,
        variable: str | Mapping[str, Sequence[Any]],
        adjust: Literal["tukey", "dunnett", "holm", "bonferroni", "none"] | None = None,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        control: Any = None,
    ) -> pd.DataFrame:
        """Return `contrast` for every pair of levels, the later against the earlier.

        With `control`, each other level is compared with that one only. Limits and p-values allow
        for the number of pairs within each group of `by`: by default with Tukey's method, or with
        Dunnett's for a control. With `"holm"` the limits are Bonferroni's.

        >>> fit.pairwise({"balance": [0, 100, 200]}).iloc[:, :3].round(2)
                    odds_ratio  conf_low  conf_high
        term
        100 vs 0          1.78      1.68       1.87
        200 vs 0          3.15      2.83       3.51
        200 vs 100        1.78      1.68       1.87
        """
        return pairwise.pairwise(self._model, variable, adjust, by, at, level, control)

    @numerical
    def influence(self) -> pd.DataFrame:
        """Return each fitted row's leverage, Cook's distance and standardised deviance residual.

        >>> round(float(fit.influence()["hat"].sum()), 6)
        3.0
        """
        return diagnostics.influence(self._model)

    @numerical
    def hosmer_lemeshow(self, groups: int = 10, data: Any = None) -> TestResult:
        """Return the test of observed against expected events between quantiles of the risk.

        On new `data` no degree of freedom is lost to fitting.

        >>> fit.hosmer_lemeshow()
        chi-square 3.359 on 8 df, p = 0.91
        """
        return calibration.hosmer_lemeshow(self._model, groups, data)

    @numerical
    @recorded
    def solve(
        self,
        variable: str,
        p: float | Sequence[float] = 0.5,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        by: str | Sequence[str] | None = None,
        compare: Literal["difference", "ratio"] | None = None,
    ) -> pd.DataFrame:
        """Return the value of a column at which the probability is `p`, such as the ED50.

        Other columns are set by `at`, or else the probability is averaged over the fitted rows.
        `by` sets a column of the model to each of its levels in every row.
        `compare` sets each group of `by` or `at` against the first: "ratio" is a relative potency.

        >>> fit.solve("balance", at={"student": "No"}).round()
                         estimate  std_error  conf_low  conf_high
        student term
        No      balance    1873.0       20.0    1835.0     1912.0
        """
        return effective_dose.solve(self._model, variable, p, by, at, level, compare)

    @numerical
    def roc(self, data: Any = None, level: float = 0.95) -> Roc:
        """Return the ROC curve, and the area under it with DeLong's interval.

        >>> fit.roc()
        AUC 0.9495 (95% CI 0.9401 to 0.9590)
        """
        return roc.roc(self._model, data, level)

    @numerical
    @recorded
    def calibration_line(self, data: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Return the calibration intercept and slope, which are 0 and 1 for true probabilities.

        An intercept below 0 means that they are too high, and a slope below 1 too extreme.

        >>> fit.update(data=credit[:1000]).calibration_line(credit[1000:]).round(2)
                   estimate  std_error  conf_low  conf_high
        term
        intercept     -0.31       0.07     -0.45      -0.17
        slope          1.02       0.04      0.94       1.11
        """
        return calibration.calibration_line(self._model, data, level)

    @numerical
    def decision_boundary(self, threshold: float = 0.5) -> pd.Series:
        """Return the coefficients of the plane where p = threshold. The event's side is positive.

        >>> fit.decision_boundary(0.2).round(4).to_dict()
        {'Intercept': -9.3632, 'student[T.Yes]': -0.7149, 'balance': 0.0057}
        """
        return classification.decision_boundary(self._model, threshold)
