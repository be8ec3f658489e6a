"""Curves of ratios, rms's splines, the plot of subgroups, and labels in every plot."""

import inspect
import warnings

import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.inference import linearity
from tests.report.test_table_one import D, R

Figure = pytest.importorskip("matplotlib.figure").Figure
FIT = gl.glm("y ~ rcs(age, 4)", D)


def drawn(plot, *arguments, **options):
    return plot(*arguments, ax=Figure().add_subplot(), **options)


def words(ax):
    from matplotlib.text import Text

    return " ".join(" ".join(text.get_text().split()) for text in ax.figure.findobj(Text))


@pytest.mark.parametrize(
    ("column", "rows", "knots"),
    [("crp", 240, knots) for knots in R["rcs"]["knots"]]
    + [("crp", 60, R["rcs"]["small"]), ("floored", 240, R["rcs"]["floored"])],
)
def test_rcs_has_the_knots_of_rms(column, rows, knots):
    learnt = gl.glm(f"w ~ rcs({column}, {len(knots)})", D[:rows], "gaussian")
    given = learnt.update(f"w ~ rcs({column}, c({', '.join(map(str, knots))}))")
    assert_allclose(learnt.coef, given.coef, rtol=1e-7)


def test_rcs_has_the_coefficients_of_rms_and_is_saved(tmp_path):
    assert_allclose(FIT.coef, R["rcs"]["coef"], rtol=1e-5)
    FIT.save(tmp_path / "fit.json")
    far = gl.load(tmp_path / "fit.json").predict({"age": [1e6, 2e6, 3e6]}, type="link")
    assert_allclose(far[2] - far[1], far[1] - far[0], rtol=1e-12)


def test_the_curve_is_the_contrast_and_its_test_is_that_of_rms(monkeypatch):
    found = []
    test = linearity.test
    monkeypatch.setattr(linearity, "test", lambda *a: found.append(test(*a)) or found[-1])
    ax = drawn(FIT.plot.curve, "age", scale="ratio", reference=50)
    x, ratio = ax.lines[0].get_data()
    expected = FIT.contrast({"age": [50, x[0], x[-1]]})
    assert_allclose(ratio[[0, -1]], expected["odds_ratio"])
    band = ax.collections[0].get_paths()[0].vertices
    assert_allclose(band[:, 1].max(), expected["conf_high"].max())
    assert ax.get_yscale() == "log"
    assert_allclose(found[0][::2], [2, R["rcs"]["nonlinear"][0]], rtol=1e-3)


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ("crp", None),
        ("log(crp + 1)", None),
        ("crp + I(crp^2)", "1 df)"),
        ("ns(crp, 5) + age", "4 df)"),
        ("ns(crp, 3) | stratum", "2 df)"),
        ("ns(log(crp + 1), 3)", "2 df, on the log scale"),
    ],
)
def test_only_a_curve_that_can_be_straight_is_tested(terms, said):
    text = words(drawn(gl.glm(f"y ~ {terms}", D).plot.curve, "crp", scale="ratio"))
    assert (said in text) if said else ("Non-linearity" not in text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": 50}, "scale='ratio'"),
        ({"scale": "ratio", "reference": "old"}, "not a value"),
        ({"scale": "ratio", "by": "arm"}, "does not interact"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gl.GlmError, match=message):
        drawn(FIT.update(". ~ . + arm").plot.curve, "age", **options)


def test_every_plot_takes_labels():
    fit = gl.glm("y ~ age + floored + arm", D)
    for name, plot in inspect.getmembers(fit.plot, inspect.ismethod):
        assert name.startswith("_") or "labels" in inspect.signature(plot).parameters, name
    labels = {"age": "Years", "arm": {"b": "Drug"}, "y": "Death"}
    for plot, arguments, shown in [
        (fit.plot.curve, ["arm"], ["Drug", "Years", "Death"]),
        (fit.plot.decision, ["age", "floored"], ["Years", "Death"]),
        (fit.plot.profile, ["arm"], ["Drug"]),
        (fit.plot.roc, [], ["Death"]),
        (fit.plot.subgroups, ["arm", "site"], ["Drug vs a", "Death", "interaction"]),
    ]:
        text = words(drawn(plot, *arguments, labels=labels))
        assert all(word in text for word in shown), plot


def test_the_report_draws_a_spline_and_warns_once(tmp_path):
    with pytest.warns(gl.DataWarning):
        fit = FIT.update(cluster="stratum")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit.report(tmp_path / "r.md", crude=True)
    assert (tmp_path / "r_files" / "curve_1.png").exists()
    assert len({str(x.message) for x in caught}) == len(caught)
    assert (tmp_path / "r.md").read_text().count("only 4 clusters") == 1


def test_a_level_called_no_is_not_read_as_the_result_of_the_test(d):
    fit = gl.glm("y ~ ns(age, 3) * h", d)
    note = drawn(fit.plot.curve, "age", by="h", scale="ratio").texts[-1].get_text()
    assert "2 df) where h = no; p" in " ".join(note.split())
