"""Data as people have it: the clean fit, or a message that names the cause."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.errors import suggestion
from tests.helpers import close, same_fit, sample

F = "y ~ x + age + g + factor(k)"


def arrow(d):
    return pytest.importorskip("pyarrow").Table.from_pandas(d)


def polars(d):
    return pytest.importorskip("polars").from_pandas(d)


CONVERSIONS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: arrow(d).to_pandas(types_mapper=pd.ArrowDtype),
    "object": lambda d: d.astype(object),
    "decimal": lambda d: d.assign(age=d.age.map(Decimal)),
    "unsigned": lambda d: d.astype({"age": "uint8", "y": "uint64", "k": "float32"}),
    "sparse": lambda d: d.astype({"x": pd.SparseDtype(float), "y": pd.SparseDtype(int, 0)}),
    "string": lambda d: d.astype({"g": "string", "y": "string"}),
    "boolean": lambda d: d.astype({"y": "boolean"}),
    "categorical": lambda d: d.astype({"g": pd.CategoricalDtype(list("zabc")), "k": "category"}),
    "dates as index": lambda d: d.set_axis(pd.date_range("2020", periods=len(d))),
    "two-level index": lambda d: d.set_index(["site", "h"]),
    "repeated index": lambda d: d.set_axis(["row"] * len(d)),
    "dict": lambda d: {name: d[name].to_numpy() for name in d},
    "arrow": arrow,
    "arrow dictionary": lambda d: arrow(d).set_column(2, "g", arrow(d)["g"].dictionary_encode()),
    "polars": polars,
    "polars categorical": lambda d: polars(d).cast(
        {"g": pytest.importorskip("polars").Categorical}
    ),
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_every_container_gives_the_clean_fit(d, name):
    d.loc[[2, 9], "x"], d.loc[5, "g"] = np.nan, None
    d = d.iloc[::-1].reset_index(drop=True)
    fit, want = gl.glm(F, CONVERSIONS[name](d)), gl.glm(F, d.dropna())
    same_fit(fit, want)
    assert list(fit.coef.index) == list(want.coef.index)
    assert len(fit.dropped) == 3
    close(fit.predict(CONVERSIONS[name](d)), want.predict(d))


def test_a_chosen_order_of_levels_survives_arrow_and_polars(d):
    pl = pytest.importorskip("polars")
    own = d.astype({"g": pd.CategoricalDtype(list("cab"))})
    for data in own, arrow(own), polars(d).cast({"g": pl.Enum(list("cab"))}):
        assert list(gl.glm("y ~ g", data).coef.index) == ["Intercept", "g[T.a]", "g[T.b]"]


def test_columns_named_by_numbers_and_levels_beyond_float_precision(d):
    same_fit(gl.glm("y ~ .", d[["y", "x"]].rename(columns={"x": 0})), gl.glm("y ~ x", d))
    same_fit(gl.glm("y ~ factor(k)", d.assign(k=d.k + 2**60)), gl.glm("y ~ factor(k)", d))


def test_mixed_spellings_of_yes_and_no(d):
    spelt = np.where(d.y, np.where(d.k > 1, "Yes", " yes"), np.where(d.k > 1, "No", "NO"))
    fit = gl.glm(F, d.assign(y=spelt))
    same_fit(fit, gl.glm(F, d))
    assert fit.event == "Yes"


@pytest.mark.parametrize(
    "formula, change, options, message",
    [
        ("y ~ x", {"y": lambda d: d.y + 1}, {}, "values 1 and 2.*event=2"),
        ("y ~ x", {"y": lambda d: d.y.mask(d.index == 0, 9)}, {}, "more than two.*9"),
        ("y ~ x", {"y": lambda d: d.y.mask(d.index == 0, -1)}, {}, "negative"),
        ("h ~ x", {"h": lambda d: d.h.mask(d.index == 0, "yse")}, {}, "'yse'"),
        ("h ~ x", {}, {"event": "Yess"}, "Did you mean 'yes'"),
        ("y ~ x", {"y": 0}, {}, "only one value"),
        ("s ~ x", {"s": 0}, {"trials": "k"}, "only non-events"),
        ("s ~ x", {"s": lambda d: d.s + 1}, {"trials": "k"}, "more successes than trials"),
        ("s ~ x", {"k": lambda d: d.k.mask(d.s == 1, 0)}, {"trials": "k"}, "more successes"),
        ("I(s / k) ~ x", {}, {"trials": "k"}, "fractional.*weights="),
        ("cbind(s, s - k) ~ x", {}, {}, "negative"),
        ("cbind(s, k) ~ x", {}, {"family": "poisson"}, "exposure"),
        ("x ~ age", {}, {"family": "poisson"}, "negative"),
        ("abs(x) ~ age", {}, {"family": "poisson"}, "quasipoisson"),
        ("y ~ x", {"x": np.nan}, {}, r"No row is complete.*x \(300\)"),
        ("y ~ x", {}, {"weights": np.zeros(300)}, "no rows"),
        ("y ~ x", {}, {"weights": [1, 2]}, "one value for each"),
        ("y ~ x", {}, {"weights": "g"}, "'g'.*numbers"),
        ("y ~ x", {}, {"weights": pd.Series(1, range(1, 301))}, "no value for the rows 0"),
        ("y ~ x", {"x": lambda d: d.x.mask(d.index == 4, -np.inf)}, {}, "'x'.*-inf in row 4"),
        ("y ~ sqrt(x)", {}, {}, r"sqrt\(x\).*x = -"),
        ("y ~ cut(age, c(30, 50, 70))", {}, {}, "no level for age.*include.lowest"),
        ("y ~ offset(log(k - 1))", {}, {}, "k = 1"),
        ("y ~ log(g)", {}, {}, "text such as"),
        ("y ~ relevel(g, 'z')", {}, {}, "'z' is not among"),
        ("y ~ poly(k, 4)", {}, {}, "distinct"),
        ("y ~ x", {"x": lambda d: pd.to_timedelta(d.age, "D")}, {}, r"as.numeric\(x\)"),
        ("y ~ x", {"x": lambda d: d.x + 1j}, {}, "neither numbers nor labels"),
        ("y ~ x", {"x": lambda d: d.k.map(lambda k: [k])}, {}, "neither numbers nor labels"),
        (
            "y ~ x",
            {"x": lambda d: d.age.astype(object).mask(d.index == 1, "?")},
            {},
            "except for '\\?'",
        ),
        ("y ~ x", {"x": lambda d: d.age.map("${},000".format)}, {}, "look like numbers"),
        ("y ~ x", {"x": lambda d: d.age.map("{} kg".format)}, {}, "look like numbers"),
        ("y ~ x", {"x": lambda d: d.age.map("19{}-01-31".format)}, {}, "look like dates"),
        ("y ~ x", {"x": lambda d: d.index.map("p{}".format)}, {}, "identifies rows"),
    ],
)
def test_what_cannot_be_used_is_named(d, formula, change, options, message):
    with pytest.raises(gl.DataError, match=message):
        gl.glm(formula, d.assign(**change), **options)


@pytest.mark.parametrize("spelling", ["{0}-{0}9", "{}st", "X0{}", "{} mg"])
def test_a_few_labels_with_digits_are_levels(d, spelling):
    same_fit(gl.glm("y ~ k", d.assign(k=d.k.map(spelling.format))), gl.glm("y ~ factor(k)", d))


@pytest.mark.parametrize(
    "formula, change, options, message",
    [
        ("y ~ g", {"g": lambda d: d.g.mask(d.k == 1, d.g.str.upper())}, {}, "letter case"),
        ("y ~ g", {"g": lambda d: d.g.mask(d.k == 1, " ")}, {}, "missing"),
        (
            "y ~ age",
            {"age": lambda d: (d.age // 4).astype(str).mask(d.k == 1, "unknown")},
            {},
            "unknown",
        ),
        ("y ~ x", {"w": lambda d: d.k / 3}, {"weights": "w"}, "robust"),
        ("round(s / k, 2) ~ x", {}, {"weights": "k"}, "not whole"),
        ("y ~ x", {}, {"cluster": "k"}, "only 4 clusters"),
    ],
)
def test_doubtful_data_gets_a_warning_at_the_callers_line(d, formula, change, options, message):
    with pytest.warns(gl.DataWarning, match=message) as log:
        gl.glm(formula, d.assign(**change), **options)
    assert [w.filename for w in log] == [__file__]


def test_a_model_past_the_limit_is_refused_before_it_is_built():
    d = sample(20_000).assign(a=lambda d: d.index % 3000, b=lambda d: d.index % 2999)
    with pytest.raises(gl.DataError, match=r"limit is 10,000.*factor\(a\):factor\(b\)"):
        gl.glm("y ~ factor(a) * factor(b)", d)


def test_rows_without_weight_or_trials_take_no_part(d):
    spoilt = d.head(20).assign(k=0, s=0, x=np.inf, g="unseen", age=np.nan)
    both, want = pd.concat([d, spoilt]), gl.glm("s ~ scale(x) + g + age", d, trials="k")
    for outcome, options in (
        ("s", {"trials": "k"}),
        ("cbind(s, k - s)", {}),
        ("s / k", {"weights": "k"}),
    ):
        fit = gl.glm(f"{outcome} ~ scale(x) + g + age", both, missing="raise", **options)
        same_fit(fit, want)
        close(fit.glance(), want.glance())


def test_offsets_add_up_and_values_cannot_be_predicted(d):
    fit = gl.glm("y ~ x + offset(age / 50)", d, offset="k")
    by_value = gl.glm("y ~ x", d, offset=d.age / 50 + d.k)
    same_fit(fit, by_value)
    close(fit.predict(d), by_value.predict())
    with pytest.raises(gl.DataError, match="offset"):
        by_value.predict(d)


def test_nothing_that_the_user_edits_reaches_the_fit(d):
    weights, want = d.k.to_numpy(copy=True), gl.glm(F, d.copy(), weights="k")
    fit = gl.glm(F, d, weights=weights)
    weights[:], d.loc[:, ["x", "age", "y"]] = 1, 0
    estimates = fit.coef
    estimates.iloc[:] = 0
    fit.fitted.index.name = fit.coef.index.name = "edited"
    same_fit(fit, want)
    assert (fit.coef.index.name, fit.fitted.index.name) == ("term", None)
    same_fit(fit.update(". ~ . + h"), want.update(". ~ . + h"))
    with pytest.raises(AttributeError):
        fit.coef = None


@pytest.mark.parametrize(
    "options, message",
    [
        ({"family": "binomal"}, "'binomial'"),
        ({"family": "cauchy"}, "not one of"),
        ({"link": "sqrt"}, "not one of"),
        ({"vcov": "hc1"}, "'HC1'"),
        ({"weights": "K"}, "'k'"),
        ({"penalty": -1}, "penalty"),
        ({"method": "firth", "link": "probit"}, "logit"),
        ({"cluster": "site", "vcov": "HC3"}, "not defined"),
    ],
)
def test_wrong_options(d, options, message):
    with pytest.raises(gl.GlmError, match=message):
        gl.glm(F, d, **options)


@pytest.mark.parametrize(
    "saved, message",
    [
        ({"sep": ";"}, "wrong sep="),
        ({"decimal": ","}, "'x' is text"),
        ({"na_rep": "-"}, "except for '-'"),
    ],
)
def test_a_misread_file_never_gives_another_model(d, saved, message):
    d.loc[3, "x"] = np.nan
    with pytest.raises(gl.GlmError, match=message):
        gl.glm(F, pd.read_csv(io.StringIO(d.to_csv(index=False, **saved))))


@pytest.mark.parametrize(
    "term, change, message",
    [
        ("I(k == 2)", {"k": "high"}, "'k' held numbers .* now holds labels, such as 'high'"),
        ("I(k %in% c(1, 2))", {"k": "high"}, "'k' held numbers"),
        ("I(g == 'a')", {"g": 1.5}, "'g' held labels .* now holds numbers, such as 1.5"),
        ("as.numeric(k)", {"k": pd.Timestamp("2020")}, "now holds dates"),
    ],
)
def test_a_column_of_another_kind_is_refused_at_prediction(d, term, change, message):
    with pytest.raises(gl.DataError, match=message):
        gl.glm(f"y ~ {term}", d).predict(d.assign(**change))


def test_what_may_stand_for_a_column_at_prediction(d):
    fit = gl.glm("y ~ age + factor(k) + g.str.upper()", d.astype({"k": "category"}))
    close(fit.predict(d.astype({"age": "category"})), fit.fitted)
    assert fit.predict(d.assign(g=None)).isna().all()


def test_a_row_or_a_list_of_records_can_be_predicted(d):
    fit = gl.glm(F, d)
    pd.testing.assert_series_equal(fit.predict(d.iloc[7]), fit.fitted.iloc[[7]])
    close(fit.predict(d.head(3).to_dict("records")), fit.fitted.head(3))
    simple = gl.glm("y ~ x", d)
    close(simple.predict(d.x), simple.fitted)


def test_a_masked_value_is_missing(d):
    fit = gl.glm(F, d, weights=np.ma.masked_array(d.k, d.site < 5))
    same_fit(fit, gl.glm(F, d[d.site >= 5], weights="k"))


def test_one_number_of_trials_serves_every_row(d):
    same_fit(gl.glm("s ~ x", d, trials=5), gl.glm("cbind(s, 5 - s) ~ x", d))


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_a_float32_is_the_number_that_it_prints_as(d, dtype):
    wide = d.assign(dose=d.k / 10, y=d.y / 10)
    narrow = wide.astype({"dose": dtype, "y": dtype})
    for term in "factor(dose)", "I(dose == 0.1)", "I(dose > 0.2)", "cut(dose, c(0, 0.2, 0.4))":
        fit, want = (gl.glm(f"y ~ {term}", data, event=0.1) for data in (narrow, wide))
        assert list(fit.coef.index) == list(want.coef.index)
        close(fit.predict(wide), want.fitted)


def test_identifiers_that_floats_would_merge_are_refused(d):
    d["site"] = (d.site + 2**60).astype("Int64").where(d.index > 0)
    for formula, cluster in ("y ~ x", "site"), ("y ~ factor(site)", None):
        with pytest.raises(gl.DataError, match="16 digits"):
            gl.glm(formula, d, cluster=cluster)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_writing_to_the_array_behind_a_frame_does_not_reach_the_fit(d, library):
    columns = {"x": d.x.to_numpy(copy=True), "y": d.y.to_numpy()}
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    fit = gl.glm("y ~ x", make(columns, copy=False) if library == "pandas" else make(columns))
    columns["x"][:200] = 0
    same_fit(fit.update(), gl.glm("y ~ x", d))


def test_rare_arrow_and_polars_types(d):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    viewed = pd.arrays.ArrowExtensionArray(pa.array(d.g.tolist(), pa.string_view()))
    same_fit(gl.glm(F, d.assign(g=viewed)), gl.glm(F, d))
    same_fit(gl.glm(F, polars(d).cast({"age": pl.Int128})), gl.glm(F, d))
    with pytest.raises(gl.DataError, match="collect"):
        gl.glm(F, polars(d).lazy())


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda d: gl.glm(F, d.set_index(["site", "h"]), weights=d.k), "to_numpy"),
        (lambda d: gl.glm(F, d, weights=[[1], [1, 2]]), "ragged"),
        (lambda d: gl.glm(F, d, offset=["x", d.x]), "ragged"),
        (lambda d: gl.glm(F, d, offset="log(k)"), r"offset\(log\(k\)\) to the formula"),
        (lambda d: gl.glm(F, d, weights="1/age"), "pass its values.$"),
        (lambda d: gl.glm(F, d.assign(x=pd.Series([10**400] * len(d), dtype=object))), "too large"),
        (lambda d: gl.glm(F, d.set_index("x")), "reset_index"),
        (lambda d: gl.glm(F, d).predict(d.set_index("x")), "reset_index"),
        (lambda d: gl.glm(F, d).predict(d[["g", "k"]]), "'x', 'age', which the model needs.$"),
        (lambda d: gl.glm(F, d.assign(g=d.g.where(d.y == 1))), r"one value.*left out.*g \("),
        (lambda d: gl.glm(F, d.assign(x=d.age.astype(str) + " m2")), "look like numbers"),
        (lambda d: gl.glm(F, d.assign(x=d.age.astype(str) + " years old")), "look like numbers"),
        (lambda d: gl.glm(F, d, d), "^family=<DataFrame> is not one of [^\\n]*$"),
        (lambda d: gl.glm(F, d, event=d.y), "^event=<Series> must"),
        (lambda d: gl.glm(F, d).hosmer_lemeshow(d), "^groups=<DataFrame> must"),
    ],
)
def test_a_message_gives_the_way_out(d, call, message):
    with pytest.raises(gl.GlmError, match=message):
        call(d)


def test_a_lazy_series_is_refused_as_weights(d):
    lazy = pytest.importorskip("dask.dataframe").from_pandas(d.k, npartitions=2)
    with pytest.raises(gl.DataError, match="compute"):
        gl.glm(F, d, weights=lazy)


def test_classes_that_look_alike_get_a_warning(d):
    with pytest.warns(gl.DataWarning, match="letter case"):
        gl.multinomial("g ~ x", d.assign(g=d.g.replace("c", "A ")), progress=np.False_)


@pytest.mark.parametrize(
    "word, known, is_misspelt",
    [
        ("wieghts", "weights", True),
        ("Blood pressure", "blood_pressure", True),
        ("quasibinmal", "quasibinomial", True),
        ("odds_ratio", "ratio", False),
        ("female", "male", False),
        ("AngleCh1", "AngleCh2", False),
        ("rep", "exp", False),
    ],
)
def test_only_a_misspelling_gets_a_suggestion(word, known, is_misspelt):
    assert bool(suggestion(word, [known])) == is_misspelt


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_the_dot_leaves_out_a_files_row_numbers(d, name):
    saved = d[["y", "x"]].assign(**{name: d.index})
    with pytest.warns(gl.DataWarning, match="index_col=0"):
        same_fit(gl.glm("y ~ .", saved), gl.glm("y ~ x", d))


@pytest.mark.filterwarnings("error")
def test_a_column_without_a_name_can_be_asked_for(d):
    saved = d[["y", "x"]].assign(**{"Unnamed: 0": d.index})
    assert len(gl.glm("y ~ . - `Unnamed: 0`", saved).coef) == 2
    assert len(gl.glm("y ~ . + `Unnamed: 0`", saved).coef) == 3


@pytest.mark.parametrize("term", ["age", "ns(x, 3)", "g:x"])
def test_removing_a_term_that_is_not_there_warns(d, term):
    fit = gl.glm("y ~ log(age) + ns(x, df=3)", d)
    with pytest.warns(gl.DataWarning, match=r"no term .* It has 'log\(age\)'"):
        assert fit.update(f". ~ . - {term}").formula == fit.formula


def test_only_columns_that_cost_rows_are_blamed(d):
    gappy = d.assign(y=d.y.mask(d.index < 5), x=d.x.mask(d.index < 9))
    summary = str(gl.glm("y ~ ifelse(is.na(x), 0, x)", gappy).summary())
    assert "Left out 5 rows with missing values: y (5)." in summary
    assert "(y = 1)" in summary


def test_fits_of_one_formula_keep_their_own_names(d):
    by_flag, by_number = (gl.glm("y ~ factor(f)", d.assign(f=f)) for f in (d.k > 2, 1 * (d.k > 2)))
    by_flag.coef.index.name = "changed"
    assert by_flag.coef.index.tolist() == ["Intercept", "factor(f)[T.True]"]
    assert by_number.coef.index.tolist() == ["Intercept", "factor(f)[T.1]"]
    assert by_flag.update().coef.index.name == "term"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", [". ~ . - x + x * h", ". ~ . - x:g - x * g", ". ~ . - 1"])
def test_a_removal_that_removes_something_is_quiet(d, change):
    fit = gl.glm("y ~ x * g", d)
    assert fit.update(change).formula != fit.formula
