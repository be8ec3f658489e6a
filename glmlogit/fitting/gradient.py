"""The gradient solver: limited-memory BFGS behind a preconditioner, with no Hessian."""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.threads import ordered_map
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.fitting.control import MIN_SIZE_FOR_GRADIENT, FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.solver import Solve, SolverResult, StoppingRules, minimise
from glmlogit.fitting.starts import null_start
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.multinomial import MultinomialLikelihood

STAGES = (4, 8, 60, 3_000)  # iterations after which a softmax's preconditioner is renewed
ROWS_A_COLUMN = 6  # in the sample behind each class's preconditioner
MIN_SAMPLE = 2_000
MAX_RESTARTS = 10


def run_from_start(loss: Loss, plan: FitControl) -> SolverResult:
    theta = null_start(loss) if plan.start is None else plan.start
    # With thousands of coefficients, stop when they are within 0.001 posterior deviations.
    gain = 5e-7 * len(theta) if len(theta) > MIN_SIZE_FOR_GRADIENT else 1e-20
    rules = StoppingRules(gain=gain, halvings=500, progress=plan.progress)
    run = descend(loss, theta, plan.rows, rules)
    # Steps can be tiny before a flat direction is found, but a ridge bounds what is left to gain.
    for _ in range(MAX_RESTARTS if loss.penalty.shrinks and gain < 1e-10 else 0):
        if run.point.gradient @ run.point.gradient < 1e-10 * loss.penalty.strength:
            break
        further = descend(loss, run.theta, plan.rows, replace(rules, tolerance=1e-15, halvings=100))
        if not further.point.value < run.value:
            break
        if not further.converged:  # rounding ended it
            further = replace(further, status=run.status, step=np.zeros_like(theta))
        run = further.after(run)
    return run


def descend(
    loss: Loss, theta: Array, rows: int, rules: StoppingRules, warm: bool = False
) -> SolverResult:
    """Return the run from θ, which if `warm` is near the optimum already."""
    stages = (
        STAGES[2 * warm :] if isinstance(loss.likelihood, MultinomialLikelihood) else STAGES[-1:]
    )
    rules, trace = replace(rules, renew="never", certify=False), list[float]()
    for iterations in stages:
        guess = preconditioner(loss, theta, rows, rough=not (warm or trace))
        run = minimise(loss, theta, replace(rules, iterations=iterations), guess)
        theta, trace = run.theta, trace[:-1] + run.trace
        if run.converged:
            break
    return replace(run, trace=trace)


def column_spreads(loss: Loss) -> tuple[Array, Array, float]:
    """Return the columns' means and sums of squares, and the total weight, in the null model."""
    likelihood = loss.likelihood

    def of_block(block: Block) -> tuple[Array, Array, float]:
        w = block.response.weighted(np.full(len(block), 0.25))
        if isinstance(likelihood, GlmLikelihood):
            eta = np.full(len(block), likelihood.family.link.link(np.array(likelihood.null_mean)))
            w = likelihood.family.information(eta, block.response)
        return block.X.tdot(w), block.X.squares(w), w.sum()

    sums, squares, total = loss.blocks.total(of_block)
    means = sums / total * (likelihood.design.layout.intercept & (np.arange(len(sums)) > 0))
    return means, squares - total * means**2, total


def preconditioner(loss: Loss, theta: Array, rows: int, rough: bool) -> Solve:
    """Return a cheap stand-in for the inverse information, for the gradient solver."""
    likelihood = loss.likelihood
    if isinstance(likelihood, MultinomialLikelihood):
        return _by_class(loss, likelihood, theta, rows, rough)
    means, squares, total = column_spreads(loss)
    size = len(means)
    diagonal = np.r_[squares, np.full(len(theta) - size, total / len(likelihood.totals))]
    diagonal = np.where(diagonal > 0, diagonal, 1) + loss.penalty.diagonal(likelihood)
    means = np.r_[means, np.zeros(len(theta) - size)]

    def solve(gradient: Array) -> Array:
        """Scale each column by its variance, as if it had been centred at its mean."""
        step = (gradient - means * gradient[0]) / diagonal
        step[0] -= means @ step
        return step

    return solve


def _by_class(
    loss: Loss, likelihood: MultinomialLikelihood, theta: Array, rows: int, rough: bool
) -> Solve:
    """Give each class the information that it would have alone. If `rough`, one serves for all.

    Most rows are soon classified with near certainty, so rows are sampled by their weight.
    """
    size, classes = likelihood.design.size, likelihood.family.classes
    wanted = max(ROWS_A_COLUMN * size, MIN_SAMPLE) / rows

    def of_block(block: Block) -> tuple[Gram, ...]:
        p = likelihood.family.mean(likelihood.eta(block.X, None, theta))
        weights = block.response.weighted(p * (1 - p))
        weights = weights.mean(axis=0, keepdims=True) if rough else weights
        return tuple(_sampled_gram(block, w, wanted) for w in weights)

    ridge = np.diag(loss.penalty.diagonal(likelihood)[:size])
    grams = list(loss.blocks.total(of_block))
    inverses = np.array(list(ordered_map(lambda g: Cholesky(g.matrix() + ridge).inverse(), grams)))

    def solve(gradient: Array) -> Array:
        by_class = likelihood.slopes(gradient)
        by_class[likelihood.reference] = -by_class.sum(axis=0)
        step = (inverses @ by_class[:, :, None]).reshape(classes, size)
        return likelihood.gather(step - step[likelihood.reference])

    return solve


def _sampled_gram(block: Block, w: Array, share: float) -> Gram:
    """Estimate XᵀWX from about this share of the rows, drawn at even steps along the weights."""
    if share >= 1 or not w.any():
        return block.X.gram(w)
    step = w.sum() / (share * len(w))
    drawn = np.flatnonzero(np.diff(np.minimum(w / step, 1).cumsum() // 1, prepend=0))
    return block.X[drawn].gram(np.maximum(w[drawn], step))
