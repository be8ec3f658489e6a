"""The value of a column at which the prediction reaches a target, and its limits."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly, sample

CUTOFF = 3.841458820694124


@pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")
def test_solve_inverts_the_prediction(d):
    fit = gl.glm("y ~ log(age) + g", d)
    for p in 0.05, 0.5, 0.9:
        age = fit.solve("age", p, at={"g": "b"}).estimate.item()
        close(fit.predict({"age": age, "g": "b"}), [p])


def test_limits_of_a_dose_are_those_of_its_log():
    d = sample(2000)
    fit, on_log = gl.glm("y ~ log(age)", d), gl.glm("y ~ age", d.assign(age=np.log(d.age)))
    found, want = (f.solve("age", [0.4, 0.5]) for f in (fit, on_log))
    close(np.log(found.drop(columns="std_error")), want.drop(columns="std_error"))
    close(want.conf_high, want.estimate + CUTOFF**0.5 * want.std_error)


def test_a_dose_without_a_clear_slope_has_no_limits():
    fit = gl.glm("y ~ log(dose)", {"dose": [1, 2, 4, 8], "y": [4, 5, 4, 6]}, trials=10)
    with pytest.warns(gl.DataWarning, match="slope of 'dose' may be 0"):
        assert fit.solve("dose")[["conf_low", "conf_high"]].values.tolist() == [[-np.inf, np.inf]]


def test_a_dose_beyond_the_data_is_flagged(d):
    with pytest.warns(gl.DataWarning, match="is outside the data's 'x'"):
        gl.glm("y ~ x", d).solve("x", p=0.99)


def test_a_separated_group_leaves_the_others_their_dose_slope_and_contrast(d):
    d["y"] = d.y.where(d.h == "no", 1 * (d.x > 0))
    fit, alone = quietly(gl.glm, "y ~ x * h", d), gl.glm("y ~ x", d[d.h == "no"])
    close(fit.solve("x", at={"h": "no"}), alone.solve("x"), rtol=1e-6)
    with pytest.raises(gl.GlmError, match="With h = yes: Separation makes the slope"):
        fit.solve("x", at={"h": "yes"})
    for method in "solve", "marginal_effects":
        with pytest.warns(UserWarning, match="[Ss]eparat"):
            table = getattr(fit, method)("x", by="h")
        close(table.loc["no"], getattr(alone, method)("x"), rtol=1e-6)
        assert table.loc["yes"].isna().all(axis=None)
    ratios = fit.contrast("x", by="h")
    close(ratios.loc["no"], alone.contrast("x"), rtol=1e-6)
    separated = quietly(gl.glm, "y ~ x", d[d.h == "yes"]).odds_ratios().iloc[1:]
    close(ratios.loc["yes"], separated, rtol=1e-3)


def test_a_comparison_with_an_unbounded_dose_is_unbounded(d):
    table = quietly(gl.glm("y ~ age * h", d).solve, "age", by="h", compare="difference")
    assert table[["conf_low", "conf_high"]].values.tolist() == [[-np.inf, np.inf]]


@pytest.mark.parametrize(
    "formula, by, message",
    [
        ("y ~ x", "gone", "by='gone' is missing in every"),
        ("y ~ x + twice", None, "needs an aliased coefficient"),
        ("I(xor) ~ x + I(x > 0)", None, "jumps past 0.5"),
    ],
)
def test_solve_says_why_there_is_no_value(d, formula, by, message):
    d = d.assign(gone=np.nan, twice=2 * d.x, xor=(d.x > 0) != (d.index % 9 == 0))
    with pytest.raises(gl.GlmError, match=message):
        quietly(gl.glm, formula, d).solve("x", by=by)
