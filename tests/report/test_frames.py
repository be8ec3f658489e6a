"""Frames of results as a paper's tables."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, quietly

LABELS = {"g": ("Group", {"a": "Control", "b": "Low", "c": "High"}), "x": "Dose", "h": "Smoker"}


def cells(fit, frame, **options):
    return fit.tabulate(frame, labels=LABELS, **options).to_frame(formatted=True)


def text(table):
    return " ".join(str(table).split())


@pytest.fixture
def fit(d):
    return gl.glm("y ~ g * h + x", d)


def test_an_estimate_stands_with_its_interval_under_its_group(fit):
    means = fit.marginal_means(["h", "g"], level=0.9)
    shown = cells(fit, means, digits=2)
    assert list(shown) == ["Probability (90% CI)"]
    assert shown.index[:5].tolist() == [
        "Smoker = no",
        "  Control",
        "  Low",
        "  High",
        "Smoker = yes",
    ]
    value, _, low, high = means.loc["no", "c"]
    assert shown.iloc[3, 0] == f"{value:.2f} ({low:.2f} to {high:.2f})"
    close(fit.tabulate(means).to_frame(), means)


@pytest.mark.parametrize(
    ("scale", "heading"),
    [
        ("difference", "Difference in probability"),
        ("ratio", "Risk ratio"),
        ("odds_ratio", "Marginal odds ratio"),
    ],
)
def test_effects_name_their_scale_and_their_reference(fit, scale, heading):
    shown = cells(fit, fit.marginal_effects(["g", "x"], scale))
    assert list(shown) == [f"{heading} (95% CI)", "p"]
    assert list(shown.index) == [
        "Group: Low vs Control",
        "Group: High vs Control",
        "Dose, per unit",
    ]


def test_rates_name_their_exposure_and_keep_the_caveats():
    doctors = gl.load_dataset("doctors")
    fit = quietly(gl.glm, "deaths ~ age", doctors, "poisson", exposure="person_years")
    said = text(fit.tabulate(fit.marginal_means("age", rate=1000), labels={"person_years": "PY"}))
    assert "Rate per 1,000 PY (95% CI)" in said
    assert "overdispersed" in said


def test_changed_numbers_lose_their_heading_and_chosen_rows_keep_it(fit):
    ratios = fit.marginal_effects("g", "ratio")
    assert cells(fit, ratios.iloc[1:].round(3)).columns[0] == "Risk ratio (95% CI)"
    assert cells(fit, np.log(ratios.iloc[:, :4])).columns[0] == "Estimate (95% CI)"
    table = fit.tabulate(100 * fit.marginal_means("g"), labels={"estimate": "Risk, %"})
    assert "Risk, % (95% CI)" in text(table)


def test_a_p_value_that_was_rounded_to_zero_is_refused(fit):
    with pytest.raises(gl.GlmError, match="rounded to 0"):
        fit.tabulate(fit.anova().round(2))


def test_the_other_tables_point_a_frame_to_tabulate(fit):
    for table in gl.table, fit.table:
        with pytest.raises(gl.GlmError, match="tabulate"):
            table(fit.anova())


def test_a_name_of_the_columns_stands_over_them(fit):
    assert list(cells(fit, fit.confusion())) == ["predicted: 0", "predicted: 1"]


def test_stacked_frames_claim_no_level_or_scale(fit):
    frames = {"Narrow": fit.contrast("x", level=0.8), "Wide": fit.contrast("x")}
    shown = cells(fit, pd.concat(frames))
    assert list(shown) == ["Odds ratio (CI)", "p"]
    assert list(shown.index) == ["Narrow", "  Dose", "Wide", "  Dose"]


def test_another_fits_results_are_refused(fit):
    for other in fit.update(". ~ g"), fit.update(vcov="HC1"):
        with pytest.raises(gl.GlmError, match="another fit's marginal_means"):
            fit.tabulate(other.marginal_means("g"))


def test_pairs_name_their_levels_and_adjustment(d):
    fit = gl.glm("age ~ relevel(g, 'b') + x", d, "gaussian")
    table = fit.tabulate(fit.pairwise("g"), labels=LABELS)
    pairs = ["Control vs Low", "High vs Low", "High vs Control"]
    assert list(table.to_frame(formatted=True).index) == [f"Group: {pair}" for pair in pairs]
    assert "Mean difference (95% CI)" in text(table)
    assert "Tukey's method. Adjusted for Dose." in text(table)
    assert "Dunnett" in text(fit.tabulate(fit.pairwise("g", control="a")))


def test_a_separated_pair_is_infinite_with_a_profile_limit(d):
    fit = quietly(gl.glm, "I(y & g != 'a') ~ g", d)
    said = text(fit.tabulate(quietly(fit.pairwise, "g")))
    assert "b vs a inf (" in said
    assert "aliased" not in said
    assert "has a profile limit" in said


def test_tests_name_their_statistic(fit):
    shown = cells(fit, fit.anova())
    assert list(shown) == ["df", "Chi-square", "p"]
    assert shown.loc["Group × Smoker", "Chi-square"] == f"{fit.anova().statistic['g:h']:.2f}"
    robust = fit.update(vcov="HC1")
    assert "Term df F p" in text(robust.tabulate(robust.drop1()))
    assert "Wald tests of dropping" in text(robust.tabulate(robust.drop1()))


def test_measures_say_which_rows_they_are_of(fit, d):
    assert "Measured on the fitted rows" in text(fit.tabulate(fit.metrics()))
    said = text(fit.tabulate(fit.calibration(d[:200])))
    assert "Predicted Observed (95% CI) N Events" in said
    assert "Measured on validation data" in said
    assert "Wald" not in said
    assert "Calibration intercept 0.000" in text(fit.tabulate(fit.validate(2)))


def test_each_class_has_one_heading(d):
    fit = gl.multinomial("g ~ h", d)
    labels = cells(fit, fit.marginal_means("h")).index
    assert list(labels[::3]) == ["Group = Control", "Group = Low", "Group = High"]


def test_text_in_a_frame_stays_text(fit):
    table = fit.tabulate(pd.DataFrame({"who": ["<b>|"], "<i>": [1.5]}), title="<u>")
    for tag in "<b>", "<i>", "<u>":
        assert tag not in table.to_html()
    assert r"\<b\>\|" in table.to_markdown()


@pytest.mark.parametrize("given", ["g", pd.DataFrame(), pd.DataFrame({"a": ["text"]})])
def test_what_holds_no_numbers_is_refused(fit, given):
    with pytest.raises(gl.GlmError, match="frame"):
        fit.tabulate(given)


def test_a_frame_keeps_its_meaning_in_parquet(fit, tmp_path):
    pytest.importorskip("pyarrow")
    fit.marginal_effects({"x": np.arange(2)}, "ratio").to_parquet(tmp_path / "f.parquet")
    shown = cells(fit, pd.read_parquet(tmp_path / "f.parquet"))
    assert (shown.index[0], shown.columns[0]) == ("Dose: 1 vs 0", "Risk ratio (95% CI)")
