"""The shortcut for a few large clusters gives what the general route does."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.inference.covariance import clustered, large_clusters
from tests.helpers import close, quietly


@pytest.mark.parametrize("cluster", ["a", ["a", "b"]])
@pytest.mark.parametrize("homes", [30, 3, 1])
def test_agrees_with_the_general_route(homes, cluster, monkeypatch):
    rng = np.random.default_rng(0)
    n = 20_000
    d = pd.DataFrame({name: rng.integers(30, size=n) for name in "abf"})
    d = d.assign(y=rng.poisson(2, n), a=d.a.mask(d.f == 7, d.a % homes))
    used = []
    of = large_clusters.ClusterInformation.of
    monkeypatch.setattr(clustered.ClusterInformation, "of", lambda *a: used.append(1) or of(*a))
    general = quietly(gl.glm, "y ~ factor(f)", d, "poisson", cluster=cluster)
    assert not used
    monkeypatch.setattr(large_clusters, "MIN_ROWS_A_CLUSTER", 1)
    quick = quietly(general.update)
    assert used
    close(quick.tidy(), general.tidy())
    assert str(quick.summary()) == str(general.summary())
    assert quick.se.isna().any() == (homes == 1)
    assert ("effective" in str(quick.summary())) == (homes == 3)
