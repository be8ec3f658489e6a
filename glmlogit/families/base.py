"""What every family answers, so that no other code needs to ask which family it has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.links import LINKS, Link
from glmlogit.families.response import Response

Totals = tuple[float, ...]


@dataclass(frozen=True)
class Support:
    """The outcomes that a family can take.

    "events" are two labels, or successes out of trials. "counts" and "amounts" are numbers,
    "classes" are labels, and "ranks" are labels in an order.
    """

    kind: Literal["events", "counts", "amounts", "classes", "ranks"]
    whole: bool = False  # whether counts must be whole numbers
    negative: bool = False  # whether an amount may be below 0
    zero: bool = True  # whether it may be 0
    advice: str = ""  # what to use for an outcome that breaks these rules


@dataclass(frozen=True)
class Family(ABC):
    """A distribution of the outcome, as a function of the linear predictor η.

    η has the shape (rows,), or (predictors, rows) in a model of several classes. `unit` and
    `scale` free the solver's tolerances from the outcome's unit: a change of `unit` in η is large,
    and so is a change of `scale` in the loss.
    """

    link_name: str
    unit: float = 1.0
    scale: float = 1.0

    name: ClassVar[str]
    label: ClassVar[str]  # the name as it stands in a sentence
    links: ClassVar[tuple[str, ...]]  # the default comes first
    support: ClassVar[Support]
    titles: ClassVar[dict[str, str]] = {}  # by link, where the model has a name of its own
    ratio_names: ClassVar[dict[str, str]] = {}  # by link: what exp(β) is called
    mean_name: ClassVar[str] = "probability"
    mean_range: ClassVar[tuple[float, float]] = (0, 1)
    range_link: ClassVar[Link] = LINKS["logit"]  # maps that range onto the whole line
    estimates_dispersion: ClassVar[bool] = False
    has_likelihood: ClassVar[bool] = True
    has_constant_variance: ClassVar[bool] = False  # so φ is σ², and the deviance a sum of squares
    has_leverage: ClassVar[bool] = False  # whether a row has one hat value
    can_collapse: ClassVar[bool] = True  # whether rows with equal predictors can be summed
    parameters: ClassVar[tuple[str, ...]] = ()  # the arguments of a fit that belong to it alone

    def with_parameters(self) -> Self:
        """Return the family with those of its `parameters` that the user gave, checked."""
        return self

    @property
    def shape(self) -> float | None:
        """A parameter of the likelihood beside η and the dispersion, if there is one."""
        return None

    @property
    def estimates_shape(self) -> bool:
        """Whether every fit and refit estimates the `shape` again."""
        return False

    def with_shape_held(self) -> Self:
        return self

    def for_robust_errors(self) -> "Family":
        """Return the family as it serves when only its mean has to be right."""
        return self

    def for_outcome(self, totals: Totals, rows: int) -> Self:
        """Return the family with what it takes from the outcome, such as its unit."""
        return self

    def total_weight(self, totals: Totals) -> float:
        """Return the number of observations: the sum of the weights times the trials."""
        return sum(totals)

    def total_information(self, totals: Totals) -> float:
        """Return roughly how much the loss of all rows rises when η moves by its unit."""
        others = totals[0]
        events = sum(totals[1:])
        return min(others + events, 4 * others, 4 * events)

    def scale_at(self, loss: float) -> float:
        """Return the `scale` that suits a fit with this loss."""
        return self.scale

    @property
    def information_unit(self) -> float:
        """How much information about η amounts to that of one observation."""
        return 1.0

    @property
    def link(self) -> Link:
        return LINKS[self.link_name]

    @property
    def title(self) -> str:
        """The model's name, as it stands in a sentence."""
        return self.titles.get(self.link_name, f"{self.label} regression ({self.link_name} link)")

    def ratios(self, binary: bool, has_offset: bool) -> tuple[str, ...]:
        """Return the names of exp(β), the best one first. A `binary` outcome has two values."""
        name = self.ratio_names.get(self.link_name)
        return (name,) if name else ()

    @property
    def scale_name(self) -> str:
        """What the scale of η is called."""
        return "log-odds" if self.link_name == "logit" else f"{self.link_name} scale"

    @property
    def difference_name(self) -> str | None:
        """What β is called, where it is a difference in a measured outcome."""
        return "mean difference" if self.measures_amount and self.link.is_identity else None

    @property
    def measures_amount(self) -> bool:
        """Whether the outcome is a measurement, with a unit of its own."""
        return self.support.kind == "amounts"

    @property
    def predicts_probability(self) -> bool:
        """Whether the mean is the probability of one event."""
        return self.support.kind == "events"

    @property
    def takes_exposure(self) -> bool:
        """Whether an offset is the log of an exposure, so that the model is one of rates."""
        return self.link_name == "log" and self.mean_range == (0, np.inf)

    @property
    def allows_firth(self) -> bool:
        return False

    @property
    def concave(self) -> bool:
        """Whether the observed information is never negative."""
        return self.link.log_concave

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The ends of η's range on which an optimum can lie."""
        return None, None

    @property
    def separable(self) -> bool:
        """Whether η can run to infinity at no cost."""
        return self.bounds[0] is None

    @property
    def can_vanish(self) -> bool:
        """Whether a mean can fall to 0 in rows whose outcome is not 0, and leave them residuals."""
        return False

    @property
    def needs_positive_eta(self) -> bool:
        """Whether the loss is undefined unless η > 0 in every row."""
        return False

    def with_barrier(self, barrier: float, totals: Totals) -> Self:
        """Return the family with a log barrier of this height on its `bounds`."""
        return self

    def slack(self, eta: Array) -> Array:
        """Return the distance from η to its nearer bound, in the family's unit."""
        return np.full(eta.shape, np.inf)

    def contradicts_bound(self, eta: Array, response: Response, totals: Totals) -> Array:
        """Mark the rows whose outcome could not occur if η were on its nearer bound."""
        return np.zeros(eta.shape, bool)

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """Return the expected outcome, or one row of probabilities for each class."""

    @abstractmethod
    def mean_gradient(self, eta: Array, outcome: int) -> Array:
        """Return the derivative, with respect to η, of the mean or of one class's probability."""

    @abstractmethod
    def score(self, eta: Array, response: Response) -> Array:
        """Return the derivative of each row's log-likelihood with respect to η."""

    @abstractmethod
    def margins(self, eta: Array, response: Response) -> Array:
        """Return linear functions of η, one row for each, that a row's likelihood rises with.

        The data are separated if some direction lowers no margin and raises one. A margin that
        does not apply is 0, and a row that must not move has a margin of each sign.
        """

    @abstractmethod
    def settled(self, certain: Array, response: Response) -> Array:
        """Mark the rows that are predicted perfectly once the marked margins are infinite."""

    def limit(self, eta: Array, drift: Array, tolerance: Array) -> Array:
        """Return the limit of η + t·drift for large t, where a drift within tolerance is none."""
        return np.where(abs(drift) > tolerance, np.copysign(np.inf, drift), eta)

    def loglik(self, deviance: float, saturated: float, rows: float, weight: float) -> float:
        """Return the log-likelihood, given the part of it that depends on the outcome alone.

        `rows` and their total `weight` matter only where a dispersion is estimated.
        """
        return saturated - deviance / 2 if self.has_likelihood else np.nan

    @property
    def nuisance_parameters(self) -> int:
        """How many parameters AIC counts beside the coefficients."""
        return int(self.estimates_dispersion and self.has_likelihood) + self.estimates_shape

    def r_squared(
        self, deviance: float, null_deviance: float, null_loglik: float, n: float
    ) -> dict[str, float]:
        """Return the measures of explained variation, by their names in `glance`."""
        gain = null_deviance - deviance
        return {
            "r2_mcfadden": float(np.divide(gain, -2 * null_loglik)),
            "r2_nagelkerke": float(np.expm1(-gain / n) / np.expm1(2 * null_loglik / n)),
        }
