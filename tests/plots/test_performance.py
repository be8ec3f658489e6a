"""The plots of calibration, net benefit and gains show the numbers of their tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import glmlogit as gl
from tests.helpers import close

Figure = pytest.importorskip("matplotlib.figure").Figure


def drawn(plot, *arguments):
    ax = plot(*arguments, ax=Figure().add_subplot())
    return ax, next(line for line in ax.lines if line.get_gid()).get_xydata()


def test_the_smooth_curve_finds_a_known_miscalibration(d):
    fit = gl.glm("y ~ x", d)
    rng = np.random.default_rng(0)
    new = pd.DataFrame({"x": rng.normal(size=20_000)})
    new["y"] = 1 * (rng.random(len(new)) < expit(fit.predict(new, "link") / 2 - 0.5))
    ax, _ = drawn(fit.plot.calibration, new)
    p, observed = ax.lines[-1].get_data()
    close(observed, expit(logit(p) / 2 - 0.5), atol=0.03)
    heights, edges, _ = ax.patches[0].get_data()
    counts = np.histogram(fit.predict(new).clip(upper=edges[-1]), edges)[0]
    close(heights / heights.max(), counts / counts.max())


def test_the_points_are_the_tables(d):
    risks, counts = gl.glm("y ~ x", d), gl.glm("visits ~ x", d, "poisson", exposure="k")
    classes = gl.ordinal("grade ~ x", d)
    close(drawn(risks.plot.net_benefit)[1], risks.net_benefit()["model"].reset_index())
    close(drawn(counts.plot.calibration)[1], counts.calibration().iloc[:, :2])
    close(drawn(classes.plot.calibration)[1], classes.calibration().loc[0].iloc[:, :2])
    for fit in risks, counts:
        close(drawn(fit.plot.gains)[1][1:], fit.gains()[["cumulative_share", "cumulative_gain"]])


def test_numbered_classes_are_named_in_the_legend(d):
    ax, _ = drawn(gl.multinomial("grade ~ x", d).plot.calibration)
    assert ax.get_legend().get_texts()[0].get_text() == "grade = 0, 95% CI"


def test_plots_on_one_axes_share_one_note(d):
    ax, _ = drawn(gl.glm("y ~ x", d).plot.calibration)
    gl.glm("y ~ age", d).plot.calibration(ax=ax)
    (note,) = ax.texts
    assert note.get_text().count("The bars") == 1
