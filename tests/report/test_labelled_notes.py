"""Labels enter a footnote where a column is named, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    names = ["time", "follow up time", "rate", "a+b (1"]
    d = pd.DataFrame(rng.normal(size=(240, 4)), columns=names)
    for gaps, name in enumerate(names, 1):
        d.loc[10 * gaps : 11 * gaps - 1, name] = np.nan
    row = np.arange(240)
    return d.assign(y=row % 2, site=row // 60, id=row // 2 % 30, pair=row // 2, t=1 + row % 3)


def text(table):
    return " ".join(str(table).split())


def test_labels_do_not_touch_other_names_or_each_other(d):
    fit = gl.glm("y ~ time + `follow up time` + rate + `a+b (1`", d)
    labels = {"time": "rate", "rate": r"\1 $ (2)", "a+b (1": "[.*]", "values:": "wrong"}
    expected = r"missing values: [.*] (4), \1 $ (2) (3), follow up time (2), rate (1)."
    assert expected in text(fit.table(labels=labels))
    assert expected in text(fit.table_one(labels=labels))


def test_a_label_that_starts_with_its_name_is_used_once(d):
    table = gl.glm("y ~ time * rate", d).table(labels={"time": "time (10 days)"})
    assert "the result for time (10 days) holds where rate = 0" in text(table)


def test_notes_on_the_design_use_labels(d):
    labels = {"site": "Site", "id": "Patient", "pair": "Pair", "t": "Years", "time": "Time"}
    survey = gl.Survey(cluster="id", strata="site")
    for fit, expected in [
        (gl.glm("y ~ t", d, cluster="site:id"), "by Site × Patient (120 clusters)"),
        (gl.glm("y ~ t", d, survey=survey), "clusters (Patient) in 4 strata (Site)"),
        (gl.conditional("y ~ t", d, strata="pair"), "120 matched sets (Pair)"),
        (gl.glm("y ~ time", d, penalty=1e3, l1_ratio=1), "Set to 0: Time."),
        (gl.glm("I(y + 1) ~ id", d, "gamma", link="log", exposure="t"), "Offset: log(Years)."),
    ]:
        assert expected in text(fit.table(labels=labels))


def test_matched_sets_show_cases_and_controls_without_a_risk(d):
    cells = gl.conditional("y ~ factor(t)", d, strata="pair").table().to_frame(formatted=True)
    assert cells["Cases/controls"].tolist() == ["", "40/40", "40/40", "40/40"]


def test_models_of_different_rows_say_that_their_fit_is_not_comparable(d):
    whole, part = gl.glm("y ~ t", d), gl.glm("y ~ time", d)
    assert "same outcome and rows" in text(gl.table(whole, part))
    assert "same outcome and rows" not in text(gl.table(whole, whole.update(". ~ id")))


def test_an_exposure_of_zero_is_refused_with_the_way_out(d):
    with pytest.raises(gl.DataError, match="subset='id > 0'"):
        gl.glm("y ~ t", d, "poisson", exposure="id")


def test_labels_in_a_term_leave_longer_names_and_text_alone(d):
    d = d.assign(**{"t.max": 4 + d.id, "g": np.where(d.site > 1, "a g b", "z")})
    fit = gl.glm("y ~ log(t / t.max) + I(g == 'a g b')", d)
    table = fit.table(labels={"t": "Years", "t.max": "Limit", "g": "Group"})
    assert set(table.to_frame()["variable"]) == {"log(Years / Limit)", "Group == 'a g b'"}
