"""A fit's tests and choice of terms, its collinearity and its bootstrap."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError
from glmlogit.inference import anova, diagnostics, hypotheses
from glmlogit.inference.bootstrap import Bootstrap, bootstrap
from glmlogit.inference.hypotheses import TestResult
from glmlogit.report.origin import recorded
from glmlogit.results.attributes import ModelHolder
from glmlogit.selection import add1, stepwise

Test = Literal["lr", "wald", "score"] | None
Scope = str | Sequence[str]


class InferenceMethods(ModelHolder):
    __slots__ = ()

    @numerical
    def wald_test(self, hypothesis: str | Sequence[str]) -> TestResult:
        """Return the joint Wald test of linear equations in the coefficients, or of whole terms.

        With robust errors, the statistic is F.

        >>> fit.wald_test("`student[T.Yes]` + 100 * balance = 0")
        chi-square 0.9719 on 1 df, p = 0.324
        """
        return hypotheses.wald_test(self._model, hypothesis)

    @numerical
    @recorded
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
    @recorded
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
    @recorded
    def add1(self, scope: Scope, test: Test = None) -> pd.DataFrame:
        """Return the test, deviance and AIC for adding each term whose margins are in the model.

        In `scope`, `.` stands for the model's terms. A term that adds no column has 0 df.

        >>> fit.add1("~ .^2 + income").round(2)
                         df  statistic  p_value  deviance      aic
        term
        income            1       0.14     0.71   1571.54  1579.54
        student:balance   1       0.21     0.65   1571.47  1579.47
        """
        return add1.add1(self._model, scope, test)

    @numerical
    def step(
        self,
        scope: Scope | Mapping[str, Scope] | None = None,
        direction: Literal["both", "backward", "forward"] = "both",
        criterion: Literal["aic", "bic"] = "aic",
    ) -> Self:
        """Return the fit that stepwise selection ends at. All models are fitted to the same rows.

        `scope` has terms to try besides the model's own. `{"lower": "~ a", "upper": "~ .^2"}`
        also names terms to keep. The new fit's p-values and intervals ignore the selection.

        >>> fit.update(". ~ . + income").step().formula
        'default ~ student + balance'
        """
        return type(self)(stepwise.step(self._model, scope, direction, criterion))

    @property
    def steps(self) -> pd.DataFrame | None:
        """The start and each change of the `step` that made this fit, or None if none did.

        >>> fit.update(". ~ . + income").step().steps.round(2)
                change  df  deviance      aic
        step
        0                0   1571.54  1579.54
        1     - income   1   1571.68  1577.68
        """
        if (selection := self._model.selection) is None:
            return None
        table = pd.DataFrame(selection.steps).rename_axis("step")
        return table.rename(columns={"criterion": selection.criterion})
