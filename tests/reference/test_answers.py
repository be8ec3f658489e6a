"""glmlogit gives R's answers. README.md says how they are made and stored."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl

FOLDER = Path(__file__).parent
LINES = (FOLDER / "answers.jsonl").read_text(encoding="utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}

# Fractional weights and aliased columns earn a DataWarning; no case should earn any other.
pytestmark = pytest.mark.filterwarnings("error", "ignore::glmlogit.DataWarning")


def checks():
    for name, case in CASES.items():
        for check in case["checks"]:
            args = check.get("args", {}).values()
            details = [str(arg) for arg in args if not isinstance(arg, list | dict)]
            yield pytest.param(name, check, id="-".join([name, check["member"], *details]))


@cache
def table(name):
    path = FOLDER / f"{name}.csv"
    return pd.read_csv(path) if path.exists() else gl.load_dataset(name)


@cache
def fitted(name):
    case = CASES[name]
    model = getattr(gl, case["model"])
    options = case.get("options", {})
    if "weights" in options:  # R takes any weights for counts
        options = {"vcov": "model"} | options
    return model(case["formula"], table(case["data"]), **options)


def result_of(fit, member, args):
    if member == "compare":
        return gl.anova(*map(fit.update, args["smaller"]), fit).iloc[1:]
    if "data" in args:
        args = {**args, "data": table(args["data"])}
    if member == "roc_test":
        return gl.roc_test(fit.update(args["other"]), fit, args["data"])
    value = getattr(fit, member)
    return value(**args) if callable(value) else value


def part_of(result, name):
    return result[name] if isinstance(result, pd.DataFrame | pd.Series) else getattr(result, name)


def assert_matches(got, want, rtol, name):
    got = np.ravel(got)
    if isinstance(want[0], str):
        assert got.tolist() == want, name
        return
    want = np.array(want, dtype=float)
    assert got.shape == want.shape, name
    if name == "p_value":
        # A tail probability magnifies its statistic's error, so small ones compare as logs.
        got, want = np.log(np.maximum([got.astype(float), want], np.finfo(float).tiny))
        atol = 10 * rtol
    else:
        # An entry that happens to lie near zero is held to its neighbours' scale.
        atol = 1e-2 * rtol * np.nanmedian(np.abs(want))
    np.testing.assert_allclose(got.astype(float), want, rtol=rtol, atol=atol, err_msg=name)


@pytest.mark.parametrize(("name", "check"), list(checks()))
def test_matches_r(name, check):
    result = result_of(fitted(name), check["member"], check.get("args", {}))
    if "head" in check:
        result = result.head(check["head"])
    if isinstance(check["want"], dict):
        for column, want in check["want"].items():
            assert_matches(part_of(result, column), want, check["rtol"], column)
    else:
        assert_matches(result, check["want"], check["rtol"], check["member"])
