"""Large fits form the information once, and lose no digits by it."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.design.matrix import DesignMatrix
from glmlogit.fitting import control

ROWS = 40_000


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    group = rng.choice(list("abcdef"), ROWS, p=[0.4, 0.3, 0.2, 0.09, 0.009, 0.001])
    mu = np.exp(0.5 + 0.4 * x + 0.5 * (group == "b"))
    return pd.DataFrame(
        {
            "x": x,
            "twin": x + 1e-2 * rng.normal(size=ROWS),
            "group": group,
            "amount": mu * rng.lognormal(0, 1.5, ROWS),
            "visits": rng.negative_binomial(2, 2 / (2 + mu)),
            "event": rng.random(ROWS) < mu / (1 + mu),
        }
    )


def test_least_squares_forms_its_information_once(data, monkeypatch):
    rows = []
    gram = DesignMatrix.gram
    monkeypatch.setattr(DesignMatrix, "gram", lambda X, w: rows.append(len(X)) or gram(X, w))
    fit = gl.glm("amount ~ x + twin + group", data, "gaussian")
    assert sum(rows) == ROWS

    dummies = pd.get_dummies(data["group"], drop_first=True, dtype=float)
    X = np.c_[np.ones(ROWS), data[["x", "twin"]], dummies]
    coef, (squares,), *_ = np.linalg.lstsq(X, data["amount"], rcond=None)
    errors = np.linalg.norm(np.linalg.pinv(X), axis=1) * np.sqrt(squares / (ROWS - len(coef)))
    np.testing.assert_allclose(fit.coef, coef, rtol=1e-9)
    np.testing.assert_allclose(fit.se, errors, rtol=1e-9)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("amount", {"family": "gamma", "link": "log"}),
        ("visits", {"family": "tweedie", "power": 1.5}),
        ("visits", {"family": "negative_binomial", "theta": 2}),
        ("event", {"link": "probit"}),
        ("event", {"link": "cloglog"}),
    ],
)
def test_earlier_information_gives_newtons_answer(data, monkeypatch, outcome, options):
    quick = gl.glm(f"{outcome} ~ x + group", data, **options)
    monkeypatch.setattr(control, "MIN_ROWS_FOR_PILOT", np.inf)
    newton = gl.glm(f"{outcome} ~ x + group", data, **options)
    np.testing.assert_allclose(quick.coef, newton.coef, rtol=0, atol=1e-9)
    np.testing.assert_allclose(quick.se, newton.se, rtol=1e-9)
