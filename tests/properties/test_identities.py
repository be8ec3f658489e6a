"""Changes to the data that must not change the model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmlogit as gl
from tests.helpers import close, same_fit, sample

F = "y ~ x * g + age"
frames = st.integers(0, 10_000).map(lambda seed: sample(seed=seed))
links = st.sampled_from(["logit", "probit", "cloglog", "cauchit"])


@given(frames, links, st.integers(-8, 10))
def test_rescaling_a_column_rescales_its_coefficients(d, link, power):
    fit, scaled = (gl.glm(F, d.assign(x=d.x * unit), link=link) for unit in (1, 10.0**power))
    unit = np.where(fit.coef.index.str.startswith("x"), 10.0**power, 1)
    close(scaled.coef * unit, fit.coef)
    close(scaled.se * unit, fit.se)


@given(frames, links, st.integers(0, 10))
def test_shifting_a_column_keeps_slopes_and_predictions(d, link, power):
    moved = d.assign(age=d.age + 10**power)
    fit, shifted = (gl.glm("y ~ age * g + x", data, link=link) for data in (d, moved))
    slopes = ["age", "x", "age:g[T.b]", "age:g[T.c]"]
    close(shifted.tidy().loc[slopes], fit.tidy().loc[slopes], rtol=1e-5, atol=1e-6)
    close(shifted.predict_interval(moved), fit.predict_interval(d), rtol=1e-5)


@given(frames, links)
def test_the_order_of_rows_does_not_matter(d, link):
    fit, shuffled = gl.glm(F, d, link=link), gl.glm(F, d.sample(frac=1, random_state=1), link=link)
    same_fit(shuffled, fit)
    close(shuffled.residuals().sort_index(), fit.residuals())


@given(frames, st.sampled_from([{}, {"link": "cloglog"}, {"method": "firth"}, {"penalty": 3}]))
def test_grouped_rows_match_their_expansion(d, options):
    long = d.loc[d.index.repeat(d.k)]
    long = long.assign(s=(long.groupby(level=0).cumcount() < long.s).astype(int))
    want = gl.glm("s ~ x + g", long, **options)
    for fit in (
        gl.glm("s ~ x + g", d, trials="k", **options),
        gl.glm("cbind(s, k - s) ~ x + g", d, **options),
        gl.glm("s / k ~ x + g", d, weights="k", **options),
    ):
        same_fit(fit, want)
        close(fit.metrics(), want.metrics())
        close(fit.calibration(), want.calibration())
        close(fit.marginal_effects(), want.marginal_effects(), rtol=1e-6)
        close(fit.glance()["r2_mcfadden"], want.glance()["r2_mcfadden"])


@pytest.mark.parametrize(
    "model, formula, options",
    [
        (gl.glm, F, {}),
        (gl.glm, "visits ~ x + g", {"family": "poisson"}),
        (gl.multinomial, "grade ~ x + g", {}),
        (gl.ordinal, "grade ~ x + g", {}),
    ],
)
@given(frames)
def test_a_weight_of_two_matches_a_repeated_row(model, formula, options, frame):
    weighted = model(formula, frame, weights=frame.k - 1, **options)
    repeated = model(formula, frame.loc[frame.index.repeat(frame.k - 1)], **options)
    same_fit(weighted, repeated)
    close(weighted.loglik, repeated.loglik)
    assert weighted.nobs == (frame.k > 1).sum()


@given(frames, st.sampled_from(["logit", "probit", "cauchit"]))
def test_swapping_the_event_negates_a_symmetric_link(d, link):
    fit, swapped = (gl.glm(F, d, link=link, event=event) for event in (1, 0))
    close(swapped.coef, -fit.coef)
    close(swapped.se, fit.se)


@given(frames, st.sampled_from(["relevel(g, 'c')", "C(g, contr.sum)", "C(g, contr.poly)"]))
def test_the_coding_of_a_factor_changes_no_prediction_or_test(d, coded):
    fit, other = (gl.glm(f"y ~ {g} * h + {g} * x", d) for g in ("g", coded))
    close(other.predict_interval(d), fit.predict_interval(d))
    for kind in 1, 2, 3:
        close(other.anova(kind), fit.anova(kind), rtol=1e-6, atol=1e-7)


@given(frames)
def test_two_classes_are_a_logistic_regression(d):
    fit = gl.glm(F, d)
    same_fit(gl.multinomial(F, d), fit)
    close(gl.ordinal(F, d).coef, np.r_[fit.coef.iloc[1:], -fit.coef.iloc[0]])
    close(gl.multinomial(F, d, penalty=4).coef, gl.glm(F, d, penalty=2).coef)


@given(frames, st.sampled_from([None, 2.0]))
def test_the_reference_class_changes_no_prediction(d, penalty):
    fits = [gl.multinomial("grade ~ x + g", d, reference=k, penalty=penalty) for k in (0, 2)]
    close(fits[0].predict(d), fits[1].predict(d))


@pytest.mark.parametrize(
    "model, outcome", [(gl.glm, "y"), (gl.multinomial, "grade"), (gl.ordinal, "grade")]
)
@pytest.mark.parametrize("penalty", [None, 1.5])
def test_the_gradient_solver_reaches_the_same_optimum(d, model, outcome, penalty):
    formula = f"{outcome} ~ x * g + age + I(age^2)"
    newton, gradient = (model(formula, d, penalty=penalty, solver=s) for s in ("irls", "gradient"))
    same_fit(gradient, newton, rtol=1e-5)
    assert gradient.iterations > newton.iterations
    assert (np.diff(gradient.trace) < 1e-9).all()


@pytest.fixture(scope="module")
def large():
    d = sample(70_000)
    return d.assign(area=pd.Categorical(np.arange(len(d)) * 7919 % 150))


@pytest.mark.parametrize(
    "model, formula, options",
    [
        (gl.glm, "y ~ x * g + ns(age, 3) + area", {}),
        (gl.glm, "y ~ g * h + factor(k)", {"link": "probit"}),
        (gl.glm, "visits ~ g + h", {"family": "quasipoisson"}),
        (gl.glm, "s ~ g + h", {"trials": "k", "vcov": "HC3"}),
        (gl.glm, "y ~ x + offset(age / 50)", {"cluster": "site"}),
        (gl.multinomial, "grade ~ g + h", {}),
        (gl.ordinal, "grade ~ x + g", {}),
    ],
)
def test_blocks_pilots_and_collapsing_change_nothing(large, monkeypatch, model, formula, options):
    fast = model(formula, large.sort_values(["y", "g"]), **options)
    monkeypatch.setattr("glmlogit.data.parts.MIN_WORK_FOR_THREADS", np.inf)
    monkeypatch.setattr("glmlogit.design.prepare.MIN_ROWS_TO_COLLAPSE", np.inf)
    monkeypatch.setattr("glmlogit.fitting.starts.MIN_ROWS_FOR_PILOT", np.inf)
    plain = model(formula, large, **options)
    same_fit(fast, plain, rtol=1e-6)
    close(fast.glance(), plain.glance())
