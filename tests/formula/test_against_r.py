"""The vocabulary's values on awkward data, against those of tests/reference/vocabulary.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from glmlogit.compute.sums import Memory
from glmlogit.data.columns import Columns, Factor
from glmlogit.data.reading import read_column
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.names import Resolver
from glmlogit.formula.sample import Tally
from glmlogit.formula.syntax import Parser

ANSWERS = Path(__file__).parents[1] / "reference" / "vocabulary.jsonl"
DATA = pd.DataFrame(
    {
        "x": [0.15, 0.25, 0.35, -0.45, 2.5, -1.5, 2.675, 1000, 0, 0.3, 1e-4, 0.1 * 3],
        "p": [0.1, 0.2, 0.3, 0.1, 0.2, 0.3, 0.7, 0.6, 0.9, 0.5, 0.4, 0.8],
        "k": [1, 2, 3, 10, 2, 1, 3, 10, 2, 3, 1, 2],
        "m": [1, None, 0, -2, None, 0.5, 3, 0, 1, None, 7, 2],
        "b": [flag == "T" for flag in "TFTTFFTFTTFT"],
        "g": list("abcabcccabab"),
        "s": ["1", "2.50", "1e3", "+4", "TRUE", "0.1", "-7", "T", "1", "10", "2", "false"],
        "f": pd.Categorical(["lo", "hi", "mid"] * 4, ["lo", "none", "mid", "hi"]),
        "o": pd.Categorical([3, 1, 2, 2, 1, 3, 3, 1, 2, 1, 1, 3], [3, 2, 1], ordered=True),
    }
)
TABLE = Columns({name: read_column(DATA[name], name) for name in DATA}, DATA.index)


def evaluate(expression):
    node = Resolver(DATA.columns, {}).variable(Parser(expression).expression())
    evaluator = Evaluator()
    with np.errstate(all="ignore"):
        evaluator.learn([node], Memory([TABLE]))
        return evaluator.value(node, TABLE)


def as_in_r(label):
    return str(label).upper() if isinstance(label, bool) else label


def same_labels(got, want):
    return all(map(same_label, map(as_in_r, got), want)) and len(got) == len(want)


def same_label(got, want):
    """R prints 0.0001 as 1e-04, and an open interval as "(5, Inf]"."""
    if got is None or want is None:
        return got is want
    return got == want.replace(" ", "") if isinstance(got, str) else got == float(want)


def agrees(case):
    got = evaluate(case["expression"])
    if "numbers" in case:
        if isinstance(got, Factor):  # R's pmin and ifelse may turn a condition into 0 and 1
            got = got.spread(got.levels, np.nan, float)
        got = np.where(np.isfinite(got), got, np.nan).ravel()
        want = np.array(case["numbers"], float)
        return np.allclose(got, want, rtol=1e-8, atol=1e-13, equal_nan=True)
    if not isinstance(got, Factor):  # R's ifelse is logical if no row takes its numeric branch
        want = [{"TRUE": 1, "FALSE": 0, None: np.nan}[label] for label in case["labels"]]
        return np.array_equal(got, want, equal_nan=True)
    if "levels" in case and not same_labels(Tally.of(got[got.codes >= 0]).levels(), case["levels"]):
        return False
    return same_labels(got.labels(), case["labels"])


def test_every_expression_has_rs_values():
    cases = [json.loads(line) for line in ANSWERS.read_text().splitlines()]
    assert len(cases) > 400
    assert [case["expression"] for case in cases if not agrees(case)] == []
