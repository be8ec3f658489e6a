"""Overdispersion is reported when it is there, and only then."""

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl

pytestmark = pytest.mark.filterwarnings("error::glmlogit.DataWarning")


def counts(n, dispersion, seed=0):
    rng = np.random.default_rng(seed)
    mean = rng.gamma(4 / (dispersion - 1), dispersion - 1, n) if dispersion > 1 else np.full(n, 4)
    return pd.DataFrame({"k": rng.poisson(mean), "g": rng.choice(list("abc"), n)})


@pytest.mark.parametrize("n", [300, 30_000])
def test_strong_overdispersion_warns_with_pearsons_ratio(n):
    d = counts(n, 5)
    ratio = gl.glm("k ~ g", d, "quasipoisson").dispersion
    with pytest.warns(gl.DataWarning, match=f"overdispersed.* {ratio:.2f} times"):
        fit = gl.glm("k ~ g", d, "poisson")
    assert str(fit.summary()).count("overdispersed") == 1
    assert "overdispersed" not in str(fit.update(vcov="HC1").summary())


def test_mild_overdispersion_is_only_noted():
    fit = gl.glm("k ~ g", counts(1000, 1.6), "poisson")
    assert "overdispersed" in str(fit.summary())
    assert "overdispersed" in str(fit.table())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("repeated", [False, True])
def test_person_time_with_rare_events_raises_no_alarm(seed, repeated):
    rng = np.random.default_rng(seed)
    death, end = rng.exponential(30, 3000), rng.uniform(0, 12, 3000)
    d = pd.DataFrame({"events": (death < end) * 1, "years": np.minimum(death, end)})
    d.loc[0, ["events", "years"]] = 1 + repeated, 5
    fit = gl.glm("events ~ offset(log(years))", d, "poisson")
    assert "overdispersed" not in str(fit.summary())


def test_a_frequency_table_is_judged_as_its_observations_are():
    def tabulated(d):
        return gl.glm("k ~ g", d.value_counts().reset_index(), "poisson", weights="count")

    assert "overdispersed" not in str(tabulated(counts(3000, 1)).summary())
    d = counts(3000, 5)
    with pytest.warns(gl.DataWarning, match=f"{gl.glm('k ~ g', d, 'quasipoisson').dispersion:.2f}"):
        tabulated(d)


@pytest.mark.parametrize("model", [gl.multinomial, gl.ordinal])
def test_counts_of_several_classes_can_be_overdispersed(model, tmp_path):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(30, rng.dirichlet([1, 1, 1], 60))
    d = pd.DataFrame(counts, columns=list("abc")).assign(x=rng.normal(size=60), litter=range(60))
    with pytest.warns(gl.DataWarning, match="overdispersed(.|\n)*cluster="):
        fit = model("cbind(a, b, c) ~ x", d)
    expected = 30 * fit.predict(d).to_numpy()
    ratio = ((counts - expected) ** 2 / expected).sum() / (120 - len(fit.coef))
    fit.save(tmp_path / "fit.json")
    for one in fit, gl.load(tmp_path / "fit.json"):
        assert f"{ratio:.2f} times" in " ".join(str(one.table()).split())
    assert "overdisp" not in str(fit.update(cluster="litter").summary())
    d[list("abc")] = rng.multinomial(30, [0.2, 0.3, 0.5], 60)
    assert "overdisp" not in str(model("cbind(a, b, c) ~ x", d).summary())
