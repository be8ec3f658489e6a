"""Each plot draws the numbers that the fit's own methods give."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binomtest, chi2

import glmlogit as gl

EVERY_PLOT = {
    "curve": ["x"],
    "forest": [],
    "roc": [],
    "calibration": [],
    "residuals": [],
    "influence": [],
    "profile": ["x"],
    "decision": ["x", "age"],
    "path": [],
    "trace": [],
    "weights": [(1, 4)],
}


def sample(n=400):
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.normal(size=n), "age": rng.uniform(20, 80, n)})
    d["g"] = rng.choice(["a", "b", "c"], n)
    d["y"] = rng.binomial(1, expit(d.x + 0.03 * (d.age - 50) + 0.5 * (d.g == "b")))
    return d


def draw(fit, plot, *arguments, **options):
    ax = Figure(layout="constrained").subplots()
    assert getattr(fit.plot, plot)(*arguments, ax=ax, **options) is ax
    return ax


def marks(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker]).T


def bars(collection):
    """Return the two ends of each bar that can be seen, as an array of (bar, end, coordinate)."""
    return np.array([segment for segment in collection.get_segments() if len(segment) == 2])


def words(ax):
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def rendered(ax, form="png"):
    ax.figure.savefig(picture := io.BytesIO(), format=form, dpi=40)
    return picture.getvalue()


@pytest.fixture(scope="module")
def d():
    return sample()


@pytest.fixture(scope="module")
def fit(d):
    return gl.glm("y ~ x + age + g", d)


@pytest.fixture(scope="module")
def large():
    d = sample(70_000)
    return d, gl.glm("y ~ x + age + g", d)


@pytest.fixture(scope="module")
def separated(d):
    d = d.assign(rare=1 * ((d.y == 1) & (d.index < 15)), twice=2 * d.age)
    with pytest.warns(gl.SeparationWarning), pytest.warns(gl.DataWarning):
        return gl.glm("y ~ x + age + twice + rare", d)


@pytest.fixture(scope="module")
def housing():
    data, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
    return gl.ordinal("satisfaction ~ influence + contact", data, order=order, weights="count")


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_curve_and_band_are_predict_interval(link):
    ads = gl.load_dataset("ads")
    fit = gl.glm("cbind(bought, shown - bought) ~ ads", ads, link=link)
    ax = draw(fit, "curve", "ads", level=0.9)
    x, y = ax.lines[0].get_data()
    expected = fit.predict_interval({"ads": x}, level=0.9)
    band = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    assert_allclose(y, expected.estimate)
    assert_allclose(band.agg(["min", "max"]), expected[["conf_low", "conf_high"]])
    assert_allclose(marks(ax, "o"), [ads.ads, ads.bought / ads.shown])
    assert_allclose(
        bars(ax.collections[1])[0, :, 1], binomtest(10, 100).proportion_ci(0.9, "wilson")
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("ads", "Probability of bought")


def test_curve_averages_over_the_other_columns_and_says_so(fit, d):
    ax = draw(fit, "curve", "x", at={"g": "b"})
    for x, y in ax.lines[0].get_xydata()[::20]:
        assert y == pytest.approx(fit.predict(d.assign(x=x, g="b")).mean())
    assert "Fitted at g = b. Fitted values are averaged over age." in words(ax)


def test_curve_bins_lie_at_the_means_of_their_rows(fit, d):
    means = d.groupby(pd.cut(d.age, 4), observed=True)[["age", "y"]].mean()
    assert_allclose(marks(draw(fit, "curve", "age", bins=4), "o"), means.T)


def test_curve_of_a_factor_is_marginal_means_at_any_size(large):
    d, fit = large
    ax = draw(fit, "curve", "g")
    assert_allclose(marks(ax, "s")[1], fit.marginal_means("g").estimate)
    assert_allclose(marks(ax, "o")[1], d.groupby("g").y.mean())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b", "c"]


def test_curve_of_many_rows_is_averaged_over_a_fair_sample(large):
    d, fit = large
    ax = draw(fit, "curve", "x")
    x, y = ax.lines[0].get_xydata()[40]
    assert y == pytest.approx(fit.predict(d.assign(x=x)).mean(), abs=0.003)
    assert "in a sample of the rows" in words(ax)


def test_curve_by_group_sets_the_group_in_every_row(fit, d):
    ax = draw(fit, "curve", "x", by="g")
    x, y = ax.lines[2].get_xydata()[30]
    assert y == pytest.approx(fit.predict(d.assign(g="b", x=x)).mean())
    assert legend(ax) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "term", ["factor(k)", "as.numeric(coded)", "coded", "flag", "ifelse(is.na(gap), 0, gap)"]
)
def test_curve_reads_every_kind_of_column(d, term):
    k = d.index % 30
    coded = pd.Categorical(10 * (k % 3), [20, 0, 10])
    d = d.assign(k=k, coded=coded, flag=k > 9, gap=d.age.where(k > 3))
    fit = gl.glm(f"y ~ x + {term}", d)
    x, y = draw(fit, "curve", "x").lines[0].get_xydata()[30]
    assert y == pytest.approx(fit.predict(d.assign(x=x)).mean())
    column = next(name for name in ("coded", "flag", "gap", "k") if name in term)
    assert np.isfinite(draw(fit, "curve", column).lines[0].get_ydata()).all()


def test_an_observed_rate_is_not_that_of_one_short_exposure():
    d = {"x": [1, 2, 3, 4], "events": [20, 30, 40, 1], "years": [100, 100, 100, 0.01]}
    ax = draw(gl.glm("events ~ x", d, "poisson", exposure="years", vcov="HC1"), "curve", "x")
    assert_allclose(marks(ax, "o")[1], [0.2, 0.3, 41 / 100.01])


def test_curve_of_counts_with_an_exposure_shows_rates():
    d = gl.load_dataset("doctors")
    with pytest.warns(gl.DataWarning, match="overdispersed"):
        fit = gl.glm("deaths ~ age + offset(log(person_years))", d, "poisson")
    ax = draw(fit, "curve", "age")
    totals = d.groupby("age")[["deaths", "person_years"]].sum()
    for marker in "so":
        assert_allclose(marks(ax, marker)[1], totals.deaths / totals.person_years)
    assert ax.get_ylabel() == "deaths per unit of person_years"
    ax = draw(fit, "curve", "age", rate=1000)
    for marker in "so":
        assert_allclose(marks(ax, marker)[1], 1000 * totals.deaths / totals.person_years)
    assert ax.get_ylabel() == "deaths per 1,000 person_years"
    with pytest.raises(gl.GlmError, match="an exposure"):
        fit.plot.curve("person_years", rate=1000)


def test_curve_has_a_series_for_each_class(housing):
    ax, means = draw(housing, "curve", "contact"), housing.marginal_means("contact").estimate
    for k, name in enumerate(legend(ax)):
        assert_allclose(ax.lines[2 * k].get_ydata(), means[name])
    assert legend(ax) == ["Low", "Medium", "High"]


def test_curve_has_no_band_where_it_would_mislead(fit, separated):
    for doubtful, reason in (fit.update(penalty=5), "ridge"), (separated, "separated"):
        ax = draw(doubtful, "curve", "x")
        assert legend(ax)[0] == "Fitted"
        assert reason in words(ax)


def test_forest_is_the_odds_ratios_with_a_reference_row(fit):
    labels = {"age": "Age", ("g", "b"): "Second"}
    ax = draw(fit, "forest", per={"age": 10}, labels=labels, method="profile")
    ratios = fit.odds_ratios(per={"age": 10}, method="profile").iloc[1:]
    assert row_labels(ax) == ["x", "Age, per 10", "g", "a", "Second", "c"]
    assert_allclose(marks(ax, "s"), [[*ratios.odds_ratio, 1], [0, 1, 4, 5, 3]])
    assert_allclose(bars(ax.collections[0])[:, :, 0], ratios[["conf_low", "conf_high"]])
    assert ax.get_xscale() == "log"


def test_forest_shows_infinite_and_aliased_estimates(separated):
    ax = draw(separated, "forest")
    row, right = row_labels(ax).index("1"), ax.get_xlim()[1]
    low = separated.odds_ratios().conf_low["rare"]
    assert_allclose(bars(ax.collections[0])[-1], [[low, row], [right, row]])
    assert_allclose(marks(ax, ">"), [[right], [row]])
    assert f"∞ ({low:.2f} to ∞)" in words(ax)
    assert "Not estimable" in words(ax)


def test_forest_of_another_link_shows_coefficients(fit):
    probit = fit.update(link="probit")
    ax = draw(probit, "forest", ["x", "age"])
    assert_allclose(marks(ax, "s")[0], probit.coef[["x", "age"]])
    assert (ax.get_xscale(), ax.get_xlabel()) == ("linear", "Coefficient for y = 1 (probit scale)")


def test_forest_has_a_section_for_each_class(d):
    fit = gl.multinomial("g ~ x", d)
    ax = draw(fit, "forest")
    assert row_labels(ax) == ["b vs a", "x", "c vs a", "x"]
    assert_allclose(marks(ax, "s")[0], np.exp(fit.coef[:, "x"]))


def test_forest_leaves_out_cutpoints(housing):
    assert_allclose(marks(draw(housing, "forest"), "s")[0], [*np.exp(housing.coef[:3]), 1, 1])


def test_long_forest_is_shortened(d):
    fit = gl.glm("y ~ factor(k) + x", d.assign(k=d.index % 60), penalty=1)
    labels = row_labels(draw(fit, "forest", max_rows=40))
    assert len(labels) <= 42
    assert labels[-2].endswith("more") and labels[-1] == "x"
    assert len(row_labels(draw(fit, "forest"))) == 62


def test_forest_draws_no_ratio_for_a_curve(d):
    fit = gl.glm("y ~ age + I(age^2) + x", d)
    ax = draw(fit, "forest")
    assert row_labels(ax) == ["age (curve, 2 df)", "x"]
    assert_allclose(marks(ax, "s"), [[np.exp(fit.coef["x"])], [1]])
    assert row_labels(draw(fit, "forest", "I(age^2)")) == ["age (curve, 2 df)"]


def test_forest_says_where_the_estimates_of_an_interaction_hold(d):
    ax = draw(gl.glm("y ~ x * g", d), "forest")
    assert "for x holds where g = a; that for g holds where x = 0." in " ".join(words(ax).split())


@pytest.mark.filterwarnings("error")
def test_forest_keeps_a_label_with_a_newline_on_its_row(d):
    ax = draw(gl.glm("y ~ g", d.replace({"g": {"b": "b\nb", "c": "東京"}})), "forest")
    assert row_labels(ax) == ["g", "a", "b\\nb", "東京"]


@pytest.mark.parametrize("plot", ["roc", "calibration"])
def test_fits_on_one_axes_keep_their_colours_and_labels(fit, plot):
    ax = draw(fit, plot, label="Full")
    getattr(fit.update("y ~ age").plot, plot)(ax=ax, label="Age")
    first, second = (line for line in ax.lines if line.get_gid())
    assert first.get_color() != second.get_color()
    assert [text[:3] for text in legend(ax)[:2]] == ["Ful", "Age"]
    assert plot != "roc" or legend(ax)[0].startswith(f"Full: AUC {fit.roc().auc:.3f}")


@pytest.mark.filterwarnings("error")
def test_decision_refuses_a_plane_that_the_data_do_not_identify(d):
    with pytest.warns(gl.DataWarning):
        fit = gl.glm("y ~ x + twice + age", d.assign(twice=2 * d.x))
    with pytest.raises(gl.GlmError, match="don't identify predictions over 'x' and 'age'"):
        draw(fit, "decision", "x", "age")


def test_misuse_is_told_the_way_out(fit, d):
    with pytest.raises(gl.GlmError, match=r"Name the plot.*curve\(\), forest\(\)"):
        fit.plot()
    with pytest.raises(gl.GlmError, match="one matplotlib Axes, not int"):
        fit.plot.roc(ax=3)
    with pytest.raises(gl.GlmError, match=r"a curve for each class.*at=\{'y': "):
        draw(gl.multinomial("g ~ x + y", d), "curve", "x", by="y")


def test_path_names_the_coefficients_that_are_largest_at_the_fits_penalty(d):
    fit = gl.glm("y ~ x + I(age / 1000)", d, penalty=10)
    assert abs(fit.coef.iloc[2]) < abs(fit.coef["x"]) < abs(fit.update(penalty=None).coef.iloc[2])
    assert legend(draw(fit, "path"))[0] == "x"


def test_roc_is_the_curve_of_the_given_rows(fit, d):
    roc = fit.roc(d.head(100))
    ax = draw(fit, "roc", d.head(100))
    assert_allclose(ax.lines[1].get_data(), [1 - roc.curve.specificity, roc.curve.sensitivity])
    assert legend(ax)[0].startswith(f"AUC {roc.auc:.3f}")


def test_roc_of_many_rows_keeps_its_area(large):
    x, y = draw(large[1], "roc").lines[1].get_data()
    assert len(x) < 5_000
    assert np.trapezoid(y, x) == pytest.approx(large[1].roc().auc, abs=1e-5)


def test_calibration_is_the_table(fit):
    ax, table = draw(fit, "calibration", bins=5), fit.calibration(bins=5)
    assert_allclose(marks(ax, "o"), [table.predicted, table.observed])
    assert_allclose(bars(ax.collections[0])[:, :, 1], table[["conf_low", "conf_high"]])


def test_calibration_spreads_out_rare_events():
    ax = draw(gl.glm("default ~ balance", gl.load_dataset("default")), "calibration")
    assert_allclose(ax.xaxis.get_transform().transform([0.04]), [0.2])
    assert "square-root" in words(ax)


def test_residuals_of_counts_are_drawn_row_by_row():
    fit = gl.glm("menarche ~ age", gl.load_dataset("menarche"), trials="total")
    assert_allclose(marks(draw(fit, "residuals"), "o"), [fit.predict(type="link"), fit.residuals()])


def test_binned_residuals_are_observed_less_expected_in_standard_errors(d):
    d = d.assign(k=d.age // 20)
    fit = gl.glm("y ~ k", d)
    p = fit.fitted
    expected = (d.y - p).groupby(d.k).sum() / (p * (1 - p)).groupby(d.k).sum() ** 0.5
    assert_allclose(marks(draw(fit, "residuals", bins=20), "o")[1], expected)


def test_influence_names_the_rows_with_the_largest_distance(d):
    fit = gl.glm("y ~ x + age", d.rename(index="row {}".format))
    ax, table = draw(fit, "influence", label=2), fit.influence()
    assert_allclose(ax.collections[0].get_offsets(), table[["hat", "std_residual"]])
    assert {text.get_text() for text in ax.texts[:-1]} == set(
        table.cooks_distance.nlargest(2).index
    )


def test_influence_of_many_rows_keeps_the_extremes(large):
    points, table = draw(large[1], "influence").collections[0].get_offsets(), large[1].influence()
    assert len(points) < 3_000
    assert set(table.hat[table.cooks_distance.nlargest(50).index]) <= set(points[:, 0])
    assert points[:, 0].max() == table.hat.max()


def test_profile_is_the_rise_in_deviance(fit, d):
    ax = draw(fit, "profile", "x")
    for b, rise in ax.lines[0].get_xydata()[::25]:
        held = gl.glm("y ~ age + g", d, offset=b * d.x)
        assert rise == pytest.approx(held.deviance - fit.deviance, abs=0.01)
    assert_allclose(bars(ax.collections[0])[:, 0, 0], fit.confint(method="profile").loc["x"])


def test_profile_of_an_infinite_estimate_falls_through_its_one_limit(separated):
    b, statistic = draw(separated, "profile", "rare").lines[0].get_data()
    assert (np.diff(statistic) < 0).all()
    limit = separated.confint().conf_low["rare"]
    assert np.interp(limit, b, statistic) == pytest.approx(chi2.ppf(0.95, 1))


def test_profile_takes_a_class_and_a_term(d):
    fit = gl.multinomial("g ~ x", d)
    ax = draw(fit, "profile", ("c", "x"))
    b, statistic = ax.lines[0].get_data()
    assert b[statistic.argmin()] == fit.coef["c", "x"]
    assert ax.get_xlabel() == "Coefficient of x (c vs a) (log-odds)"


def test_decision_lines_lie_at_their_thresholds(fit, d):
    ax = draw(fit, "decision", "x", "age", threshold=[0.5, 0.8], at={"g": "c"})
    for line, p in zip(ax.lines[-2:], [0.5, 0.8], strict=True):
        points = pd.DataFrame(line.get_xydata(), columns=["x", "age"]).dropna().assign(g="c")
        assert len(points) > 100
        assert_allclose(fit.predict(points), p)
    assert_allclose(ax.collections[1].get_offsets(), d.loc[d.y == 1, ["x", "age"]])
    assert "at g = c" in words(ax)


def test_decision_line_of_separated_data_parts_the_classes(d):
    d = d[abs(d.x) > 0.3].assign(y=d.x > 0)
    with pytest.warns(gl.SeparationWarning):
        x, _ = draw(gl.glm("y ~ x + age", d), "decision", "x", "age").lines[-1].get_data()
    assert np.nanmax(abs(x)) < 0.4


@pytest.mark.parametrize("model", [gl.multinomial, gl.one_vs_rest, gl.one_vs_one])
def test_regions_are_the_predicted_classes(model):
    iris = gl.load_dataset("iris")
    fit = model("species ~ sepal_length + petal_width + sepal_width", iris, penalty=1)
    ax = draw(fit, "decision", "sepal_length", "petal_width")
    regions, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    x, y = np.meshgrid(*np.linspace([left, bottom], [right, top], len(regions)).T)
    grid = {"sepal_length": x.ravel(), "petal_width": y.ravel(), "sepal_width": 3.0}
    drawn = np.take(legend(ax), regions.ravel().astype(int))
    assert drawn.tolist() == fit.predict(grid, type="class").tolist()
    assert "sepal_width = 3." in words(ax)


def test_decision_thins_many_rows_and_says_so(large):
    ax = draw(large[1], "decision", "x", "age")
    others, events = (len(points.get_offsets()) for points in ax.collections)
    assert events / (events + others) == pytest.approx(large[0].y.mean(), abs=0.02)
    assert f"{events + others:,} of 70,000 rows" in words(ax)


def test_path_goes_through_the_ridge_fits(fit):
    ax = draw(fit.update(penalty=2), "path")
    for penalty, slope in ax.lines[1 + legend(ax).index("g: b")].get_xydata()[::6]:
        assert slope == pytest.approx(fit.update(penalty=penalty).coef["g[T.b]"], abs=0.02)
    assert legend(ax)[-1] == "λ = 2"


def test_trace_is_the_objective_above_its_last_value(fit):
    trace = (gradient := fit.update(solver="gradient")).trace
    assert_allclose(
        draw(gradient, "trace").lines[0].get_data(), [trace.index, trace - trace.iloc[-1]]
    )


def test_weights_are_the_slopes_row_by_row(fit):
    image = draw(fit, "weights", (2, 2)).images[0]
    assert_allclose(image.get_array(), fit.coef.iloc[1:].to_numpy().reshape(2, 2))
    assert image.norm(0) == 0.5


def test_weights_of_classes_do_not_depend_on_the_reference(d):
    fits = [gl.multinomial("g ~ x + age", d, reference=name) for name in "ac"]
    first, second = (
        np.array([image.get_array()[0] for image in draw(fit, "weights", (1, 2)).images])
        for fit in fits
    )
    assert_allclose(first, second, rtol=1e-5)
    assert_allclose(first[2] - first[0], fits[0].coef["c"].iloc[1:])


def test_weights_of_an_ensemble_are_those_of_its_models(d):
    fit = gl.one_vs_one("g ~ x + age", d)
    ax = draw(fit, "weights", (1, 2))
    assert_allclose(ax.images[2].get_array()[0], fit.models["b", "c"].coef.iloc[1:])
    assert words(ax) == "b vs a c vs a c vs b"


@pytest.mark.parametrize(
    "plot, arguments, options, message",
    [
        ("curve", ["agee"], {}, "Did you mean 'age'"),
        ("curve", ["x"], {"at": {"g": ["a", "b"]}}, "one value for each"),
        ("curve", ["x"], {"by": "age"}, "400 values"),
        ("forest", ["agee"], {}, "Did you mean 'age'"),
        ("profile", ["g"], {}, r"several coefficients.*g\[T.b\]"),
        ("decision", ["x", "g"], {}, "'g' is not one"),
        ("decision", ["x", "x"], {}, "two different columns"),
        ("decision", ["x", "age"], {"threshold": 2}, "between 0 and 1"),
        ("weights", [(8, 8)], {}, "64 cells, but the model has 4"),
    ],
)
def test_a_bad_request_names_its_fault(fit, plot, arguments, options, message):
    with pytest.raises(gl.GlmError, match=message):
        draw(fit, plot, *arguments, **options)


def test_plots_that_do_not_apply_are_refused(fit, housing, separated):
    for plot in "roc", "net_benefit", "gains", "residuals", "influence":
        with pytest.raises(gl.GlmError, match="ordinal"):
            draw(housing, plot)
    with pytest.raises(gl.GlmError, match="needs a binomial model"):
        draw(fit.update(family="poisson"), "decision", "x", "age")
    with pytest.raises(gl.GlmError, match="ridge"):
        draw(fit.update(penalty=1), "profile", "x")
    with pytest.raises(gl.GlmError, match="aliased"):
        draw(separated, "curve", "twice")


@pytest.mark.parametrize("plot", ["curve", "forest", "decision", "path"])
def test_user_text_stays_text(d, plot):
    odd = r"$\nonsense_1$"  # matplotlib would fail on it as mathematics
    d = d.replace({"g": {"a": "_first", "b": odd}}).rename(columns={"x": f"x {odd}"})
    fit = gl.multinomial(f"g ~ `x {odd}` + age", d)
    ax = draw(fit, plot, *{"curve": [f"x {odd}"], "decision": [f"x {odd}", "age"]}.get(plot, []))
    shown = " ".join(row_labels(ax) if plot == "forest" else legend(ax))
    assert "_first" in shown and odd in shown
    assert rendered(ax)


@pytest.mark.parametrize("plot", EVERY_PLOT)
def test_drawing_is_repeatable_and_leaves_the_settings_alone(fit, plot):
    before = dict.copy(matplotlib.rcParams)
    first, second = (draw(fit, plot, *EVERY_PLOT[plot]) for _ in range(2))
    assert rendered(first) == rendered(second)
    assert dict.copy(matplotlib.rcParams) == before


def test_matplotlib_is_imported_only_as_far_as_needed():
    script = f"""
import sys
import glmlogit as gl
d = gl.load_dataset("default").rename(columns=dict(balance="x", income="age"))
fit = gl.glm("default ~ x * age + student", d.head(1000))
assert "matplotlib" not in sys.modules
from matplotlib.figure import Figure
for name, arguments in {EVERY_PLOT}.items():
    getattr(fit.plot, name)(*arguments, ax=Figure().subplots())
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("plot", EVERY_PLOT)
def test_without_matplotlib_the_error_names_it(fit, plot, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        getattr(fit.plot, plot)(*EVERY_PLOT[plot])


def test_grouped_rows_are_binned_as_their_trials():
    rows = pd.DataFrame({"age": np.arange(30.0), "cases": 10 + np.arange(30), "births": 900})
    ax = gl.glm("cases ~ age", rows, trials="births").plot.curve("age")
    assert len(ax.lines[-1].get_xdata()) == 20
