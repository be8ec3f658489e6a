"""Every public method on small and large data, the costliest first."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import glmlogit as gl

from .peers import require
from .run import figure
from .timing import best_time
from .workloads import Workload, with_classes

FORMULA = "y ~ x0 + x1 + x2 + x3 + f0"
SIZES = (1_000, 1_000_000)

CAPTION = f"""\
Seconds for a first call on a fresh fit of `{FORMULA}`, and the multiple of that
fit's time. The factor has 5 levels; models for several classes have 3. Plots include drawing."""


class Inputs:
    """What the methods need at one size, made outside the timing."""

    def __init__(self, rows, folder):
        workload = Workload(rows, 4, (5,))
        self.frame = workload.frame().assign(clinic=lambda frame: frame.index % 50)
        self.classes = with_classes(self.frame, workload.number_names, 3)
        self.folder = folder
        self.saved = folder / f"{rows}.json"

    def fit(self, model):
        if model == "poisson":
            return gl.glm(FORMULA, self.classes, family="poisson")
        if model == "ridge":
            return gl.glm(FORMULA, self.frame, penalty="cv")
        if model == "log":
            return gl.glm("y ~ f0", self.frame, link="log")
        if model == "plane":
            return gl.glm("y ~ x0 + x1", self.frame)
        if model == "saved":
            return self.fit("glm").save(self.saved)
        if model == "pair":
            return gl.glm("y ~ x0 + f0", self.frame), self.fit("glm")
        return getattr(gl, model)(FORMULA, self.frame if model == "glm" else self.classes)


def call(member, *args, **options):
    """Return the work of calling a fit's method, or of reading its attribute."""

    def work(fit, inputs):
        value = getattr(fit, member)
        return value(*args, **options) if callable(value) else value

    return work


def plot(kind, *args):
    def work(fit, inputs):
        canvas = require("matplotlib.backends.backend_agg").FigureCanvasAgg(
            require("matplotlib.figure").Figure()
        )
        getattr(fit.plot, kind)(*args, ax=canvas.figure.add_subplot())
        canvas.draw()

    return work


def refit(**options):
    return lambda fit, inputs: gl.glm(FORMULA, inputs.frame, **options).se


def predict(**options):
    return lambda fit, inputs: fit.predict(inputs.frame, **options)


SHARED = {
    **{name: call(name) for name in ["se", "tidy", "confint", "odds_ratios", "anova", "confusion"]},
    "summary": lambda fit, inputs: str(fit.summary()),
    "marginal_effects": call("marginal_effects"),
    "predict": predict(),
    "predict class": predict(type="class"),
    "update": call("update", ". ~ . - x3"),
    "save": lambda fit, inputs: fit.save(inputs.folder / "fit.json"),
}

BINARY = {
    **SHARED,
    **{name: call(name) for name in ["vcov", "null_deviance", "aic", "fitted", "dropped"]},
    **{name: call(name) for name in ["glance", "augment", "residuals", "drop1", "influence"]},
    **{name: call(name) for name in ["vif", "hosmer_lemeshow", "metrics", "calibration"]},
    **{
        name: call(name)
        for name in ["cross_validate", "decision_boundary", "calibration_line", "contrast"]
    },
    **{f"anova type {kind}": call("anova", type=kind) for kind in [1, 3]},
    **{f"anova {test}": call("anova", test=test) for test in ["wald", "score"]},
    **{f"plot.{kind}": plot(kind) for kind in ["forest", "roc", "calibration", "residuals"]},
    **{f"plot.{kind}": plot(kind) for kind in ["influence", "trace"]},
    "plot.curve": plot("curve", "x0"),
    "plot.profile": plot("profile", "x0"),
    "repr": lambda fit, inputs: repr(fit),
    "summary.to_html": lambda fit, inputs: fit.summary().to_html(),
    "confint profile": call("confint", method="profile"),
    "predict_interval": lambda fit, inputs: fit.predict_interval(inputs.frame),
    "wald_test": call("wald_test", "x0 = x1"),
    "bootstrap of 20": lambda fit, inputs: fit.bootstrap(n=20).se,
    "marginal_effects by": call("marginal_effects", "x0", by="f0"),
    "marginal_effects ratio": call("marginal_effects", "f0", scale="ratio"),
    "marginal_means": call("marginal_means", "f0"),
    "solve": call("solve", "x0", at={"x1": 0, "x2": 0, "x3": 0, "f0": "l0000"}),
    "solve averaged": call("solve", "x0"),
    "roc": lambda fit, inputs: fit.roc().conf_low,
    "table": lambda fit, inputs: str(fit.table()),
    "table crude": lambda fit, inputs: str(fit.table(crude=True)),
    "report html": lambda fit, inputs: fit.report(inputs.folder / "report.html"),
    "report md": lambda fit, inputs: fit.report(inputs.folder / "report.md"),
    "pickle": lambda fit, inputs: pickle.dumps(fit),
    "gl.glm HC3": refit(vcov="HC3"),
    "gl.glm cluster": refit(cluster="clinic"),
    "gl.glm firth": refit(method="firth"),
    "gl.glm gradient": refit(solver="gradient"),
}

SEVERAL_CLASSES = ["multinomial", "ordinal", "one_vs_rest", "one_vs_one"]

# The kind of fit that each is given, and the work.
METHODS = {
    **{name: ("glm", work) for name, work in BINARY.items()},
    **{
        f"{model} {name}": (model, work)
        for model in ["multinomial", "ordinal"]
        for name, work in SHARED.items()
    },
    **{
        f"gl.{model}": ("glm", lambda fit, inputs, model=model: inputs.fit(model))
        for model in SEVERAL_CLASSES
    },
    "one_vs_rest predict": ("one_vs_rest", predict(type="class")),
    "one_vs_one predict": ("one_vs_one", predict(type="class")),
    "gl.glm cv": ("glm", lambda fit, inputs: inputs.fit("ridge")),
    "gl.anova": ("pair", lambda fits, inputs: gl.anova(*fits)),
    "gl.roc_test": ("pair", lambda fits, inputs: gl.roc_test(*fits)),
    "brant_test": ("ordinal", call("brant_test")),
    "gl.table": ("pair", lambda fits, inputs: str(gl.table(*fits))),
    "gl.load": ("saved", lambda fit, inputs: gl.load(inputs.saved)),
    "risk_ratios": ("log", call("risk_ratios")),
    "rate_ratios": ("poisson", call("rate_ratios")),
    "plot.decision": ("plane", plot("decision", "x0", "x1")),
    "plot.weights": ("plane", plot("weights", (1, 2))),
    "plot.path": ("ridge", plot("path")),
}


def main(run):
    def measure(name, case):
        model, work = case
        cells = {}
        for size, fit_seconds in sizes:
            seconds = best_time(work, lambda size=size: (size.fit(model), size), 2).seconds
            rows = f"{len(size.frame):,}"
            cells |= {
                f"{rows} rows": figure(seconds),
                f"x fit at {rows}": figure(seconds / fit_seconds),
            }
        cost[name] = seconds / fit_seconds
        return cells

    cost = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = [Inputs(run.rows(rows), Path(folder)) for rows in SIZES]
        sizes = [(size, best_time(partial(refit(), None, size)).seconds) for size in inputs]
        cases = {"gl.glm": ("glm", refit()), **METHODS}
        run.table("Methods", cases, measure, CAPTION, sort_key=lambda row: -cost[row["name"]])
