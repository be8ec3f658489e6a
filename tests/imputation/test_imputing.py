import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import glmlogit as gl
from tests.helpers import close, quietly, sample

QUICK = gl.Impute(m=3, rounds=2)
pytestmark = pytest.mark.filterwarnings("ignore:.*With . imputations")


def with_gaps(data, **shares):
    rng = np.random.default_rng(5)
    gaps = {name: data[name].mask(rng.random(len(data)) < share) for name, share in shares.items()}
    return data.assign(**gaps)


D = with_gaps(sample(), x=0.2, age=0.1, g=0.1, y=0.03)


def logistic(eta, rng):
    return 1 * (rng.random(len(eta)) < expit(eta))


@pytest.mark.parametrize(
    ("formula", "options", "outcome"),
    [
        ("y ~ x * z", {}, lambda x, z, rng: logistic(x / 2 + x * z, rng)),
        ("y ~ x + I(x^2) + z", {}, lambda x, z, rng: logistic(0.7 * x**2 - 1, rng)),
        ("y ~ x * z", {"family": "gaussian"}, lambda x, z, rng: x * z + rng.normal(size=len(x))),
        (
            "y ~ x + z",
            {"family": "negative_binomial"},
            lambda x, z, rng: rng.negative_binomial(2, 2 / (2 + np.exp(x))),
        ),
        (
            "y ~ x + z",
            {"family": "poisson", "vcov": "HC1"},
            lambda x, z, rng: rng.negative_binomial(2, 2 / (2 + np.exp(x / 2 + 2))) / 10,
        ),
    ],
)
def test_estimates_are_those_of_the_whole_data(formula, options, outcome):
    """Here complete cases are biased, and so are chained equations that ignore the formula."""
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 4000))
    x = 0.5 * z + 0.87 * noise
    d = pd.DataFrame({"x": x, "z": z, "y": outcome(x, z, rng)})
    gaps = d.assign(x=d.x.mask(rng.random(len(d)) < expit(2.0 * (d.y > 0.5) + z - 1.7)))
    whole = gl.glm(formula, d, **options)
    fit = gl.glm(formula, gaps, **options, missing=gl.Impute(m=4, rounds=12))
    assert (abs(fit.coef - whole.coef) < 2.2 * fit.se).all()
    assert fit.se["x"] > whole.se["x"]
    assert (abs(gl.glm(formula, gaps, **options).coef - whole.coef) > 4 * fit.se).any()


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_classes_guide_the_imputation_of_a_factor(model):
    rng = np.random.default_rng(0)
    g = rng.integers(0, 3, 2000)
    d = pd.DataFrame({"g": np.array(list("abc"))[g]})
    d["y"] = np.digitize(g + rng.logistic(size=len(g)), [0, 2])
    fit = model("y ~ g", with_gaps(d, g=0.4), missing=gl.Impute(m=4, rounds=8))
    assert (abs(fit.coef - model("y ~ g", d).coef) < 2.2 * fit.se).all()


def test_an_auxiliary_column_recovers_information():
    d = sample().assign(proxy=lambda d: d.x + np.random.default_rng(1).normal(0, 0.1, len(d)))
    gaps = with_gaps(d, x=0.5, proxy=0.02)
    fit = gl.glm("y ~ x", gaps, missing=gl.Impute(m=3, rounds=12, auxiliary="proxy"))
    assert np.corrcoef(fit.imputations[0].x, d.x)[0, 1] > 0.97
    assert list(fit.coef.index) == ["Intercept", "x"]


def test_completed_frames_keep_their_values_and_dtypes():
    d = sample().astype({"age": "Int64", "g": "category", "x": "float32"}).set_axis([7] * 300)
    d["flag"] = (d.k > 2).astype("boolean")
    d["day"] = pd.to_datetime(d.site, unit="D")
    names = ["x", "age", "g", "h", "flag", "day"]
    d = with_gaps(d, y=0.05, **dict.fromkeys(names, 0.15))
    before = d.copy()
    fit = gl.glm("y ~ x + log(age) + g + h + flag + as.numeric(day)", d, missing=QUICK)
    pd.testing.assert_frame_equal(d, before)
    kept = d[d.y.notna()]
    assert fit.nobs == len(kept)
    for frame in fit.imputations:
        assert frame.dtypes.equals(d.dtypes)
        for name in names:
            observed = kept[name].notna().to_numpy()
            assert frame[name][observed].equals(kept[name][observed])
            assert frame[name].isin(kept[name].dropna()).all()
    again = gl.pool([gl.glm(fit.formula, frame) for frame in fit.imputations])
    close(again.tidy(), fit.tidy())


def test_a_seed_fixes_the_result_whatever_the_source_dtypes_or_units(tmp_path):
    pytest.importorskip("pyarrow")
    fit = gl.glm("y ~ x + g", D, missing=QUICK)
    D.to_parquet(tmp_path / "d.parquet")
    for data in D, D.astype({"g": "category"}), D.convert_dtypes(), tmp_path / "d.parquet":
        close(fit.update(data=data).coef, fit.coef)
    close(
        fit.update(data=D.assign(x=1e6 * D.x + 1e9)).tidy()["p_value"][1:], fit.p_values[1:], 1e-4
    )
    assert fit.update(missing=gl.Impute(3, seed=1, rounds=2)).coef["x"] != fit.coef["x"]


def test_a_subset_is_imputed_from_its_own_rows():
    fit = gl.glm("y ~ x + g", D, subset="h == 'yes'", missing=QUICK)
    close(fit.coef, gl.glm("y ~ x + g", D[D.h == "yes"], missing=QUICK).coef)


