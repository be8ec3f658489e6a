"""What a reviewer asks of the tables of a trial, a survey and a panel."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl

LABELS = {
    "bmi": "BMI\\n",
    "arm": "Arm",
    "sex": ("Sex", {1: "Male", 2: "Female"}),
    "race": ("Race", {1: "White", 2: "Black", 3: "Other"}),
    "old": {0: "Young", 1: "Old"},
}
DESIGN = gl.Survey(weights="w", cluster="site", strata="region")


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"site": np.arange(600) // 20, "age": rng.integers(18, 80, 600)})
    d = d.assign(region=d.site // 10, w=rng.uniform(1, 9, 600), old=1 * (d.age > 50))
    d = d.assign(sex=rng.integers(1, 3, 600), race=rng.integers(1, 4, 600))
    d = d.assign(arm=rng.choice(["a", "b"], 600), bmi=rng.normal(27, 4, 600))
    return d.assign(y=rng.integers(0, 2, 600), count=rng.poisson(3, 600))


def text(table):
    return " ".join(str(table).split())


def test_a_subset_of_table_one_stays_in_the_design(d):
    last = 25
    condition = "site < last & age > 30"
    asked = {"columns": ["bmi", "arm"], "by": "sex", "p_values": True}
    table = gl.table_one(d, subset=condition, survey=DESIGN, **asked)
    fitted = gl.glm("y ~ arm", d, subset=condition, survey=DESIGN).table_one(**asked)
    pd.testing.assert_frame_equal(table.to_frame(), fitted.to_frame())
    assert f"Describes the rows where {condition}." in text(table)
    assert f"Describes the rows where {condition}." in text(fitted)

    inside = (d.site < last) & (d.age > 30)
    by_values = gl.table_one(d, subset=inside, survey=DESIGN, **asked)
    pd.testing.assert_frame_equal(table.to_frame(), by_values.to_frame())
    filtered = gl.table_one(d[inside], survey=DESIGN, **asked).to_frame()
    np.testing.assert_allclose(filtered["mean"], table.to_frame()["mean"])
    assert not np.allclose(filtered.p_value, table.to_frame().p_value)


def test_a_subset_given_as_values_is_no_column_of_table_one(d):
    table = gl.table_one(d[["bmi"]], subset=d.age > 30).to_frame()
    assert table[["variable", "n"]].to_numpy().tolist() == [["bmi", (d.age > 30).sum()]]


def test_table_one_names_only_the_columns_that_lost_rows(d):
    d.loc[:4, "arm"] = None
    table = gl.table_one(d, ["bmi"], "arm", survey=DESIGN, labels=LABELS)
    assert text(table).endswith("Left out 5 rows with missing Arm.")


def test_table_one_warns_of_blank_text_and_shows_it(d):
    d.loc[:4, "arm"] = "  "
    with pytest.warns(gl.DataWarning, match="replace it with NaN"):
        assert "(blank) 5 (0.8%)" in text(gl.table_one(d, ["arm"]))


def test_footnotes_use_the_labels(d):
    d.loc[:4, "bmi"] = np.nan
    fit = gl.glm("y ~ arm + bmi", d)
    for table in (
        fit.table(labels=LABELS),
        fit.table_one(labels=LABELS),
        fit.subgroups("arm", "sex", labels=LABELS),
        gl.table(fit, fit, labels=LABELS),
    ):
        assert "missing values: BMI\\n (5)." in text(table)


def test_a_slope_in_labelled_codes_says_so(d):
    table = text(gl.glm("y ~ sex + race + old", d).table(labels=LABELS))
    assert "Sex (code as a number: 1 = Male, 2 = Female)" in table
    assert "Race (code as a number: 1 = White, 2 = Black, …)" in table
    assert table.count("code as") == 2
    assert "code as" not in text(gl.glm("y ~ factor(race)", d).table(labels=LABELS))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", ["count ~ bmi | site", "count ~ bmi + factor(site)"])
def test_subgroups_of_whole_units_need_no_warning(d, formula):
    table = gl.glm(formula, d, "poisson").subgroups("bmi", "region")
    assert "Aliased" not in text(table)
    first = gl.glm(formula, d[d.region == 0], "poisson")
    assert table.to_frame().estimate[1] == pytest.approx(np.exp(first.coef["bmi"]))


def test_a_curve_names_the_absorbed_effects_that_it_averages_over(d):
    pytest.importorskip("matplotlib")
    from matplotlib.text import Text

    figure = gl.glm("count ~ bmi | site", d, "poisson").plot.curve("bmi").figure
    said = " ".join(" ".join(x.get_text() for x in figure.findobj(Text)).split())
    assert "averaged over site. Observed values are not adjusted." in said


def test_an_imputed_column_is_no_reason_for_leaving_rows_out(d):
    d.loc[:29, "bmi"] = np.nan
    d["y"] = d.y.mask(d.index < 3)
    fit = gl.glm("y ~ arm + bmi", d, missing=gl.Impute(m=5, rounds=2))
    assert "Left out 3 rows with missing values: y (3)." in text(fit.table())
    assert "y (3)." in text(gl.glm("y ~ arm", d, missing="impute").table())


def test_an_average_effect_of_labelled_codes_says_so(d):
    table = gl.glm("y ~ race + old", d).table(labels=LABELS, show="effects")
    assert text(table).count("(code as a number") == 1


@pytest.mark.filterwarnings("ignore::glmlogit.BoundaryWarning")
def test_table_one_says_that_rows_repeat_within_units(d):
    note = "N counts rows, of which several may share one site."
    assert note in text(gl.mixed("y ~ arm + (1 | site)", d).table_one())
    assert note in text(gl.glm("y ~ arm | site", d, cluster="site").table_one())
    assert "N counts" not in text(gl.glm("y ~ arm", d, survey=DESIGN).table_one())


def test_a_report_counts_the_events_of_the_validation_data(d, tmp_path):
    path = tmp_path / "model.md"
    gl.glm("y ~ bmi", d[:400]).report(path, validation=d[400:], plots=False)
    assert f"They have {d.y[400:].sum()} events." in path.read_text(encoding="utf-8")


def test_the_test_of_two_areas_prints_their_difference(d):
    first, second = gl.glm("y ~ bmi", d), gl.glm("y ~ age", d)
    difference = second.roc().auc - first.roc().auc
    assert repr(gl.roc_test(first, second)).startswith(f"Second AUC less first {difference:+.4f} ")


def test_subgroups_of_outside_imputations_say_that_they_may_understate(d):
    fits = [gl.glm("y ~ arm + bmi", d.assign(bmi=d.bmi + (d.index == k))) for k in range(3)]
    assert "understate" in text(gl.pool(fits).subgroups("arm", "sex"))
    assert "understate" not in text(fits[0].subgroups("arm", "sex"))
