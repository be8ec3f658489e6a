"""What a fit says about separation."""

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.inference import separation
from glmlogit.inference.checks.separation import diagnosis
from glmlogit.model import Model


class Separation:
    """Which rows are predicted perfectly, and which estimates run to infinity.

    >>> trial = {"treated": [0, 0, 0, 0, 1, 1], "cured": [0, 1, 0, 1, 1, 1]}
    >>> found = gl.glm("cured ~ treated", trial).separation
    >>> found.kind, found.terms, list(found.rows)
    ('quasi-complete', ['treated'], [4, 5])
    """

    __slots__ = ("_model",)

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def kind(self) -> str:
        """`"complete"` if every row is predicted perfectly, else `"quasi-complete"`."""
        return diagnosis(self._model)[0]

    @property
    @numerical
    def rows(self) -> pd.Index:
        """The index labels of the perfectly predicted rows."""
        return separation.rows(self._model)

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients that are infinite, or could be of either sign."""
        return list(self._model.names[separation.diverging(self._model)])

    @property
    def direction(self) -> pd.Series:
        """Coefficients along which the likelihood rises for ever, scaled to a largest of 1."""
        return separation.direction(self._model)

    def __repr__(self) -> str:
        return diagnosis(self._model)[2]
