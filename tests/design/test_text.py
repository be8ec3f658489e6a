"""Spellings of one level are one level, and whatever was fitted can be predicted."""

import datetime
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from tests.helpers import close, same_fit, sample

NAMES = {"a": "North", "b": "Séville", "c": "West"}
CLEAN = sample().replace({"g": NAMES}).assign(site=lambda d: "ward-" + d.site.astype(str))


def spoilt(column):
    forms = [str, str, " {}".format, "{}\xa0".format, lambda x: unicodedata.normalize("NFD", x)]
    return [forms[row % 5](text) for row, text in enumerate(column)]


MESSY = CLEAN.assign(**{name: spoilt(CLEAN[name]) for name in ("g", "h", "site")})
FITS = {
    "predictor": lambda d: gl.glm("y ~ x * g", d),
    "outcome": lambda d: gl.glm("h ~ x", d),
    "event": lambda d: gl.glm("h ~ x", d, event="no "),
    "cluster": lambda d: gl.glm("y ~ x", d, cluster="site"),
    "cluster values": lambda d: gl.glm("y ~ x", d, cluster=d.site.to_numpy()),
    "comparison": lambda d: gl.glm("y ~ I(g == 'West') + I(h %in% c('yes '))", d),
    "levels": lambda d: gl.glm("y ~ factor(g, levels=c('West ', 'North', 'Se\u0301ville'))", d),
    "reference": lambda d: gl.glm("y ~ relevel(g, ' West') + interaction(h, k > 2)", d),
    "multinomial": lambda d: gl.multinomial("g ~ x + h", d, reference="West "),
    "ordinal": lambda d: gl.ordinal("g ~ x", d, order=["West ", "North", "Séville"]),
}


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("kind", FITS)
def test_messy_text_gives_the_clean_fit_and_one_warning(kind, dtype):
    messy, want = MESSY.astype({"g": dtype, "h": dtype}), FITS[kind](CLEAN)
    with pytest.warns(gl.DataWarning, match="surrounding spaces") as log:
        fit = FITS[kind](messy)
    assert len(log) == 1
    same_fit(fit, want)
    assert fit.coef.index.equals(want.coef.index)
    close(fit.predict(messy), want.predict(CLEAN))
    close(want.predict(messy), want.predict(CLEAN))


@pytest.mark.parametrize("source", ["arrow", "parquet", "dask"])
def test_spellings_in_different_parts_are_one_level(source, tmp_path):
    pa = pytest.importorskip("pyarrow")
    data = CLEAN.assign(g=CLEAN.g.mask(CLEAN.index >= 150, CLEAN.g + " "))
    if source == "parquet":
        for start in 0, 150:
            data[start : start + 150].to_parquet(tmp_path / f"{start}.parquet")
        data = tmp_path
    elif source == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(data, 2)
    else:
        data = pa.table(data)
    with pytest.warns(gl.DataWarning, match="'North' = 'North '"):
        same_fit(gl.glm("y ~ x + g", data), gl.glm("y ~ x + g", CLEAN))


def test_text_with_one_spelling_gets_no_warning():
    fit = gl.glm("y ~ g", CLEAN.assign(g=" " + CLEAN.g))
    assert list(fit.coef.index) == ["Intercept", "g[T.Séville]", "g[T.West]"]


@pytest.mark.parametrize("model", [gl.glm, gl.multinomial, gl.one_vs_rest, gl.one_vs_one])
def test_classes_keep_a_spelling_that_the_data_has(model):
    name = "h" if model is gl.glm else "g"
    padded = CLEAN.assign(**{name: " " + CLEAN[name]})
    fit, want = model(f"{name} ~ x", padded), model(f"{name} ~ x", CLEAN)
    assert fit.predict(type="class").tolist() == (" " + want.predict(type="class")).tolist()
    for data in padded, CLEAN:
        close(fit.confusion(data), want.confusion())


def test_binary_identifiers_are_not_text():
    data = CLEAN.assign(id=[int(age).to_bytes(4, "big") for age in CLEAN.age])
    same_fit(gl.glm("y ~ x", data, cluster="id"), gl.glm("y ~ x", data, cluster="age"))


def test_a_level_can_be_labelled_by_any_spelling():
    assert "Wales" in str(gl.glm("y ~ g", CLEAN).table(labels={("g", "West "): "Wales"}))


def test_the_warning_quotes_clusters_but_the_saved_fit_does_not(tmp_path):
    with pytest.warns(gl.DataWarning, match=r"Se\\u0301ville.*' ward-0'"):
        gl.glm("y ~ g", MESSY, cluster="site").save(tmp_path / "fit.json")
    assert "ward-" not in (tmp_path / "fit.json").read_text()


