"""A conditional logistic regression."""

from dataclasses import asdict
from typing import Any, Literal, NoReturn, Self, cast

import numpy as np
import pandas as pd

from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Label
from glmlogit.effects import augment, within_sets
from glmlogit.effects.prediction import Gaps
from glmlogit.errors import GlmError, check_choice
from glmlogit.families.conditional import NO_RISKS
from glmlogit.formula.strata import split_strata
from glmlogit.inference import matched
from glmlogit.likelihoods.conditional import ConditionalLikelihood
from glmlogit.model import fitted_index
from glmlogit.results.base import BaseFit
from glmlogit.results.glm import Fit
from glmlogit.results.separation import Separation


class SeparationWithinSets(Separation):
    """Which rows are predicted perfectly within their sets, and which estimates are infinite."""

    __slots__ = ()

    @property
    @numerical
    def rows(self) -> pd.Index:
        """The index labels of the perfectly predicted rows."""
        return fitted_index(self._model)[matched.settled_rows(self._model)]


class ConditionalFit(BaseFit):
    """What `gl.conditional` returns. The examples of its methods use this one.

    >>> pairs = {"pair": [1, 1, 2, 2, 3, 3, 4, 4], "case": [1, 0] * 4}
    >>> pairs["exposed"] = [1, 0, 1, 0, 0, 1, 1, 1]
    >>> fit = gl.conditional("case ~ exposed + strata(pair)", pairs)
    >>> fit.odds_ratios()["odds_ratio"].round(2).to_dict()
    {'exposed': 2.0}
    """

    __slots__ = ()
    _ARGUMENTS = ("strata", "subset", "offset", "event", "vcov", "cluster", "missing", "progress")

    @property
    def event(self) -> Label:
        """The outcome value that marks a case."""
        return self._model.recipe.outcome.classes[1]

    @property
    def sets(self) -> pd.Series:
        """How many matched sets there are, how many carry no information, and why."""
        likelihood = cast(ConditionalLikelihood, self._model.likelihood)
        counts = asdict(likelihood.counts) | {"informative": likelihood.counts.informative}
        return pd.Series(counts, name="sets")

    @property
    def separation(self) -> Separation | None:
        """How the data are separated within the sets, or None if they are not."""
        return SeparationWithinSets(self._model) if self._model.estimate.limit else None

    def update(self, formula: str | None = None, **arguments: Any) -> Self:
        """Return a new fit with some arguments changed. It keeps its sets unless given others."""
        if isinstance(formula, str):
            formula = f".{formula}" if formula.lstrip().startswith("~") else formula
        if "strata" in arguments or isinstance(formula, str):
            kept = None if "strata" in arguments else self._model.options.strata
            formula, arguments["strata"] = with_strata(formula, arguments.get("strata"), kept)
        return super().update(formula, **arguments)

    @numerical
    def predict(
        self,
        data: Any = None,
        type: Literal["response", "link"] = "response",
        *,
        cases: int | None = None,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> pd.Series:
        """Return each row's probability of being a case, given how many cases its set has.

        That number is `cases`; by default it is counted from the outcome, or is 1 in a set without
        outcomes. A row with a missing input is NaN, and is left out of its set. `type="link"` is
        the linear predictor less its set's mean.
        """
        return within_sets.predict(self._model, data, type, cases, Gaps(unseen))

    @property
    def fitted(self) -> pd.Series:
        """Each fitted row's probability within its set. They add up to the set's cases."""
        return self.predict()

    @numerical
    def residuals(self, type: Literal["response", "pearson"] = "response") -> pd.Series:
        """Return each fitted row's y − p, or for Pearson's that over √(p(1 − p))."""
        check_choice("type", type, ("response", "pearson"))
        values = matched.residuals(self._model)
        if type == "pearson":  # |y − p| is p or 1 − p
            values = np.sign(values) * np.sqrt(abs(values) / (1 - abs(values)))
        return pd.Series(values, fitted_index(self._model), name="residual")

    @numerical
    def augment(self) -> pd.DataFrame:
        """Return the model's columns on the fitted rows, with `fitted` and `residual`."""
        return augment.beside(self._model, {"fitted": self.fitted, "residual": self.residuals()})

    contrast = Fit.contrast
    pairwise = Fit.pairwise

    def bootstrap(self, n: int = 1000, seed: int = 0) -> NoReturn:
        """Refuse: resampling rows would break up the sets."""
        raise GlmError(
            "The bootstrap resamples rows, which would break up the matched sets. For errors that "
            "don't rest on the model, fit with vcov='HC1' or cluster=."
        )

    def _needs_risks(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refuse: a conditional fit has no probabilities outside a matched set."""
        raise GlmError(NO_RISKS)

    marginal_effects = marginal_means = confusion = metrics = cross_validate = _needs_risks
    predict_interval = roc = calibration = hosmer_lemeshow = solve = _needs_risks
    validate = net_benefit = gains = best_threshold = to_sql = _needs_risks


def with_strata(formula: Any, strata: Any, default: Any = None) -> tuple[Any, Any]:
    """Return the formula without `strata()`, and the sets that it or the argument names."""
    formula, named = split_strata(formula) if isinstance(formula, str) else (formula, ())
    if named and strata is not None:
        given = (strata,) if isinstance(strata, str) else strata
        if not isinstance(given, list | tuple) or set(given) != set(named):
            raise GlmError("The formula's strata() and strata= name different sets. Give one.")
    strata = named or (default if strata is None else strata)
    if strata is None or (isinstance(strata, list | tuple) and not strata):
        raise GlmError(
            "A conditional fit needs its matched sets. Name their column, as in strata='set' or "
            "'case ~ x + strata(set)'."
        )
    return formula, strata
