"""Answers found without glmlogit's own methods: linear programmes on explicit dummy matrices."""

import functools

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.optimize import linprog


def separated_margins(A):
    """Mark the rows of A that some d with A d ≥ 0 makes positive: maximise Σt, A d ≥ t, t ≤ 1."""
    m, p = A.shape
    bounds = [(None, None)] * p + [(0, 1)] * m
    found = linprog(
        np.r_[np.zeros(p), -np.ones(m)], np.c_[-A, np.eye(m)], np.zeros(m), bounds=bounds
    )
    return found.x[p:] > 0.5


def limit_signs(A, separated):
    """Return 0, ±1 or NaN for each coefficient, from its range over the cone inside a box."""
    free = null_space(A[~separated]) if (~separated).any() else np.eye(A.shape[1])
    signs = np.zeros(A.shape[1])
    for j in np.flatnonzero(abs(free).max(axis=1, initial=0) > 1e-9):
        unit = np.eye(A.shape[1])[j]
        falls, rises = (
            linprog(s * unit, -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-7 for s in (1, -1)
        )
        signs[j] = np.nan if rises and falls else 1 if rises else -1
    return signs


def independent(X):
    """Mark each column that is not a combination of the columns before it."""
    ranks = [np.linalg.matrix_rank(X[:, : j + 1]) for j in range(X.shape[1])]
    return np.diff([0, *ranks]) > 0


def random_table(rng):
    """Return a small frame with many ties, a right side, and its matrix built by hand."""
    n = int(rng.integers(4, 30))
    d = pd.DataFrame(
        {
            "x": rng.integers(-3, 4, n) if rng.random() < 0.6 else rng.normal(size=n).round(2),
            "z": rng.integers(0, 2, n) * rng.choice([1, 0.3]),
            "g": rng.permutation(np.resize(list("abc"), n)),
            "h": rng.permutation(np.resize(list("pq"), n)),
        }
    )
    one = np.ones(n)
    x, z, g, h = (d[name].to_numpy() for name in "xzgh")
    a, b, c = (g == level for level in "abc")
    q = h == "q"
    designs = {
        "x": [one, x],
        "x + z": [one, x, z],
        "g": [one, b, c],
        "x + g": [one, x, b, c],
        "g + h + z": [one, b, c, q, z],
        "g * h": [one, b, c, q, b & q, c & q],
        "x * g": [one, x, b, c, x * b, x * c],
        "x * z + h": [one, x, z, q, x * z],
        "0 + g + x": [a, b, c, x],
        "0 + x + z": [x, z],
    }
    terms = rng.choice(list(designs))
    return d, terms, np.array(designs[terms], float).T


@functools.cache
def random_case(seed):
    """Return a model's name, formula, data and options, and its margins with the row of each."""
    rng = np.random.default_rng(seed)
    d, terms, X = random_table(rng)
    kind = rng.choice(["binary", "binary", "grouped", "poisson", "log", "multinomial", "ordinal"])
    if kind == "ordinal" and terms.startswith("0"):
        kind = "multinomial"
    eta, kept = X @ rng.normal(size=X.shape[1]) * rng.choice([0.5, 2, 6]), independent(X)
    X, rows = X[:, kept], np.arange(len(d))
    if kind in ("multinomial", "ordinal"):
        noisy = eta + rng.logistic(size=len(d))
        y = d["y"] = pd.qcut(noisy, 3, labels=False)
        classes = np.eye(3)[:, 1:]
        if kind == "multinomial":
            pairs = [(i, k) for i in rows for k in range(3) if k != y[i]]
            A = [np.kron(classes[y[i]] - classes[k], X[i]) for i, k in pairs]
            kept = np.tile(kept, 2)
        else:
            pairs = [(i, k) for i in rows for k in (y[i] - 1, y[i]) if 0 <= k < 2]
            A = [np.r_[-X[i, 1:], np.eye(2)[k]] * (1 if k == y[i] else -1) for i, k in pairs]
            kept = np.r_[kept[1:], True, True]
        return kind, f"y ~ {terms}", d, {}, np.array(A), np.array(pairs)[:, 0], kept
    d["n"] = rng.integers(1, 4, len(d)) if kind == "grouped" else 1
    d["y"] = rng.binomial(d.n, 1 / (1 + np.exp(-eta)))
    options = {"link": rng.choice(["logit", "probit", "cloglog", "cauchit"]), "trials": "n"}
    falls = d.y < d.n
    if kind == "binary":
        del options["trials"]
    if kind in ("poisson", "log"):
        options = {"family": "poisson"} if kind == "poisson" else {"link": "log"}
        falls = rows >= 0
    A = np.vstack([X[d.y > 0], -X[falls]])
    return "glm", f"y ~ {terms}", d, options, A, np.r_[rows[d.y > 0], rows[falls]], kept
