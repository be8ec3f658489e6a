"""A ratio has one interval and one p-value, whether a coefficient or a contrast gives it."""

import numpy as np
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly
from tests.properties.kinds import KINDS, fitted

TRIAL = {"dose": ["a", "b", "c"], "cured": [0, 3, 7], "patients": [5, 12, 12]}
FIGURES = ["conf_low", "conf_high", "p_value"]
OPTIONS = [{}, {"method": "firth"}, {"link": "identity"}]


def trial(formula="cured ~ dose", **options):
    return quietly(gl.glm, formula, TRIAL, trials="patients", **options)


def words(table):
    return " ".join(str(table).split())


@pytest.mark.parametrize(
    "name", [name for name in KINDS if "sure" in KINDS[name].infinite or name == "firth"]
)
def test_a_contrast_agrees_with_its_coefficient(name):
    fit = fitted(name)
    close(fit.contrast("sure").iloc[0], fit.odds_ratios().loc["sure"], rtol=1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_pair_agrees_with_the_coefficient_under_another_reference(options):
    pairs = trial("cured ~ relevel(dose, 'c')", **options).pairwise("dose", adjust="none")
    expected = trial(**options).tidy().loc["dose[T.b]", FIGURES]
    found = pairs.loc["b vs a", FIGURES]
    if "odds_ratio" in pairs:
        found.iloc[:2] = np.log(found.iloc[:2])
    close(found, expected, rtol=1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_bonferroni_counts_a_profiled_pair(options):
    fit = trial(**options)
    plain = fit.pairwise("dose", adjust="none", level=1 - 0.05 / 3)
    close(fit.pairwise("dose", adjust="bonferroni"), plain.assign(p_value=3 * plain.p_value))


def test_tukey_and_dunnett_adjust_the_root_of_the_likelihood_ratio():
    fit = trial()
    p = fit.tidy().p_value.iloc[1:].to_numpy()
    by_range = stats.studentized_range.sf(np.sqrt(2) * stats.norm.isf(p / 2), 3, np.inf)
    close(fit.pairwise("dose").p_value.iloc[:2], by_range, rtol=1e-5)
    close(fit.pairwise("dose", control="a").p_value, 1 - (1 - p) ** 2, rtol=1e-3)


def test_an_infinite_slope_agrees_with_its_coefficient():
    fit = quietly(gl.glm, "y ~ x", {"x": np.arange(12.0), "y": [0] * 7 + [1] * 5})
    close(fit.contrast("x").loc["x"], fit.odds_ratios().loc["x"], rtol=1e-4)


def test_two_arms_without_events_have_no_ratio():
    fit = quietly(gl.glm, "cured ~ dose", TRIAL | {"cured": [0, 0, 7]}, trials="patients")
    with pytest.warns(gl.SeparationWarning, match="leaves its sign open"):
        close(fit.pairwise("dose").odds_ratio, [np.nan, np.inf, np.inf])


def test_robust_errors_allow_no_profile():
    fit = quietly(fitted("separated").update, vcov="HC1")
    close(fit.contrast("sure").iloc[0], [np.inf, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("options", "method"),
    list(zip(OPTIONS, ["a profile limit", "penalised profile", "end of its range"], strict=True)),
)
def test_the_footnote_names_the_method(options, method):
    fit = trial(**options)
    assert method in words(fit.tabulate(fit.contrast("dose")))
    assert "profile" not in words(fit.tabulate(quietly(fit.marginal_means, "dose")))
