"""A fit's choice of terms."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.model import Model
from glmlogit.results.inference import Test
from glmlogit.selection import add1, stepwise

Scope = str | Sequence[str]


class SelectionMethods:
    __slots__ = ()
    _model: Model

    def __init__(self, model: Model) -> None: ...

    @numerical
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
