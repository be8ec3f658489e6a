"""Finding rows that provably are not separated.

A run that converged on well-conditioned information proves it of all rows. Its last Newton step δ
gives positive numbers (each row's score minus its weight times xδ) under which the signed rows add
up to zero, and by Stiemke's lemma no direction then separates them.

Otherwise the rows that the steps drive outwards are set aside until the rest converge. A poor
guess costs time, but never changes the answer.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import (
    LOST_PIVOT,
    Array,
    Cholesky,
    Subspace,
    independent_columns,
    null_basis,
)
from glmlogit.design.blocks import Block
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss, Restricted
from glmlogit.fitting.solver import SolverResult, StoppingRules
from glmlogit.likelihoods.separable import SeparableLikelihood, separable

MAX_GUESSES = 8


@dataclass(frozen=True)
class OverlappingRows:
    """Rows known to overlap, the directions that they don't identify, and their fit, if made."""

    loss: Loss
    null: Array
    subspace: Subspace | None = None
    run: SolverResult | None = None


def diverges(loss: Loss, step: Array) -> bool:
    """Return whether a step raises some margins and hardly lowers any."""
    lowest, highest = _margin_range(loss, step)
    return highest > 0.01 and lowest > -0.05 * min(highest, 1)


def _diverges_within(loss: Loss, subspace: Subspace, move: Array) -> bool:
    return diverges(loss, subspace.direction(move))


def _margin_range(loss: Loss, step: Array) -> tuple[float, float]:
    def of_block(block: Block) -> list[tuple[float, float]]:
        margins = separable(loss.likelihood).margins(block, step)
        return [(margins.min(initial=0), margins.max(initial=0))]

    lowest, highest = zip(*loss.blocks.total(of_block), strict=True)
    return min(lowest), max(highest)


def overlapping_rows(
    loss: Loss, run: SolverResult, rules: StoppingRules, control: FitControl
) -> OverlappingRows:
    """Return rows that provably aren't separated: as many as the run's steps suggest."""
    likelihood = separable(loss.likelihood)
    nothing = OverlappingRows(loss, np.eye(likelihood.size))
    if likelihood.only_zeros_separate:
        rest = replace(loss, blocks=loss.blocks.view(lambda block: block[block.response.y > 0]))
        null = null_space(rest)[0]
        return OverlappingRows(rest, null) if _unmoved(rest, null) else nothing
    rest = loss
    theta = run.theta
    step = run.step
    for _ in range(MAX_GUESSES):
        lowest, highest = _margin_range(rest, step)
        if not highest > 0:
            break
        # Rises much above the largest fall are not noise. Failing those, take the largest rises.
        threshold = np.clip(-4 * lowest, 1e-6 * highest, highest / 2)
        rest = replace(
            rest, blocks=rest.blocks.transform(partial(_set_aside, likelihood, step, threshold))
        )
        null, held = null_space(rest)
        subspace = Subspace.holding(theta, held)
        watched = replace(rules, diverges=partial(_diverges_within, rest, subspace))
        run = control.minimise(Restricted(rest, subspace), theta[subspace.free], watched)
        theta = subspace.point(run.theta)
        step = subspace.direction(run.step)
        if run.converged:
            return OverlappingRows(rest, null, subspace, run) if _unmoved(rest, null) else nothing
    return nothing


def _set_aside(
    likelihood: SeparableLikelihood, step: Array, threshold: float, block: Block
) -> Block:
    return likelihood.with_infinite_margins(block, likelihood.margins(block, step) > threshold)


def null_space(loss: Loss) -> tuple[Array, Array]:
    """Return the directions that these rows don't identify, and a coordinate to hold for each."""
    likelihood = separable(loss.likelihood)
    gram = likelihood.margin_gram(loss.blocks)
    rounding = likelihood.basis.rounding
    squares = np.maximum(gram.diagonal(), 0)
    noise = (1e-2 * rounding * likelihood.extent) ** 2 * loss.blocks.total(len)
    keep = independent_columns(gram, np.maximum(LOST_PIVOT * squares, noise))
    null = null_basis(gram, keep)
    norms = np.sqrt(squares)
    # Most entries are really 0 or ±1, and making them so keeps unrelated levels apart. Their
    # error comes from rounding in the Gram matrix, and in any columns that were mixed.
    inverse = Cholesky(gram[np.ix_(keep, keep)]).inverse()
    error = np.zeros_like(null)
    mixed = np.resize(likelihood.basis.mixed, len(gram))
    error[keep] = 1e-14 * np.outer(abs(inverse) @ norms[keep], norms @ abs(null))
    error[keep] += rounding * np.outer(np.sqrt(inverse.diagonal()), (norms * mixed) @ abs(null))
    is_whole = abs(null - null.round()) <= np.minimum(error, 1e-9)
    null = np.where(is_whole, null.round(), null)
    return np.where(abs(null) <= error, 0, null), ~keep


def _unmoved(loss: Loss, null: Array) -> bool:
    """Return whether these directions really leave every margin of the loss's rows as it is."""
    likelihood = separable(loss.likelihood)
    probe = likelihood.blend(null)
    return not (null.size and loss.blocks.total(lambda b: likelihood.moves(b, probe).any()))
