"""An ensemble is its binary fits."""

import pytest

import glmlogit as gl
from tests.helpers import close, quietly


def test_one_vs_rest_and_one_vs_one_are_their_binary_fits():
    iris = gl.load_dataset("iris")
    rest, pairs = (
        model("species ~ .", iris, penalty=2) for model in (gl.one_vs_rest, gl.one_vs_one)
    )
    close(
        rest.models["virginica"].coef, gl.glm("I(species == 'virginica') ~ .", iris, penalty=2).coef
    )
    alone = gl.glm("species ~ .", iris[50:], event="virginica", penalty=2)
    close(pairs.models["versicolor", "virginica"].coef, alone.coef)
    assert rest.predict(iris).idxmax(axis=1).equals(rest.predict(iris, "class").rename(None))
    with pytest.raises(gl.GlmError, match="no probabilities"):
        pairs.predict(iris)
    separated = quietly(gl.one_vs_one, "species ~ .", iris)
    assert separated.metrics().accuracy == 148 / 150
