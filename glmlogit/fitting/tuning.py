"""Choosing a penalty's λ by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import CACHED
from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns
from glmlogit.data.parts import BLOCK_ROWS
from glmlogit.design.blocks import Block, join, merge
from glmlogit.design.prepare import FitData
from glmlogit.errors import DataWarning
from glmlogit.fitting.boundary import with_barrier
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.folds import split
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.shrinkage.base import BARRIER, shrinkage_of, with_strength

FOLDS = 5
SEED = 0
MAX_EXTENSION = 8  # further penalties to try past an end of the grid
HOPELESS = 1.5  # a held-out loss this many times the best ends the search


@dataclass(frozen=True)
class PenaltySearch:
    """The loss at the best λ, a control that starts from the folds' fits, and the table of all."""

    loss: Loss
    control: FitControl
    table: dict[str, list[float]]
    notes: list[Warning]


def choose_penalty(prepared: FitData, given: Loss, control: FitControl) -> PenaltySearch:
    loss = with_barrier(given, BARRIER)
    likelihood = loss.likelihood
    training, held = _fold_blocks(prepared)
    shrinkage = shrinkage_of(loss)
    grid = shrinkage.grid(loss, control)
    folds = [replace(loss, blocks=blocks) for blocks in training]
    path = shrinkage.path(folds, control, share=1 - 1 / FOLDS)
    size = likelihood.family.total_weight(likelihood.totals) / FOLDS
    losses: dict[float, list[float]] = {}
    starts: dict[float, list[Array]] = {}

    def evaluate(penalty: float) -> None:
        thetas = path.at(penalty)
        scorers = (partial(likelihood.loss, theta=theta) for theta in thetas)
        losses[penalty] = [
            rows.total(score) / size for rows, score in zip(held, scorers, strict=True)
        ]
        starts[penalty] = thetas

    def best() -> float:
        return min(losses, key=lambda penalty: sum(losses[penalty]))

    for penalty in tracked(grid.tolist(), "Choosing the penalty", control.progress):
        evaluate(penalty)
        if sum(losses[penalty]) > HOPELESS * sum(losses[best()]) > 0:
            break
    for _ in range(MAX_EXTENSION):
        if min(losses) < best() and (best() < max(losses) or shrinkage.grid_starts_at_null):
            break
        evaluate(best() * float(grid[0] / grid[1]) ** (1 if best() == max(losses) else -1))
    penalties = sorted(losses, reverse=True)
    by_fold = np.array([losses[penalty] for penalty in penalties])
    table = {
        "penalty": penalties,
        "log_loss": by_fold.mean(axis=1).tolist(),
        "std_error": (by_fold.std(axis=1, ddof=1) / FOLDS**0.5).tolist(),
    }
    chosen = _within_one_error(table) if shrinkage.rule == "cv1se" else best()
    return PenaltySearch(
        with_strength(given, chosen),
        path.handing_over(control, chosen, starts[chosen]),
        table,
        _edge_warnings(chosen, penalties) if chosen == best() else [],
    )


def _within_one_error(table: dict[str, list[float]]) -> float:
    """Return the largest λ whose held-out loss is within a standard error of the least."""
    least, error = min(zip(table["log_loss"], table["std_error"], strict=True))
    pairs = zip(table["penalty"], table["log_loss"], strict=True)
    return max(penalty for penalty, loss in pairs if not loss > least + error)


def _fold_blocks(prepared: FitData) -> tuple[list[Source[Block]], list[Source[Block]]]:
    """Return each fold's training rows, and its held-out rows."""
    recipe = prepared.recipe
    tables = prepared.rows.tables
    folds = split(recipe, tables, prepared.row_counts.rows, FOLDS, SEED)

    def blocks(choose: Callable[[int, Columns], Columns]) -> list[Source[Block]]:
        encode = partial(recipe.block, prepared.basis)
        return [tables.view(partial(choose, k)).view(encode) for k in range(FOLDS)]

    if not tables.resident:
        return blocks(folds.training), blocks(folds.held_out)
    parts = list(zip(prepared.rows.blocks.gathered(), folds.of_part.values(), strict=True))
    held = [_regrouped([block[fold == k] for block, fold in parts]) for k in range(FOLDS)]
    # Training sets share the held-out blocks, and so take no more room, unless all are small.
    training = [[block for other in held if other is not own for block in other] for own in held]
    if prepared.row_counts.rows * len(parts[0][0].X.dense) < CACHED:
        training = [[join(rest)] for rest in training]
    return [Memory(rest) for rest in training], [Memory(own) for own in held]


def _regrouped(fold: list[Block]) -> list[Block]:
    """A training set has several folds for threads to share, so a short fold can be one block."""
    return [join(fold)] if sum(map(len, fold)) <= BLOCK_ROWS else merge(fold)


def _edge_warnings(best: float, penalties: list[float]) -> list[Warning]:
    if best == penalties[0]:
        reason = (
            "largest that was tried: the terms predict held-out rows no better than the null model"
        )
    elif best == penalties[-1]:
        reason = "smallest that was tried: shrinking doesn't improve predictions for held-out rows"
    else:
        return []
    return [
        DataWarning(
            f"Cross-validation chose penalty={best:.3g}, at the edge of its search. "
            f"It is the {reason}."
        )
    ]
