"""The whole fit: set aside what the effects predict perfectly, drop what they absorb, and solve."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.factor_rank import null_directions
from glmlogit.compute.groupings import GroupDesign
from glmlogit.compute.linalg import Array, Cholesky, Subspace
from glmlogit.compute.products import weighted_gram
from glmlogit.compute.sums import Memory
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.design.within import LevelEffects
from glmlogit.errors import DataError
from glmlogit.fitting import aliasing
from glmlogit.fitting.absorbed import separation
from glmlogit.fitting.absorbed.descent import RULES, descend, with_best_shape
from glmlogit.fitting.absorbed.joint import EXACT, JointLoss, regress
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.fitting.solver import SolverResult
from glmlogit.likelihoods.glm import GlmLikelihood

MAX_ROUNDS = 8  # of running the solver and looking for separated rows
FINAL = 1e-9  # the tolerance of the last regression on Z, unless ties must be exact
ABSORBED = 1e-9  # a residual this small beside its centred column is the equations' error
TIED = 1e-6  # the same error, in the rows that a separating direction leaves alone


@dataclass(frozen=True)
class Centred:
    """The loss on independent working columns, which come from the `raw` residuals X − ZΓ."""

    loss: JointLoss
    likelihood: GlmLikelihood
    raw: Array
    gamma: Array
    probe: Array


@dataclass(frozen=True)
class Search:
    """A `run` on the `rows` that `direction` leaves, with the `held` slopes at 0."""

    run: SolverResult | None
    loss: JointLoss
    rows: Array
    held: Array
    span: Array
    direction: Array


def fit(
    likelihood: GlmLikelihood, block: Block, Z: GroupDesign, control: FitControl
) -> tuple[GlmLikelihood, Optimum, LevelEffects]:
    """Return the likelihood on the columns that were kept, its optimum, and the levels' effects.

    The block's columns must all be dense.
    """
    effects_alone = JointLoss.of_effects(likelihood, block, Z)
    drift = separation.perfect_levels(effects_alone)
    while True:
        kept = np.ones(len(block), bool)
        if drift.any():
            kept = ~separation.separated(effects_alone, drift)
        if not kept.any():
            raise DataError(
                "The fixed effects alone predict every row perfectly, so nothing is left to fit. "
                "The outcome must vary within their levels."
            )
        centred = _centred(likelihood, block[kept], effects_alone[kept])
        search = _search(centred.loss, control)
        theta, alpha = np.split(search.direction, [len(search.held)])
        if theta.any() or not alpha.any():
            return _conclude(centred, search, drift)
        drift = separation.combined(effects_alone, drift, alpha)


def _centred(likelihood: GlmLikelihood, block: Block, effects_alone: JointLoss) -> Centred:
    """Replace each column by its residual on Z, and drop those that are then aliased."""
    Z = effects_alone.Z
    unweighted = Elimination(Z, np.ones(len(block)))
    means = block.X.dense.mean(axis=1, keepdims=True)
    columns = block.X.dense - means
    gamma, raw = regress(unweighted, columns)
    gamma[:, : Z.first.size] += means
    floor = np.maximum(
        ABSORBED * np.sqrt(np.einsum("ij,ij->i", columns, columns)),
        aliasing.ALIASED_UNCENTRED * abs(means[:, 0]) * len(block) ** 0.5,
    )
    extent = np.maximum(columns.max(axis=1), -columns.min(axis=1))
    basis = replace(likelihood.basis, raw_extent=np.where(extent > 0, extent, 1))
    if basis.size:
        floor = floor if basis.to_raw is None else floor @ abs(basis.to_raw)
        blocks = Memory([Block(_matrix(basis, raw), block.response)])
        kept = aliasing.independent(Loss(replace(likelihood, basis=basis), blocks), floor)
        basis = kept.likelihood.basis
    loss = replace(effects_alone, X=_working(basis, raw), bounds=basis.extent)
    probe = null_directions(unweighted, 1)[:, 0] if len(Z.groupings) > 1 else np.zeros(Z.size)
    return Centred(loss, replace(likelihood, basis=basis), raw, gamma, probe)


def _matrix(basis: WorkingBasis, raw: Array) -> DesignMatrix:
    return DesignMatrix.of_dense(basis, raw).with_basis(basis)


def _working(basis: WorkingBasis, raw: Array) -> Array:
    """Return the working columns that these raw ones make, one in each row."""
    return raw if basis.to_raw is None else _matrix(basis, raw).dot(np.eye(basis.size))


def _search(whole: JointLoss, control: FitControl) -> Search:
    """Run the solver, on ever fewer rows while it finds separated ones.

    The search ends at once if the effects alone separate some, as more columns may then be aliased.
    """
    slopes = len(whole.X)
    rows = np.ones(len(whole), bool)
    held = np.zeros(slopes, bool)
    search = Search(None, whole, rows, held, np.zeros((slopes, 0)), np.zeros(len(whole.extent)))
    for attempt in range(MAX_ROUNDS):
        loss = search.loss
        watched = loss.family.separable and attempt < MAX_ROUNDS - 1
        rules = replace(RULES, diverges=partial(separation.diverges, loss) if watched else None)
        start = search.run.theta if search.run else loss.start()
        run, on_edge = descend(loss, start, rules, control)
        if on_edge:
            raise DataError(
                f"With the {loss.family.link_name} link, some fitted values lie on the edge of "
                "their range, where fixed effects can't be absorbed. Use the family's default "
                "link, or write the effects as factor() terms."
            )
        search = replace(search, run=run.after(search.run) if search.run else run)
        if run.converged or not watched:
            break
        found = separation.find_direction(loss, [run.step, run.theta])
        if found is None:
            continue
        direction = np.zeros(len(whole.extent))
        direction[np.r_[~search.held, np.ones(whole.Z.size, bool)]] = found
        direction = separation.combined(whole, search.direction, direction)
        if not direction[:slopes].any():
            return replace(search, direction=direction)
        rows = ~separation.separated(whole, direction)
        rest = whole[rows]
        span, held = separation.unidentified(rest)
        search = Search(None, rest.on_slopes(~held), rows, held, span, direction)
        if not rows.any():
            break
    return search


def _conclude(
    centred: Centred, search: Search, drift: Array
) -> tuple[GlmLikelihood, Optimum, LevelEffects]:
    """Regress the columns on Z under the final weights, which gives the slopes' information."""
    loss = search.loss
    run = search.run
    if run:
        loss, run = with_best_shape(loss, run, RULES, RULES.tolerance)
    likelihood = replace(centred.likelihood, family=loss.family)
    basis = likelihood.basis
    free = Subspace.holding(np.zeros(basis.size), search.held)
    if run:
        slopes, alpha = np.split(run.theta, [len(loss.X)])
        w = loss.family.information(loss.eta(run.theta), loss.response)
        raw = centred.raw if search.rows.all() else centred.raw[:, search.rows]
        gamma, raw = regress(Elimination(loss.Z, w), raw, EXACT if search.span.size else FINAL)
        information = free.information(weighted_gram(_working(basis, raw), w))
        inverse = free.covariance(Cholesky(information).inverse())
        optimum = Optimum(free.point(slopes), run.value, inverse, run.converged, run.trace)
    else:
        alpha = np.zeros(loss.Z.size)
        gamma = np.zeros_like(centred.gamma)
        optimum = Optimum(free.origin, 0.0, np.zeros((basis.size, basis.size)), True, [0.0])
    if search.direction.any():
        gamma = _along_direction(basis, gamma, search.direction)
        likelihood = replace(likelihood, basis=replace(basis, rounding=max(basis.rounding, TIED)))
        optimum = replace(optimum, limit=_limit(likelihood, centred, search, gamma))
    a = alpha + optimum.theta @ _working(basis, gamma)
    return likelihood, optimum, LevelEffects(a, centred.gamma + gamma, drift, centred.probe)


def _along_direction(basis: WorkingBasis, gamma: Array, direction: Array) -> Array:
    """Return Γ, changed in the separated rows so that X̃δθ = Xδθ + Zδα holds there too."""
    theta, alpha = np.split(direction, [basis.size])
    raw = theta @ _working(basis, np.eye(len(gamma)))
    scaled = raw * basis.raw_extent[: len(raw)] ** 2
    return gamma - np.outer(scaled / (scaled @ raw), raw @ gamma + alpha)


def _limit(
    likelihood: GlmLikelihood, centred: Centred, search: Search, gamma: Array
) -> RecessionDirection:
    """Return the slopes' direction, with the signs that all separating directions agree on."""
    basis = likelihood.basis
    settled = centred.loss[~search.rows]
    raw = centred.raw[:, ~search.rows] - settled.Z.dot(gamma.T).T
    functionals = likelihood.coefficients(search.span)
    signs = separation.signs(
        search.loss, settled, search.span.T @ _working(basis, raw), functionals
    )
    return RecessionDirection(search.direction[: basis.size], search.span, signs)
