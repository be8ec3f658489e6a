"""Refits that the fit's own information guides, against those by Newton's method."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.compute.threads import numerical
from glmlogit.fitting import guide
from glmlogit.inference import profile
from tests.helpers import quietly


def many_levels(empty):
    rng = np.random.default_rng(0)
    g, site, x = rng.integers(32, size=900), rng.integers(30, size=900), rng.normal(size=900)
    eta = 0.3 * x + rng.normal(size=30)[site] + rng.normal(size=900)
    count = np.where(np.isin(g, empty), 0, rng.poisson(np.exp(eta / 2)))
    return pd.DataFrame({"g": pd.Categorical(g), "site": site, "x": x, "y": count > 0, "n": count})


MODELS = {
    "negative binomial": lambda d: gl.glm("n ~ x + g", d, family="negative_binomial"),
    "absorbed": lambda d: gl.glm("y ~ x + g | site", d),
    "conditional": lambda d: gl.conditional("y ~ x + g", d, strata="site"),
    "mixed": lambda d: gl.mixed("y ~ x + g + (1 | site)", d),
    # Level 7's slope is free to have either sign, and must move when its intercept is held.
    "entangled": lambda d: gl.glm("y ~ g + I((x + 1.5) * (g == 7))", d),
}


@numerical
def profiles(fit):
    model = fit._model
    chosen = [j for j, name in enumerate(model.names) if name in ("g[T.6]", "g[T.7]")]
    assert len(chosen) == 2
    return [(*profile.interval(model, j, 0.95), profile.p_value(model, j)) for j in chosen]


@pytest.mark.parametrize("empty", [[5, 7], [0, 5]])
@pytest.mark.parametrize("name", MODELS)
def test_guided_refits_give_the_same_profiles(name, empty, monkeypatch):
    d = many_levels(empty)
    guided = profiles(quietly(MODELS[name], d))
    monkeypatch.setattr(guide, "MIN_SIZE", np.inf)
    assert_allclose(guided, profiles(quietly(MODELS[name], d)), rtol=1e-4, atol=1e-12)


def sparse_counts(seed):
    """Return counts in which two levels have no events, and others have few."""
    r = np.random.default_rng(seed)
    n, levels = r.choice([60, 150, 400]), r.choice([5, 9])
    g = r.choice(list("abcdefghi")[:levels], n, p=r.dirichlet(np.full(levels, 2)))
    d = pd.DataFrame({"g": g, "h": r.choice(["u", "v"], n)})
    d = d.assign(x=r.normal(size=n) * r.choice([1, 100]), site=r.integers(6, size=n))
    eta = d.x / d.x.std() * r.choice([0.3, 2]) + r.normal(size=6)[d.site] * r.choice([0.2, 1])
    eta += r.choice([-2, 0]) + r.normal(size=n) / 2
    is_empty = d.g.isin(r.choice(list("abcde"), 2))
    return d.assign(n=np.where(is_empty, 0, r.poisson(np.exp(eta.clip(upper=4)))))


@pytest.mark.parametrize(
    "seed, min_size",
    [
        (38, np.inf),  # a refit's last step is a thousand long
        (1057, 1),  # a refit starts at a loss of 1e36
    ],
)
def test_absorbed_profiles_of_infinite_slopes_are_those_of_a_factor(seed, min_size, monkeypatch):
    d = sparse_counts(seed)
    plain = quietly(gl.glm, "n ~ x * g + factor(site)", d, family="poisson").tidy()
    monkeypatch.setattr(guide, "MIN_SIZE", min_size)
    absorbed = quietly(gl.glm, "n ~ x * g | site", d, family="poisson").tidy()
    shown = ["conf_low", "conf_high", "p_value"]
    assert_allclose(absorbed[shown], plain.loc[absorbed.index, shown], rtol=1e-4, atol=1e-8)
