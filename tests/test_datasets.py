"""The shipped data sets hold their published totals, and each is documented."""

from pathlib import Path

import pytest

import glmlogit as gl

FOLDER = Path(__file__).parent.parent / "datasets"

LAYOUTS = {
    "admissions": (24, ["admit", "gender", "dept", "count"]),
    "ads": (7, ["ads", "bought", "shown"]),
    "challenger": (23, ["temperature", "damaged", "rings"]),
    "default": (10_000, ["default", "student", "balance", "income"]),
    "digits": (1797, ["label", *(f"pixel_{i}" for i in range(64))]),
    "doctors": (10, ["age", "smoker", "deaths", "person_years"]),
    "housing": (72, ["satisfaction", "influence", "type", "contact", "count"]),
    "iris": (150, ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"]),
    "menarche": (25, ["age", "total", "menarche"]),
    "visits": (
        1200,
        ["clinic", "patient", "treatment", "month", "nurse", "weeks", "symptoms", "attacks"],
    ),
}

TOTALS = {
    "ads": {"ads": 0, "bought": 349, "shown": 700},
    "challenger": {"temperature": 1600, "damaged": 9, "rings": 138},
    "default": {"balance": 8_353_748.856, "income": 335_169_818.76},
    "doctors": {"deaths": 731, "person_years": 181_467},
    "housing": {"count": 1681},
    "iris": {"sepal_length": 876.5, "sepal_width": 458.6, "petal_width": 179.9},
    "menarche": {"total": 3918, "menarche": 2308},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_rows_and_columns_are_complete(name):
    data = gl.load_dataset(name)
    assert (len(data), list(data.columns)) == LAYOUTS[name]
    assert data.notna().all(axis=None)


@pytest.mark.parametrize("name", TOTALS)
def test_column_totals(name):
    totals = gl.load_dataset(name)[list(TOTALS[name])].sum()
    assert totals.to_dict() == pytest.approx(TOTALS[name], rel=1e-9)


def test_admissions_by_gender():
    counts = gl.load_dataset("admissions").groupby(["gender", "admit"])["count"].sum()
    assert counts["Male"].to_dict() == {"Admitted": 1198, "Rejected": 1493}
    assert counts["Female"].to_dict() == {"Admitted": 557, "Rejected": 1278}


def test_default_has_333_defaults_and_2944_students():
    data = gl.load_dataset("default")
    assert (data[["default", "student"]] == "Yes").sum().tolist() == [333, 2944]


def test_digits_class_sizes_and_ink():
    data = gl.load_dataset("digits")
    sizes = [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]
    assert data.groupby("label").size().tolist() == sizes
    assert data.drop(columns="label").to_numpy().sum() == 561_718


def test_every_file_is_tested_and_documented():
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert {path.stem for path in FOLDER.glob("*.csv")} == set(LAYOUTS)
    assert [name for name in LAYOUTS if f"\n## {name}\n" not in readme] == []


def test_editing_a_loaded_frame_leaves_the_next_one_alone():
    first = gl.load_dataset("ads")
    first["bought"] = 0
    assert gl.load_dataset("ads")["bought"].sum() == 349


def test_misspelt_name_gets_the_nearest_match():
    with pytest.raises(gl.GlmError, match="challenger"):
        gl.load_dataset("chalenger")
