"""A plot reads the same whatever the outcome's unit, and a forest needs no model."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.plots import forest
from glmlogit.report.tables.content import Finding
from glmlogit.report.tables.outline import Line
from tests.plots.test_methods import draw, marks, sample


def fitted(unit, link="log"):
    d = sample()
    d["y"] = unit * np.random.default_rng(2).poisson(20 + 2 * d.x)
    return gl.glm("y ~ x", d, "quasipoisson", link=link)


def tick_numbers(axis):
    axis.figure.draw_without_rendering()
    texts = [label.get_text() for label in axis.get_ticklabels()]
    return [float(text.replace("−", "-").replace(",", "")) for text in texts]


@pytest.mark.parametrize("unit", [1e-16, 1e12])
def test_ticks_say_their_own_values(unit):
    curve = draw(fitted(unit), "curve", "x").yaxis
    assert_allclose(tick_numbers(curve), curve.get_ticklocs())
    coefficients = draw(fitted(unit, "identity"), "forest").xaxis
    assert_allclose(tick_numbers(coefficients), coefficients.get_ticklocs(), atol=1e-9 * unit)


def test_residuals_fill_their_axis_in_a_tiny_unit():
    ax = draw(fitted(1e-8), "residuals")
    assert ax.get_ylim()[1] == pytest.approx(1.1 * abs(marks(ax, "o")[1]).max())


def test_a_forest_is_drawn_from_findings_alone():
    found = Finding("dose", None, "estimate", 2.0, 1.5, 3.0)
    rows = [Line("dose", ["2.00 (1.50 to 3.00)"], finding=found)]
    ax = forest.draw(rows, ["Ratio"], "Pooled ratio", True, [], Figure().subplots())
    assert_allclose(marks(ax, "s"), [[2.0], [0]])
    assert_allclose(ax.collections[0].get_segments(), [[[1.5, 0], [3.0, 0]]])
