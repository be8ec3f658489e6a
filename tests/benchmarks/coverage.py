"""How often the 95% intervals hold the truth: python -m tests.benchmarks.coverage [samples [word]].

With a word, only the rows that mention it are simulated.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from tabulate import tabulate

import glmlogit as gl


def independent(rng, n, intercept=-0.5):
    d = pd.DataFrame({"x": rng.normal(size=n), "z": rng.permutation(np.arange(n) % 2)})
    return d.assign(y=rng.random(n) < expit(intercept + 0.5 * d.x + d.z))


def surveyed(rng):
    """Weights from 500 to 30,000, as whole numbers of people. The fit has its default errors."""
    d = independent(rng, 500).assign(w=rng.integers(500, 30_000, 500))
    return gl.glm("y ~ x + z", d, weights="w")


def clustered(rng, count=60, treated=None):
    """Probit outcomes in clusters of 15. Their shared noise leaves the marginal model true."""
    site = np.repeat(np.arange(count), 15)
    z = site % 2 if treated is None else 1 * (site < treated)
    noise = (rng.normal(size=count)[site] + rng.normal(size=len(site))) / np.sqrt(2)
    return pd.DataFrame({"z": z, "site": site, "y": noise < -0.3 + 0.5 * z})


def slope(truth, fit, **options):
    return truth, fit.confint(**options).loc["z"]


def effect(rng, variable):
    d = independent(rng, 500)
    p, with_z, without = (expit(-0.5 + 0.5 * d.x + z) for z in (d.z, 1, 0))
    truth = (0.5 * p * (1 - p) if variable == "x" else with_z - without).mean()
    return truth, gl.glm("y ~ x + z", d).marginal_effects(variable).iloc[0]


def clustered_effect(rng):
    fit = gl.glm("y ~ z", clustered(rng), link="probit", cluster="site")
    return ndtr(0.2) - ndtr(-0.3), fit.marginal_effects("z").iloc[0]


def logit(rng, n, intercept=-0.5, **options):
    return gl.glm("y ~ x + z", independent(rng, n, intercept), **options)


def probit(rng, count=60, treated=None, **options):
    return gl.glm("y ~ z", clustered(rng, count, treated), link="probit", **options)


CASES = {
    ("Wald", "500 rows"): lambda rng: slope(1, logit(rng, 500)),
    ("profile", "500 rows"): lambda rng: slope(1, logit(rng, 500), method="profile"),
    ("profile", "60 rows, about 11 events"): lambda rng: slope(
        1, logit(rng, 60, -2.1), method="profile"
    ),
    ("Firth", "60 rows, about 11 events"): lambda rng: slope(
        1, logit(rng, 60, -2.1, method="firth")
    ),
    ("HC3", "500 rows"): lambda rng: slope(1, logit(rng, 500, vcov="HC3")),
    ("clustered", "60 clusters of 15"): lambda rng: slope(0.5, probit(rng, cluster="site")),
    ("Wald, ignoring clusters", "60 clusters of 15"): lambda rng: slope(0.5, probit(rng)),
    ("average slope", "500 rows"): lambda rng: effect(rng, "x"),
    ("risk difference", "500 rows"): lambda rng: effect(rng, "z"),
    ("risk difference, clustered", "60 clusters of 15"): clustered_effect,
    ("clustered", "10 clusters of 15"): lambda rng: slope(0.5, probit(rng, 10, cluster="site")),
    ("clustered", "40 clusters, 2 treated"): lambda rng: slope(
        0.5, probit(rng, 40, 2, cluster="site")
    ),
    ("HC1, by default", "500 rows, survey weights"): lambda rng: slope(1, surveyed(rng)),
}


def main(samples=4000, word=""):
    warnings.simplefilter("ignore", gl.DataWarning)
    warnings.simplefilter("ignore", gl.SeparationWarning)
    rows = []
    for seed, (names, case) in enumerate(CASES.items()):
        if word not in " ".join(names):
            continue
        draws = map(case, np.random.default_rng(seed).spawn(int(samples)))
        held = [limits.conf_low <= truth <= limits.conf_high for truth, limits in draws]
        rows.append([*names, f"{np.mean(held):.1%}"])
    print(tabulate(rows, ["interval", "data", "coverage"], "github"))


if __name__ == "__main__":
    main(*sys.argv[1:])
