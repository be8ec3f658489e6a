"""The gradient solver: limited-memory BFGS behind a preconditioner, with no Hessian."""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array, Solve
from glmlogit.design.blocks import Block
from glmlogit.fitting.control import MIN_SIZE_FOR_GRADIENT, FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.solver import SolverResult, StoppingRules, minimise

STAGES = (4, 8, 60, 3_000)  # iterations after which a likelihood's own preconditioner is renewed
MAX_RESTARTS = 10


def run_from_start(loss: Loss, control: FitControl) -> SolverResult:
    theta = loss.null_start() if control.start is None else control.start
    large = len(theta) > MIN_SIZE_FOR_GRADIENT
    # With thousands of coefficients, stop when they are within 0.001 posterior deviations.
    rules = StoppingRules(gain=5e-7 * len(theta) if large else 1e-20, max_halvings=500)
    run = descend(loss, theta, control, rules)
    return _restarted(loss, run, control, rules) if loss.penalty.shrinks and not large else run


def _restarted(
    loss: Loss, run: SolverResult, control: FitControl, rules: StoppingRules
) -> SolverResult:
    """Steps can be tiny before a flat direction is found. But at most ‖g‖²/2λ is left to gain."""
    rules = replace(rules, tolerance=1e-15, max_halvings=100)
    for _ in range(MAX_RESTARTS):
        gradient = run.point.gradient
        if gradient @ gradient < 1e-10 * loss.penalty.strength * loss.scale(run.value):
            break
        further = descend(loss, run.theta, control, rules)
        if not further.point.value < run.value:
            break
        if not further.converged:  # rounding ended it
            further = replace(further, status=run.status, step=np.zeros_like(gradient))
        run = further.after(run)
    return run


def descend(
    loss: Loss, theta: Array, control: FitControl, rules: StoppingRules, warm: bool = False
) -> SolverResult:
    """Return the run from θ, which if `warm` is near the optimum already."""
    likelihood = loss.likelihood
    penalty = loss.penalty.diagonal(likelihood)
    rules = replace(rules, renew="never", certify=False)
    trace: list[float] = []
    for iterations in STAGES[2:] if warm else STAGES:
        rough = not (warm or trace)
        guess = likelihood.preconditioner(loss.blocks, theta, control.rows, penalty, rough)
        if guess is None:  # the general one doesn't depend on θ, so there is nothing to renew
            rules = replace(rules, max_iterations=STAGES[-1])
            solve = _scaling(loss, penalty)
            return minimise(loss, theta, rules, solve, control.progress)
        stage = replace(rules, max_iterations=iterations)
        run = minimise(loss, theta, stage, guess, control.progress)
        theta = run.theta
        trace = trace[:-1] + run.trace
        if run.converged:
            break
    return replace(run, trace=trace)


def column_spreads(loss: Loss) -> tuple[Array, Array, float]:
    """Return the columns' means and sums of squares, and the total weight, in the null model."""
    likelihood = loss.likelihood

    def of_block(block: Block) -> tuple[Array, Array, float]:
        w = likelihood.null_weights(block)
        return block.X.tdot(w), block.X.squares(w), w.sum()

    sums, squares, total = loss.blocks.total(of_block)
    means = sums / total * (likelihood.basis.layout.intercept & (np.arange(len(sums)) > 0))
    return means, squares - total * means**2, total


def _scaling(loss: Loss, penalty: Array) -> Solve:
    """Return a diagonal stand-in for the inverse information."""
    likelihood = loss.likelihood
    means, squares, total = column_spreads(loss)
    size = len(means)
    diagonal = np.r_[squares, np.full(likelihood.size - size, total / len(likelihood.totals))]
    diagonal = np.where(diagonal > 0, diagonal, 1) + penalty
    means = np.r_[means, np.zeros(likelihood.size - size)]

    def solve(gradient: Array) -> Array:
        """Scale each column by its variance, as if it had been centred at its mean."""
        step = (gradient - means * gradient[0]) / diagonal
        step[0] -= means @ step
        return step

    return solve
