"""Summaries, tables and reports of a measured outcome speak of means, in the outcome's unit."""

import re

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import words


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=90), "g": list("abc") * 30})
    table["y"] = 20 + 2 * table.x + 3 * (table.g == "b") + rng.normal(size=90)
    return table.assign(w=rng.uniform(0.5, 3, 90))


def test_a_table_has_the_rows_and_the_weighted_mean_of_each_level(data):
    table = gl.glm("y ~ x + g", data, "gaussian", weights="w").table(crude=True)
    means = (data.y * data.w).groupby(data.g).sum() / data.w.groupby(data.g).sum()
    crude = table.to_frame().query("model == 'Crude' and variable == 'g'")
    assert crude["n"].tolist() == [30, 30, 30]
    np.testing.assert_allclose(crude["mean"], means)
    np.testing.assert_allclose(crude["estimate"], means - means["a"], atol=1e-9)
    assert "events" not in crude
    assert "MD = mean difference" in words(table)


def test_the_log_link_gives_ratios_of_means(data):
    table = gl.glm("y ~ g", data, "gaussian", link="log").table()
    means = data.groupby("g").y.mean()
    np.testing.assert_allclose(table.to_frame()["estimate"], means / means["a"], rtol=1e-6)
    assert "MR = mean ratio" in words(table)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e4])
def test_the_summary_has_r_squared_and_the_residual_deviation(data, unit):
    y = data.y * unit
    text = words(gl.glm("y ~ x", data.assign(y=y), "gaussian").summary())
    residuals = y - np.polyval(np.polyfit(data.x, y, 1), data.x)
    squares = (residuals**2).sum()
    assert f"R² {data.x.corr(y) ** 2:.3f}" in text
    expected = {"sum of squares": squares, "Residual SD": np.sqrt(squares / 88)}
    for name, value in expected.items():
        printed = re.search(f"{name} ([^ ;]+)", text)[1]
        assert float(printed) == pytest.approx(value, rel=1e-3, abs=0)


def test_nothing_speaks_of_events_and_a_saved_fit_prints_the_same(data, tmp_path):
    fit = gl.glm("y ~ x + g", data, "gaussian")
    fit.report(tmp_path / "report.md", crude=True, plots=False)
    text = (tmp_path / "report.md").read_text("utf-8") + str(gl.table(fit, fit.update(". ~ g")))
    assert "Residual SD" in text
    assert not re.search("(?i)event|odds|probabilit|pseudo|chi-square", text)
    fit.save(tmp_path / "fit.json")
    loaded = gl.load(tmp_path / "fit.json")
    assert str(loaded.table()) == str(fit.table())
    assert str(loaded.summary()) == str(fit.summary())
