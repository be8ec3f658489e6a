"""The report: what it holds, what it leaves out, and that it can be made again."""

import re
import sys

import matplotlib
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def text_of(fit, path, **arguments):
    fit.report(path, **arguments)
    return path.read_text(encoding="utf-8")


def test_html_is_self_contained_and_names_no_row(tmp_path):
    data = study().rename(index="patient-{}".format)
    fit = gl.glm("y ~ x + age + rare", data)
    page = text_of(fit, tmp_path / "r.html", title="A <b> & c", crude=True)
    assert re.findall('(?:src|href)="(.{14})', page) == ["data:image/png"] * 5
    assert "<h1>A &lt;b&gt; &amp; c</h1>" in page
    assert "Warning: Quasi-complete separation: all 7 rows" in page
    assert f">{fit.metrics()['auc']:.3f}<" in page
    assert f"glmlogit {gl.__version__}" in page
    assert "patient-" not in page


def test_the_same_fit_gives_the_same_bytes_whatever_the_plot_style(tmp_path):
    first = text_of(gl.glm("y ~ x + g", study()), tmp_path / "a.html")
    with matplotlib.rc_context({"font.size": 20, "savefig.dpi": 50}):
        assert text_of(gl.glm("y ~ x + g", study()), tmp_path / "b.html") == first


def test_the_forests_caption_says_where_an_interactions_estimates_hold(tmp_path):
    page = text_of(gl.glm("y ~ x * g", study()), tmp_path / "r.html")
    assert "for x holds where g = a;" in re.findall("<figcaption>(.*)</figcaption>", page)[0]


@pytest.mark.filterwarnings("error")
def test_a_character_that_no_font_has_is_noted_under_its_plot(tmp_path):
    data = study().replace({"g": {"c": "\U00013000"}})
    assert "A box stands for a character" in text_of(gl.glm("y ~ g", data), tmp_path / "r.md")


def test_markdown_links_its_figures(tmp_path):
    text = text_of(gl.glm("visits ~ g", study(), "poisson"), tmp_path / "my report.md")
    names = re.findall(r"\]\(my%20report_files/(\w+\.png)\)", text)
    assert names == ["forest.png", "residuals.png", "influence.png"]
    for name in names:
        assert (tmp_path / "my report_files" / name).read_bytes().startswith(b"\x89PNG")


def fits():
    data, knots = study(), [30, 50]  # noqa: F841  (the formula reads it)
    yield gl.glm("y ~ ns(age, knots=knots)", data, link="probit", cluster="site", event=0)
    yield gl.glm("visits ~ g", data, "quasipoisson", weights=data["site"], offset=data["site"])
    yield gl.ordinal("g ~ x", data, order=["c", "a", "b"], penalty=2)
    yield gl.multinomial("g ~ x", data, reference="b")


def test_the_printed_call_gives_the_same_fit(tmp_path):
    for fit in fits():
        code = text_of(fit, tmp_path / "r.md", plots=False).split("```")[3]
        space = {"data": study(), "weights": study()["site"], "offset": study()["site"]}
        exec(code, space)
        pd.testing.assert_frame_equal(space["fit"].tidy(), fit.tidy())


def test_the_fingerprint_follows_the_values_and_not_their_order(tmp_path):
    def fingerprint(data):
        text = text_of(gl.glm("y ~ x + g", data), tmp_path / "r.md", plots=False)
        return re.search(r"fingerprint: (\w{16})", text)[1]

    data = study()
    assert fingerprint(data) == fingerprint(data[::-1].astype({"y": float}).assign(age=0))
    assert fingerprint(data) != fingerprint(data.assign(x=data["x"].to_numpy()[::-1]))


def test_a_wrong_suffix_and_a_fit_without_rows_are_refused(tmp_path):
    fit = gl.glm("y ~ x", study())
    with pytest.raises(gl.GlmError, match=r"\.html or \.md"):
        fit.report(tmp_path / "r.pdf")
    fit.save(tmp_path / "fit.json")
    with pytest.raises(gl.GlmError, match="needs the rows"):
        gl.load(tmp_path / "fit.json").report(tmp_path / "r.html")


def test_without_matplotlib_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    fit = gl.glm("y ~ x", study())
    with pytest.raises(ImportError, match="pip install matplotlib"):
        fit.report(tmp_path / "r.html")
    assert "<img" not in text_of(fit, tmp_path / "r.html", plots=False)


def test_held_out_rows_get_a_section(tmp_path):
    old, new = study()[:200], study()[200:]
    fit = gl.glm("y ~ x + age", old)
    section = text_of(fit, tmp_path / "r.md", validation=new).partition("## Validation")[2]
    assert f"{fit.roc(new).conf_low:.3f} to" in section
    assert f"{fit.calibration_line(new).estimate['slope']:.3f}" in section
    assert f"{fit.predict(new).count()} complete rows" in section
    assert len(list((tmp_path / "r_files").glob("validation_*.png"))) == 2


@pytest.mark.parametrize("make, key", [(gl.one_vs_rest, "b"), (gl.one_vs_one, ("a", "c"))])
def test_the_call_of_an_ensembles_member_fits_it_again(make, key, tmp_path):
    fit, names = make("g ~ ns(age, 3)", study(), penalty=2).models[key], {"data": study()}
    exec(text_of(fit, tmp_path / "r.md", plots=False).split("```")[-2], names)
    assert names["fit"].coef.equals(fit.coef)
    with pytest.raises(gl.GlmError, match=r"has no update\(\)\. Fit its class with gl\.glm"):
        fit.update(penalty=1)


@pytest.mark.parametrize("rows", range(395, 401))
def test_the_null_model_explains_exactly_nothing(tmp_path, rows):
    text = text_of(gl.glm("y ~ 1", study(rows)), tmp_path / "r.md", plots=False)
    assert re.findall(r"pseudo-R² +\| +(\S+)", text) == ["0.000", "0.000"]
