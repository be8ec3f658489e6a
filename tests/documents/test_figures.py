"""A report's pictures neither change the process's settings nor depend on its plot style."""

import ast
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glmlogit as gl
from glmlogit.documents import figures
from tests.helpers import sample

matplotlib = pytest.importorskip("matplotlib")
GLOBAL = {"catch_warnings", "simplefilter", "filterwarnings", "rc_context", "rcdefaults"}


def test_no_module_changes_filters_or_plot_settings():
    for path in Path(gl.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        assert not GLOBAL & {getattr(node, "attr", getattr(node, "id", "")) for node in nodes}, path


def test_a_setting_made_while_drawing_stays():
    def draw(ax):
        matplotlib.rcParams["font.size"] = 17  # as another thread might
        warnings.filterwarnings("ignore", "made meanwhile")
        return ax

    with matplotlib.rc_context():
        figures.picture("roc", "", draw)
        assert matplotlib.rcParams["font.size"] == 17
    assert warnings.filters[0][1].pattern == "made meanwhile"


def test_a_dark_style_leaves_the_picture_alone():
    import matplotlib.style

    draw = gl.glm("y ~ x", sample()).plot.calibration
    want = figures.picture("calibration", "", draw).png
    with matplotlib.style.context(["dark_background", {"axes.grid": True}]):
        assert figures.picture("calibration", "", draw).png == want


def test_reports_in_threads_agree(tmp_path):
    fit, before = gl.glm("y ~ x + g", sample()), list(warnings.filters)
    paths = [tmp_path / f"{k}.html" for k in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda path: fit.report(path, plots=False), paths))
    assert len({path.read_bytes() for path in paths}) == 1
    assert warnings.filters == before
