"""The numbers that describe a fit as a whole."""

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.inference import covariance, statistics
from glmlogit.results.attributes import ModelHolder


class StatisticMethods(ModelHolder):
    __slots__ = ()

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted.

        >>> fit.nobs
        10000
        """
        return self._model.row_counts.of_data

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
        """The rows less the estimated coefficients (their effective number, if shrunk).

        >>> fit.df_residual
        9997
        """
        return covariance.df_residual(self._model)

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
        """Pearson's estimate if the family has a free dispersion, and otherwise 1.

        >>> round(fit.update(family="quasibinomial").dispersion, 2)
        0.7
        """
        return statistics.dispersion(self._model)

    @numerical
    def glance(self) -> pd.DataFrame:
        """Return one row of fit statistics, with the measures of R² that suit the family.

        >>> fit.glance()[["nobs", "aic", "r2_mcfadden"]].round(2)
            nobs      aic  r2_mcfadden
        0  10000  1577.68         0.46
        """
        glance = statistics.glance(self._model) | {"df_residual": self.df_residual}
        return pd.DataFrame([glance])
