"""Whatever a formula or a saved fit holds, the only error that comes out is a GlmError."""

import contextlib
import json
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmlogit as gl
from glmlogit.formula import vocabulary
from glmlogit.formula.learnt import LEARNERS
from tests.helpers import close, quietly

ATOMS = """x age g h k y . 0 1 2 -1 'a' TRUE NA NULL 1e999 c() c(1,2) poly(x,2) factor(k)""".split()  # noqa: SIM905
FUNCTIONS = [name for name in (*vocabulary.FUNCTIONS, *LEARNERS) if name[0].isalpha()]
FUNCTIONS += ["I", "ifelse", "np.sum", "x.abs", ""]
OPERATORS = ["+", "+", "-", "*", ":", "/", "^", "%in%", ">", "==", "&", "|", ",", "=", "%%"]
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(
            lambda f, args: f"{f}({', '.join(args)})",
            st.sampled_from(FUNCTIONS),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=5,
)
formulas = (
    st.builds("y ~ {}".format, expressions)
    | st.builds("{} ~ x".format, expressions)
    | st.text("xyg~+-*:^()`'. 10,=|{}[]\\\né", max_size=14)
)
TINY = pd.DataFrame(
    {
        "x": np.cos(np.arange(40)),
        "age": np.arange(40) % 11,
        "g": list("abcd") * 10,
        "k": [1, 2] * 20,
    }
).assign(h=lambda d: (d.x > 0.8).mask(d.index == 3), y=lambda d: 1 * (d.index % 7 < 3))


@settings(max_examples=300)
@given(formulas)
def test_any_text_gives_a_fit_or_a_glm_error(formula):
    try:
        fit = quietly(gl.glm, formula, TINY)
    except gl.GlmError as error:
        assert len(str(error)) > 20
    else:
        close(
            quietly(fit.predict, TINY.drop(fit.dropped)).loc[fit.fitted.index],
            fit.fitted,
            atol=1e-6,
        )


STRANGE = [None, True, 0, -1, 0.5, 1e308, 10**30, 10**400, "", "\ud800", [], [[1]], ["a"], {}]
STRANGE += [{"float": "nan"}, {"float": "-inf"}]


def places(value):
    """Yield each container in a JSON value, with each of its keys or its first position."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value))[:1]:
            yield value, key
            yield from places(value[key])


def test_an_edited_file_gives_a_fit_or_a_glm_error(d, tmp_path):
    path = tmp_path / "fit.json"
    gl.glm("y ~ poly(x, 2) + ns(age, 2) + C(g, contr.sum) + cut(k, 2)", d).save(path)
    content = json.loads(path.read_text())
    rng, refused = random.Random(0), 0
    for container, key in list(places(content)):
        original = container[key]
        container[key] = rng.choice(STRANGE)
        path.write_text(json.dumps(content))
        container[key] = original
        try:
            fit = gl.load(path)
        except gl.GlmError:
            refused += 1
            continue
        with contextlib.suppress(gl.GlmError):
            quietly(fit.predict, d.head(3))
            str(fit.summary()).encode()
    assert refused > 50


@pytest.mark.parametrize(
    "old, new", [("[T.b]", "[T.\\ud800]"), ('"fitted": ', '"fitted": 9' + "0" * 400)]
)
def test_lone_surrogates_and_huge_numbers_are_refused(d, tmp_path, old, new):
    path = tmp_path / "fit.json"
    gl.glm("y ~ g", d).save(path)
    text = path.read_text().replace(old, new)
    path.write_text(text.replace('"b"', '"\\ud800"') if "T." in old else text)
    with pytest.raises(gl.GlmError, match=r"surrogate|damaged"):
        gl.load(path)
