"""How well a fit predicts."""

from typing import Any

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.evaluation import classification, labelled, validation
from glmlogit.model import Model


class EvaluationMethods:
    __slots__ = ()
    _model: Model

    @numerical
    def confusion(self, data: Any = None, threshold: float = 0.5) -> pd.DataFrame:
        """Return counts of actual classes (rows) by predicted classes (columns).

        >>> fit.confusion(threshold=0.2)
        predicted    No  Yes
        actual
        No         9391  276
        Yes         130  203
        """
        return classification.confusion(self._model, data, threshold)

    @numerical
    def metrics(self, data: Any = None, threshold: float = 0.5) -> pd.Series:
        """Return accuracy, log loss and Brier score; for two classes, the rates and AUC too.

        >>> fit.metrics()[["accuracy", "sensitivity", "auc"]].round(3).to_dict()
        {'accuracy': 0.973, 'sensitivity': 0.315, 'auc': 0.95}
        """
        return classification.metrics(self._model, labelled.blocks_of(self._model, data), threshold)

    @numerical
    def cross_validate(self, folds: int = 5, seed: int = 0, threshold: float = 0.5) -> pd.DataFrame:
        """Return the held-out metrics of each fold. Terms are learnt anew, and clusters stay whole.

        >>> float(fit.cross_validate()["auc"].mean().round(2))
        0.95
        """
        return validation.cross_validate(self._model, folds, seed, threshold)
