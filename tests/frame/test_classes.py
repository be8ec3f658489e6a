"""The classes of an outcome, and their order."""

import pytest

import glmlogit as gl
from tests.helpers import close


def test_an_ordinal_order_never_comes_from_the_alphabet(d):
    d["word"] = d.grade.map({0: "low", 1: "mid", 2: "high"})
    for data in d, d.astype({"word": "category"}):
        with pytest.raises(gl.DataError, match="order="):
            gl.ordinal("word ~ x", data)
    close(
        gl.ordinal("word ~ x", d, order=["low", "mid", "high"]).coef,
        gl.ordinal("grade ~ x", d).coef,
    )
