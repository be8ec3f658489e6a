import pickle

import numpy as np
import pytest

import glmlogit as gl
from glmlogit.documents import provenance
from glmlogit.evaluation import refits
from glmlogit.selection import criteria, stepwise
from tests.helpers import close, quietly, same_fit, sample, words
from tests.reference.everyday import PATIENTS, R


def changes(texts):
    return [(text[:1], set(text[2:].split(":"))) for text in texts]


@pytest.mark.parametrize("case", R["steps"], ids=lambda c: f"{c['family']} {c['direction']}")
def test_the_path_is_that_of_r(case):
    fit = quietly(gl.glm, case["formula"], PATIENTS, case["family"])
    steps = quietly(fit.step, case["scope"], case["direction"], case["criterion"]).steps
    assert changes(steps["change"]) == changes(case["changes"])
    values = steps[case["criterion"]]
    close(np.diff(values), np.diff(case["values"]), 1e-6)  # R's BIC charges a variance only 2
    close(values[0], getattr(fit, case["criterion"]))


def test_add1_is_that_of_r():
    fit = gl.glm("ill ~ age + arm + sex", PATIENTS)
    close(fit.add1("~ (age + bmi + arm + sex + smoker)^2 + diet"), R["add1"], 1e-6)


def test_a_term_that_adds_no_column_has_no_df(d):
    table = gl.glm("y ~ x + g", d).add1(["I(2 * x)", "h"])
    assert table["df"].to_dict() == {"I(2 * x)": 0, "h": 1}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("formula", ["y ~ (x + g + h)^2 + k", "y ~ 0 + g + h + x + I(2 * x) + k"])
def test_shared_refits_and_bounds_choose_as_separate_fits_do(seed, formula, monkeypatch):
    fit = quietly(gl.glm, formula, sample(seed=seed))
    quick = fit.step()
    monkeypatch.setattr(stepwise, "scorer_for", lambda scope, _: criteria.Scorer(scope, None))
    slow = fit.step()
    assert list(quick.steps["change"]) == list(slow.steps["change"])
    close(quick.steps["aic"], slow.steps["aic"])


def test_rows_stay_the_same_when_the_incomplete_term_goes(d):
    gappy = d.assign(noise=np.where(d.index < 40, np.nan, d.index % 2))
    chosen = gl.glm("y ~ x + noise", gappy).step(criterion="bic")
    assert chosen.formula == "y ~ x"
    same_fit(chosen, gl.glm("y ~ x", d[40:]))
    assert len(chosen.dropped) == 40
    assert chosen.metrics(d) is not None  # new rows need not have the dropped column
    robust = chosen.update(vcov="HC1")
    assert robust.nobs == chosen.nobs
    assert robust.steps.equals(chosen.steps)
    with pytest.warns(gl.DataWarning, match="leaves out 40 rows") as log:
        assert gl.glm("y ~ x", gappy).step("~ noise + age").nobs == len(d) - 40
    assert len(log) == 1


def test_separated_candidates_give_one_warning(d):
    fit = quietly(gl.glm, "y ~ x + sure + k + site", d.assign(sure=(d.y == 1) & (d.age > 65)))
    with pytest.warns(gl.SeparationWarning) as log:
        fit.step()
    assert len(log) == 1


def test_the_lower_scope_is_kept(d):
    assert (
        "site" in gl.glm("y ~ x + site + k", d).step({"lower": "~ site"}, criterion="bic").formula
    )


def test_the_caveat_and_the_steps_travel(d, tmp_path):
    chosen = gl.glm("y ~ x + site + k", d).step("~ age", criterion="bic")
    chosen.save(tmp_path / "fit.json")
    for fit in chosen, gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(chosen)):
        assert fit.steps.equals(chosen.steps)
        assert "ignore the selection" in words(fit.summary())
        assert "ignore the selection" in words(fit.table())
    names = {"data": d}
    exec("\n".join(provenance.call(chosen._model)), names)
    assert names["fit"].steps.equals(chosen.steps)


def test_the_search_is_repeated_on_other_rows(d):
    model = gl.glm("y ~ site", d).step("~ x + age + g + h")._model
    half = refits.tables_of(model).view(lambda table: table.take(np.arange(100)))
    assert refits.made_again(model, half).formula == (
        gl.glm("y ~ site", d[:100]).step("~ x + age + g + h").formula
    )


@pytest.mark.parametrize(
    "options",
    [{"family": "quasibinomial"}, {"penalty": 1}, {"method": "firth"}, {"cluster": "site"}],
)
def test_a_fit_without_a_valid_aic_is_refused(d, options):
    with pytest.raises(gl.GlmError, match=r"AIC|shrunk"):
        quietly(gl.glm, "y ~ x", d, **options).step()


def test_a_term_that_makes_the_fit_perfect_is_added(d):
    start = gl.glm("I(2 * x + 1) ~ age", d, "gaussian")
    with pytest.warns(gl.DataWarning, match="perfect"):
        assert start.step("~ g + x").coef["x"] == pytest.approx(2)


def test_criteria_too_large_to_tell_a_tie_still_have_a_least(d):
    start = gl.glm("I(visits * 1e12) ~ 1", d, "poisson", vcov="HC1")
    assert "x" in start.step("~ x").coef
