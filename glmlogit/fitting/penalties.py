"""What is added to the negative log-likelihood: the defaults, and Firth's penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Source
from glmlogit.design.blocks import Block
from glmlogit.fitting.solver import Point
from glmlogit.likelihoods.base import Likelihood

Scorer = Callable[[Block], Array]


@dataclass(frozen=True)
class Penalty:
    """No penalty, and the defaults for the others. `strength` is λ, where there is one."""

    strength: float = 0.0

    label: ClassVar[str] = ""  # the name as it stands in a sentence
    shrinks: ClassVar[bool] = False  # biased on purpose, so without standard errors or tests
    selects: ClassVar[bool] = False  # whether it sets coefficients to exactly 0
    keeps_finite: ClassVar[bool] = False  # whether it rules out infinite estimates
    prefers_profile: ClassVar[bool] = False  # whether tests and limits profile it by default
    enters_tests: ClassVar[bool] = False  # whether tests compare penalised likelihoods
    needs_information: ClassVar[bool] = False  # whether its value depends on the information

    @property
    def description(self) -> str:
        """A note for the reader of a table of the estimates."""
        return ""

    def for_columns(self, blocks: Source[Block]) -> Self:
        """Return the penalty with what it takes from the predictors."""
        return self

    def added_to(
        self, point: Point, likelihood: Likelihood, blocks: Source[Block], curvature: bool
    ) -> Point:
        """Return the penalised loss and its derivatives, given the unpenalised ones."""
        return point

    def value(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
        return 0.0

    def matrix(self, likelihood: Likelihood) -> Array:
        """Return what the penalty adds to the information that inference uses."""
        return np.zeros((likelihood.size, likelihood.size))

    def diagonal(self, likelihood: Likelihood) -> Array:
        """Return a diagonal approximation to `matrix`, for a preconditioner."""
        return np.zeros(likelihood.size)

    def inverse_information(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> Array:
        """Return the inverse of the information with the penalty's `matrix` added."""
        information = likelihood.expected_information(blocks, theta)
        return Cholesky(information + self.matrix(likelihood)).inverse()

    def degrees_of_freedom(
        self, likelihood: Likelihood, blocks: Source[Block], theta: Array
    ) -> float:
        """Return the effective number of parameters."""
        return likelihood.size

    def scorer(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> Scorer:
        """Return a function for each row's score by η, with the row's share of the penalty."""
        return partial(_scores, likelihood, theta)


@dataclass(frozen=True)
class Firth(Penalty):
    """Minus half the log-determinant of a logit's information: Jeffreys' prior.

    The penalised score is that of the data with h/2 successes and h/2 failures added to each row,
    where h is the row's hat value. The information of those data stands in for the Hessian.
    """

    label = "Firth"
    keeps_finite = True
    prefers_profile = True
    enters_tests = True
    needs_information = True

    @property
    def description(self) -> str:
        return "Firth's penalty keeps the estimates finite, and lessens their bias."

    def added_to(
        self, point: Point, likelihood: Likelihood, blocks: Source[Block], curvature: bool
    ) -> Point:
        assert point.information is not None
        factor = Cholesky(point.information)
        if not factor.weakest:
            return replace(point, value=np.inf)
        form = likelihood.basis.raw_form(factor.inverse())
        score, gram = blocks.total(partial(_added_sums, likelihood, point.theta, form, curvature))
        information = point.information + gram.matrix() if curvature else None
        value = point.value - factor.log_determinant() / 2
        return Point(point.theta, value, point.gradient - score, information, exact=False)

    def value(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> float:
        return -Cholesky(likelihood.expected_information(blocks, theta)).log_determinant() / 2

    def scorer(self, likelihood: Likelihood, blocks: Source[Block], theta: Array) -> Scorer:
        inverse = Cholesky(likelihood.expected_information(blocks, theta)).inverse()
        return partial(_firth_scores, likelihood, theta, likelihood.basis.raw_form(inverse))


def _scores(likelihood: Likelihood, theta: Array, block: Block) -> Array:
    return likelihood.family.score(likelihood.eta(block.X, block.offset, theta), block.response)


def _added_outcomes(
    likelihood: Likelihood, theta: Array, form: Array, block: Block
) -> tuple[Array, Array]:
    """Return the score h(½ − μ) and the information hμ(1 − μ) of each row's added outcomes.

    `form` is the inverse information, as a quadratic form in the block's raw columns.
    """
    eta = likelihood.eta(block.X, block.offset, theta)
    odds = np.exp(-abs(eta))
    tail = odds / (1 + odds)  # the smaller of μ and 1 − μ
    variance = tail * (1 - tail)
    hat = variance * block.X.quadratic(form)
    if block.response.size is not None:
        hat *= block.response.size
    return hat * np.copysign(0.5 - tail, -eta), hat * variance


def _added_sums(
    likelihood: Likelihood, theta: Array, form: Array, curvature: bool, block: Block
) -> tuple[Array, Any]:
    score, information = _added_outcomes(likelihood, theta, form, block)
    return block.X.tdot(score), block.X.gram(information) if curvature else None


def _firth_scores(likelihood: Likelihood, theta: Array, form: Array, block: Block) -> Array:
    return _scores(likelihood, theta, block) + _added_outcomes(likelihood, theta, form, block)[0]
