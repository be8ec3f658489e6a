"""Dropping collinear columns, and making nearly collinear ones safe for the normal equations.

Cholesky's pivots show which columns are nearly explained by earlier ones, but not whether what is
left is real. So each such column's residual is computed from the rows, as Gram–Schmidt would. A
residual at rounding level means an aliased column. Any other takes the column's place, which
gives the accuracy of QR without building the design.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from glmlogit.compute.linalg import (
    WEAK_PIVOT,
    Array,
    Cholesky,
    generic_weights,
    independent_columns,
)
from glmlogit.compute.sums import Source
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError
from glmlogit.fitting.objectives import Loss

Recode = Callable[[Array], Array]

ALIASED = 1e-11  # R's bound on a residual, relative to its (here centred) column
ALIASED_UNCENTRED = 1e-13  # t beside t / 86400 differs by rounding of the uncentred values
ROUNDING = 2e-15  # relative to all the columns that were combined
MAX_ROUNDS = 40
MAX_WEIGHT_RATIO = 1e10  # rounding in the heavy rows moves η by about 1e-17 times the ratio


def without_aliased(loss: Loss) -> Loss:
    """Return the loss on independent, well-conditioned columns: itself, if it has them."""
    given = loss
    loss = _orthogonalised(loss, levels_first=False)
    plain = given.likelihood.basis
    basis = loss.likelihood.basis
    has_mixed_levels = (basis.mixed & _factor_columns(basis)).any()
    if not (has_mixed_levels or is_uncentred(plain)):
        return loss
    # The formula's order has chosen what to drop. But a level that stays a plain indicator keeps
    # its separating direction exact, so mix the numbers instead.
    kept = np.delete(np.arange(plain.size), basis.aliased)
    to_raw = _or_identity(plain.to_raw, plain.size)[:, kept]
    to_model = _to_model(plain)[:, kept]
    plain = replace(plain, to_raw=to_raw, to_model=to_model, aliased=basis.aliased, null=basis.null)
    if centred := _centred(given.with_basis(plain)):
        return centred
    if has_mixed_levels:
        return _orthogonalised(given.with_basis(plain), levels_first=True)
    return loss


def independent(loss: Loss, errors: Array) -> Loss:
    """Return the loss on independent columns, when each model column has an error of this norm."""
    return _orthogonalised(loss, levels_first=False, errors=errors)


def is_uncentred(basis: WorkingBasis) -> bool:
    """Return whether the design has numeric columns that are uncentred for want of an intercept."""
    return bool(len(basis.centre)) and not (basis.layout.intercept or basis.mixes)


def _centred(loss: Loss) -> Loss | None:
    """Return the loss on centred columns, if others add up to a constant, as in 0 + g + x.

    The columns must be independent. Each number x becomes x − mean(x) · Xc, where Xc = 1.
    """
    basis = loss.likelihood.basis
    if not is_uncentred(basis):
        return None
    gram = _gram(loss.blocks, _ones)
    rows = loss.blocks.total(len)
    means = loss.blocks.total(lambda block: block.X.tdot(_ones(block))) / rows
    far = 2 * means**2 > gram.diagonal() / rows  # the mean is over a standard deviation from 0
    constant = _constant(loss, gram, means * rows)
    if constant is None:
        return None
    columns = np.flatnonzero(far & (constant == 0) & ~_factor_columns(basis))
    if not len(columns):
        return None
    combinations = np.eye(basis.size)[:, columns] - np.outer(constant, means[columns])
    extents = _measure(loss, combinations, np.zeros(len(columns)))[1]
    centred = _replaced(basis, columns, combinations, extents)
    # Rounding is then measured against the centred columns, as it is with an intercept.
    entering = replace(centred, to_model=basis.to_model)
    better = _orthogonalised(loss.with_basis(entering), levels_first=True)
    final = better.likelihood.basis
    if final.size < basis.size:
        return None
    to_model = _to_model(centred) @ (_to_model(basis).T @ _to_model(final))
    return better.with_basis(replace(final, to_model=sparse.csc_array(to_model)))


def _constant(loss: Loss, gram: Array, sums: Array) -> Array | None:
    """Return the c for which Xc = 1, if there is one. Regressing 1 on X finds it."""
    # Levels and indicators come first, so that the ill-conditioned numbers need not take part.
    extent = loss.likelihood.basis.extent
    two_valued = abs(gram.diagonal() - extent * abs(sums)) <= 1e-9 * gram.diagonal()
    for candidates in two_valued | _factor_columns(loss.likelihood.basis), np.ones(len(gram), bool):
        constant = np.zeros(len(gram))
        factor = Cholesky(gram[np.ix_(candidates, candidates)])
        constant[candidates] = factor.solve(sums[candidates])
        exact = abs(constant - constant.round()) * extent < 1e-9
        constant = np.where(exact, constant.round(), constant)
        if all(loss.blocks.map(partial(_is_one, constant))):
            return constant
    return None


def _is_one(constant: Array, block: Block) -> bool:
    return bool((abs(block.X.dot(constant) - 1) < 1e-14).all())


def check_weights(loss: Loss) -> None:
    """Refuse weights so uneven that rounding in the heavy rows swamps what only light ones show."""

    def weights(block: Block) -> Array:
        return block.response.weighted(_ones(block))

    ranges = loss.blocks.total(
        lambda block: [(weights(block).min(initial=np.inf), weights(block).max(initial=0))]
    )
    lightest = np.min(ranges, axis=0)[0]
    heaviest = np.max(ranges, axis=0)[1]
    if heaviest <= MAX_WEIGHT_RATIO * lightest:
        return
    # The eigenvalues of (XᵀWX)⁻¹XᵀX are 1/w for the rows that each direction rests on.
    unweighted = _gram(loss.blocks, _ones)
    inverses = Cholesky(_gram(loss.blocks, weights)).solve(unweighted).diagonal()
    if heaviest * inverses.mean() > MAX_WEIGHT_RATIO:
        raise DataError(
            f"The weights run from {lightest:.3g} to {heaviest:.3g}, and some coefficients rest "
            "only on the light rows, where rounding would swamp them. Trim the weights to within "
            "a factor of 1e10, or fit those rows apart."
        )


def _factor_columns(design: WorkingBasis) -> Array:
    """Mark the working columns that belong to the intercept, or to terms of factors alone."""
    layout = design.layout
    raw = np.zeros(layout.size + 1)
    for piece in layout.pieces:
        raw[piece.columns] = piece.multiplier is None
    raw[0] += layout.intercept
    model = raw[:-1] if layout.contrasts is None else raw[:-1] @ abs(layout.contrasts)
    return np.delete(model > 0, design.aliased)


def _orthogonalised(loss: Loss, levels_first: bool, errors: Array | float = 0.0) -> Loss:
    """Return the loss with each weak column dropped, or replaced by its residual on the others."""
    basis = loss.likelihood.basis
    gram = _gram(loss.blocks, _ones)
    rows = loss.blocks.total(len)
    centred = np.zeros(basis.size + len(basis.aliased))
    centred[np.delete(np.arange(len(centred)), basis.aliased)] = np.sqrt(gram.diagonal())
    uncentred = centred.copy()
    uncentred[basis.layout.dense_model] += abs(basis.centre) * rows**0.5
    # A residual with a norm under its floor is rounding, and its column is aliased.
    own_floor = np.maximum(ALIASED * centred, ALIASED_UNCENTRED * uncentred) + errors
    for _ in range(MAX_ROUNDS):
        basis = loss.likelihood.basis
        columns = np.delete(np.arange(len(centred)), basis.aliased)
        floor = own_floor[columns]
        order = np.argsort(~_factor_columns(basis) & levels_first, kind="stable")
        least = np.maximum(WEAK_PIVOT * gram.diagonal(), floor**2)
        weak, combinations = _residuals(gram[np.ix_(order, order)], least[order])
        weak = order[weak]
        combinations = combinations[np.argsort(order)]
        if not len(weak):
            break
        in_model = _to_model(basis) @ combinations
        floor = np.maximum(floor[weak], (ROUNDING * uncentred + errors) @ abs(in_model))
        norms, extents = _measure(loss, combinations, floor)
        real = norms > floor
        # A residual that is much smaller than its terms has lost digits, so ties are wider.
        growth = (centred @ abs(in_model))[real] / norms[real]
        rounding = min(max(basis.rounding, 1e-14 * growth.max(initial=0)), 1e-5)
        basis = _replaced(basis, weak[real], combinations[:, real], extents[real])
        basis = _dropped(basis, weak[~real], columns[weak[~real]], in_model[:, ~real], centred)
        loss = loss.with_basis(replace(basis, rounding=rounding))
        if not real.any():
            break
        gram = _gram(loss.blocks, _ones)
    return loss


def reweighted(
    whole: Loss, rows: Loss, theta: Array, held: Array
) -> tuple[WorkingBasis, Recode] | None:
    """Return columns that are well-conditioned under the weights of `rows` at θ, if these are not.

    The function that comes with them maps θ to the new columns. Those `held` stay out of it.
    """
    gram = _gram(rows.blocks, partial(rows.likelihood.working_weights, theta=theta))
    gram[held] = 0
    gram[:, held] = 0
    gram[held, held] = 1
    weak, combinations = _residuals(gram, WEAK_PIVOT * gram.diagonal())
    if not len(weak):
        return None

    def recode(old: Array) -> Array:
        new = old.copy()
        equations = rows.likelihood.equations
        for slopes in np.split(new[: len(gram) * equations], equations):
            kept = slopes[weak]
            slopes -= combinations @ kept
            slopes[weak] = kept
        return new

    extents = _measure(whole, combinations, np.zeros(len(weak)))[1]
    return _replaced(whole.likelihood.basis, weak, combinations, extents), recode


def _ones(block: Block) -> Array:
    return np.ones(len(block))


def _gram(blocks: Source[Block], weights: Callable[[Block], Array]) -> Array:
    return blocks.total(lambda block: block.X.gram(weights(block))).matrix()


def _residuals(gram: Array, floor: Array) -> tuple[Array, Array]:
    """Return the weak columns, and each one minus its regression on the strong ones before it."""
    keep = independent_columns(gram, floor)
    strong = np.flatnonzero(keep)
    weak = np.flatnonzero(~keep)
    combinations = np.zeros((len(gram), len(weak)))
    combinations[weak] = np.eye(len(weak))
    if len(weak) and len(strong):
        lower = cholesky(gram[np.ix_(strong, strong)], lower=True)
        projections = solve_triangular(lower, gram[np.ix_(strong, weak)], lower=True)
        combinations[strong] = -solve_triangular(lower.T, projections * (strong[:, None] < weak))
    return weak, combinations


def _measure(loss: Loss, combinations: Array, floor: Array) -> tuple[Array, Array]:
    """Return the norm and the largest absolute value of each combination of the columns."""

    def measured(chosen: Array) -> tuple[Array, Array]:
        def of_block(block: Block) -> list[list[tuple[Array, Array]]]:
            values = map(block.X.dot, chosen.T)
            return [[(x @ x, abs(x).max(initial=0)) for x in values]]

        squares, largest = np.array(loss.blocks.total(of_block)).transpose(2, 0, 1)
        return np.sqrt(squares.sum(axis=0)), largest.max(axis=0)

    # Nested factors alias hundreds of columns. One blend of them shows that all are at once.
    blend = generic_weights(len(floor)) / np.maximum(floor, 1e-140)
    if len(floor) > 2 and measured(combinations @ blend[:, None])[0] < 1:
        return np.zeros(len(floor)), np.zeros(len(floor))
    return measured(combinations)


def _or_identity(matrix: sparse.csc_array | None, size: int) -> sparse.csc_array:
    return sparse.eye_array(size, format="csc") if matrix is None else matrix


def _to_model(basis: WorkingBasis) -> sparse.csc_array:
    return _or_identity(basis.to_model, basis.size)


def _replaced(
    basis: WorkingBasis, columns: Array, combinations: Array, extents: Array
) -> WorkingBasis:
    """Return the design with these working columns replaced by combinations, stored as dense."""
    to_raw = _or_identity(basis.to_raw, basis.size)
    order = np.arange(basis.size)
    order[columns] = basis.size + np.arange(len(columns))
    to_model = sparse.hstack(
        [_to_model(basis), sparse.csc_array(_to_model(basis) @ combinations)], "csc"
    )
    extended = sparse.block_diag([to_raw, sparse.eye_array(len(columns))])
    mix = (to_raw @ combinations).T
    return replace(
        basis,
        raw_extent=np.r_[basis.raw_extent, extents],
        to_raw=sparse.csc_array(extended)[:, order],
        to_model=sparse.csc_array(to_model)[:, order],
        mixes=(*basis.mixes, mix) if len(columns) else basis.mixes,
    )


def _dropped(
    basis: WorkingBasis, working: Array, model: Array, null: Array, norms: Array
) -> WorkingBasis:
    """Return the design without these columns, and with a record of what cancels each."""
    assert basis.to_raw is not None and basis.to_model is not None
    negligible = abs(null) * norms[:, None] < 1e-9 * norms[model]
    cancelling = sparse.csc_array(np.where(negligible, 0, null))
    kept = np.delete(np.arange(basis.size), working)
    return replace(
        basis,
        to_raw=basis.to_raw[:, kept],
        to_model=basis.to_model[:, kept],
        aliased=np.r_[basis.aliased, model],
        null=cancelling if basis.null is None else sparse.hstack([basis.null, cancelling], "csc"),
    )
