"""A fit's coefficients, with their errors, limits and ratios."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.inference import coefficients, covariance
from glmlogit.results.attributes import ModelHolder

Method = Literal["wald", "profile"] | None


class CoefficientMethods(ModelHolder):
    __slots__ = ()

    @property
    def coef(self) -> pd.Series:
        """The estimates: NaN if aliased, and ±inf or NaN where separation drives them.

        >>> fit.coef.round(3).tolist()
        [-10.749, -0.715, 0.006]
        """
        model = self._model
        return pd.Series(model.coefficients, model.names.view(), name="estimate", copy=True)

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
    def p_values(self) -> pd.Series:
        """The p-values that `tidy` gives.

        >>> (fit.p_values < 0.001).tolist()
        [True, True, True]
        """
        return self.tidy()["p_value"]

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
    def aliased(self) -> list[str]:
        """The names of the columns that were dropped as collinear.

        >>> fit.update(". ~ . + I(balance / 100)").aliased
        ['I(balance / 100)']
        """
        return [self._model.recipe.coding.names[j] for j in sorted(self._model.basis.aliased)]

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

        They are Wald's by default (R's are profile limits), but profile limits for a Firth fit,
        an infinite estimate, and one that rests on a level on the link's boundary.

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
