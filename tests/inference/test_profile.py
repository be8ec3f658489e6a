"""Profile limits are where the likelihood ratio reaches its cutoff."""

import numpy as np
import pytest

import glmlogit as gl
from tests.helpers import close, sample

CUTOFF = 3.841458820694124


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_profile_limits_are_roots_of_the_likelihood_ratio(rows, link):
    d = sample(rows)
    fit = gl.glm("y ~ x + age + g", d, link=link)
    for b in fit.confint(method="profile").loc["x"]:
        held = gl.glm("y ~ age + g", d, link=link, offset=b * d.x)
        close(held.deviance - fit.deviance, CUTOFF, rtol=1e-6)


def test_the_profile_of_the_only_coefficient(d):
    fit = gl.glm("y ~ 1", d)
    for b in fit.confint(method="profile").iloc[0]:
        close(
            gl.glm("y ~ 0", d, offset=np.full(len(d), b)).deviance - fit.deviance, CUTOFF, rtol=1e-6
        )
