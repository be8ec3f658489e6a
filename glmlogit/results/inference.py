"""A fit's tests of terms, collinearity and bootstrap."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError
from glmlogit.inference import anova, diagnostics, hypotheses
from glmlogit.inference.bootstrap import Bootstrap, bootstrap
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model

Test = Literal["lr", "wald", "score"] | None


class InferenceMethods:
    __slots__ = ()
    _model: Model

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
        and with an estimated dispersion, the statistic is F.

        >>> fit.anova().round(2)
                 df  statistic  p_value
        term
        student   1      24.77      0.0
        balance   1    1337.00      0.0
        """
        if isinstance(type, InferenceMethods):
            raise GlmError("To compare fits, use gl.anova(small, large).")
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
