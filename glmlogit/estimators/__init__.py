"""One file for each way of estimating a model from prepared data."""

from typing import Protocol

from glmlogit.call import Call
from glmlogit.design.prepare import FitData
from glmlogit.estimators import absorbed, conditional, gee, likelihood, mixed
from glmlogit.model import Model
from glmlogit.options import Options


class Estimator(Protocol):
    def applies_to(self, call: Call) -> bool:
        """Return whether the call asks for this estimator."""

    def estimate(self, formula: str, data: FitData, options: Options) -> Model:
        """Return the fitted model, with only the estimator's own warnings in its `notes`."""


# A call gets the first that applies to it.
ESTIMATORS: tuple[Estimator, ...] = (absorbed, mixed, gee, conditional, likelihood)


def estimator_for(call: Call) -> Estimator:
    return next(estimator for estimator in ESTIMATORS if estimator.applies_to(call))
