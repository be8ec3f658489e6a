"""Standard errors of fits that put some rows on the edge of the link's range."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly
from tests.properties.kinds import D

FORMULA = "y ~ x + g + sure"


def inside(fit):
    """Return the design and the fitted risks of all rows, and a mask of those off the edge."""
    p = fit.fitted.to_numpy()
    return fit.model_matrix().to_numpy(), p, p < 1 - 1e-7


def test_a_row_on_the_edge_is_left_out_of_the_information():
    fit = quietly(gl.glm, FORMULA, D, link="log")
    X, p, off = inside(fit)
    assert (~off).sum() == 2
    close(fit.vcov, np.linalg.inv(X[off].T @ (X[off] * (p[off] / (1 - p[off]))[:, None])))


def test_so_is_it_from_the_bread_of_a_sandwich():
    fit = quietly(gl.glm, FORMULA, D, link="log", vcov="HC0")
    X, p, off = inside(fit)
    bread = quietly(fit.update, vcov="model").vcov.to_numpy()
    scores = X * np.where(D.y == 1, 1, -p / np.where(off, 1 - p, 1))[:, None]
    close(fit.vcov, bread @ scores.T @ scores @ bread)


def test_two_rows_on_the_edge_do_not_make_a_level_significant():
    """Held fixed, they would tie g's coefficient to x's, and give both p = 2.5e-9."""
    fit = quietly(gl.glm, FORMULA, D, link="log")
    assert fit.tidy(method="profile").p_value["g[T.b]"] == pytest.approx(0.183, abs=1e-3)
    assert fit.p_values["g[T.b]"] > 0.1


@pytest.mark.parametrize(
    "link, events, std_error",
    [("log", 40, np.sqrt(1 / 10 - 1 / 40)), ("identity", 0, np.sqrt(0.25 * 0.75 / 40))],
)
def test_a_level_on_the_edge_adds_nothing_to_the_usual_error(link, events, std_error):
    table = {"arm": ["a", "b"], "s": [10, events], "n": [40, 40]}
    fit = quietly(gl.glm, "s ~ arm", table, trials="n", link=link)
    assert fit.boundary
    close(fit.se, [std_error, std_error], rtol=1e-5)


def test_the_square_root_link_keeps_its_constant_weights():
    counts = pd.DataFrame({"x": range(8), "k": [0, 0, 0, 0, 2, 5, 9, 14]})
    fit = quietly(gl.glm, "k ~ x", counts, "poisson", link="sqrt")
    X = fit.model_matrix().to_numpy()
    assert fit.boundary
    close(fit.vcov, np.linalg.inv(4 * X.T @ X))


def test_a_level_without_events_changes_no_other_error():
    empty = D.head(20).assign(g="z", y=0)
    fit = quietly(gl.glm, FORMULA, pd.concat([D, empty], ignore_index=True), link="log")
    close(fit.se.drop("g[T.z]"), quietly(gl.glm, FORMULA, D, link="log").se, rtol=1e-5)


def test_intervals_cover():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(60):
        d = pd.DataFrame({"x": rng.random(80), "g": rng.integers(2, size=80)})
        d["k"] = rng.poisson(0.05 + 2 * d.x)
        fit = quietly(gl.glm, "k ~ x + g", d, "poisson", link="identity")
        if fit.boundary:
            covered.append(abs(fit.coef - [0.05, 2, 0]) < 1.96 * fit.se)
    assert len(covered) > 20
    assert np.mean(covered, axis=0).min() > 0.85


def test_a_summary_says_which_levels_on_the_edge_it_did_not_profile(monkeypatch):
    monkeypatch.setattr("glmlogit.inference.coefficients.MAX_PROFILED", 1)
    table = {"arm": list("abcd"), "s": [3, 0, 0, 0], "n": [12, 5, 5, 5]}
    fit = quietly(gl.glm, "s ~ arm", table, trials="n", link="identity")
    summary = fit.summary()
    assert "2 such estimates got Wald's" in " ".join(str(summary).split())
    close(summary.to_frame().p_value[1:], [0.125, 0.046, 0.046], atol=1e-3)
    close(fit.tidy().p_value[1:], [0.125] * 3, atol=1e-3)