def test_an_earlier_fit_keeps_its_two_spellings(tmp_path):
    """The fit is y ~ C(g, contr.treatment('North ')) + I(h == 'a ')."""
    fit = gl.load(Path(__file__).parents[1] / "saved" / "text" / "spellings.v2.json")
    fit.save(tmp_path / "again.json")
    rows = pd.DataFrame({"g": ["North", "North ", " South"], "h": ["a", "a ", "b"]})
    want = [0.4617987009643549, 0.439051466398028, 0.4508699073546678]
    for model in fit, gl.load(tmp_path / "again.json"):
        close(model.predict(rows), want)
        close([model.predict(rows.iloc[row]).item() for row in range(3)], want)
        close(model.predict({"g": "South", "h": "b"}), want[2:])


COLUMNS = {
    "numbers and text": pd.Series([1, 2.5, "3+"]),
    "truths and text": pd.Series([True, False, "maybe"]),
    "dates and text": pd.Series([datetime.date(2020, 1, 1), pd.Timestamp("2021-01-01"), "never"]),
    "partly labelled": pd.Series(pd.Categorical([1.0, 2.0, "many"], ordered=True)),
    "periods": pd.Series(pd.period_range("2020Q1", periods=3, freq="Q"), dtype="category"),
    "days": pd.Series(pd.date_range("2020", periods=3), dtype="category"),
    "durations": pd.Series(pd.to_timedelta([1, 2, 36], "h"), dtype="category"),
    "intervals": pd.Series(pd.cut([1, 2, 3], 3)),
}


@pytest.mark.parametrize("term", ["z", "as.numeric(factor(z))"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_any_fitted_value_can_be_predicted_alone(kind, term, tmp_path):
    data = CLEAN.assign(z=COLUMNS[kind].iloc[CLEAN.index % 3].array)
    fit = gl.glm(f"y ~ {term}", data)
    fit.save(tmp_path / "fit.json")
    for model in fit, gl.load(tmp_path / "fit.json"):
        for row in range(3):
            for new in data.iloc[[row]], data.iloc[row], {"z": data.z[row]}:
                close(model.predict(new), [fit.fitted[row]])
        close(model.predict({"z": data.z.tolist()}), fit.fitted)


def test_a_row_may_widen_a_single_precision_level():
    data = CLEAN[["y", "x"]].assign(dose=np.float32(CLEAN.k / 10))
    fit = gl.glm("y ~ factor(dose)", data)
    close([fit.predict(data.iloc[row]).item() for row in range(9)], fit.fitted[:9])


def test_a_comparison_takes_numbers_only_if_the_labels_had_some():
    data = CLEAN.assign(z=COLUMNS["numbers and text"].iloc[CLEAN.index % 3].array)
    fit = gl.glm("y ~ I(z == '3+') + I(g == 'West')", data)
    close(fit.predict(data.iloc[0]), [fit.fitted[0]])
    with pytest.raises(gl.DataError, match="held labels"):
        fit.predict({"z": 1, "g": 3})


@pytest.mark.parametrize(
    "term, name, bad",
    [
        ("g", "g", "East"),
        ("factor(k)", "k", 9),
        ("x", "x", np.inf),
        ("log(age)", "age", -1),
        ("cut(age, c(0, 50, 90))", "age", 95),
        ("ns(x, 3)", "x", np.inf),
        ("bs(x, 4)", "x", -np.inf),
        ("poly(x, 2)", "x", np.inf),
        ("offset(log(k))", "k", 0),
        ("I(rank > 'North')", "rank", "East"),
    ],
)
def test_rows_that_cannot_be_scored_are_nan_on_request(term, name, bad):
    data = CLEAN.assign(rank=pd.Categorical(CLEAN.g, ordered=True))
    fit = gl.glm(f"y ~ h + {term}", data)
    new = data.head(5).assign(**{name: [bad, *data[name][1:4], bad]})
    new.loc[1, "h"] = None
    with pytest.raises(gl.DataError):
        fit.predict(new)
    with pytest.warns(gl.DataWarning, match="NaN for 2 rows") as log:
        close(fit.predict(new, unseen="nan"), [np.nan, np.nan, *fit.fitted[2:4], np.nan])
    assert len(log) == 1
    with pytest.warns(gl.DataWarning, match="NaN for 1 row"):
        assert fit.predict_interval(new[:1], unseen="nan").isna().all(axis=None)


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal, gl.one_vs_rest, gl.one_vs_one])
def test_every_model_takes_unseen(model):
    fit, new = model("grade ~ g", CLEAN), {"g": ["North", "East"]}
    with pytest.warns(gl.DataWarning, match="1 row"):
        assert fit.predict(new, "class", unseen="nan").isna().tolist() == [False, True]
    with pytest.raises(gl.GlmError, match="unseen='zero'"):
        fit.predict(new, unseen="zero")
