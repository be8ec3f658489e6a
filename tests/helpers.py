"""A clean frame, and comparisons of fits."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit


def sample(n=300, seed=0):
    """Return numbers x and age, factors g and h, a count k, a cluster site, and outcomes."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "age": rng.integers(20, 80, n),
            "g": rng.choice(["a", "b", "c"], n),
            "h": rng.choice(["no", "yes"], n),
            "k": rng.integers(1, 5, n),
            "site": rng.integers(0, 30, n),
        }
    )
    eta = -1.2 + 0.7 * d.x + 0.02 * d.age - 0.6 * (d.g == "b") + 0.4 * (d.h == "yes")
    latent = eta + rng.logistic(size=n)
    return d.assign(
        y=(latent > 0).astype(int),
        grade=np.digitize(latent, [-1, 0.8]),
        s=rng.binomial(d.k, expit(eta)),
        visits=rng.poisson(np.exp(0.5 + eta / 2)),
    )


def close(got, want, rtol=1e-7, atol=1e-9):
    got, want = np.asarray(got, float), np.asarray(want, float)
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)


def same_fit(a, b, rtol=1e-7):
    close(a.coef, b.coef, rtol)
    close(a.se, b.se, rtol)


def quietly(function, *args, **options):
    """Call a function whose own warnings another test checks. numpy's are still errors."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return function(*args, **options)


def study(n=400):
    """Return rows with missing ages, a column `rare` that separates, and overdispersed visits."""
    rng = np.random.default_rng(1)
    x, row = rng.normal(size=n), np.arange(n)
    return pd.DataFrame(
        {
            "y": 1 * ((rng.logistic(size=n) < x) | (row < 7)),
            "x": x,
            "age": np.where(row >= n - 5, np.nan, rng.integers(20, 80, n)),
            "g": rng.choice(list("abc"), n),
            "rare": 1 * (row < 7),
            "site": row % 25,
            "visits": rng.negative_binomial(1, 0.2, n),
        }
    )


def words(table):
    """Return the printed table without its line breaks and padding."""
    return " ".join(str(table).split())
