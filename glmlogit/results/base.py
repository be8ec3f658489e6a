"""What every fit offers. Its methods are grouped by subject, in the modules beside this one.

Each only calls a function of a lower layer. In their examples, `fit` is this model:

>>> credit = gl.load_dataset("default")
>>> fit = gl.glm("default ~ student + balance", credit)
"""

from functools import partial
from typing import Any, ClassVar, Self

from glmlogit.errors import check_choice
from glmlogit.families import GLM_FAMILIES
from glmlogit.formula.update import updated
from glmlogit.habits import no_keyword
from glmlogit.model import Model
from glmlogit.pipeline import fit_model
from glmlogit.results.coefficients import CoefficientMethods
from glmlogit.results.effects import EffectMethods
from glmlogit.results.evaluation import EvaluationMethods
from glmlogit.results.fitting import FittingMethods
from glmlogit.results.inference import InferenceMethods
from glmlogit.results.outputs import OutputMethods
from glmlogit.results.statistics import StatisticMethods
from glmlogit.selection import stepwise

# Arguments that change no estimate, so that a fit updated by them is still the selected one.
KEEP_SELECTION = {"vcov", "cluster", "solver", "progress"}


class BaseFit(
    CoefficientMethods,
    StatisticMethods,
    FittingMethods,
    InferenceMethods,
    EffectMethods,
    EvaluationMethods,
    OutputMethods,
):
    """A fitted model. It never changes: each table that it returns is the caller's own copy."""

    __slots__ = ()
    _ARGUMENTS: ClassVar[tuple[str, ...]] = (
        "weights",
        "subset",
        "penalty",
        "l1_ratio",
        "standardize",
        "solver",
        "vcov",
        "cluster",
        "survey",
        "missing",
        "progress",
    )

    @property
    def formula(self) -> str:
        """The formula, as it was given.

        >>> fit.formula
        'default ~ student + balance'
        """
        return self._model.formula

    def update(self, formula: str | None = None, **arguments: Any) -> Self:
        """Return a new fit with some arguments changed. In the formula, `.` is the old side.

        >>> fit.update(". ~ . - student + income", link="probit").formula
        'default ~ balance + income'
        """
        model = self._model
        allowed = ("data", *self._ARGUMENTS)
        if unknown := [name for name in arguments if name not in allowed]:
            raise no_keyword("This kind of fit", unknown[0], allowed)
        change = partial(self._updated, formula, arguments)
        return type(self)(change(model) if "data" in arguments else model.refitted(change))

    @staticmethod
    def _updated(formula: str | None, changes: dict[str, Any], model: Model) -> Model:
        arguments = dict(changes)
        same_data = "data" not in arguments
        model.check_own_outcome("update()", rows_kept=not same_data)
        data = model.data.dataset if same_data else arguments.pop("data")
        options = model.options.updated(arguments, same_data)
        if "family" in arguments:
            check_choice("family", options.family, GLM_FAMILIES)
        spec = model.recipe.spec
        if formula is None:
            formula = model.formula
        elif isinstance(formula, str):
            formula = updated(spec.formula, formula)
        is_same = same_data and formula == model.formula and arguments.keys() <= KEEP_SELECTION
        if model.selection and is_same:
            return stepwise.with_options(model, options)
        return fit_model(formula, data, options, spec.borrowed)
