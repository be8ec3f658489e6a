"""Bias and coverage of imputation in clustered samples and surveys, for three kinds of outcome.

    python -m tests.benchmarks.imputation_designs [samples] [part of a design's name]

About 35% of x is missing at random, more often where y is high. The truth is the fit to one very
large sample without gaps. A bias is the mean difference from each sample's fit without gaps.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

import glmlogit as gl

M = 3
LARGE = 200  # times the size of a sample
OUTCOMES = {
    "binomial": lambda rng, eta: 1 * (rng.logistic(size=len(eta)) < eta),
    "gaussian": lambda rng, eta: rng.normal(eta),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta / 2)),
}


def population(
    rng, family, clusters, size, shared=False, levels=False, interaction=0.0, context=0.0
):
    """Return rows in which x, z and y all vary between clusters. A `shared` x varies only so."""
    g = np.arange(clusters).repeat(size)
    a, b, u = rng.normal(size=(3, clusters))[:, g]
    z = 0.6 * b + 0.8 * rng.normal(size=len(g))
    x = 0.4 * b + 0.9 * a if shared else 0.4 * z + 0.6 * a + 0.7 * rng.normal(size=len(g))
    x = 1.0 * (x > 0) if levels else x
    eta = 0.7 * x + 0.4 * z + interaction * x * z + context * a + 0.8 * u
    return pd.DataFrame({"y": OUTCOMES[family](rng, eta), "x": x, "z": z, "g": g})


def is_high(d):
    return 1.0 * (d.y > d.y.mean())


def clustered(rng, family, times, clusters, size, whole=False, **options):
    """Return the sample, and which x are missing: in single rows, or in `whole` clusters."""
    d = population(rng, family, clusters * times, size, **options)
    chance = expit(1.5 * is_high(d) + 0.5 * d.z - 1.4)
    if whole:
        return d, rng.random(clusters * times)[d.g] < chance.groupby(d.g).transform("mean")
    return d, rng.random(len(d)) < chance


def panel(rng, family, times, groups, size, spread=1.0, following=0.0):
    """The groups' effects have this `spread`, and a part that is `following` their level of z."""
    g = np.arange(groups * times).repeat(size)
    a, b, u = rng.normal(size=(3, groups * times))[:, g]
    within = rng.normal(size=len(g))
    z = 2 * b + within
    x = 1.2 * a + 1.6 * b + 0.5 * within + rng.normal(size=len(g))
    y = OUTCOMES[family](rng, 0.5 * x + 0.3 * z + spread * u + following * b)
    d = pd.DataFrame({"y": y, "x": x, "z": z, "g": g})
    return d, rng.random(len(d)) < expit(1.5 * is_high(d) + 0.2 * z - 1.4)


def survey(rng, family, times, by_outcome=False):
    """Sampling depends on y and x together, and an answer on the weight. Or cases are favoured."""
    d = population(rng, family, 40 * times, 80, interaction=0.3)
    noise = 0.3 * rng.normal(size=len(d))
    favour = 1.5 * is_high(d) if by_outcome else is_high(d) * d.x.clip(-2, 2) + noise + 0.6
    d = d.assign(w=1 / expit(favour - 1.5), stratum=d.g // 4)
    d = d[rng.random(len(d)) < 1 / d.w]
    return d, rng.random(len(d)) < expit(is_high(d) + 0.8 * np.log(d.w) - 2.1)


class Design(NamedTuple):
    draw: Callable
    fit: Callable = partial(gl.glm, "y ~ x + z", cluster="g")
    terms: tuple = ("x", "z")
    families: tuple = tuple(OUTCOMES)


def mixed(d, family, **options):
    return gl.mixed("y ~ x + z + (1 | g)", d, family, **options)


SURVEYED = partial(gl.glm, "y ~ x * z", survey=gl.Survey("w", "g", "stratum"))
DESIGNS = {
    "independent rows": Design(
        partial(clustered, clusters=1000, size=1, interaction=0.3),
        partial(gl.glm, "y ~ x * z", vcov="HC1"),
        ("x", "x:z"),
    ),
    "40 clusters of 25": Design(partial(clustered, clusters=40, size=25)),
    "250 clusters of 4, a binary x": Design(partial(clustered, clusters=250, size=4, levels=True)),
    "x lacking in whole clusters": Design(partial(clustered, clusters=40, size=25, whole=True)),
    "x describes clusters": Design(
        partial(clustered, clusters=80, size=12, whole=True, shared=True)
    ),
    "survey, weights follow x and y": Design(survey, SURVEYED, ("x", "x:z")),
    "survey, weights follow y": Design(partial(survey, by_outcome=True), SURVEYED, ("x", "x:z")),
    "mixed, 12 groups of 80": Design(
        partial(clustered, clusters=12, size=80), mixed, families=("binomial", "poisson")
    ),
    "absorbed, 200 groups of 5": Design(
        partial(clustered, clusters=200, size=5, context=0.7),
        partial(gl.glm, "y ~ x + z | g", cluster="g"),
        families=("gaussian", "poisson"),
    ),
    "absorbed, effects follow z": Design(
        partial(panel, groups=250, size=4, spread=0.3, following=-2),
        partial(gl.glm, "y ~ x + z | g", cluster="g"),
        families=("gaussian", "poisson"),
    ),
}


def simulate(design, family, count):
    """Return the truth, and the results: by method, then estimate or limit, sample and term."""
    terms = list(design.terms)
    if design.fit is mixed:  # its coefficients are those that made the data
        truth = np.array([0.7, 0.4]) / (2 if family == "poisson" else 1)
    else:
        large = design.draw(np.random.default_rng(count), family, LARGE)[0]
        truth = design.fit(large, family).coef[terms].to_numpy()
    results = []
    for seed in range(count):
        d, absent = design.draw(np.random.default_rng(seed), family, 1)
        gaps = d.assign(x=d.x.mask(absent))
        ways = (d, "drop"), (gaps, "drop"), (gaps, gl.Impute(M, count + seed))
        fits = [design.fit(data, family, missing=missing) for data, missing in ways]
        results.append(
            [fit.tidy().loc[terms, ["estimate", "conf_low", "conf_high"]] for fit in fits]
        )
    return truth, np.transpose(results, (1, 3, 0, 2))


def main(count=30, only=""):
    warnings.simplefilter("ignore")  # of few clusters and few imputations
    rows = []
    for name in (name for name in DESIGNS if only in name):
        row = {"design": name} | dict.fromkeys(OUTCOMES, "")
        covered = []
        for family in DESIGNS[name].families:
            truth, results = simulate(DESIGNS[name], family, int(count))
            estimates, low, high = results.swapaxes(0, 1)
            _, dropped, imputed = (estimates - estimates[0]).mean(axis=1) / truth
            row[family] = "{:+.0%}, {:+.0%} ({:+.0%}, {:+.0%})".format(*imputed, *dropped)
            covered.append(((low < truth) & (truth < high)).mean(axis=(1, 2)))
        row["coverage"] = "{2:.0%} ({1:.0%}; {0:.0%})".format(*np.mean(covered, axis=0))
        rows.append(row)
        print(*row.values(), sep=" | ", file=sys.stderr)
    print("Relative bias of two coefficients, and coverage of 95% intervals, after imputation")
    print(f"(in complete cases; without gaps). {count} samples for each outcome.\n")
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main(*sys.argv[1:])
