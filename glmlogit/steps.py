"""What a fit remembers of the stepwise selection that made it."""

from dataclasses import dataclass
from typing import NamedTuple

from glmlogit.call import Call
from glmlogit.formula.coding import Variable

DIRECTIONS = ("both", "backward", "forward")
CRITERIA = ("aic", "bic")


class Step(NamedTuple):
    """A `change` such as "- age", its degrees of freedom, and the model after it."""

    change: str
    df: int
    deviance: float
    criterion: float


@dataclass(frozen=True)
class Search:
    """What it takes to search again on other rows. A term is the set of its variables' texts.

    `largest` has every term of the scope. The search began with `start` and never drops `kept`.
    `variables` have the levels of all rows, for a resample that is left with one.
    """

    largest: Call
    start: tuple[frozenset[str], ...]
    kept: tuple[frozenset[str], ...]
    variables: tuple[Variable, ...] = ()


@dataclass(frozen=True)
class Stepwise:
    """`formula` is the one that the search began with, and `lower` and `upper` are its scope.

    A saved fit has no `search`.
    """

    formula: str
    lower: str | None
    upper: str | None
    direction: str
    criterion: str
    steps: tuple[Step, ...]
    search: Search | None = None

    @property
    def call(self) -> str:
        limits = {"lower": self.lower, "upper": self.upper}
        scope = {key: f"~ {terms}" for key, terms in limits.items() if terms is not None}
        return f"step({scope or None!r}, {self.direction!r}, {self.criterion!r})"

    @property
    def caveat(self) -> str:
        return (
            f"The terms were chosen by stepwise selection on {self.criterion.upper()}. P-values "
            "and intervals ignore the selection, and so overstate the evidence."
        )
