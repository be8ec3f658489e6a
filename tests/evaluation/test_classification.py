"""Ranking and classifying rows by their predictions."""

import numpy as np
import pandas as pd
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly


def test_identical_rows_tie_in_the_roc_curve():
    rng = np.random.default_rng(0)
    patterns = pd.DataFrame(rng.normal(size=(37, 13))).add_prefix("x")
    d = patterns.sample(1001, replace=True, random_state=0).assign(y=rng.integers(0, 2, 1001))
    assert len(gl.glm("y ~ .", d).roc().curve) == 37 + 1


def test_the_decision_boundary_splits_the_classes(d):
    fit = gl.glm("y ~ x + age", d, link="probit")
    side = np.c_[np.ones(len(d)), d.x, d.age] @ fit.decision_boundary(0.3) > 0
    assert (side == fit.predict(type="class", threshold=0.3)).all()


def test_the_area_of_few_clusters_has_limits_from_t(d):
    fit = quietly(gl.glm, "y ~ x", d.assign(site=d.site % 4), cluster="site")
    roc = quietly(fit.roc)
    close(roc.conf_high - roc.auc, stats.t.ppf(0.975, 3) * roc.std_error)
