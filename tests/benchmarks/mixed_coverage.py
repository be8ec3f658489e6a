"""Bias and coverage of quadrature and Laplace: python -m tests.benchmarks.mixed_coverage [samples].

The outcome is binary, with logit(p) = −1 + x + 0.5·t + b. x is 1 for half of the groups, and t is
standard normal within them.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

import glmlogit as gl

DESIGNS = [(200, 2, 1.5), (100, 4, 1.0), (100, 4, 3.0), (30, 30, 1.0)]  # groups, rows in each, SD
METHODS = {"quadrature": None, "Laplace": 1}


def sample(rng, groups, size, sd):
    g = np.repeat(np.arange(groups), size)
    d = pd.DataFrame({"g": g, "x": g % 2, "t": rng.normal(size=len(g))})
    eta = -1 + d.x + 0.5 * d.t + sd * rng.normal(size=groups)[g]
    return d.assign(y=rng.random(len(g)) < expit(eta))


def estimates(d, points):
    """Return the estimate and limits of x's coefficient, and of the standard deviation."""
    fit = gl.mixed("y ~ x + t + (1 | g)", d, points=points)
    return [fit.tidy().loc["x", ["estimate", "conf_low", "conf_high"]], fit.variances.iloc[0]]


def main(samples):
    rows = []
    for design in DESIGNS:
        truth = np.array([1, design[2]])
        for method, points in METHODS.items():
            data = (sample(np.random.default_rng(seed), *design) for seed in range(samples))
            found = np.array([estimates(d, points) for d in data], float)
            estimate, low, high = np.moveaxis(found, -1, 0)
            bias = np.mean(estimate / truth - 1, axis=0)
            coverage = np.mean((low <= truth) & (truth <= high), axis=0)
            cells = (
                f"{bias[0]:+.0%}",
                f"{coverage[0]:.1%}",
                f"{bias[1]:+.0%}",
                f"{coverage[1]:.1%}",
            )
            rows.append([*design, method, *cells])
    headings = "groups", "rows in each", "SD", "method"
    headings += "bias of β", "coverage of β", "bias of SD", "coverage of SD"
    print(tabulate(rows, headings, "github", disable_numparse=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore", gl.BoundaryWarning)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
