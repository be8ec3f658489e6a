import json

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly, same_fit, words

FORMULA = "y ~ ns(age, 3) + g"


def test_levels_and_knots_are_learnt_on_the_subset(d, tmp_path):
    pytest.importorskip("pyarrow")
    least = 40
    rows = (d.age >= least) & (d.g != "a")
    want = gl.glm(FORMULA, d[rows])
    d.to_parquet(tmp_path / "d.parquet")
    for data in d, tmp_path / "d.parquet":
        same_fit(gl.glm(FORMULA, data, subset="age >= least & g != 'a'"), want)
    for subset in rows, rows.to_numpy(), rows[::-1]:
        same_fit(gl.glm(FORMULA, d, subset=subset), want)


@pytest.mark.parametrize("fit", [gl.multinomial, gl.ordinal, gl.one_vs_rest, gl.one_vs_one])
def test_every_function_takes_it(d, fit):
    got = fit("grade ~ x", d, subset="age > median(age)")
    close(got.predict(d, "class"), fit("grade ~ x", d[d.age > d.age.median()]).predict(d, "class"))


def test_an_update_keeps_it_and_new_rows_ignore_it(d):
    least = 40
    fit = gl.glm("y ~ x", d, subset="age >= least")
    rows = (d.age >= least).sum()
    least = 0
    assert fit.update("~ . + g").nobs == rows
    assert fit.update(subset=None).nobs == len(d)
    assert len(fit.predict(d[["x"]])) == len(d)
    assert "rows where age >= least" in words(fit.table())


def test_a_missing_condition_is_not_true(d):
    gappy = d.assign(age=d.age.mask(d.index < 50))
    assert gl.glm("y ~ x", gappy, subset="age > 0").nobs == len(d) - 50


def test_a_misspelt_level_is_noticed(d):
    with pytest.warns(gl.DataWarning, match="Did you mean 'yes'"):
        gl.glm("y ~ x", d, subset="h != 'Yes'")


def test_a_saved_condition_calls_only_the_vocabulary(d, tmp_path):
    path = tmp_path / "fit.json"
    fit = gl.glm("y ~ x", d, subset="age > 40")
    fit.save(path)
    same_fit(gl.load(path).update(data=d), fit)
    stored = json.loads(path.read_text())
    stored["call"]["subset"] = "age.duplicated()"
    path.write_text(json.dumps(stored))
    with pytest.raises(gl.FormulaError, match="vocabulary"):
        gl.load(path).update(data=d)


@pytest.mark.parametrize(
    ("subset", "message"),
    [("age", "true or false"), ("age > 99", "no rows"), ("g = 'a'", "=="), ("agee > 1", "'age'")],
)
def test_bad_conditions(d, subset, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.glm("y ~ x", d, subset=subset)


def test_exposure_is_a_log_offset(d, tmp_path):
    fit = gl.glm("visits ~ x + g", d, "quasipoisson", exposure="k")
    want = gl.glm("visits ~ x + g + offset(log(k))", d, "quasipoisson")
    fit.save(tmp_path / "fit.json")
    close(gl.load(tmp_path / "fit.json").predict(d), want.predict(d))
    close(fit.marginal_means("g", rate=True), want.marginal_means("g", rate=True))
    with pytest.raises(gl.GlmError, match="log link"):
        gl.glm("y ~ x", d, exposure="k")


def test_one_number_moves_only_the_intercept(d, tmp_path):
    plain = gl.glm("visits ~ x + g", d, "poisson")
    for fit in plain.update(offset=np.log(3)), plain.update(exposure=3):
        close(fit.update().coef, plain.coef - [np.log(3), 0, 0, 0])
        fit.save(tmp_path / "fit.json")
        close(gl.load(tmp_path / "fit.json").predict(d), plain.predict(d))


def test_a_forgotten_log(d):
    fit = quietly(gl.glm, "visits ~ x", d, "poisson", offset="age")
    assert "too large to be the log" in words(fit.summary())
