"""Every method on every kind of fit: it gives numbers, or an error that says why not."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import quietly, sample

D = sample().assign(twice=lambda d: 2 * d.x, sure=lambda d: 1 * ((d.grade == 2) & (d.k == 1)))
FITS = {
    "plain": (gl.glm, "y ~ x + g * h", {}),
    "aliased": (gl.glm, "y ~ x + g + age + I(2 * age)", {}),
    "separated": (gl.glm, "y ~ x + g + sure", {}),
    "weighted": (gl.glm, "y ~ x + g", {"weights": "k"}),
    "grouped": (gl.glm, "s ~ x + g", {"trials": "k"}),
    "quasi": (gl.glm, "s ~ x + g", {"trials": "k", "family": "quasibinomial"}),
    "firth": (gl.glm, "y ~ x + g + sure", {"method": "firth"}),
    "firth clustered": (gl.glm, "y ~ x + g", {"method": "firth", "cluster": "site"}),
    "ridge": (gl.glm, "y ~ x + twice + g", {"penalty": 1}),
    "ridge clustered": (
        gl.glm,
        "y ~ x + g",
        {"penalty": 1, "cluster": "site", "standardize": True},
    ),
    "clustered": (gl.glm, "y ~ x + g", {"cluster": "site"}),
    "poisson": (gl.glm, "visits ~ x + g + offset(log(k))", {"family": "poisson"}),
    "boundary": (gl.glm, "y ~ x + g + sure", {"link": "log"}),
    "multinomial": (gl.multinomial, "grade ~ x + g + I(-x)", {"weights": "k"}),
    "multinomial separated": (gl.multinomial, "grade ~ x + g + sure", {}),
    "multinomial ridge": (gl.multinomial, "grade ~ x + g", {"penalty": 1}),
    "ordinal": (gl.ordinal, "grade ~ x + g + I(-x)", {"link": "probit"}),
    "ordinal separated": (gl.ordinal, "grade ~ x + g + sure", {}),
}
RIDGE, ROBUST = {"ridge", "ridge clustered", "multinomial ridge"}, {"clustered", "firth clustered"}
SEPARATED = {name for name in FITS if "separated" in name}
MULTINOMIAL = {name for name in FITS if "multinomial" in name}
ORDINAL = {"ordinal", "ordinal separated"}
CLASSES = MULTINOMIAL | ORDINAL

# Each call, the fits that must refuse it, and the fits that don't have it.
METHODS = {
    "tidy": (lambda f: f.tidy(), (), ()),
    "profile": (lambda f: f.confint(method="profile"), RIDGE | ROBUST, ()),
    "odds_ratios": (lambda f: f.odds_ratios(per={"x": 2}), {"poisson", "boundary", "ordinal"}, ()),
    "glance": (lambda f: f.glance(), (), ()),
    "augment": (lambda f: f.augment().filter(like="fitted"), (), ()),
    "wald_test": (lambda f: f.wald_test("g").statistic, RIDGE, ()),
    "anova 1": (lambda f: f.anova(1).statistic, RIDGE, ()),
    "anova 3": (lambda f: f.anova(3, "wald").statistic, RIDGE, ()),
    "drop1": (lambda f: f.drop1("score").statistic, RIDGE | ROBUST | {"firth"}, ()),
    "compare": (
        lambda f: gl.anova(f.update(". ~ . - g" + " - g:h" * ("h" in f.formula)), f).statistic,
        RIDGE,
        (),
    ),
    "vif": (lambda f: f.vif().gvif, RIDGE | MULTINOMIAL, ()),
    "bootstrap": (lambda f: f.bootstrap(5).se, SEPARATED, ()),
    "effects": (lambda f: f.marginal_effects().estimate, (), ()),
    "means": (lambda f: f.marginal_means("g", by="h").estimate, (), ()),
    "confusion": (lambda f: f.confusion(D), {"poisson"}, ()),
    "metrics": (lambda f: f.metrics(), {"poisson"}, ()),
    "cross_validate": (lambda f: f.cross_validate(3), {"poisson"}, ()),
    "pickle": (lambda f: pickle.loads(pickle.dumps(f)).predict(D), (), ()),
    "interval": (lambda f: f.predict_interval(D), (), CLASSES),
    "residuals": (lambda f: f.residuals("pearson"), (), CLASSES),
    "influence": (lambda f: f.influence(), (), CLASSES),
    "hosmer_lemeshow": (lambda f: f.hosmer_lemeshow().statistic, {"poisson"}, CLASSES),
    "solve": (lambda f: f.solve("x").estimate, {"poisson"}, CLASSES),
    "roc": (lambda f: f.roc().conf_low, {"poisson"}, CLASSES),
    "calibration": (lambda f: f.calibration(), {"poisson"}, CLASSES),
    "line": (lambda f: f.calibration_line(D), {"poisson", "separated"}, CLASSES),
    "contrast": (lambda f: f.contrast(["x", "g"]), (), CLASSES),
    "brant_test": (lambda f: f.brant_test(), {"ordinal separated"}, FITS.keys() - ORDINAL),
    "summary": (lambda f: f.summary().to_frame().estimate, (), ()),
    "boundary": (lambda f: f.decision_boundary(), {"poisson"}, CLASSES),
}


@functools.cache
def fitted(name):
    model, formula, options = FITS[name]
    return quietly(model, formula, D, **options)


@pytest.mark.parametrize(
    "name, method", [(n, m) for n in FITS for m in METHODS if n not in METHODS[m][2]]
)
def test_it_works_or_says_why_not(name, method):
    call, refusing, _ = METHODS[method]
    if name in refusing:
        with pytest.raises(gl.GlmError, match=r"\w+ .*\.$"):
            quietly(call, fitted(name))
        return
    result = pd.DataFrame(np.atleast_1d(quietly(call, fitted(name))))
    has_gaps = (
        name in {"aliased", "multinomial", "ordinal", "quasi", "boundary"} | SEPARATED | RIDGE
        or method == "compare"
    )
    assert np.isfinite(result).any(axis=None) if has_gaps else np.isfinite(result).all(axis=None)