def test_all_imputations_share_the_knots_of_the_observed_values():
    fit = gl.glm("y ~ ns(age, 3) + poly(x, 2)", D, missing=QUICK)
    first, *others = (one.model_matrix(D.dropna()) for one in fit.fits)
    assert all(first.equals(matrix) for matrix in others)


def test_complete_predictors_give_the_plain_fit():
    fit = gl.glm("y ~ k + h", D, missing="impute")
    assert fit.tidy().equals(gl.glm("y ~ k + h", D).tidy())
    assert fit.imputations is None


def test_subgroups_impute_again_with_their_interaction():
    fit = gl.glm("y ~ h + x", D, missing=QUICK)
    larger = gl.glm("y ~ h + x + h * g", D, missing=QUICK)
    rows = fit.subgroups("h", by=["g"]).to_frame().set_index("level").loc[["a", "b", "c"]]
    close(rows["estimate"], larger.contrast("h", by="g")["odds_ratio"])
    close(rows["p_interaction"].iloc[0], larger.anova().loc["h:g", "p_value"])
    assert abs(rows[["n", "reference_n"]].sum().sum() - fit.nobs) <= 4


def test_outputs_say_what_was_imputed(tmp_path):
    fit = gl.glm("y ~ x + g", D, missing=QUICK)
    lacking = D[D.y.notna()].x.isna().sum()
    fit.save(tmp_path / "fit.json")
    fit.report(tmp_path / "fit.md", plots=False)
    report = (tmp_path / "fit.md").read_text(encoding="utf-8")
    for text in fit.summary(), fit.table(), gl.load(tmp_path / "fit.json").table(), report:
        assert f"were imputed: x ({lacking})" in " ".join(str(text).split())
    assert "missing=gl.Impute(m=3, seed=0, rounds=2)" in report
    assert str(lacking) in fit.table_one().to_frame(formatted=True).to_numpy()


def test_the_plot_shows_each_imputation_beside_the_observed_shares():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    fit = gl.glm("y ~ x + g", D, missing=QUICK)
    assert len(fit.plot.imputations(ax=figure.add_subplot()).lines) == 4
    forest = fit.plot.forest(ax=figure.add_subplot())
    assert "3 imputations" in " ".join(" ".join(x.get_text().split()) for x in forest.texts)
    ax = fit.plot.imputations("g", ax=figure.add_subplot())
    observed = D[D.y.notna()].g.value_counts(normalize=True).sort_index()
    close([bar.get_height() for bar in ax.patches], observed)
    imputed = fit.imputations[0].g[D.g.isna()].value_counts(normalize=True).sort_index()
    close(ax.lines[0].get_ydata(), imputed)


def test_progress_is_shown_on_request(capsys):
    gl.glm("y ~ x", D, missing=QUICK, progress=True)
    assert "Imputing" in capsys.readouterr().err


def test_a_summary_points_to_imputation_only_where_it_would_help():
    assert "missing='impute'" in str(gl.glm("y ~ x", D).summary())
    others = gl.glm("x ~ k", D, "gaussian"), gl.glm("y ~ k", D), gl.glm("y ~ x", D, weights="k")
    for text in *(fit.summary() for fit in others), gl.glm("y ~ x", D).table():
        assert "impute" not in str(text)


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ x", {"cluster": ["site", "k"]}, "one set of clusters"),
        ("y ~ x | h", {"cluster": "site"}, "one set of clusters"),
        ("y ~ x", {"weights": "k"}, "weight"),
        ("y ~ x", {"penalty": 1}, "penalised"),
        ("y ~ x", {"family": "poisson", "vcov": "HC1"}, "yes-or-no"),
        ("y ~ x + is.na(x)", {}, "a meaning"),
        ("y ~ x + rare", {}, "observed in"),
        ("y ~ x + ticked", {}, "only one value"),
        ("y ~ x + instead", {}, "No row has both"),
        ("y ~ factor(age)", {}, "too many"),
        ("y ~ x + k + total", {}, "'x', 'k', 'total' are collinear"),
        ("y ~ huge", {}, "infinite"),
        ("y ~ x", {"missing": gl.Impute(auxiliary="agee")}, "Did you mean 'age'"),
        ("y ~ x", {"missing": gl.Impute(auxiliary="y")}, "outcome"),
    ],
)
def test_what_would_not_be_valid_is_refused(formula, options, reason):
    d = D.assign(
        rare=D.x.where(D.index < 5),
        total=D.x + D.k,
        ticked=D.h.where(D.h == "yes"),
        instead=D.k.where(D.x.isna()),
        huge=D.x.mask(D.index < 9, np.inf),
    )
    with pytest.raises(gl.GlmError, match=reason):
        quietly(gl.glm, formula, d, **{"missing": QUICK} | options)


def test_other_models_do_not_silently_drop_rows():
    calls = (
        lambda: gl.one_vs_rest("grade ~ x", D, missing="impute"),
        lambda: gl.conditional("y ~ x", D, strata="site", missing="impute"),
        lambda: gl.mixed("y ~ x + (k | site)", D, missing="impute"),
    )
    for call in calls:
        with pytest.raises(gl.GlmError, match="impute"):
            call()


@pytest.mark.parametrize("arguments", [{"m": 1}, {"m": 2.5}, {"seed": -1}, {"auxiliary": 3}])
def test_settings_are_checked(arguments):
    with pytest.raises(gl.GlmError, match=next(iter(arguments))):
        gl.Impute(**arguments)
