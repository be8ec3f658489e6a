"""Products of dense columns, each by the route that BLAS runs fastest for its shape."""

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array

DENSE_SHARE = 0.1  # of a matrix's entries; with more that are not 0, dense products are quicker
NARROW = 32  # up to this many columns, many small products beat one symmetric product
SHORT = 256  # rows in one small product
SMALL_PRODUCT = 1_000_000  # multiplications, up to which OpenBLAS copies nothing
MIN_RESULTS = 512  # with fewer, numpy keeps the interpreter's lock through a product
CACHED = 175_000  # numbers that are weighted at a time, so that they are still in cache when used


def weighted_gram(columns: Array, w: Array, weighted: Array | None = None) -> Array:
    """Return columns·diag(w)·columnsᵀ. `weighted` is columns·diag(w), if that is at hand."""
    symmetric = len(columns) > NARROW and w.min(initial=0) >= 0
    if weighted is not None and not symmetric:
        return cross_products(weighted, columns)
    if columns.size <= NARROW * SHORT:
        return (columns * w) @ columns.T
    gram = np.zeros((len(columns),) * 2)
    w = np.sqrt(w) if symmetric else w
    step = SHORT * max(CACHED // (SHORT * len(columns)), 16)
    room = np.empty((len(columns), min(step, len(w))))
    for start in range(0, len(w), step):
        rows = columns[:, start : start + step]
        scaled = np.multiply(rows, w[start : start + step], out=room[:, : rows.shape[1]])
        gram += scaled @ scaled.T if symmetric else cross_products(scaled, rows)
    return gram


def quadratic_forms(matrix: Array, columns: Array) -> Array:
    """Return xᵀAx for each row x of the data. A is symmetric, so its upper blocks are enough."""
    upper = np.triu(matrix) + np.triu(matrix, 1)
    total = np.zeros(columns.shape[1])
    step = max(NARROW, len(matrix) // 8)
    for start in range(0, len(matrix), step):
        band = slice(start, start + step)
        total += np.einsum("ij,ij->j", upper[band, start:] @ columns[start:], columns[band])
    return total


def combinations(slopes: Array, columns: Array) -> Array:
    """Return slopes @ columns, in pieces small enough for BLAS's quicker routine."""
    if slopes.ndim == 1 or not 0 < slopes.size <= NARROW**2:
        return slopes @ columns
    result = np.empty((len(slopes), columns.shape[1]))
    step = SMALL_PRODUCT // slopes.size
    for start in range(0, columns.shape[1], step):
        np.matmul(slopes, columns[:, start : start + step], out=result[:, start : start + step])
    return result


def cross_products(left: Array, right: Array) -> Array:
    """Return left @ rightᵀ. BLAS is slow on a few long rows, so those are cut into short ones."""
    if left.ndim == 1:
        return cross_products(left[None], right)[0] if right.size > CACHED else right @ left
    n = right.shape[1]
    size = len(left) * len(right)
    if size > NARROW**2 or size * n < SMALL_PRODUCT // 4 or n < SHORT:
        return left @ right.T
    length = max(SHORT, n // (MIN_RESULTS // size + 1)) if len(left) == 1 else SHORT
    chunks = n // length
    whole = n - n % length
    a = left[:, :whole].reshape(-1, chunks, length).transpose(1, 0, 2)
    b = right[:, :whole].reshape(-1, chunks, length).transpose(1, 2, 0)
    products = np.add.reduce(a @ b)
    return products + left[:, whole:] @ right[:, whole:].T if whole < n else products


def crossproduct(scores: sparse.csr_array, weights: Array | None = None) -> Array:
    """Return SᵀS, or SᵀWS with a weight for each row."""
    if scores.nnz < DENSE_SHARE * scores.shape[0] * scores.shape[1]:
        weighted = scores if weights is None else sparse.diags_array(weights) @ scores
        return (scores.T @ weighted).toarray()
    dense = scores.toarray()
    return dense.T @ (dense if weights is None else dense * weights[:, None])
