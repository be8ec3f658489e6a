"""Bias and coverage of imputation, beside complete cases and R's mice.

    python -m tests.benchmarks.imputation_coverage [samples]

Each sample has 1,000 rows and a logistic outcome. About 40% of x is missing at random, more often
where y is 1 and z is high. mice is left out unless Rscript is on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from tabulate import tabulate

import glmlogit as gl

ROWS = 1_000
M = 5
MICE_ROUNDS = 1  # with one incomplete column, its draws don't depend on the round before


class Scenario(NamedTuple):
    formula: str
    truths: dict  # by term
    x: Callable  # from z and normal noise
    eta: Callable  # from x and z


def normal(z, noise):
    return 0.5 * z + 0.87 * noise


def factor(z, noise):
    return np.where(normal(z, noise) > 0, "b", "a")


def skewed(z, noise):
    return noise**2 + (z > 0)


SCENARIOS = {
    "normal, in a line": Scenario("y ~ x + z", {"x": 1, "z": 0.5}, normal, lambda x, z: x + z / 2),
    "normal, in an interaction": Scenario(
        "y ~ x * z", {"x:z": 1}, normal, lambda x, z: (x + z) / 2 + x * z
    ),
    "normal, in a curve": Scenario(
        "y ~ x + I(x^2) + z", {"I(x^2)": 0.5}, normal, lambda x, z: (x + x**2 + z - 1) / 2
    ),
    "a factor, in an interaction": Scenario(
        "y ~ x * z", {"x[T.b]:z": 1}, factor, lambda x, z: (x == "b") * (0.5 + z)
    ),
    "skewed, in a line": Scenario("y ~ x + z", {"x": 0.5}, skewed, lambda x, z: (x + z - 1.5) / 2),
}


def draw(scenario, seed):
    rng = np.random.default_rng(seed)
    z, noise = rng.normal(size=(2, ROWS))
    x = scenario.x(z, noise)
    y = 1 * (rng.random(ROWS) < expit(scenario.eta(x, z)))
    absent = rng.random(ROWS) < expit(1.5 * y + 0.75 * z - 1.4)
    return pd.DataFrame({"y": y, "x": pd.Series(x).mask(absent), "z": z, "sample": seed})


def ours(scenario, samples, missing):
    fits = (gl.glm(scenario.formula, x, missing=missing(i)) for i, x in enumerate(samples))
    columns = ["estimate", "conf_low", "conf_high"]
    return np.array([fit.tidy().loc[list(scenario.truths), columns] for fit in fits])


def mice(scenario, samples):
    with tempfile.TemporaryDirectory() as folder:
        data, answers = Path(folder, "data.csv"), Path(folder, "answers.csv")
        pd.concat(samples).to_csv(data, index=False)
        terms = ",".join(term.replace("[T.b]", "b") for term in scenario.truths)
        arguments = [data, answers, scenario.formula, terms, str(M), str(MICE_ROUNDS)]
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), *arguments], check=True)
        return pd.read_csv(answers).to_numpy().reshape(len(samples), -1, 3)


def judged(results, truth):
    estimate, low, high = results.T
    covered = np.mean((low < truth) & (truth < high))
    return f"{estimate.mean() - truth:+.2f} ({estimate.std(ddof=1):.2f}), {covered:.0%}"


def main(count=150):
    warnings.simplefilter("ignore", gl.DataWarning)  # five imputations are few, but valid
    rows = []
    for name, scenario in SCENARIOS.items():
        samples = [draw(scenario, seed) for seed in range(count)]
        results = {
            "complete cases": ours(scenario, samples, lambda seed: "drop"),
            "glmlogit": ours(scenario, samples, lambda seed: gl.Impute(M, count + seed)),
        }
        if shutil.which("Rscript"):
            results["mice"] = mice(scenario, samples)
        for j, (term, truth) in enumerate(scenario.truths.items()):
            cells = {method: judged(found[:, j], truth) for method, found in results.items()}
            rows.append({"x is": name, "coefficient": f"`{term}` = {truth}", **cells})
            print(rows[-1], file=sys.stderr)
    print(f"Bias (standard deviation) and coverage of 95% intervals, in {count} samples.\n")
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
