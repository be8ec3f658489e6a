"""Functions whose meaning shows only in a whole fit, and the check on the user's own."""

import formulaic
import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, same_fit


@pytest.mark.parametrize(
    "contrast, reference",
    [
        ("contr.treatment(4)", 0),
        ("contr.treatment(4, base = 2)", 1),
        ("contr.treatment(4, 3)", 2),
        ("contr.treatment(levels(k), base = 4)", 3),
        ("contr.treatment(2)", 2),  # not the number of levels, so a label
        ("contr.treatment(base = 2)", 2),
        ("contr.SAS(4)", 3),
    ],
)
def test_the_reference_of_a_treatment_contrast(d, tmp_path, contrast, reference):
    fit = gl.glm(f"y ~ C(factor(k), {contrast})", d.assign(k=d.k - 1))
    others = [str(level) for level in range(4) if level != reference]
    assert [name[-2] for name in fit.coef.index[1:]] == others
    fit.save(tmp_path / "fit.json")
    close(gl.load(tmp_path / "fit.json").predict(d.assign(k=d.k - 1)), fit.fitted)


@pytest.mark.parametrize(
    "term, message",
    [
        ("C(factor(k), contr.sum(3))", "3 levels can't code the 4"),
        ("C(factor(k), contr.treatment(4, base = 5))", "position"),
        ("ifelse(x > 0, factor(k), 0)", "as.character"),
        ("ifelse(x > 0, factor(g), 0)", "as.character"),
        ("factor(k, levels = c(1, 1, 2))", "repeated"),
        ("I(poly(x, 2) > 0)", "one column"),
        ("ifelse(x, NA & c(1, 2))", "list of values"),
        ("ifelse(x > 0, '\ud800', 'a')", "surrogate"),
    ],
)
def test_what_has_no_faithful_answer_is_refused(d, term, message):
    with pytest.raises(gl.FormulaError, match=message):
        gl.glm(f"y ~ {term}", d)


def test_an_ordered_column_of_numbers_compares_in_its_fitted_order(d, tmp_path):
    backwards = d.assign(k=pd.Categorical(d.k, [4, 3, 2, 1], ordered=True))
    fit = gl.glm("y ~ I(k > 2)", backwards)
    same_fit(fit, gl.glm("y ~ I(k == 1)", d))
    fit.save(tmp_path / "fit.json")
    close(gl.load(tmp_path / "fit.json").predict(d), fit.fitted)
    by_value = gl.glm("y ~ I(k > 2)", d)
    close(by_value.predict(backwards), by_value.fitted)
    same_fit(gl.glm("y ~ I(ordered(k) > '2')", d), by_value)


def test_computed_floats_that_print_alike_are_one_level(d):
    fit = gl.glm("y ~ factor(k / 10 * age / age)", d)
    same_fit(fit, gl.glm("y ~ factor(k)", d))


def test_numpys_round_stays_numpys(d):
    d = d.assign(v=np.array([0.15, 0.35, 0.65, 0.95])[d.k - 1])
    same_fit(gl.glm("y ~ np.round(v, 1)", d), gl.glm("y ~ z", d.assign(z=d.v.round(1))))


@pytest.mark.parametrize("extrapolation", ["clip", "zero", "extend"])
def test_a_cubic_spline_remembers_how_to_extrapolate(d, tmp_path, extrapolation):
    term = f"cr(x, df=3, constraints='center', extrapolation='{extrapolation}')"
    fit, far = gl.glm(f"y ~ {term}", d), pd.DataFrame({"x": [-9.0, 0.0, 9.0]})
    matrix = formulaic.model_matrix(term, d).model_spec.get_model_matrix(far)
    fit.save(tmp_path / "fit.json")
    want = 1 / (1 + np.exp(-matrix.to_numpy() @ fit.coef.to_numpy()))
    close(gl.load(tmp_path / "fit.json").predict(far), want)


SPREAD_OVER_ROWS = [
    lambda v: v - v.min(),
    lambda v: v / v.max(),
    lambda v: v - v.iloc[0],
    lambda v: v.cummax(),
    lambda v: v.clip(upper=v.quantile(0.9)),
    lambda v: v.clip(upper=v.quantile(0.999)),
    lambda v: v == v.min(),
    lambda v: v.rank(method="dense"),
]


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("function", SPREAD_OVER_ROWS)
def test_a_function_of_other_rows_is_refused_on_sorted_and_tied_data(d, function, ascending):
    with pytest.raises(gl.FormulaError, match="other rows"):
        # On rising values, a running maximum shows only when the rows are reversed.
        gl.glm("y ~ function(site)", pd.concat([d] * 5).sort_values("site", ascending=ascending))


def test_it_is_refused_when_each_part_has_one_value(d, tmp_path):
    pytest.importorskip("pyarrow")

    def since(v):
        return v - v.min()

    def doubled(v):
        return 2 * v

    for k, part in d.groupby("k"):
        part.to_parquet(tmp_path / f"{k}.parquet")
    with pytest.raises(gl.FormulaError, match="other rows"):
        gl.glm("y ~ since(k)", tmp_path)
    same_fit(gl.glm("y ~ doubled(k)", tmp_path), gl.glm("y ~ I(2 * k)", d))


@pytest.mark.parametrize("name", ["hours-per-week", "age-group", "cost/day", "a:b"])
def test_a_name_with_signs_gets_the_hint_about_backticks(d, name):
    with pytest.raises(gl.FormulaError, match=f"backticks: `{name}`"):
        gl.glm(f"y ~ x + {name}", d.assign(**{name: d.k}))
