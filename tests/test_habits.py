import re

import pytest

import glmlogit as gl
from glmlogit import habits


@pytest.mark.parametrize(
    ("code", "kind", "advice"),
    [
        ("fit.params", AttributeError, "fit.coef"),
        ("fit.conf_int()", AttributeError, "fit.confint()"),
        ("fit.devaince", AttributeError, "'deviance'"),
        ("fit.fit()", AttributeError, "fitted already"),
        ("gl.logit", AttributeError, "gl.glm"),
        ("fit.predict(newdata=d)", TypeError, "data="),
        ("fit.contrast('g', control='a')", TypeError, "fit.pairwise(variable, control=)"),
        ("fit.confint(alpha=0.05)", TypeError, "level=0.95"),
        ("fit.update(cov_type='HC1')", TypeError, "vcov="),
        ("gl.ordinal('y ~ x', d, wieghts='k')", TypeError, "'weights'"),
        ("gl.glm('y ~ x', 'binomial', data=d)", TypeError, "glm(formula, data, family)"),
        ("gl.glm('y ~ x', 'binomial', d)", gl.GlmError, "data comes before"),
        ("gl.glm('s + k ~ x', d)", gl.FormulaError, "cbind(s, k)"),
        ("gl.glm('s + I(k - s) ~ x', d)", gl.FormulaError, "cbind(s, I(k - s))"),
        ("gl.glm('g ~ x', d, 'gamma')", gl.DataError, "gl.multinomial"),
        ("fit.anova(fit)", gl.GlmError, "gl.anova"),
        ("fit.confint(0.05)", gl.GlmError, "level=0.95"),
        ("fit.table(level=0.1)", gl.GlmError, "level=0.9"),
        ("fit.roc(level=0.1)", gl.GlmError, "level=0.9"),
    ],
)
def test_a_habit_gets_our_spelling(d, code, kind, advice):
    with pytest.raises(kind, match=re.escape(advice)):
        eval(code, {"gl": gl, "d": d, "fit": gl.glm("y ~ x", d)})


def test_no_habit_is_an_alias_and_all_advice_exists():
    for habit, ours in habits.ATTRIBUTES.items():
        assert not hasattr(gl.Fit, habit)
        assert hasattr(gl.Fit, name := re.match(r"\w+", ours)[0]) or hasattr(gl.OrdinalFit, name)
