"""A reader who follows the equation gets the fit's predictions."""

import re

import numpy as np
import pytest

import glmlogit as gl
from glmlogit.export import equation, sql_text
from glmlogit.families.links import LINKS
from tests.helpers import close, quietly


def as_python(text):
    for old, new in {"−": "-", "×": "*", "≤": "<=", "^": "**", "\n": " "}.items():
        text = text.replace(old, new)
    return re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", text).strip()


def by_hand(text, row):
    first, *blocks = text.split("\n\n")
    names = {"log": np.log, **row}
    for block in blocks:
        if block[0] == "f":
            cases = re.findall(r"if (.*): (.*)", block) or [("True", block.split(" = ")[1])]
            formula = next(value for test, value in cases if eval(as_python(test), names))
            value = eval(as_python(formula), names)
            names[block.split("(")[0]] = lambda _, value=value: value
    return eval(as_python(first.split(" =\n")[1]), names)


@pytest.mark.parametrize(
    "terms",
    [
        "ns(age, 3) * h + C(g, contr.sum)",
        "poly(age, 3) + bs(x, 5) + offset(log(k))",
        "rcs(age, 4) + g:x",
    ],
)
def test_it_gives_the_linear_predictor(d, terms):
    fit = gl.glm(f"y ~ {terms}", d)
    new = d.head(12).assign(age=np.linspace(0, 110, 12))
    got = [by_hand(fit.equation(digits=12), row) for row in new.to_dict("records")]
    close(got, fit.predict(new, "link"), rtol=1e-7)


def test_it_says_what_was_learnt(d):
    text = gl.glm("y ~ ns(age, knots=c(41, 57.5)) + scale(x) + I(k > median(k))", d).equation()
    assert f"knots at {d.age.min()}, 41, 57.5, {d.age.max()}," in text
    assert f"/ {d.x.std():.6g}." in text and f"median(k) is {d.k.median():g}." in text


def test_other_models(d):
    fit = gl.multinomial("grade ~ x", d, reference=1)
    assert (
        f"log(P(grade = 2) / P(grade = 1)) =\n    −{-fit.coef[2, 'Intercept']:.6g}"
        in fit.equation()
    )
    fit = gl.ordinal("grade ~ x", d)
    assert f"logit(P(grade ≤ 1)) = {fit.coef['1|2']:.6g} − η" in fit.equation()
    assert "+ the effect of site" in gl.glm("visits ~ x | site", d, "poisson").equation()
    assert "+ the effect of site" in gl.conditional("y ~ x + strata(site)", d).equation()
    with pytest.raises(gl.GlmError, match="infinite coefficients"):
        quietly(gl.glm, "I(x > 0) ~ x", d).equation()


def test_an_expression_keeps_its_brackets(d):
    fit = gl.glm("y ~ {x - k}", d)
    got = [by_hand(fit.equation(digits=12), row) for row in d.head().to_dict("records")]
    close(got, fit.predict(d.head(), "link"))
    text = gl.glm("I(age > 50) ~ scale(x + k, center=FALSE)", d).equation()
    assert text.startswith("logit(P(age > 50)) =") and " is (x + k) / " in text


def test_terms_that_cancel_get_more_digits(d):
    d["year"] = 1950 + d.age
    fit = gl.glm("y ~ year + I(year^2) + I(year^3)", d)
    got = [by_hand(fit.equation(), row) for row in d.head().to_dict("records")]
    close(got, fit.predict(d.head(), "link"), atol=2e-3)


def test_every_link_can_be_written():
    assert LINKS.keys() == equation.LINKS.keys() == sql_text.INVERSE_LINKS.keys()
