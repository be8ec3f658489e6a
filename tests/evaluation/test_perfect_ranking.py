"""DeLong's variance is 0 for a perfect ranking, however few its rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close

D = pd.DataFrame({"x": np.arange(16), "y": [0] * 10 + [1] * 6})
FIT = gl.glm("y ~ x", D, method="firth")


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_its_interval_is_that_of_six_successes_in_six(level):
    want = stats.binomtest(6, 6).proportion_ci(level)
    roc = FIT.roc(level=level)
    close([roc.auc, roc.conf_low, roc.conf_high], [1, *want])


def test_a_reversed_ranking_has_the_mirror_image():
    roc = FIT.roc(D.assign(y=1 - D.y))
    close([roc.auc, roc.conf_low, roc.conf_high], [0, *stats.binomtest(0, 6).proportion_ci()])
