import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly

REFERENCE = Path(__file__).parent.parent / "reference"
MICE = json.loads((REFERENCE / "pooling.json").read_text())
COMPLETED = [part for _, part in pd.read_csv(REFERENCE / "completed.csv").groupby(".imp")]
M = len(COMPLETED)


def each(formula, *arguments, model=gl.glm, **options):
    return [quietly(model, formula, data, *arguments, **options) for data in COMPLETED]


def rubin(tables):
    """Return the pooled estimates and errors of tables that have both."""
    estimates, errors = (np.array([t[name] for t in tables]) for name in ("estimate", "std_error"))
    variance = (errors**2).mean(axis=0) + (1 + 1 / M) * estimates.var(axis=0, ddof=1)
    return np.c_[estimates.mean(axis=0), np.sqrt(variance)]


@pytest.fixture(scope="module")
def fits():
    return each("y ~ x + z + g")


@pytest.mark.parametrize("family", MICE)
def test_coefficients_match_mice(family):
    want = MICE[family]
    tidy = gl.pool(each(f"{want['outcome']} ~ x + z + g", family)).tidy()
    for name in tidy:
        close(tidy[name], want["tidy"][name.replace("_", ".")], rtol=1e-5)


@pytest.mark.parametrize("family", MICE)
def test_joint_tests_match_d1(family):
    want = MICE[family]
    fit = gl.pool(each(f"{want['outcome']} ~ x + z + g", family))
    larger = fit.update(". ~ . + x:g")
    found = [
        ("g", fit.anova().loc["g"]),
        ("x", fit.drop1().loc["x"]),
        ("interaction", larger.anova().loc["x:g"]),
        ("interaction", gl.anova(fit, larger).iloc[1]),
    ]
    for name, row in found:
        expected = [want[name][key] for key in ("df1", "F.value", "P(>F)")]
        close(row[["df", "statistic", "p_value"]], expected, rtol=1e-5)
    close(fit.wald_test("g").df_denominator, want["g"]["df2"], rtol=1e-5)


def test_few_imputations_test_one_coefficient_as_tidy_does(fits):
    fit = gl.pool(fits[:3])
    close(fit.anova().loc["x", "p_value"], fit.tidy().loc["x", "p_value"])


def test_identical_fits_lose_no_information(fits):
    fit = gl.pool([fits[0]] * 3)
    close(fit.se, fits[0].se)
    close(fit.tidy()["df"], np.full(5, 75 * 76 / 78))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * g + I(2 * x)", {}),
        ("y ~ I(x + 1000) + I((x + 1000)^2)", {"method": "firth"}),
        ("k ~ x + g", {"family": "negative_binomial"}),
        ("y ~ x + g", {"cluster": "k"}),
        ("g ~ x + z", {"model": gl.multinomial}),
        ("g ~ x + z", {"model": gl.ordinal, "order": list("abc")}),
        ("y ~ x + g", {"model": gl.conditional, "strata": "k"}),
        ("a ~ x + g | k", {"family": "gaussian"}),
        ("y ~ x + g + (1 | k)", {"model": gl.mixed}),
    ],
)
def test_every_kind_follows_rubins_rules_and_is_saved(formula, options, tmp_path):
    fits = each(formula, **options)
    fit = gl.pool(fits)
    close(np.c_[fit.coef, fit.se], rubin([x.tidy(method="wald") for x in fits]), rtol=1e-6)
    fit.save(tmp_path / "fit.json")
    for other in gl.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        close(other.tidy(), fit.tidy())
        assert str(other.summary()) == str(fit.summary())
        assert str(other.table()) == str(fit.table())


def test_effects_are_pooled_from_each_completed_set(fits):
    for method in lambda f: f.marginal_effects(by="y"), lambda f: f.marginal_means("g"):
        close(method(gl.pool(fits)).iloc[:, :2], rubin(list(map(method, fits))))


def test_predictions_are_pooled_on_the_link_scale(fits):
    new = pd.DataFrame({"x": [0, 2], "z": [0, 1], "g": ["a", "c"]})
    fit = gl.pool(fits)
    found = fit.predict_interval(new, type="link")
    close(found.iloc[:, :2], rubin([x.predict_interval(new, type="link") for x in fits]))
    close(found.iloc[0, 2:], fit.confint().loc["Intercept"])
    close(fit.fitted, np.mean([x.fitted for x in fits], axis=0))


def test_a_contrast_has_its_own_df(fits):
    tidy = gl.pool(fits).tidy().loc["g[T.b]"]
    row = gl.pool(fits).contrast("g").iloc[0]
    close(row["p_value"], 2 * stats.t.sf(abs(tidy["statistic"]), tidy["df"]))


def test_a_table_pools_its_crude_ratios_and_counts_each_row_once(fits):
    table = gl.pool(fits).table(crude=True)
    alone = gl.pool(each("y ~ x")).odds_ratios().loc["x"]
    assert "{:.2f} ({:.2f} to {:.2f})".format(*alone) in str(table)
    assert table.to_frame().query("variable == 'g'")["n"].iloc[:3].sum() == 80


@pytest.mark.parametrize(
    "method",
    [
        lambda f: f.residuals(),
        lambda f: f.roc(),
        lambda f: f.bootstrap(5),
        lambda f: f.cross_validate(),
        lambda f: f.step(),
        lambda f: f.add1("~ . + a"),
        lambda f: f.anova(test="lr"),
        lambda f: f.confint(method="profile"),
    ],
)
def test_what_needs_one_likelihood_or_one_set_of_rows_is_refused(fits, method):
    with pytest.raises(gl.GlmError, match=r"pooled|mputation"):
        method(gl.pool(fits))


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda d: gl.glm("y ~ x + z", d), "formula"),
        (lambda d: gl.glm("y ~ x + z + g", d, link="probit"), "link"),
        (lambda d: gl.glm("y ~ x + z + g", d, event=0), "event"),
        (lambda d: gl.glm("y ~ x + z + g", d, vcov="HC1"), "standard errors"),
        (lambda d: gl.glm("y ~ x + z + g", d[1:]), "80 and 79 rows"),
        (lambda d: gl.glm("y ~ x + z + g", d.replace({"g": {"a": "d"}})), "levels"),
        (lambda d: gl.glm("y ~ x + z + g", d.assign(z=d.x)), "aliased"),
        (lambda d: gl.glm("y ~ x + z + g", d.assign(z=d.y)), "separated"),
        (lambda d: gl.glm("y ~ x + z + g", d, penalty=1), "ridge"),
        (lambda d: "a fit", "list of fits"),
    ],
)
def test_fits_that_disagree_are_refused(fits, other, reason):
    with pytest.raises(gl.GlmError, match=reason):
        gl.pool([fits[0], quietly(other, COMPLETED[1])])


def test_knots_must_agree():
    for term in "ns(x, 3)", "poly(x, 2)", "scale(x)":
        with pytest.raises(gl.DataError, match="other knots"):
            gl.pool(each(f"y ~ {term}"))
    assert len(gl.pool(each("y ~ ns(z, 2) + ns(x, knots=0, Boundary.knots=c(-2, 2))")).coef) == 5
