"""A forest plot's axis and counts."""

import numpy as np
import pytest

import glmlogit as gl

figure = pytest.importorskip("matplotlib.figure")


@pytest.mark.parametrize("ratio", [0.0004, 0.03, 0.13, 0.41, 0.93, 0.9996, 1.4, 60])
def test_ticks_enclose_the_estimates_and_counts_stand_beside_them(ratio):
    events = round(10**7 * ratio)
    data = {"g": ["a", "b"], "events": [10**7, events], "years": [250, 250]}
    fit = gl.glm("events ~ g + offset(log(years))", data, "poisson")
    ax = fit.plot.forest(ax=figure.Figure().subplots())
    ticks, (left, right) = ax.get_xticks(), ax.get_xlim()
    assert left < ticks[0] <= min(ratio, 1) and max(ratio, 1) <= ticks[-1] < right
    assert 3 <= len(ticks) <= 7
    assert abs(np.log(ticks / ratio)).min() < 0.25 * np.log(right / left)
    assert {"Events/exposure", f"{events:,}/250"} <= {text.get_text() for text in ax.texts}


def test_it_names_what_a_lasso_left_out(d):
    fit = gl.glm("y ~ x + h", d, penalty=20, l1_ratio=1)
    ax = fit.plot.forest(ax=figure.Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x"]
    assert "Set to 0: h: yes." in " ".join(ax.texts[-1].get_text().split())
