"""A fit's predictions for its own rows, and their averages."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.effects import augment, columns, marginal, prediction
from glmlogit.report.origin import recorded
from glmlogit.results.attributes import ModelHolder


class EffectMethods(ModelHolder):
    __slots__ = ()

    @property
    @numerical
    def fitted(self) -> Any:
        """The prediction for each fitted row.

        >>> fit.fitted.head(3).round(4).tolist()
        [0.0014, 0.0011, 0.0101]
        """
        return prediction.predict(self._model, None, "response")

    @numerical
    def model_matrix(self, data: Any = None) -> pd.DataFrame:
        """Return the model's columns, aliased ones included, for the fitted rows or for new ones.

        >>> fit.model_matrix({"student": "Yes", "balance": 2000})
           Intercept  student[T.Yes]  balance
        0        1.0             1.0   2000.0
        """
        return columns.model_matrix(self._model, data)

    @numerical
    def augment(self) -> pd.DataFrame:
        """Return the model's columns on the fitted rows, with fitted values and diagnostics.

        >>> list(fit.augment())[3:]
        ['fitted', 'residual', 'hat', 'cooks_distance', 'std_residual']
        """
        return augment.augment(self._model)

    @numerical
    @recorded
    def marginal_effects(
        self,
        variable: str | Sequence[str] | Mapping[str, Sequence[Any]] | None = None,
        scale: Literal["difference", "ratio", "odds_ratio"] = "difference",
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        rate: float = False,
    ) -> pd.DataFrame:
        """Return the average slope of a number, or each level against a factor's reference.

        `{"age": [60, 70]}` compares given values with the first. `by` averages within groups of
        rows, and `at` first sets columns to given values. `rate=True` is per unit of exposure,
        and `rate=1000` per 1,000 units.

        >>> fit.marginal_effects("student").iloc[:, :4].round(4)
                        estimate  std_error  conf_low  conf_high
        term
        student[T.Yes]   -0.0146     0.0029   -0.0202     -0.009
        """
        return marginal.marginal_effects(self._model, variable, scale, by, at, level, rate)

    @numerical
    @recorded
    def marginal_means(
        self,
        variable: str | Sequence[str] | Mapping[str, Sequence[Any]],
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        rate: float = False,
    ) -> pd.DataFrame:
        """Return the average prediction with every row set to each level in turn.

        Several columns are crossed, and `{"age": [50, 60]}` gives values in place of levels.
        `rate=True` divides the predicted events by the exposure, and `rate=1000` is per 1,000.

        >>> fit.marginal_means("student").round(4)
                 estimate  std_error  conf_low  conf_high
        student
        No         0.0399     0.0021    0.0359     0.0442
        Yes        0.0252     0.0019    0.0217     0.0293
        """
        return marginal.marginal_means(self._model, variable, by, at, level, rate)
