"""Means, slopes, pairs and tests of each kind of fit, against tests/reference/grid.R."""

import functools
import json
from pathlib import Path

import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly

REFERENCE = Path(__file__).parents[1] / "reference"
D = pd.read_csv(REFERENCE / "designs.csv")
R = json.loads((REFERENCE / "grid.json").read_text())

RATES = {"family": "poisson", "exposure": "k"}
DESIGN = gl.Survey(weights="w", cluster="psu", strata="stratum")
CALLS = {
    "gamma": (gl.glm, "cost ~ x + g", {"family": "gamma", "weights": "k"}),
    "inverse gaussian HC3": (
        gl.glm,
        "cost ~ x + g",
        {"family": "inverse_gaussian", "link": "log", "vcov": "HC3"},
    ),
    "tweedie clustered": (
        gl.glm,
        "visits ~ x + g",
        {**RATES, "family": "tweedie", "power": 1.5, "cluster": "id"},
    ),
    "negative binomial": (gl.glm, "visits ~ x + g", {**RATES, "family": "negative_binomial"}),
    "survey domain": (gl.glm, "y ~ x + g", {"survey": DESIGN, "subset": "k > 2"}),
    "gee": (gl.glm, "visits ~ x + g", {**RATES, "cluster": "id", "correlation": "exchangeable"}),
    "absorbed": (gl.glm, "visits ~ x + g | id", RATES),
    "conditional": (gl.conditional, "y ~ x + g", {"strata": "id"}),
    "mixed trials": (gl.mixed, "s ~ x + g + (1 | id)", {"trials": "k", "points": 1}),
    "mixed weighted rates": (
        gl.mixed,
        "visits ~ x + g + (1 | id)",
        {**RATES, "weights": "psu", "points": 1},
    ),
    "ordinal": (gl.ordinal, "grade ~ x + g", {}),
    "multinomial": (gl.multinomial, "grade ~ x + g", {"weights": "k"}),
}
METHODS = {
    "test": lambda f: [f.wald_test("g").p_value],
    "pairs": lambda f: f.pairwise("g").p_value,
    "means": lambda f: f.marginal_means("g")[["estimate", "std_error"]],
    "slope": lambda f: f.marginal_effects("x")[["estimate", "std_error"]],
}


@functools.cache
def fitted(name):
    model, formula, options = CALLS[name]
    return quietly(model, formula, D, **options)


@pytest.mark.parametrize("name, method", [(name, method) for name in CALLS for method in R[name]])
def test_it_gives_the_numbers_of_r(name, method):
    """Some of R's packages find the information by differences, which limits the digits."""
    close(METHODS[method](fitted(name)), R[name][method], rtol=2e-4)
