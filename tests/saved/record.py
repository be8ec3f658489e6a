"""Record the numbers that the installed glmlogit gives for the files of formats 1 and 2.

`released.json` is this script's output under release 0.2.0. Don't write it with a later one.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import glmlogit as gl

SAVED = Path(__file__).parent
ROWS = pd.read_csv(SAVED / "new_rows.csv")
RESULTS = {
    "tidy": lambda fit: fit.tidy(),
    "vcov": lambda fit: fit.vcov,
    "glance": lambda fit: fit.glance(),
    "odds_ratios": lambda fit: fit.odds_ratios(),
    "profile": lambda fit: fit.confint(method="profile"),
    "trace": lambda fit: fit.trace,
    "cv": lambda fit: fit.cv.to_numpy(),
    "direction": lambda fit: fit.separation.direction,
    "link": lambda fit: fit.predict(ROWS, "link"),
    "interval": lambda fit: fit.predict_interval(ROWS),
}


def numbers(fit):
    """Return each result that the fit has, as text, since JSON has no NaN."""
    found = {}
    for name, result in RESULTS.items():
        try:
            values = np.ravel(result(fit))
        except (AttributeError, gl.GlmError):
            continue
        found[name] = " ".join(f"{value:.10g}" for value in values)
    return found


if __name__ == "__main__":
    files = sorted(SAVED.glob("*.v[12].json"))
    print(json.dumps({path.name: numbers(gl.load(path)) for path in files}, indent=1))
