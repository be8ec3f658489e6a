"""How a fit goes about its work: its solver, its start and its progress bar."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array, Solve
from glmlogit.fitting.boundary import is_bounded
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.solver import Objective, SolverResult, StoppingRules, minimise
from glmlogit.fitting.starts import MIN_ROWS_FOR_PILOT, pilot_start

# The last step is taken without another pass, so this bounds the relative error of the standard
# errors; the coefficients' is about its square. Small fits can afford the stricter default.
LARGE_TOLERANCE = 1e-6
NEAR = 0.05  # in η: information from this near the optimum can steer the last steps,
ACCURACY = 3e-9  # which go on until they leave no more error than this
MIN_SIZE_FOR_GRADIENT = 1_500  # dense coefficients, above which forming the information is slower


@dataclass(frozen=True)
class FitControl:
    """What a caller decides about a whole fit. Each run of the solver gets its rules from it."""

    rows: int
    solver: str = "auto"
    progress: bool | None = False
    start: Array | None = None
    guess: Solve | None = None  # at the inverse information there

    def first_point(self, loss: Loss) -> tuple[Array, Solve | None]:
        return pilot_start(loss, self.rows) if self.start is None else (self.start, self.guess)

    def rules(self, loss: Loss) -> StoppingRules:
        if self.rows < MIN_ROWS_FOR_PILOT:
            return StoppingRules(reach=np.inf if loss.is_quadratic else 0)
        # Where each pass reads the data again, the information is the cheap part of it.
        if not loss.blocks.resident:
            return StoppingRules("always", LARGE_TOLERANCE)
        if loss.is_quadratic:
            return StoppingRules("when slow", LARGE_TOLERANCE, reach=np.inf)
        return StoppingRules("when slow", LARGE_TOLERANCE, reach=_reach(loss), accuracy=ACCURACY)

    def minimise(
        self, objective: Objective, theta: Array, rules: StoppingRules, solve: Solve | None = None
    ) -> SolverResult:
        """Run the solver, behind a progress bar if one is wanted."""
        progress = bool(self.progress) if self.rows < MIN_ROWS_FOR_PILOT else self.progress
        return minimise(objective, theta, rules, solve, progress)

    def wants_gradient(self, loss: Loss) -> bool:
        """Return whether a ridge fit should do without the information."""
        dense = len(loss.likelihood.basis.centre) * loss.likelihood.equations
        return dense > MIN_SIZE_FOR_GRADIENT if self.solver == "auto" else self.solver == "gradient"


def _reach(loss: Loss) -> float:
    """Return how far from the optimum the solver may form its last information."""
    likelihood = loss.likelihood
    if likelihood.reports_observed_information:
        return 0.0  # the standard errors come from it
    # Otherwise it only steers the last step. Near a bound, though, it changes quickly.
    return NEAR if likelihood.family.concave and not is_bounded(loss) else 0.0
