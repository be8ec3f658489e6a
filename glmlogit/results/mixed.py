"""A mixed model's fit. In the examples, `fit` is this model:

>>> visits = gl.load_dataset("visits")
>>> fit = gl.mixed("symptoms ~ treatment * month + (1 | patient)", visits)
"""

from typing import Any, Literal, NoReturn

import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.effects import augment, prediction
from glmlogit.errors import DataError, GlmError
from glmlogit.inference.mixed import intervals, variances
from glmlogit.inference.mixed.model import MixedModel
from glmlogit.plots.random_effects import NO_BOUNDARY, MixedPlots
from glmlogit.results.glm import Fit

Groups = Literal["own", "typical", "average"]


class MixedFit(Fit):
    """What `gl.mixed` returns. Its ratios are within groups, and its marginal effects over them.

    >>> fit = gl.mixed("symptoms ~ month + (1 | patient)", gl.load_dataset("visits"))
    >>> fit.variances.round(2)
                         sd  conf_low  conf_high
    group   term
    patient Intercept  2.07      1.74       2.47
    """

    __slots__ = ()
    _model: MixedModel
    _ARGUMENTS = (*Fit._ARGUMENTS, "points")

    @property
    def points(self) -> int:
        """The number of quadrature points for each random term: 1 for Laplace's approximation."""
        return self._model.points

    @property
    def groups(self) -> pd.Series:
        """The number of groups in each grouping."""
        counts = {factor.name: factor.count for factor in self._model.random.factors}
        return pd.Series(counts, name="groups").rename_axis("group")

    @property
    @numerical
    def variances(self) -> pd.DataFrame:
        """Each random term's standard deviation on the link scale, with its 95% limits."""
        return variances.table(self._model)

    @property
    @numerical
    def correlations(self) -> pd.DataFrame:
        """The correlation of each pair of random terms that stand in one bracket."""
        return variances.correlations(self._model)

    @property
    def random_effects(self) -> pd.DataFrame:
        """Each group's conditional modes, with their errors given the model's parameters."""
        return variances.random_effects(self._model)

    @property
    def boundary(self) -> bool:
        """Whether a variance is 0, a correlation ±1, or the negative binomial's θ infinite."""
        model = self._model
        return not model.estimate.theta[model.likelihood.parameters.scales].all()

    @property
    def plot(self) -> MixedPlots:
        """The fit's plots: those of any fit, and `random_effects()`."""
        return MixedPlots(self._model)

    @numerical
    def predict(
        self,
        data: Any = None,
        type: Literal["response", "link", "class", "terms"] = "response",
        threshold: float = 0.5,
        *,
        groups: Groups = "own",
        unseen: Literal["raise", "nan"] = "raise",
    ) -> Any:
        """Return a prediction for each row, or NaN where an input is missing.

        `groups="own"` uses each group's conditional mode, and the average for a new group.
        `"typical"` sets the random effects to 0. `"average"` integrates the mean over them, and
        its link is that mean's. `type="terms"` gives the fixed terms.
        """
        if isinstance(type, str) and type == "terms":
            return super().predict(data, type, unseen=unseen)
        model = self._predicting(data, groups)
        return prediction.predict(model, data, type, threshold, prediction.Gaps(unseen))

    @numerical
    def predict_interval(
        self,
        data: Any = None,
        level: float = 0.95,
        type: Literal["response", "link"] = "response",
        *,
        groups: Groups = "own",
        interval: Literal["confidence", "prediction"] = "confidence",
        weight: float | None = None,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> pd.DataFrame:
        """Return `predict`'s mean with its limits. For own groups they need the fitted rows."""
        if interval != "confidence" or weight is not None:  # refused as for any such family
            return super().predict_interval(data, level, type, interval=interval, weight=weight)
        model = self._predicting(data, groups)
        errors = intervals.row_errors(self._model, groups)
        return prediction.predict_interval(
            model, data, level, type, prediction.Gaps(unseen), errors
        )

    def _predicting(self, data: Any, groups: str) -> MixedModel:
        model = self._model.for_groups(groups)
        if groups == "own" and data is not None:
            names = prediction.new_data(data, []).names
            columns = [name for factor in model.random.factors for name in factor.columns]
            if absent := [name for name in columns if name not in names]:
                raise DataError(
                    f"The data has no column {absent[0]!r}, which names each row's own group. To "
                    "predict without it, pass groups='average' or groups='typical'."
                )
        return model

    @numerical
    def augment(self) -> pd.DataFrame:
        """Return the model's columns on the fitted rows, with `fitted` and `residual`."""
        return augment.beside(self._model, {"fitted": self.fitted, "residual": self.residuals()})

    def bootstrap(self, n: int = 1000, seed: int = 0) -> NoReturn:
        """Refuse: resampling rows would break up the groups."""
        raise GlmError(
            "The bootstrap resamples rows, which would break up a mixed model's groups. For limits "
            "that don't rest on normality, use confint(method='profile')."
        )

    def to_sql(
        self, type: Literal["response", "link"] = "response", *, groups: Groups = "own"
    ) -> Any:
        """Return the SQL for `predict(groups="typical")`, which must be asked for by that name."""
        if groups != "typical":
            term = self._model.recipe.spec.formula.random[0].text
            raise GlmError(
                f"The random term {term} can't be written in SQL. Pass groups='typical' for "
                "predictions with the random effects at 0."
            )
        return super().to_sql(type)

    def decision_boundary(self, threshold: float = 0.5) -> NoReturn:
        """Refuse: each group has a boundary of its own."""
        raise GlmError(NO_BOUNDARY)
