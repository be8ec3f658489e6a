"""Two least-squares problems that decide systems of linear inequalities."""

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array, Cholesky

RIDGES = (1e-1, 1e-3, 1e-5, 1e-7)
MAX_STEPS = 25
ENOUGH = 0.45  # of a shortfall; the direction then raises every row, which is all that is asked


def nonnegative_fit(matrix: Array, target: Array) -> Array:
    """Return the x ≥ 0 that brings matrix @ x nearest the target.

    Few columns take part in the answer, so it starts with the first ones, and takes in the others
    only where they would help.
    """
    shares = np.zeros(matrix.shape[1])
    batch = 2 * len(matrix) + 200
    working = np.arange(len(shares)) < batch
    while True:
        shares[working] = _nonnegative_fit(matrix[:, working], target)
        slopes = np.where(working, 0, matrix.T @ (target - matrix @ shares))
        helpful = np.flatnonzero(slopes > 1e-15)
        if not len(helpful):
            return shares
        working[helpful[np.argsort(-slopes[helpful])[:batch]]] = True


def _nonnegative_fit(matrix: Array, target: Array) -> Array:
    from scipy.optimize import lsq_linear, nnls

    shares = nnls(matrix, target, maxiter=30 * sum(matrix.shape))[0]
    slopes = matrix.T @ (target - matrix @ shares)
    if np.where(shares > 0, abs(slopes), slopes).max() < 1e-11 * (1 + shares.max()):
        return shares
    # SciPy's quick method can stop at a wrong point when columns are dependent, as ties make them.
    return lsq_linear(matrix, target, (0, np.inf), method="bvls", tol=1e-14).x.clip(0)


def hinge_fit(rows: sparse.csr_array, centre: Array) -> Array:
    """Look for the nearest d with rows @ d ≥ 1, by Newton's method on the squared shortfalls."""
    d = centre
    shortfall = 1 - rows @ d
    for ridge in RIDGES:
        for _ in range(MAX_STEPS):
            active = rows[shortfall > 0].toarray()
            descent = shortfall[shortfall > 0] @ active - ridge * (d - centre)
            step = Cholesky(active.T @ active + ridge * np.eye(len(d))).solve(descent)
            rise = rows @ step
            slope = ridge * ((d - centre) @ step)
            length = _best_length(shortfall, rise, slope, ridge * (step @ step))
            d = d + length * step
            shortfall -= length * rise
            if shortfall.max() < ENOUGH:
                return d
            if step @ step < 1e-4 * (d @ d):
                break
    return d


def _best_length(shortfall: Array, rise: Array, slope: float, curvature: float) -> float:
    """Find by bisection where the objective stops falling along a step."""
    low = 0.0
    high = 2.0
    for _ in range(20):
        t = (low + high) / 2
        falling = rise @ np.maximum(shortfall - t * rise, 0) > slope + t * curvature
        low, high = (t, high) if falling else (low, t)
    return high
