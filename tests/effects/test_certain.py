"""A level with only events has a risk of 1, but Wald's interval can't say how sure that is."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, quietly

TRIAL = {"dose": ["a", "b", "c"], "cured": [4, 9, 3], "patients": [12, 12, 3]}
ERRORS = np.sqrt([4 * 8 / 12**3, 9 * 3 / 12**3, np.nan])


@pytest.fixture(params=["logit", "log", "identity"])
def fit(request):
    return quietly(gl.glm, "cured ~ dose", TRIAL, trials="patients", link=request.param)


def test_its_mean_has_no_error(fit):
    means = quietly(fit.marginal_means, "dose")
    close(means.estimate, [4 / 12, 9 / 12, 1])
    close(means.std_error, ERRORS, rtol=1e-5)
    assert means.conf_low.isna().tolist() == [False, False, True]


def test_nor_has_its_prediction(fit):
    close(fit.predict_interval(TRIAL).std_error, ERRORS, rtol=1e-5)


def test_nor_has_its_risk_ratio(fit):
    ratios = quietly(fit.marginal_effects, "dose", scale="ratio")
    close(ratios.estimate, [9 / 4, 3])
    assert ratios.p_value.isna().tolist() == [False, True]


def test_nor_has_its_risk_difference(fit):
    differences = quietly(fit.marginal_effects, "dose")
    close(differences.std_error, np.hypot(ERRORS[0], ERRORS[1:]), rtol=1e-5)


@pytest.mark.parametrize("link", ["logit", "log", "identity"])
def test_two_equal_levels_beside_it_keep_their_contrast(link):
    fit = quietly(
        gl.glm, "cured ~ dose", TRIAL | {"cured": [4, 4, 3]}, trials="patients", link=link
    )
    close(quietly(fit.contrast, "dose").p_value.iloc[0], 1)


def test_a_table_of_effects_claims_no_profile():
    fit = quietly(gl.glm, "cured ~ dose", TRIAL, trials="patients")
    table = quietly(fit.table, show="effects")
    assert "profile" not in str(table)
    assert table.to_frame().p_value.notna().sum() == 1
