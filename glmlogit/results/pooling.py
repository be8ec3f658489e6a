"""What a pooled fit was made from."""

from typing import Self

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.imputation.pooling import completed_frames, members_of
from glmlogit.model import Model


class PoolingMethods:
    __slots__ = ()
    _model: Model

    def __init__(self, model: Model) -> None: ...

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
