"""Curves agree with the marginal means, on an axis that suits the column."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, sample

Figure = pytest.importorskip("matplotlib.figure").Figure


def curve(fit, *args, **options):
    ax = fit.plot.curve(*args, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def test_rates_by_group_are_the_marginal_means(d):
    fit = gl.glm("visits ~ x * h + g + offset(log(age))", d, "poisson")
    (x, no), (_, yes) = (line.get_xydata()[30] for line in curve(fit, "x", by="h").lines[::2])
    close([no, yes], fit.marginal_means("h", at={"x": x}, rate=True).estimate)


def test_a_sample_of_the_rows_gives_the_rate_of_all():
    d, rng = sample(30_000), np.random.default_rng(0)
    d["years"] = rng.lognormal(0, 3, len(d))
    d["claims"] = rng.poisson(d.years * np.exp(d.x + 0.01 * d.age - 3))
    fit = gl.glm("claims ~ x + age + offset(log(years))", d, "poisson")
    age, rate = curve(fit, "age").lines[0].get_xydata()[25]
    close(rate, fit.marginal_means({"age": age}, rate=True).estimate.item())


@pytest.mark.parametrize("term, scale", [("log(z)", "log"), ("log(z + 1)", "symlog")])
def test_a_logged_column_gets_a_log_axis(d, term, scale):
    d["z"] = np.exp(3 * d.x + 4) * (1 if scale == "log" else d.k > 1)
    fit = gl.glm(f"y ~ {term}", d)
    ax = curve(fit, "z")
    z, p = ax.lines[0].get_data()
    assert ax.get_xscale() == scale
    close(z[[0, -1]], [d.z.min(), d.z.max()])
    close(p, fit.predict({"z": z}))
    assert np.ptp(np.diff(np.log(z + (scale == "symlog")))) < 1e-9


@pytest.mark.parametrize("more", ["", " + I(g == 'a'):x"])
def test_levels_come_in_the_models_order(d, more):
    fit = gl.glm(f"y ~ x + relevel(g, 'c'){more}", d)
    ax = curve(fit, "g")
    assert [label.get_text() for label in ax.get_xticklabels()] == list("cab")
    close(ax.lines[0].get_ydata(), fit.marginal_means("g").estimate)
    close(ax.lines[1].get_ydata(), d.groupby("g").y.mean()[list("cab")])
    assert [t.get_text() for t in curve(fit, "x", by="g").get_legend().get_texts()] == list("cab")


@pytest.mark.parametrize(
    "kind", [lambda t: t, lambda t: t.dt.date, lambda t: t.dt.tz_localize("UTC")]
)
def test_a_curve_along_dates(d, kind):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(10 * d.age, unit="D")
    fit = gl.glm("y ~ ns(as.numeric(day), 3)", d.assign(day=kind(days)))
    when, p = curve(fit, "day").lines[0].get_data()
    assert [when[0], when[-1]] == [days.min(), days.max()]
    close(p, fit.predict({"day": when}))


def test_dates_as_levels(d):
    d["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(d.k, unit="D")
    fit = gl.glm("y ~ factor(day)", d)
    ax = curve(fit, "day")
    assert ax.get_xticklabels()[0].get_text() == "2020-01-02"
    close(ax.lines[0].get_ydata(), ax.lines[1].get_ydata())
    grouped = curve(fit.update(". ~ . + x"), "x", by="day")
    assert grouped.get_legend().get_texts()[0].get_text() == "2020-01-02"
