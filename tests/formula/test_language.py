"""The formula language: what terms mean, what they remember, and what is refused."""

import math

import formulaic
import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.formula import terms
from tests.helpers import close, quietly, same_fit


@pytest.mark.parametrize(
    "term, column",
    [
        ("I(-x^2)", lambda d: -(d.x**2)),
        ("I(2^-k)", lambda d: 2.0**-d.k),
        ("I((x + 1)^2)", lambda d: (d.x + 1) ** 2),
        ("I(2 * age %% 7)", lambda d: 2 * (d.age % 7)),
        ("I(age %/% 10)", lambda d: d.age // 10),
        ("I(x > 0 & age < 50 | k == 1)", lambda d: (d.x > 0) & (d.age < 50) | (d.k == 1)),
        ("I(!x > 0)", lambda d: d.x <= 0),
        ("I(x > 0 and not k == 2)", lambda d: (d.x > 0) & (d.k != 2)),
        ("I(g %in% c('a', 'c'))", lambda d: d.g != "b"),
        ("I(k %in% 2:3)", lambda d: d.k.between(2, 3)),
        ("I((x > 0) + (k > 2))", lambda d: 1 * (d.x > 0) + (d.k > 2)),
        ("I((x > 0) == TRUE)", lambda d: d.x > 0),
        ("log(age, 2)", lambda d: np.log2(d.age)),
        ("log(age, base = 10)", lambda d: np.log10(d.age)),
        ("exp10(x)", lambda d: 10**d.x),
        ("pmin(age, 60, 20 * k)", lambda d: np.minimum(d.age.clip(upper=60), 20 * d.k)),
        ("as.numeric(factor(g))", lambda d: d.g.map({"a": 1, "b": 2, "c": 3})),
        ("ifelse(x > 0, log(x), 0)", lambda d: np.log(d.x.where(d.x > 0, 1))),
        ("ifelse(x > 0, 'up', 'down')", lambda d: d.x > 0),
        (
            "cut(age, quantile(age, 0:2 / 2), include.lowest = TRUE)",
            lambda d: d.age > d.age.median(),
        ),
        ("I((x - x.mean()) / np.std(x))", lambda d: (d.x - d.x.mean()) / d.x.std(ddof=0)),
        ("np.arctan(x)", lambda d: np.arctan(d.x)),
        ("g.str.upper()", lambda d: d.g),
        ("{x ** 2}", lambda d: d.x**2),
        ("Q('age')", lambda d: d.age),
        ("(age > 65)", lambda d: d.age > 65),
        ("(x > 0 | k == 2)", lambda d: (d.x > 0) | (d.k == 2)),
        ("!(h == 'yes')", lambda d: d.h == "no"),
        ("stats::poly(x, 1, raw = TRUE)  # a straight line", lambda d: d.x),
        ("factor(k, labels = c('z', 'y', 'x', 'w'))", lambda d: d.k.astype("category")),
        ("ordered(k)", lambda d: d.k.astype("category")),
        ("I(as.ordered(g) > 'b')", lambda d: d.g == "c"),
        ("as.logical(k - 1)", lambda d: d.k > 1),
        ("droplevels(g)", lambda d: d.g),
        ("cut(age, seq(from = 0, to = 100, by = 50))", lambda d: d.age > 50),
        ("asin(k / 4)", lambda d: np.arcsin(d.k / 4)),
        ("I(age / sum(k))", lambda d: d.age / d.k.sum()),
        ("relevel(x > 0, ref = 'TRUE')", lambda d: d.x <= 0),
        ("C(g, base = 2)", lambda d: pd.Categorical(d.g, list("bac"))),
        ("C(g, contr.treatment, base = 3)", lambda d: pd.Categorical(d.g, list("cab"))),
    ],
)
def test_a_term_equals_its_column_and_remembers(d, term, column):
    fit = gl.glm(f"y ~ {term}", d)
    same_fit(fit, gl.glm("y ~ made", d.assign(made=column(d))))
    close(fit.predict(d.iloc[[7]]), fit.fitted.iloc[[7]])


@pytest.mark.parametrize(
    "side",
    [
        "g * h * x",
        "0 + g:h",
        "g:h",
        "g / x",
        "x:g + age",
        "poly(x, 2):g",
        "g * bs(x, df=4)",
        "C(g, contr.sum) * h",
        "C(g, contr.helmert):x + x",
        "C(g, Treatment('b')) + center(x) + I(x**2)",
        "cr(x, df=3, constraints='center')",
        "cc(x, df=3, constraints='center')",
        "standardize(x)",
    ],
)
def test_columns_and_names_are_formulaics(d, side):
    matrix = formulaic.model_matrix(side, d)
    fit = gl.glm(f"y ~ {side}", d)
    assert list(fit.coef.index) == list(matrix.columns)
    plain = pd.DataFrame(matrix.to_numpy(float)).add_prefix("v").assign(y=d.y)
    same_fit(fit, gl.glm("y ~ 0 + .", plain), rtol=1e-6)
    close(fit.predict(d.head(3)), fit.fitted.head(3))


@pytest.mark.parametrize(
    "term, kept",
    [
        ("ifelse(is.na(x), 0, x)", "all"),
        ("ifelse(is.na(x), mean(x, na.rm = TRUE), x) + is.na(x)", "all"),
        ("I(!is.na(x) & x > 0)", "all"),
        ("x.fillna(0)", "all"),
        ("pmax(x, 0, na.rm = TRUE)", "all"),
        ("I(x > 0)", "known"),
        ("pmax(x, 0)", "known"),
        ("cut(x, 3)", "known"),
        ("I(x > 0 | k > 2)", "decided"),
    ],
)
def test_which_rows_a_missing_input_costs(d, term, kept):
    d.loc[:39, "x"] = np.nan
    rows = {"all": d.y >= 0, "known": d.x.notna(), "decided": d.x.notna() | (d.k > 2)}[kept]
    fit = gl.glm(f"y ~ {term}", d)
    assert list(fit.dropped) == list(d.index[~rows])
    assert fit.predict(d).notna().equals(rows)


def test_the_callers_functions_and_constants_are_kept(d):
    def bend(values, at):
        return np.maximum(values - at, 0)

    knee = 50
    fit = gl.glm("y ~ bend(age, knee)", d)
    knee = 0  # noqa: F841
    same_fit(fit, gl.glm("y ~ pmax(age - 50, 0)", d))
    close(fit.predict(d), fit.fitted)
    same_fit(fit.update(), fit)


@pytest.mark.parametrize(
    "term", ["np.cumsum(x)", "x.rank()", "zscore(x)", "pd.qcut(x, 3)", "x.shift()"]
)
def test_a_function_that_looks_at_other_rows_is_refused(d, term):
    def zscore(values):
        return (values - values.mean()) / values.std()

    with pytest.raises(gl.FormulaError, match="other rows"):
        gl.glm(f"y ~ {term}", d)


@pytest.mark.parametrize(
    "old, change, new",
    [
        ("y ~ x * g", ". ~ . - x:g", "y ~ x + g"),
        ("y ~ x + g", "~ .^2", "y ~ x + g + x:g"),
        ("y ~ 0 + g", ". ~ . + x", "y ~ 0 + g + x"),
        ("y ~ 0 + g", ". ~ . + 1", "y ~ g"),
        ("y ~ 1", ". ~ . + x", "y ~ x"),
        ("y ~ x + I(x**2)", ". ~ . - I( x^2 )", "y ~ x"),
        ("y ~ x + g", ". ~ . - x", "y ~ g"),
        ("y ~ x + offset(k / 9)", "h ~ .", "h ~ x + offset(k / 9)"),
        ("y ~ x + offset(k / 9)", ". ~ . - offset(k / 9)", "y ~ x"),
    ],
)
def test_update(d, old, change, new):
    assert gl.glm(old, d).update(change).formula == new


@pytest.mark.parametrize(
    "formula, message",
    [
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ (x)**2", r"I\("),
        ("y ~ 2 * x", r"I\(2 \* x\)"),
        ("y ~ x > 0", r"I\(...\)"),
        ("y ~ x + (1 | g)", "random effect"),
        ("y ~ x - agee", "'age'"),
        ("y ~ lgo(x)", "'log'"),
        ("y ~ my column", "backticks"),
        ("y ~ s(age)", r"ns\(x, df=4\)"),
        ("y ~ pspline(age, 4)", r"ns\(x, df=4\)"),
        ("y ~ x + cluster(site)", "cluster="),
        ("y ~ tanj(x) + rex(x)", "'tan'"),
        ("y ~ scale(.)", "build the terms"),
        ("y ~ scale(x)[, 1]", "indexed"),
        ("y ~ rms::rcs(x)", "packages"),
        ("d$y ~ d$x", "column alone"),
        ("y ~ x # first\n + age", "only at the end"),
        ("y ~ !h + x", "brackets"),
        ("y ~ (g %in% c('a', 'b'))", r"I\(g %in%"),
        ("y ~ log()", "no column"),
        ("y ~ sqrt(x, age)", "1 argument"),
        ("y ~ poly(x, age)", "first argument"),
        ("y ~ ns(x, dof = 3)", "dof"),
        ("y ~ I(x * c(1, 2))", "list of values"),
        ("y ~ I(0 < x < 1)", "chained"),
        ("y ~ mean(x)", "single value"),
        ("y ~ g:offset(x)", "offset"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("y ~ " + "*".join(f"I(x + {i})" for i in range(30)), "too many"),
    ],
)
def test_mistakes_are_explained(d, formula, message):
    with pytest.raises(gl.FormulaError, match=message):
        gl.glm(formula, d)


@pytest.mark.parametrize(
    "typed, meant",
    [  # as R 4's terms() has them
        ("x %in% g", "x:g"),
        ("a + b + c %in% (a:b)", "a + b + a:b:c"),
        ("(a + b) %in% c", "a:c + b:c"),
        ("a %in% (b + c)", "a:b:c"),
        ("a * b %in% c", "a + b:c + a:b:c"),
        ("a %in% (b - b)", "a"),
        ("x + (g - 1)", "0 + x + g"),
        ("x * (g - 1)", "0 + x + g + x:g"),
        ("(0 + a):b", "0 + a:b"),
        ("(a + b - 1)^2", "0 + a + b + a:b"),
        ("(1 + a) * b", "a + b + a:b"),
        ("(a + 0) / b", "0 + a + a:b"),
        ("a - (0 + b)", "a"),
        ("a - (1 + b)", "0 + a"),
        ("0 + (1 + a)", "a"),
        ("a + -1", "0 + a"),
        ("a + b + (-b)", "a + b"),
        ("(x - x) / g", "1"),
        ("g / (x - x)", "g"),
        ("(a + b) / c", "a + b + a:b:c"),
        ("(a > 65) * b", "(a > 65) + b + (a > 65):b"),
    ],
)
def test_terms_are_rs(typed, meant):
    assert str(terms.parse(f"y ~ {typed}")) == f"y ~ {meant}"


@pytest.mark.parametrize(
    "formula, coefficients",
    [  # from R 4's glm
        ("y ~ x %in% g", [-0.37637, 0.542785, 1.038864, 1.166577]),
        ("y ~ x + (g - 1)", [0.880783, -0.386233, -0.410263, -0.319482]),
        ("y ~ relevel(factor(k %% 3), ref = 2)", [-0.202027, 0.034973, -0.627253]),
        (
            "y ~ interaction(g, h, drop = TRUE)",
            [-0.438255, 0.002937, -0.149532, 0.186941, 0.101783, 0.391735],
        ),
        ("y ~ 0 + ifelse(x > 0, TRUE, FALSE)", [-0.969401, 0.287682]),
        ("y ~ ifelse(x > mean(x), x, NA)", [-0.538566, 1.022028]),
        ("y ~ (age > 65) * h", [-0.641854, 0.702479, 0.302347, -0.257611]),
        ("y ~ splines::ns(age, 2)", [-0.105886, -0.603687, 0.837001]),
        ("cbind(won = s, k - s) ~ x", [-0.115619, 0.676511]),
        ("y ~ C(factor(g), sum)", [-0.346377, -0.000494, -0.037582]),
        ("y ~ C(factor(g), contr.helmert(3))", [-0.346377, -0.018544, 0.019038]),
    ],
)
def test_coefficients_are_rs(d, formula, coefficients):
    fit = quietly(gl.glm, formula, d)
    close(fit.coef, coefficients, atol=2e-6)
    close(fit.predict(d).drop(fit.dropped), fit.fitted)
    close(fit.predict(d.loc[fit.fitted.index[:1]]), fit.fitted[:1])


def test_a_number_as_reference_is_a_position_unless_it_can_only_be_a_label(d):
    with pytest.warns(gl.DataWarning, match="reference is 1. .* quotes: '2'"):
        gl.glm("y ~ relevel(factor(k - 1), ref = 2)", d)
    for term, others in {
        "relevel(factor(k - 1), ref = '2')": ["0", "1", "3"],
        "relevel(factor(k), ref = 2)": ["1", "3", "4"],
        "relevel(factor(k + 2008), ref = 2010)": ["2009", "2011", "2012"],
    }.items():
        names = gl.glm(f"y ~ {term}", d).coef.index[1:]
        assert [name.partition("[T.")[2][:-1] for name in names] == others


def test_a_comparison_keeps_the_fitted_order_of_labels(d):
    fit = gl.glm("y ~ I(g > 'b')", d.assign(g=pd.Categorical(d.g, list("cba"), ordered=True)))
    same_fit(fit, gl.glm("y ~ I(g == 'a')", d))
    for column in d.g, pd.Categorical(d.g, ordered=True):
        close(fit.predict(d.assign(g=column)), fit.fitted)
    with pytest.raises(gl.DataError, match="not fitted on: 'z'"):
        fit.predict({"g": "z"})


def test_any_collection_can_follow_in(d):
    want = gl.glm("y ~ I(g != 'c' | x > 0)", d)
    for chosen in {"a", "b"}, {"a": 1, "b": 2}.keys(), d.g[d.g != "c"].unique():  # noqa: B007
        same_fit(gl.glm("y ~ I(g %in% chosen | x > 0)", d), want)
        same_fit(gl.glm("y ~ I(g.isin(chosen) | x > 0)", d), want)
    chosen = {"a": 1}  # noqa: F841
    with pytest.raises(gl.FormulaError, match="not a dict"):
        gl.glm("y ~ I(g %in% chosen | x > 0)", d)


def test_update_reads_a_constant_again_only_where_it_is_typed_again(d):
    knots = [40, 60]
    fit = gl.glm("y ~ ns(age, knots=knots)", d)
    same_fit(fit.update(". ~ . + ns(age, knots=knots)"), fit)
    knots = [30]  # noqa: F841
    same_fit(fit.update(". ~ . + x"), gl.glm("y ~ ns(age, knots=c(40, 60)) + x", d))
    same_fit(fit.update("y ~ ns(age, knots=knots)"), gl.glm("y ~ ns(age, knots=30)", d))
    with pytest.raises(gl.FormulaError, match="knots has changed"):
        fit.update(". ~ . + ns(site + 10, knots=knots)")


def test_the_callers_own_function_comes_before_the_vocabularys(d, tmp_path):
    def log(values):
        return np.log(values + 100)

    sqrt, scale = math.sqrt, formulaic.transforms.scale  # noqa: F841
    fit = gl.glm("y ~ log(age) + sqrt(k) + scale(x)", d)
    same_fit(fit, gl.glm("y ~ np.log(age + 100) + I(k^0.5) + I((x - mean(x)) / sd(x))", d))
    with pytest.raises(gl.GlmError, match="uses log"):
        fit.save(tmp_path / "fit.json")


def test_pythons_operator_words_can_name_columns(d):
    same_fit(
        gl.glm("y ~ or + log(in)", d.assign(**{"or": d.x, "in": d.k})), gl.glm("y ~ x + log(k)", d)
    )


def test_the_outcome_is_dropped_from_the_right_side(d):
    with pytest.warns(gl.DataWarning, match="right side"):
        same_fit(gl.glm("y ~ x + y", d), gl.glm("y ~ x", d))
