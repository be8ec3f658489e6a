"""Table 1, against R's answers (tests/reference/make_paper.R) and against repeated rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl

R = json.loads((Path(__file__).parents[1] / "reference" / "paper.json").read_text())
D = pd.DataFrame(R["data"])
COLUMNS = ["age", "crp", "stage"]
SURVEY = gl.Survey(weights="w", cluster="psu", strata="stratum")


def p_values(by, **options):
    table = gl.table_one(D, COLUMNS, by, p_values=True, **options).to_frame()
    return table.groupby("variable")["p_value"].first().to_numpy()


@pytest.mark.parametrize("by", ["arm", "site"])
def test_p_values_match_r(by):
    assert_allclose(p_values(by), R["plain"][by], rtol=1e-9)


def test_a_survey_matches_r():
    found = p_values("arm", survey=SURVEY)
    assert_allclose(found[[0, 2]], np.array(R["survey"]["arm"])[[0, 2]], rtol=1e-9)
    assert_allclose(found[1], R["survey"]["arm"][1], rtol=0.02)  # R ranks ties without weights
    assert_allclose(p_values("site", survey=SURVEY)[[0, 2]], R["survey"]["site"], rtol=1e-9)
    table = (
        gl.table_one(D, COLUMNS, "arm", survey=SURVEY).to_frame().set_index(["variable", "group"])
    )
    assert_allclose(table[["mean", "sd"]].to_numpy()[1], R["survey"]["age"])
    assert_allclose(table[["q1", "median", "q3"]].to_numpy()[3], R["survey"]["crp"])


def test_cells_and_standardised_differences():
    table = gl.table_one(D, ["age", "y"], "arm")
    a, b = (rows for _, rows in D.groupby("arm"))
    shown = table.to_frame(formatted=True)
    assert shown.iloc[0, 1] == f"{a.age.mean():.1f} ({a.age.std():.1f})"
    assert shown.loc["  Missing"].iloc[0] == "9"
    assert shown.loc["  1"].iloc[2] == f"{b.y.sum()} ({b.y.mean():.1%})"
    expected = [
        abs(a[x].mean() - b[x].mean()) / np.sqrt((a[x].var(ddof=ddof) + b[x].var(ddof=ddof)) / 2)
        for x, ddof in (("age", 1), ("y", 0))
    ]
    assert_allclose(table.to_frame().groupby("variable")["smd"].first(), expected)


def test_counts_as_weights_match_repeated_rows():
    data = D.assign(n=D.index % 4)
    weighted = gl.table_one(data, COLUMNS, "site", weights="n", p_values=True)
    repeated = gl.table_one(data.loc[data.index.repeat(data.n)], COLUMNS, "site", p_values=True)
    pd.testing.assert_frame_equal(weighted.to_frame(), repeated.to_frame())


@pytest.mark.parametrize("scale", [0.01, 1000])
def test_sampling_weights_have_no_scale(scale):
    assert_allclose(p_values("arm", weights=(D.w * scale).round(9)), p_values("arm", weights="w"))


def test_a_fit_describes_its_own_rows():
    fit = gl.glm("y ~ age + stage", D, subset="crp < 20")
    rows = D[D.crp < 20].dropna()
    expected = gl.table_one(rows, ["age", "stage"], "arm").to_frame()
    pd.testing.assert_frame_equal(fit.table_one(by="arm").to_frame(), expected)
    surveyed = gl.glm("y ~ stage", D, survey=SURVEY).table_one(by="arm", p_values=True)
    assert_allclose(surveyed.to_frame()["p_value"], R["survey"]["arm"][2])


def test_parquet_gives_the_same(tmp_path):
    pytest.importorskip("pyarrow")
    D.to_parquet(tmp_path / "d.parquet", row_group_size=7)
    assert str(gl.table_one(tmp_path / "d.parquet", by="arm")) == str(gl.table_one(D, by="arm"))


def test_dates_small_values_and_names():
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(D.index % 5, "D")
    data = pd.DataFrame(
        {"day": day, "dose": D.floored / 1e4, "name": [f"Ann {i}" for i in D.index]}
    )
    table = gl.table_one(data)
    assert table.to_frame(formatted=True).iloc[0, 0] == "2020-01-03 (2020-01-02 to 2020-01-04)"
    assert table.to_frame(formatted=True).iloc[1, 0].startswith("0.005")
    assert "Ann" not in str(table)
    assert "over 30 levels: name" in str(table)


def test_a_sparse_table_gets_fishers_test():
    data = {"g": list("aaaabbbb"), "x": [1, 1, 1, 0, 0, 0, 0, 1]}
    assert_allclose(gl.table_one(data, by="g", p_values=True).to_frame()["p_value"], 34 / 70)


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, {"columns": ["agee"]}, "Did you mean 'age'"),
        ({}, {"by": "age"}, "limit is 20"),
        ({}, {"p_values": True}, "needs by="),
        ({}, {"weights": "w", "survey": SURVEY}, "own weights"),
        ({"w": -1}, {"weights": "w"}, "not negative"),
        ({"age": np.inf}, {}, "infinite"),
        ({"age": D.floored.astype(str)}, {"columns": "age"}, "look like numbers"),
        ({"arm": None}, {"by": "arm"}, "no rows"),
    ],
)
def test_bad_input(changes, arguments, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.table_one(D.assign(**changes), **arguments)
