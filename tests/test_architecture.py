"""What import-linter can't see: what an import loads, and who asks which family it has."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import glmlogit as gl

PACKAGE = Path(gl.__file__).parent
ASKS = re.compile(
    r"\b(family\.name|family|link_name|link)\s+(==|!=|in|not in)\s+[\"(\[{]"
    r"|isinstance\([\w.]*(family|likelihood),"
)


@pytest.mark.parametrize(
    "line", ['model.family.name == "ordinal"', 'link_name in ("log",)', "isinstance(m.family, X)"]
)
def test_the_search_for_branches_finds_them(line):
    assert ASKS.search(line)


def test_only_families_and_likelihoods_ask_which_one_they_are():
    found = [
        f"{path.relative_to(PACKAGE)}: {line.strip()}"
        for path in PACKAGE.rglob("*.py")
        if path.parent.name not in ("families", "likelihoods")
        for line in path.read_text(encoding="utf-8").splitlines()
        if ASKS.search(line) and not line.lstrip().startswith("assert")
    ]
    assert not found


def lines_matching(pattern, paths):
    return [
        f"{path.relative_to(PACKAGE)}: {line.strip()}"
        for path in paths
        for line in path.read_text(encoding="utf-8").splitlines()
        if re.search(pattern, line)
    ]


def test_shared_statistics_do_not_ask_for_the_kind_of_model():
    asks = (
        r"isinstance\(\w+, \w*Model\)|type\(\w+\) is Model"
        r"|\b(if|or|and|not) [\w.]*(formula\.(random|absorbed)|options\.(pooled|correlation))\b"
    )
    folders = "inference", "inference/checks", "effects", "evaluation", "selection"
    paths = [path for folder in folders for path in (PACKAGE / folder).glob("*.py")]
    assert not lines_matching(asks, [path for path in paths if path.stem != "absorbed"])
    assert lines_matching(asks, [PACKAGE / "effects" / "absorbed.py"])  # the search finds one


def test_only_saved_and_pooled_fits_fill_the_cache():
    found = lines_matching(r"\w\.remember\(", PACKAGE.rglob("*.py"))
    assert {re.split(r"\W", line)[0] for line in found} == {"storage", "imputation"}


def test_importing_loads_no_extra():
    code = "import sys, glmlogit; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    extras = {"matplotlib", "dask", "pyarrow.dataset", "sklearn", "docx", "openpyxl"}
    assert not extras & set(loaded.stdout.split())
