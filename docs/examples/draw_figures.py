"""Draw the pictures of the README and the docs into docs/images.

Run it with `python docs/examples/draw_figures.py`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import glmlogit as gl

IMAGES = Path(__file__).parents[1] / "images"


def panels(columns: int, width: float, height: float, rows: int = 1, **options):
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def readme() -> Figure:
    ads, housing = gl.load_dataset("ads"), gl.load_dataset("housing")
    housing["influence"] = pd.Categorical(housing["influence"], ["Low", "Medium", "High"])
    housing["contact"] = pd.Categorical(housing["contact"], ["Low", "High"])
    order = ["Low", "Medium", "High"]
    tenants = gl.ordinal("satisfaction ~ .", housing, order=order, weights="count")
    figure, (left, right) = panels(2, 10.6, 3.7, gridspec_kw={"wspace": 0.06})
    gl.glm("bought ~ ads", ads, trials="shown").plot.curve("ads", ax=left)
    labels = {"influence": "Influence", "type": "Housing", "contact": "Contact"}
    tenants.plot.forest(labels=labels, ax=right)
    return figure


def gallery() -> Figure:
    fit = gl.glm("default ~ student + balance + income", gl.load_dataset("default"))
    figure, axes = panels(3, 12, 7.5, rows=2)
    fit.plot.curve("balance", by="student", ax=axes[0, 0])
    fit.plot.roc(ax=axes[0, 1])
    fit.plot.calibration(ax=axes[0, 2])
    fit.plot.residuals(ax=axes[1, 0])
    fit.plot.influence(ax=axes[1, 1])
    fit.plot.profile("student", ax=axes[1, 2])
    names = ["curve", "roc", "calibration", "residuals", "influence", "profile"]
    for ax, name in zip(axes.flat, names, strict=True):
        ax.set_title(name, loc="left", fontweight="bold")
    return figure


def forest() -> Figure:
    fit = gl.glm("default ~ student + balance + income", gl.load_dataset("default"))
    figure, ax = panels(1, 7.8, 2.3)
    labels = {"student": "Student", "balance": "Balance ($)", "income": "Income ($)"}
    fit.plot.forest(per={"balance": 100, "income": 10_000}, labels=labels, ax=ax)
    return figure


def advertising() -> Figure:
    fit = gl.glm("bought ~ ads", gl.load_dataset("ads"), trials="shown", solver="gradient")
    figure, (left, right) = panels(2, 9, 3.4)
    fit.plot.curve("ads", ax=left)
    fit.plot.trace(ax=right)
    return figure


def credit_decision() -> Figure:
    fit = gl.glm("default ~ balance + income", gl.load_dataset("default").iloc[:5000])
    figure, ax = panels(1, 6.6, 4.2)
    fit.plot.decision("balance", "income", threshold=[0.5, 0.1], ax=ax)
    return figure


def credit_calibration() -> Figure:
    credit = gl.load_dataset("default")
    train, test = credit.iloc[:5000], credit.iloc[5000:]
    balanced = train.groupby("default").head((train["default"] == "Yes").sum())
    figure, axes = panels(2, 8.6, 4.4)
    for ax, (name, rows) in zip(axes, [("all", train), ("balanced", balanced)], strict=True):
        gl.glm("default ~ balance + income", rows).plot.calibration(test, ax=ax)
        ax.set_title(f"Fitted on {name} rows")
    return figure


def digit_zero() -> Figure:
    train = gl.load_dataset("digits").iloc[:1200]
    fits = {
        "1 against 0": gl.glm("label ~ .", train.query("label <= 1"), penalty=1),
        "0 against the rest": gl.glm("label == 0 ~ .", train, penalty=1),
    }
    figure, axes = panels(2, 9, 3.6)
    for ax, (title, fit) in zip(axes, fits.items(), strict=True):
        fit.plot.weights((8, 8), ax=ax).set_title(title)
    return figure


def digit_weights() -> Figure:
    fit = gl.multinomial("label ~ .", gl.load_dataset("digits").iloc[:1200], penalty=100)
    figure, ax = panels(1, 7.8, 3.3)
    fit.plot.weights((8, 8), ax=ax)
    return figure


def discs() -> Figure:
    rng, n = np.random.default_rng(0), 1000
    k = np.repeat([0, 1, 2], [2 * n // 5, n // 5, 2 * n // 5])
    radius, angle = np.sqrt(rng.random(n)), 2 * np.pi * rng.random(n)
    x, y = 2 * (k - 1) + radius * np.cos(angle), radius * np.sin(angle)
    points = pd.DataFrame({"x": x, "y": y, "disc": np.take(["left", "middle", "right"], k)})
    figure, axes = panels(1, 6.4, 7.8, rows=3)
    for ax, model in zip(axes, [gl.one_vs_rest, gl.one_vs_one, gl.multinomial], strict=True):
        model("disc ~ x + y", points, penalty=10).plot.decision("x", "y", ax=ax)
        ax.set(title=model.__name__, aspect="equal")
    return figure


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for draw in (
        *(readme, gallery, forest, advertising, credit_decision, credit_calibration),
        *(digit_zero, digit_weights, discs),
    ):
        draw().savefig(IMAGES / f"{draw.__name__}.png", dpi=85)
