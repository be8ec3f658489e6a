"""What the `calls` suite times: kinds of fit, shapes of data, and calls."""

import pickle
from inspect import isfunction

import numpy as np
import pandas as pd

import glmlogit as gl
from tests.helpers import sample
from tests.properties import kinds
from tests.properties.kinds import Kind

KINDS = {
    **kinds.KINDS,
    "robust": Kind("y ~ x + g", {"vcov": "HC3"}),
    "cloglog": Kind("y ~ x + g", {"link": "cloglog"}),
    "gamma": Kind("I(visits + 0.5) ~ x + g", {"family": "gamma"}),
    "inverse gaussian": Kind("age ~ x + g", {"family": "inverse_gaussian"}),
    "one_vs_rest": Kind("grade ~ x + g", model=gl.one_vs_rest),
    "one_vs_one": Kind("grade ~ x + g", model=gl.one_vs_one),
}


def ordinary(d, rng):
    return d


def without_events(d, rows):
    return d.assign(**{name: d[name].mask(rows, 0) for name in ["y", "grade", "s", "visits"]})


def rare(d, rng):
    """About 1% events."""
    return without_events(d, rng.random(len(d)) > 0.02)


def levels(d, rng):
    """g has 200 levels, or one for every 25 rows."""
    count = min(200, len(d) // 25)
    return d.assign(g=pd.Series(rng.integers(count, size=len(d))).map("g{:03}".format))


def infinite(d, rng):
    """Half of g's many levels have no events."""
    d = levels(d, rng)
    return without_events(d, d.g.str[1:].astype(int) % 2 == 1)


SHAPES = {shape.__name__: shape for shape in [ordinary, rare, levels, infinite]}


def frame(shape, rows):
    """Return the columns that the kinds use, with a site for every ten rows."""
    rng = np.random.default_rng(1)
    d = SHAPES[shape](sample(rows).assign(site=rng.integers(rows // 10, size=rows)), rng)
    return d.assign(twice=2 * d.x, sure=1 * ((d.grade == 2) & (d.k == 1)))


# These fit the model many times by design.
RESAMPLINGS = {"bootstrap", "cross_validate", "validate"}

# Each takes the fit and its data, and is named by its method first. A method that has no entry
# under its bare name is called without arguments.
CALLS = {
    "add1": lambda f, d: f.add1("~ . + age + k"),
    "anova 1": lambda f, d: f.anova(1),
    "anova 3": lambda f, d: f.anova(3),
    "anova score": lambda f, d: f.anova(test="score"),
    "anova wald": lambda f, d: f.anova(test="wald"),
    "calibration_line": lambda f, d: f.calibration_line(d),
    "confint profile": lambda f, d: f.confint(method="profile"),
    "contrast": lambda f, d: f.contrast("g"),
    "marginal_effects by": lambda f, d: f.marginal_effects("x", by="g"),
    "marginal_effects ratio": lambda f, d: f.marginal_effects("g", scale="ratio"),
    "marginal_means": lambda f, d: f.marginal_means("g"),
    "metrics data": lambda f, d: f.metrics(d),
    "pairwise": lambda f, d: f.pairwise("g"),
    "plot.curve": lambda f, d: f.plot.curve("x"),
    "plot.decision": lambda f, d: f.plot.decision("x", "age"),
    "plot.imputations": lambda f, d: f.plot.imputations("x"),
    "plot.profile": lambda f, d: f.plot.profile("x"),
    "plot.subgroups": lambda f, d: f.plot.subgroups("x", "h"),
    "plot.weights": lambda f, d: f.plot.weights((1, 3)),
    "predict": lambda f, d: f.predict(d),
    "predict_interval": lambda f, d: f.predict_interval(d),
    "report": lambda f, d: f.report("report.html"),
    "roc": lambda f, d: f.roc().conf_low,
    "save": lambda f, d: (f.save("fit.json"), gl.load("fit.json")),
    "solve": lambda f, d: f.solve("x"),
    "subgroups": lambda f, d: str(f.subgroups("x", "h")),
    "summary": lambda f, d: str(f.summary()),
    "table": lambda f, d: str(f.table()),
    "table crude": lambda f, d: str(f.table(crude=True, overall=True)),
    "update": lambda f, d: f.update(". ~ . + age"),
    "wald_test": lambda f, d: f.wald_test("g"),
}
# Functions that take fits, under the method that a fit needs for them.
FUNCTIONS = {
    "predict, pickle": lambda f, d: pickle.dumps(f),
    "predict, repr": lambda f, d: repr(f),
    "anova, gl.anova": lambda f, d: gl.anova(f.update(". ~ . - x"), f),
    "roc, gl.roc_test": lambda f, d: gl.roc_test(f.update(". ~ . - x"), f),
}


def members(owner):
    return [name for name in dir(type(owner)) if not name.startswith("_")]


def without_arguments(path):
    def call(fit, d):
        owner, name = (fit.plot, path[5:]) if path.startswith("plot.") else (fit, path)
        value = getattr(owner, name)
        return value() if isfunction(getattr(type(owner), name)) else value

    return call


def calls_of(fit):
    """Return every public call that this fit has, by name."""
    names = {*members(fit), *(f"plot.{name}" for name in members(fit.plot))} - RESAMPLINGS
    calls = {name: without_arguments(name) for name in sorted(names)}
    calls |= {name: call for name, call in CALLS.items() if name.split()[0] in names}
    return calls | {
        name.split(", ")[1]: call for name, call in FUNCTIONS.items() if name.split(",")[0] in names
    }
