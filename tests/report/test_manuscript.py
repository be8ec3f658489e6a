"""Files, labels and the options of a paper's table."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl

rng = np.random.default_rng(3)
D = pd.DataFrame({"x": rng.normal(size=600), "g": rng.choice(list("abc"), 600)})
D["t"] = rng.integers(2, size=600)
D["age"] = rng.integers(20, 90, 600)
D["y"] = (rng.random(600) < 1 / (1 + np.exp(2 - D.x - D.t - D.age / 40))).astype(int)
FIT = gl.glm("y ~ x + g + t + age", D)
HOSTILE = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "#N/A", "a\x00\uffff<b>&"]


def cells(table):
    return table.to_frame(formatted=True)


@pytest.fixture(scope="module")
def hostile():
    fit = gl.glm("y ~ h + I(-x)", D.assign(h=pd.Categorical(np.resize(HOSTILE, len(D)))))
    return fit.table(show="coef", labels={"h": "=cmd|' /c'!A1"})


@pytest.mark.parametrize("suffix", ["csv", "tex", "md", "html", "txt"])
def test_a_text_file_has_the_title_and_the_notes(suffix, tmp_path):
    FIT.table().save(tmp_path / f"t.{suffix}", title="Odds of it")
    text = (tmp_path / f"t.{suffix}").read_text(encoding="utf-8")
    assert "Odds of it" in text
    assert "odds ratio" in text
    assert [path.name for path in tmp_path.iterdir()] == [f"t.{suffix}"]


def test_no_csv_cell_starts_a_formula(hostile, tmp_path):
    hostile.save(tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as file:
        found = [cell.strip() for row in csv.reader(file) for cell in row]
    assert "'=1+1" in found
    assert not [cell for cell in found if cell.startswith(tuple("=+-@"))]


def test_excel_has_text_as_text_and_numbers_as_numbers(hostile, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    hostile.save(tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert isinstance(book["Table"]["D5"].value, float)
    saved = pd.read_excel(tmp_path / "t.xlsx", "Numbers")
    assert_allclose(saved["estimate"], hostile.to_frame()["estimate"], rtol=1e-14)


def test_word_holds_the_cells_and_the_same_bytes_each_time(hostile, tmp_path):
    docx = pytest.importorskip("docx")
    hostile.save(tmp_path / "t.docx")
    assert set(HOSTILE[:5]) < {
        x.text for x in docx.Document(tmp_path / "t.docx").tables[0].column_cells(0)
    }
    for name in "ab":
        FIT.report(tmp_path / f"{name}.docx", crude=True, plots=False)
    assert (tmp_path / "a.docx").read_bytes() == (tmp_path / "b.docx").read_bytes()
    assert len(docx.Document(tmp_path / "a.docx").tables) == 4


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(gl.GlmError, match=r"\.docx"):
        FIT.table().save(tmp_path / "t.pdf")
    assert not list(tmp_path.iterdir())


def test_labels_name_variables_and_values_and_may_be_unused():
    labels = {
        "g": ("Group", {"a": "Alpha"}),
        "t": {"1": "Drug"},
        "y": ("Death", {1: "yes"}),
        "z": "Z",
    }
    table = FIT.table(labels=labels)
    assert {"Group", "  Alpha", "  Drug"} < set(cells(table).index)
    assert "Death = yes" in str(table)
    assert "  True" in cells(gl.glm("y ~ I(t == 1)", D).table(labels={"t": {1: "Drug"}})).index


def test_spss_labels_are_the_default_and_are_saved(tmp_path):
    data = D.assign(id=D.index % 50)
    data.attrs["column_names_to_labels"] = {"t": "Treatment", "x": None, "age": "Age"}
    data.attrs["variable_value_labels"] = {"t": {0.0: "Placebo"}, "id": {1.0: "Mrs Smith"}}
    fit = gl.glm("y ~ t + x + age", data, cluster="id", subset="age > 25")
    assert list(cells(fit.table(labels={"age": "Years"})).index) == [
        "Treatment",
        "  Placebo",
        "  1",
        "x",
        "Years",
    ]
    assert "Placebo" in str(gl.table_one(data, "age", by="t"))
    fit.save(tmp_path / "fit.json")
    assert str(gl.load(tmp_path / "fit.json").table()) == str(fit.table())
    assert "Smith" not in (tmp_path / "fit.json").read_text()


def test_errors_and_stars():
    row = FIT.tidy().loc["x"]
    shown = cells(FIT.table(show="coef", se=True, stars=True, digits=4))
    assert shown.loc["x", "Estimate (SE)"] == f"{row.estimate:.4f}*** ({row.std_error:.4f})"
    ratio = FIT.table(se=True, per={"x": 2}).to_frame().iloc[0]
    assert_allclose(ratio.std_error, np.exp(2 * row.estimate) * 2 * row.std_error)


def test_effects_are_the_marginal_effects():
    shown = FIT.table(show="effects", per={"age": 10}).to_frame().query("kind == 'estimate'")
    assert_allclose(shown["estimate"], FIT.marginal_effects()["estimate"] * [1, 1, 1, 1, 10])
    classes = gl.multinomial("g ~ t + x", D)
    shown = classes.table(show="effects").to_frame().query("kind == 'estimate'")
    effects = classes.marginal_effects()["estimate"]
    assert_allclose(shown.query("outcome == 'g = b'")["estimate"], effects.loc["b"])


def test_terms_keeps_some_and_names_the_rest():
    table = gl.table(FIT.update(". ~ x"), FIT, terms=["g"])
    assert set(table.to_frame()["variable"]) == {"g"}
    assert "not shown: x, t, age" in " ".join(str(table).split())
    assert len(FIT.table(crude=True, terms="t").to_frame()) == 4


def test_overall_is_the_terms_test():
    table = FIT.table(overall=True)
    assert cells(table).loc["g", "p"] == f"{FIT.anova().loc['g', 'p_value']:.3f}"


def test_a_column_has_one_number_of_decimals_unless_that_hides_a_value():
    def decimals(table):
        return [{len(x) for x in re.findall(r"\.(\d+)", cell)} for cell in cells(table).iloc[:, -2]]

    assert set().union(*decimals(FIT.table(per={"x": -4, "age": 60}))) == {2}
    *others, fine = decimals(gl.glm("y ~ x + I(age * 1000)", D).table())
    assert others == [{2}]
    assert min(fine) >= 5


def test_models_side_by_side_share_one_scale():
    both = gl.table(FIT, FIT.update(link="probit")).to_frame()
    assert_allclose(both["estimate"].iloc[0], FIT.coef["x"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"show": "odds"}, "show="),
        ({"terms": ["agee"]}, "Did you mean 'age'"),
        ({"terms": []}, "list of names"),
        ({"digits": -1}, "whole number"),
        ({"stars": (5,)}, "p-values"),
        ({"show": "effects", "method": "profile"}, "Wald"),
        ({"labels": {"g": ["A", "B"]}}, "dict"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(gl.GlmError, match=message):
        FIT.table(**arguments)


def test_subgroups_are_the_contrasts_of_the_interaction():
    found = FIT.subgroups("t", by=["g", "age >= 60"]).to_frame()
    data = D.assign(old=D.age >= 60)
    for name, column in ("g", "g"), ("age >= 60", "old"):
        rows = found[found["variable"] == name]
        larger = FIT.update(f". ~ . + t * {column}", data=data)
        assert_allclose(
            rows[["estimate", "conf_low", "conf_high"]], larger.contrast("t", by=column).iloc[:, :3]
        )
        assert_allclose(
            rows["p_interaction"],
            larger.anova().loc[f"t:{column}" if column == "old" else "g:t", "p_value"],
        )
        assert list(rows["events"]) == list(data[data.t == 1].groupby(column).y.sum())
        assert list(rows["reference_n"]) == list(data[data.t == 0].groupby(column).size())


def test_numeric_codes_are_subgroups_and_gaps_are_stated():
    data = D.assign(code=(D.index % 3).where(D.index >= 7))
    table = gl.glm("y ~ t + x", data).subgroups("t", "code")
    assert list(table.to_frame()["level"].dropna()) == ["0", "1", "2"]
    assert "Left out 7 rows" in " ".join(str(table).split())


def test_a_subgroup_with_no_events_in_an_arm_has_an_upper_limit():
    data = D.assign(y=D.y.where((D.g != "a") | (D.t == 0), 0))
    with pytest.warns(gl.SeparationWarning, match="subgroups of g"):
        table = gl.glm("y ~ t", data).subgroups("t", "g")
    with pytest.warns(gl.SeparationWarning):
        alone = gl.glm("y ~ t", data[data.g == "a"]).odds_ratios().iloc[1]
    found = table.to_frame().loc[1, ["estimate", "conf_low", "conf_high", "p_value"]]
    assert list(found) == pytest.approx(list(alone), rel=1e-4)
    assert "has a profile limit" in " ".join(str(table).split())


@pytest.mark.parametrize(
    ("formula", "by", "message"),
    [
        ("y ~ t", "age", "too many subgroups"),
        ("y ~ t", "y", "outcome"),
        ("y ~ t", "gg", "no column"),
        ("y ~ x + I(t * x) + t", "g", "one factor or one straight line"),
    ],
)
def test_subgroups_refuse(formula, by, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.glm(formula, D).subgroups("t", by)
