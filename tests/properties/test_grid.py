"""Every method on every kind of fit: it gives numbers, or an error that says why not.

Each entry of each result must be finite, unless a rule here says that it is NaN or infinite, and
then it must be exactly that. A rule yields (rows, columns, value) from the facts in kinds.py.
"""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan

import glmlogit as gl
from tests.helpers import quietly
from tests.properties.kinds import KINDS, D, fitted

ALL = None
TEST = ["statistic", "p_value"]
LIMITS = ["conf_low", "conf_high"]


def no_gaps(kind):
    return []


def of_estimates(kind):
    if not kind.has_errors:
        yield ALL, ["std_error", *TEST, *LIMITS], nan


def of_effects(kind):
    """With a separating column at 1, every row is predicted perfectly."""
    yield from of_estimates(kind)
    yield kind.separating, ["std_error", *TEST, *LIMITS], nan


def of_coefficients(kind):
    """An infinite estimate keeps one profile limit, and its likelihood-ratio p-value."""
    yield from of_estimates(kind)
    yield kind.aliased, ALL, nan
    yield kind.infinite + kind.unsigned, ["std_error", "statistic"], nan
    yield kind.infinite, ["estimate", "odds_ratio", "conf_high"], inf
    yield kind.unsigned, ["estimate", "odds_ratio", "p_value"], nan
    yield kind.unsigned, ["conf_high"], inf


def of_link_scale(kind):
    yield from of_coefficients(kind)
    yield kind.unsigned, ["conf_low"], -inf


def of_likelihood(kind):
    if not kind.has_likelihood:
        yield ALL, ["loglik", "aic", "bic"], nan


def of_terms_in_sequence(kind):
    yield kind.aliased, TEST, nan


def of_terms_last(kind):
    """Either of two collinear terms adds nothing to the other."""
    yield kind.aliased + kind.twins, TEST, nan
    yield from of_likelihood(kind)


def of_wald_tests(kind):
    yield from of_terms_last(kind)
    yield kind.separating, TEST, nan


def of_first_model(kind):
    yield [0], ["df", *TEST], nan


def of_inflation(kind):
    yield kind.aliased + kind.separating, ["gvif"], nan


def of_draws(kind):
    yield kind.aliased + kind.held, ALL, nan


def of_predictions(kind):
    yield from of_estimates(kind)
    for column in kind.separating:
        yield D.index[D[column] == 1], ["std_error", *LIMITS], nan


def of_influence(kind):
    """A row that is held on the edge has leverage 1, and so no standardised residual."""
    yield kind.on_edge, ["cooks_distance", "std_residual"], nan


def fields(result, *names):
    return pd.DataFrame([{name: getattr(result, name) for name in names}])


def against_no_g(fit):
    smaller = fit.update(". ~ . - g - g:h" if "g * h" in fit.formula else ". ~ . - g")
    return gl.anova(smaller, fit).reset_index(drop=True)


METHODS = {
    "tidy": (lambda f: f.tidy(), of_link_scale),
    "summary": (lambda f: f.summary().to_frame(), of_link_scale),
    "profile": (lambda f: f.confint(method="profile"), of_link_scale),
    "odds_ratios": (lambda f: f.odds_ratios(per={"x": 2}), of_coefficients),
    "glance": (lambda f: f.glance(), of_likelihood),
    "augment": (lambda f: f.augment(), of_influence),
    "wald_test": (lambda f: fields(f.wald_test("g"), "df", *TEST), no_gaps),
    "anova 1": (lambda f: f.anova(1), of_terms_in_sequence),
    "anova 3": (lambda f: f.anova(3, "wald"), of_wald_tests),
    "drop1": (lambda f: f.drop1("score"), of_terms_last),
    "compare": (against_no_g, of_first_model),
    "vif": (lambda f: f.vif(), of_inflation),
    "bootstrap": (lambda f: f.bootstrap(5).se, of_draws),
    "effects": (lambda f: f.marginal_effects(), of_effects),
    "means": (lambda f: f.marginal_means("g", by="h"), of_estimates),
    "confusion": (lambda f: f.confusion(D), no_gaps),
    "metrics": (lambda f: f.metrics(), no_gaps),
    "cross_validate": (lambda f: f.cross_validate(3), no_gaps),
    "validate": (lambda f: f.validate(8).iloc[:2], no_gaps),
    "net_benefit": (lambda f: f.net_benefit(), no_gaps),
    "gains": (lambda f: f.gains(D), no_gaps),
    "best_threshold": (lambda f: [f.best_threshold()], no_gaps),
    "pickle": (lambda f: pickle.loads(pickle.dumps(f)).predict(D), no_gaps),
    "interval": (lambda f: f.predict_interval(D), of_predictions),
    "residuals": (lambda f: f.residuals("pearson"), no_gaps),
    "influence": (lambda f: f.influence(), of_influence),
    "hosmer_lemeshow": (lambda f: fields(f.hosmer_lemeshow(), "df", *TEST), no_gaps),
    "solve": (lambda f: f.solve("x"), of_estimates),
    "roc": (lambda f: fields(f.roc(), "auc", "std_error", *LIMITS), no_gaps),
    "calibration": (lambda f: f.calibration(), no_gaps),
    "line": (lambda f: f.calibration_line(D), no_gaps),
    "contrast": (lambda f: f.contrast(["x", "g"]), of_estimates),
    "brant_test": (lambda f: f.brant_test(), of_terms_last),
    "boundary": (lambda f: f.decision_boundary(), no_gaps),
}


def among(index, names):
    """Mark the entries with one of these labels. A term stands for itself in every class."""
    if names is ALL:
        return np.ones(len(index), bool)
    pairs = zip(index, index.get_level_values(-1), strict=True)
    return np.array([label in names or term in names for label, term in pairs])


def check_gaps(result, gaps):
    table = pd.DataFrame(result).select_dtypes("number").astype(float)
    assert table.size
    expected = pd.DataFrame(0.0, table.index, table.columns)
    for rows, columns, value in gaps:
        expected.loc[among(table.index, rows), among(table.columns, columns)] = value
    pd.testing.assert_frame_equal(table.mask(np.isfinite(table), 0.0), expected)


@pytest.mark.parametrize(
    "name, method", [(n, m) for n, kind in KINDS.items() for m in METHODS if m not in kind.lacks]
)
def test_it_works_or_says_why_not(name, method):
    call, rule = METHODS[method]
    if method in KINDS[name].refuses:
        with pytest.raises(gl.GlmError, match=r"\w+ .*\.$"):
            quietly(call, fitted(name))
    else:
        check_gaps(quietly(call, fitted(name)), rule(KINDS[name]))


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_lacks_the_methods_that_it_is_said_to(name):
    assert set(KINDS[name].refuses) <= METHODS.keys()
    for method in KINDS[name].lacks:
        with pytest.raises(AttributeError, match="That needs"):
            METHODS[method][0](fitted(name))


@pytest.mark.parametrize(
    "row, column, value",
    [("x", "std_error", nan), ("sure", "std_error", 1.0), ("sure", "estimate", -inf)],
)
def test_the_grid_notices_one_wrong_entry(row, column, value):
    table = fitted("separated").tidy()
    table.loc[row, column] = value
    with pytest.raises(AssertionError):
        check_gaps(table, of_link_scale(KINDS["separated"]))
