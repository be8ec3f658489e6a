"""The examples in the README, the manual and the docstrings run, and print what they show."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmlogit as gl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
NEEDS = {"large-data.md": "distributed"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("Agg")
    monkeypatch.chdir(tmp_path)
    with pd.option_context("display.width", 120, "display.max_columns", 20):
        yield
    importlib.import_module("matplotlib.pyplot").close("all")


def check(test):
    report = []
    result = doctest.DocTestRunner(optionflags=FLAGS).run(
        test, out=report.append, clear_globs=False
    )
    assert not result.failed, "".join(report)


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_page(page):
    pytest.importorskip(NEEDS.get(page.name, "glmlogit"))
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if block.startswith(">>>"):
            marked = re.sub(r"\n(?=\n(?!>>>|$))", "\n<BLANKLINE>", block)  # blank lines of output
            test = doctest.DocTestParser().get_doctest(marked, names, page.name, None, 0)
            check(test)
            names = test.globs
        else:
            exec(block, names)


def docstring_examples():
    modules = [m.name for m in pkgutil.walk_packages(gl.__path__, "glmlogit.")]
    for name in ["glmlogit", *modules]:
        source = Path(importlib.util.find_spec(name).origin).read_text(encoding="utf-8")
        if ">>>" in source:
            found = doctest.DocTestFinder().find(importlib.import_module(name))
            yield from (test for test in found if test.examples)


@pytest.mark.parametrize("test", list(docstring_examples()), ids=lambda test: test.name)
def test_docstring(test):
    credit = gl.load_dataset("default")
    test.globs = {"gl": gl, "credit": credit, "fit": gl.glm("default ~ student + balance", credit)}
    check(test)


def test_the_first_example(capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / "first_fit.py"))
    assert "1.766 to 2.170" in capsys.readouterr().out


def phrase_book_data():
    rng = np.random.default_rng(0)
    row = np.arange(240)
    d = pd.DataFrame({"id": row // 6, "year": row % 6, "region": row // 60})
    d["x"], d["g"] = rng.normal(size=240), rng.choice(["a", "b", "c"], 240)
    eta = d.x + rng.normal(size=40)[d.id]
    d["y"], d["grade"] = rng.binomial(1, expit(eta)), rng.binomial(2, expit(eta))
    d["s"], d["f"] = rng.binomial(4, expit(eta)), rng.integers(1, 4, 240)
    d["k"] = rng.poisson(np.exp(eta / 2) * rng.gamma(2, size=240))
    d["t"], d["w"] = rng.gamma(2, size=240), rng.uniform(1, 3, 240)
    d["z"] = np.where(row % 10 == 0, np.nan, rng.normal(size=240))
    return d


def test_each_line_of_the_phrase_book_runs():
    pytest.importorskip("docx")
    d = phrase_book_data()
    names = {"gl": gl, "d": d, "new": d.iloc[::2]}
    text = (ROOT / "docs" / "phrase-book.md").read_text(encoding="utf-8")
    last_cells = re.findall(r"^\|.* \| (`.*`) \|$", text, re.M)
    assert len(last_cells) > 80
    for phrase in re.findall(r"`(.*?)`", " ".join(last_cells)):
        exec(phrase.replace(r"\|", "|"), names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_contents_list_every_page():
    contents = PAGES[0].read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in contents] == []


def test_the_reference_gives_the_real_arguments():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    calls = re.findall(r"`(gl\.)?(\w+)\((\w.*?)\)`", reference)
    assert len(calls) > 40
    for prefix, name, arguments in calls:
        function = getattr(gl if prefix else gl.Fit, name, None)
        if function is not None:
            listed = re.findall(r"(?:^|, )(\w+)", arguments)
            real = [x for x in inspect.signature(function).parameters if x in listed]
            assert listed == real, name


def test_every_public_name_is_documented():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for owner in gl, gl.Fit, gl.MultinomialFit, gl.OrdinalFit, gl.EnsembleFit:
        for name in gl.__all__ if owner is gl else dir(owner):
            if not name.startswith("_"):
                member = getattr(owner, name)
                assert re.search(rf"`(gl\.)?{name}\b", reference), name
                is_exception = inspect.isclass(member) and issubclass(member, Exception)
                assert member.__doc__ and (is_exception or ">>>" in member.__doc__), name
