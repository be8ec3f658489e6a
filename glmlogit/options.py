"""The arguments of a fit, checked against each other."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from glmlogit.errors import GlmError, check_choice, described
from glmlogit.families import family_class, family_named, our_spelling
from glmlogit.families.base import Family
from glmlogit.frame.missing import Impute
from glmlogit.frame.specification import Roles
from glmlogit.frame.survey import Survey

FamilyName = Literal[
    "binomial",
    "quasibinomial",
    "poisson",
    "quasipoisson",
    "negative_binomial",
    "gaussian",
    "gamma",
    "inverse_gaussian",
    "tweedie",
]
LinkName = Literal[
    "logit", "probit", "cloglog", "cauchit", "log", "identity", "sqrt", "inverse", "1/mu^2"
]
Solver = Literal["auto", "irls", "gradient"]
Vcov = Literal["model", "HC0", "HC1", "HC2", "HC3"]
Missing = Literal["drop", "raise", "impute"] | Impute
Penalty = float | Literal["cv", "cv1se"] | None


@dataclass(frozen=True)
class Options:
    """As the user gave them, but with any values for each row replaced by their column's name.

    A fitted model's options are `settled`: `vcov` is never None there, and `vcov_by_default` tells
    whether it was. `sampling_weights` is what the data showed of the weights, if it was asked.
    """

    family: str = "binomial"
    link: str | None = None
    weights: Any = None
    penalty: Any = None
    solver: str = "auto"
    vcov: str | None = None
    cluster: Any = None
    missing: Any = "drop"
    progress: bool | None = None
    trials: Any = None
    offset: Any = None
    event: Any = None
    method: str = "ml"
    reference: Any = None
    order: Any = None
    l1_ratio: Any = 0.0
    standardize: bool | None = None
    subset: Any = None
    exposure: Any = None
    strata: Any = None
    theta: Any = None
    power: Any = None
    function: str | None = None  # the public function, if the family doesn't imply it
    points: Any = None
    survey: Survey | None = None
    correlation: str | None = None
    pooled: int = 0  # the number of completed data sets, if the fit is pooled from several
    vcov_by_default: bool = False
    sampling_weights: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", our_spelling(self.family))

    @property
    def imputation(self) -> Impute | None:
        if isinstance(self.missing, Impute):
            return self.missing
        return Impute() if self.missing == "impute" else None

    def model_family(self) -> Family:
        family = family_named(self.family, self.link, theta=self.theta, power=self.power)
        return family.for_robust_errors() if self.robust else family

    @property
    def roles(self) -> Roles:
        return Roles(
            self.trials,
            self.weights,
            self.offset or (),
            self.survey.clusters if self.survey else self.cluster or (),
            survey=self.survey,
            exposure=self.exposure,
            several_classes=self.model_family().support.kind in ("classes", "ranks"),
            strata=self.strata or (),
        )

    @property
    def standardised(self) -> bool:
        """By default a ridge acts on the columns in their own units, and a lasso does not."""
        return bool(self.l1_ratio if self.standardize is None else self.standardize)

    @property
    def robust(self) -> bool:
        return self.vcov not in (None, "model") or bool(self.cluster or self.survey)

    @property
    def has_likelihood(self) -> bool:
        """Whether the rows' summed log-likelihood is the sample's: not in a survey, nor in GEE."""
        return not (self.survey or self.correlation)

    def with_survey_weights(self) -> "Options":
        """Return the options with a survey's weights as the fit's own."""
        return replace(self, weights=self.survey.weights) if self.survey else self

    def settled(self, sampling_weights: bool | None) -> "Options":
        """Return the options with the errors that such weights get by default."""
        default = "HC1" if sampling_weights and not (self.cluster or self.survey) else "model"
        return replace(
            self,
            vcov=self.vcov or default,
            vcov_by_default=self.vcov is None,
            sampling_weights=sampling_weights,
        )

    def as_given(self) -> "Options":
        return replace(self, vcov=None, vcov_by_default=False) if self.vcov_by_default else self

    def updated(self, arguments: dict[str, Any], same_data: bool) -> "Options":
        """Return the options of an update. What is known of the same weights is inherited."""
        if our_spelling(arguments.get("family", self.family)) != self.family:
            arguments = dict.fromkeys(family_class(self.family).parameters) | arguments
        if arguments.get("penalty", self.penalty) is None:
            arguments = {"l1_ratio": 0.0} | arguments
        given = replace(self.as_given(), weights=None) if self.survey else self.as_given()
        options = replace(given, pooled=0, **arguments)
        same_weights = isinstance(options.weights, str) and options.weights == self.weights
        # Asking for robust errors is new evidence against counts.
        is_open = not self.sampling_weights and options.robust and not self.robust
        inherits = same_data and same_weights and not is_open
        return options if inherits else replace(options, sampling_weights=None)

    def check(self) -> None:
        check_choice("method", self.method, ("ml", "firth"))
        check_choice("solver", self.solver, get_args(Solver))
        check_choice("vcov", self.vcov, (None, *get_args(Vcov)))
        if not isinstance(self.missing, Impute):
            check_choice("missing", self.missing, ("drop", "raise", "impute"))
        check_choice("progress", self.progress, (None, True, False))
        check_choice("standardize", self.standardize, (None, True, False))
        family = self.model_family()
        self._check_penalty()
        if self.survey is not None:
            self._check_survey()
        if self.correlation is not None:
            self._check_correlation()
        if self.exposure is not None and not family.link.is_log:
            raise GlmError(
                f"exposure= is for the log link, and this model has the {family.link_name} link. "
                "For a rate use family='poisson', and for a number of trials trials=."
            )
        if self.method == "firth":
            self._check_firth(family)
        if self.vcov in ("HC2", "HC3") and (self.cluster or not family.has_leverage):
            what = "clusters" if self.cluster else f"a {self.family} model"
            raise GlmError(f"vcov={self.vcov!r} is not defined for {what}. Use 'HC0' or 'HC1'.")

    def _check_survey(self) -> None:
        if not isinstance(self.survey, Survey):
            raise GlmError(
                "survey= takes a design, as in gl.Survey(weights='w', cluster='psu', strata='s')."
            )
        if self.cluster or self.weights not in (None, self.survey.weights):
            raise GlmError("With survey=, give the weights and the cluster inside gl.Survey(...).")
        if self.as_given().vcov is not None:
            raise GlmError("A survey's design gives its standard errors, so it takes no vcov=.")
        if self.penalty:
            raise GlmError(
                "A penalised fit has no standard errors for survey= to correct. Give its weights "
                "as weights=, and its clusters as cluster=."
            )

    def _check_correlation(self) -> None:
        check_choice("correlation", self.correlation, (None, "exchangeable"))
        if self.survey or self.penalty or self.method == "firth":
            raise GlmError("GEE (correlation=) takes no survey=, penalty= or method='firth'.")
        if len(self.cluster or ()) != 1:
            raise GlmError(
                "correlation= needs one cluster=: the column that marks the correlated rows, or "
                "'a:b' for each combination of two."
            )

    def _check_firth(self, family: Family) -> None:
        if not replace(family, link_name=family.links[0]).allows_firth:
            raise GlmError(f"method='firth' is for the binomial family, not {self.family}.")
        if not family.allows_firth:
            raise GlmError("method='firth' is for the logit link. For other links, use penalty=.")
        if self.penalty:
            raise GlmError("method='firth' has a penalty of its own, and takes no penalty=.")

    def _check_penalty(self) -> None:
        penalty = self.penalty
        is_number = isinstance(penalty, Real) and not isinstance(penalty, bool)
        is_cv = isinstance(penalty, str) and penalty in ("cv", "cv1se")
        if not (penalty is None or is_cv or (is_number and 0 <= penalty < np.inf)):
            raise GlmError(
                f"penalty={described(penalty)} must be 'cv', 'cv1se', or λ: a number from 0 up."
            )
        share = self.l1_ratio
        if isinstance(share, bool) or not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise GlmError(
                f"l1_ratio={described(share)} must be a number from 0 (ridge) to 1 (lasso)."
            )
        if share and penalty is None:
            raise GlmError("l1_ratio= needs a penalty. Give penalty='cv', or a number for λ.")
        if penalty and self.vcov not in (None, "model"):
            raise GlmError(
                f"A {'penalised' if share else 'ridge'} fit has no standard errors to make robust. "
                "Use fit.bootstrap()."
            )
