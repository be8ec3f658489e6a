"""How a fit was reached: its rows, iterations, separation, penalty and imputations."""

from typing import Self

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.imputation.pooling import completed_frames, members_of
from glmlogit.results.attributes import ModelHolder
from glmlogit.results.separation import Separation


class FittingMethods(ModelHolder):
    __slots__ = ()

    @property
    @numerical
    def dropped(self) -> pd.Index:
        """The index labels of the rows that were left out for a missing value.

        >>> gl.glm("y ~ x", {"y": [0, 1, 0, 1, 1], "x": [1, 2, 3, 4, None]}).dropped.tolist()
        [4]
        """
        return self._model.completed[0].data.rows.dropped()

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
    def separation(self) -> Separation | None:
        """How the data are separated, or None if they are not.

        >>> fit.separation is None
        True
        """
        return Separation(self._model) if self._model.estimate.limit else None

    @property
    def penalty(self) -> float | None:
        """The penalty's λ, as given or as cross-validation chose it.

        >>> fit.update(penalty=2).penalty
        2.0
        """
        return self._model.penalty.strength or None

    @property
    def cv(self) -> pd.DataFrame | None:
        """The held-out log loss of each λ that `penalty="cv"` or `"cv1se"` tried.

        >>> list(fit.update(penalty="cv").cv)
        ['penalty', 'log_loss', 'std_error']
        """
        return pd.DataFrame(self._model.search) if self._model.search else None

    @property
    @numerical
    def imputations(self) -> list[pd.DataFrame] | None:
        """The fitted rows as each imputation completed them, or None if nothing was imputed.

        >>> gaps = credit.assign(balance=credit["balance"].mask(credit.index % 10 == 0))
        >>> frames = fit.update(data=gaps, missing=gl.Impute(m=3)).imputations
        >>> len(frames), frames[0]["balance"].hasnans
        (3, False)
        """
        return completed_frames(self._model)

    @property
    def fits(self) -> list[Self] | None:
        """The fit to each completed data set, for its diagnostics. None if the fit is not pooled.

        >>> gl.pool([fit, fit]).fits[0].residuals().shape
        (10000,)
        """
        return [type(self)(member) for member in members_of(self._model)] or None
