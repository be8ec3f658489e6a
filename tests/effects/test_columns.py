import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly
from tests.reference.everyday import PATIENTS, R


def test_the_matrix_and_the_terms_are_those_of_r():
    fit = gl.glm("ill ~ poly(age, 2) + arm * sex", PATIENTS)
    terms = fit.predict(PATIENTS[:4], type="terms")
    close(terms, R["terms"], 1e-6)
    close(terms.attrs["constant"], R["constant"], 1e-6)
    close(fit.model_matrix()[:4], R["matrix"])


@pytest.mark.parametrize(
    "terms", ["0 + g * x", "C(g, contr.sum) * h + ns(age, 3)", "x + I(2 * x) + g:age", "1"]
)
def test_both_add_up_to_the_link(d, terms):
    fit = quietly(gl.glm, f"y ~ {terms} + offset(k / 9)", d)
    eta = fit.predict(type="link") - d.k / 9
    close(fit.model_matrix(d.drop(columns="k")) @ fit.coef.fillna(0), eta)
    parts = fit.predict(type="terms")
    close(parts.sum(axis=1) + parts.attrs["constant"], eta)


def test_an_incomplete_row_is_missing(d):
    matrix = gl.glm("y ~ x + g", d).model_matrix({"x": [0.1, np.nan], "g": ["b", "a"]})
    assert matrix.iloc[0].tolist() == [1, 1 / 10, 1, 0]
    assert matrix.iloc[1].isna().all()
