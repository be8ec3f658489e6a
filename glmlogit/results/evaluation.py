"""How well a fit predicts."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.evaluation import calibration, classification, decisions, optimism, validation
from glmlogit.report.origin import recorded
from glmlogit.results.attributes import ModelHolder


class EvaluationMethods(ModelHolder):
    __slots__ = ()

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
    @recorded
    def metrics(self, data: Any = None, threshold: float = 0.5) -> pd.Series:
        """Return accuracy, log loss and Brier score; for two classes, the rates and AUC too.

        Counts and amounts get the deviance, actual against expected, and Gini's index.

        >>> fit.metrics()[["accuracy", "sensitivity", "auc"]].round(3).to_dict()
        {'accuracy': 0.973, 'sensitivity': 0.315, 'auc': 0.95}
        """
        return validation.metrics(self._model, data, threshold)

    @numerical
    @recorded
    def calibration(self, data: Any = None, bins: int = 10) -> pd.DataFrame:
        """Return predicted against observed rates or means, in bins of about equal size.

        A model of several classes has such bins for each class.

        >>> fit.calibration(bins=3)[["predicted", "observed"]].round(4)
             predicted  observed
        bin
        1       0.0002    0.0000
        2       0.0025    0.0027
        3       0.0973    0.0972
        """
        return calibration.calibration(self._model, data, bins)

    @numerical
    @recorded
    def cross_validate(
        self, folds: int | str = 5, seed: int = 0, threshold: float = 0.5
    ) -> pd.DataFrame:
        """Return the held-out metrics of each fold: so many, or one for each value of a column.

        Each fold repeats any `step` or search for λ. Random folds keep clusters whole.

        >>> float(fit.cross_validate()["auc"].mean().round(2))
        0.95
        """
        return validation.cross_validate(self._model, folds, seed, threshold)

    @numerical
    @recorded
    def validate(self, n: int = 200, seed: int = 0) -> pd.DataFrame:
        """Return measures of prediction, corrected for optimism by Harrell's bootstrap.

        Each resample repeats any `step` or search for λ, and keeps clusters whole. `failed` counts
        the resamples in which a measure was undefined, and which it leaves out.

        >>> fit.validate(n=50).loc["auc", ["apparent", "corrected"]].round(2).tolist()
        [0.95, 0.95]
        """
        return optimism.validate(self._model, n, seed)

    @numerical
    def net_benefit(
        self, data: Any = None, thresholds: float | Iterable[float] | None = None
    ) -> pd.DataFrame:
        """Return the net benefit of treating by the `model`, and of treating `all`, by threshold.

        It is in true positives per observation. The default thresholds are 0.01, 0.02, … 0.99.

        >>> fit.net_benefit(thresholds=[0.2]).round(4)
                    model     all
        threshold
        0.2        0.0134 -0.2084
        """
        return decisions.net_benefit(self._model, data, thresholds)

    @numerical
    def gains(self, data: Any = None, bins: int = 10) -> pd.DataFrame:
        """Return lift and cumulative gains, in bins from the highest predictions down.

        >>> fit.gains()["cumulative_gain"].round(2).tolist()[:2]
        [0.79, 0.92]
        """
        return decisions.gains(self._model, data, bins)

    @numerical
    def best_threshold(self, data: Any = None, cost_fp: float = 1, cost_fn: float = 1) -> float:
        """Return the threshold at which false positives and false negatives cost least in the data.

        >>> round(fit.best_threshold(cost_fn=4), 1)
        0.3
        """
        return decisions.best_threshold(self._model, data, cost_fp, cost_fn)
