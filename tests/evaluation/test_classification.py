"""Ranking and classifying rows by their predictions."""

import numpy as np
import pandas as pd

import glmlogit as gl


def test_identical_rows_tie_in_the_roc_curve():
    rng = np.random.default_rng(0)
    patterns = pd.DataFrame(rng.normal(size=(37, 13))).add_prefix("x")
    d = patterns.sample(1001, replace=True, random_state=0).assign(y=rng.integers(0, 2, 1001))
    assert len(gl.glm("y ~ .", d).roc().curve) == 37 + 1


def test_the_decision_boundary_splits_the_classes(d):
    fit = gl.glm("y ~ x + age", d, link="probit")
    side = np.c_[np.ones(len(d)), d.x, d.age] @ fit.decision_boundary(0.3) > 0
    assert (side == fit.predict(type="class", threshold=0.3)).all()
