"""What the summary warns of stands in every table, forest plot and report."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import sample

pytestmark = pytest.mark.filterwarnings("ignore::glmlogit.DataWarning")


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(0), 200
    frame = pd.DataFrame({"x": rng.normal(size=n), "y": rng.integers(0, 2, n)})
    return frame.assign(
        k=rng.negative_binomial(1, 0.1, n), w=rng.uniform(1, 9, n), site=np.arange(n) % 8, t=1.0
    )


def words(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize(
    ("formula", "options", "fact"),
    [
        ("k ~ x", {"family": "poisson"}, "overdispersed"),
        ("y ~ x", {"cluster": "site"}, "only 8 clusters"),
        ("y ~ x", {"weights": "w"}, "sampling weights"),
        ("y ~ x + w + I(x + w)", {}, "Aliased"),
    ],
)
def test_caveats_travel(d, formula, options, fact, tmp_path):
    figure = pytest.importorskip("matplotlib.figure")
    fit = gl.glm(formula, d, **options)
    fit.save(tmp_path / "fit.json")
    fit.report(tmp_path / "report.md", plots=False)
    forest = fit.plot.forest(ax=figure.Figure().subplots())
    tables = fit.table(), gl.table(fit, fit), gl.load(tmp_path / "fit.json").table()
    drawn = " ".join(text.get_text() for text in forest.texts)
    for output in fit.summary(), *tables, drawn, (tmp_path / "report.md").read_text("utf-8"):
        assert fact in words(output)
    for table in tables:  # its reader has not seen the code
        assert "vcov=" not in str(table)


def test_crude_models_repeat_no_caveat(d):
    table = gl.glm("y ~ x + k", d, weights="w").table(crude=True)
    assert words(table).count("sampling weights") == 1


def test_summary_names_every_offset(d):
    fit = gl.glm("k ~ x + offset(log(w))", d, "poisson", offset="t")
    assert "Offset: log(w) + t." in str(fit.summary())
    assert "Offset: log(w) + the values given." in str(fit.update(offset=d.t).summary())


def test_a_footnote_on_few_clusters_names_no_coefficient():
    d = sample().assign(site=lambda d: d.site % 6, lone=lambda d: d.site == 0)
    fit = gl.glm("y ~ x + g + lone", d, cluster="site")
    assert "'g[T.b]'" in words(fit.summary())
    table = words(fit.table(crude=True))
    assert table.count("only 6 clusters") == 1
    assert "[" not in table
