"""The peers written in R. peers.R times them itself, so starting R and loading data are free."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from .peers import dense_obstacle
from .run import Skip
from .timing import Timed

SCRIPT = Path(__file__).with_name("peers.R")
MISSING_PACKAGE = 3  # the exit status that peers.R gives for one
GLM_SECONDS = 2e-9  # rough cost for each unit of rows x columns^2


def time_in_r(task, workload, frame, formula=None):
    """Return the seconds of a task of peers.R, and its answer as a DataFrame."""
    if not shutil.which("Rscript"):
        raise Skip("Rscript is not on PATH")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_columns(frame, folder)
        arguments = [task, name, formula or workload.formula, workload.link, workload.weights or ""]
        done = subprocess.run(["Rscript", SCRIPT, *arguments], capture_output=True, text=True)
        if done.returncode == MISSING_PACKAGE:
            raise Skip(f"the R package {done.stdout.strip()} is not installed")
        if done.returncode:
            raise RuntimeError(done.stderr)
        seconds = float((folder / "seconds").read_text())
        return Timed(seconds, pd.read_csv(folder / "answer.csv", index_col=0))


def write_columns(frame, folder):
    """Write each column as raw doubles, with its levels beside it if it isn't numeric."""
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            kind = "factor" if isinstance(column.dtype, pd.CategoricalDtype) else "text"
            factor = column.astype("category").cat
            (folder / f"{name}.{kind}").write_text("\n".join(factor.categories) + "\n")
            column = (factor.codes + 1).mask(column.isna())
        column.to_numpy(float).tofile(folder / f"{name}.values")


def estimates_in_r(task, workload, frame, formula=None):
    seconds, table = time_in_r(task, workload, frame, formula)
    return Timed(seconds, (table["estimate"], table["std_error"]))


def glm(workload, frame, patience):
    if obstacle := dense_obstacle(workload, GLM_SECONDS, patience):
        raise Skip(obstacle)
    return estimates_in_r("glm", workload, frame)


def fixest(workload, frame, patience):
    # Absorbing factors is what makes it fast, but some coefficients must remain to compare.
    keep_first = workload.interaction or not workload.numbers
    absorbed = workload.factor_names[keep_first:]
    formula = "y ~ " + " + ".join(term for term in workload.terms if term not in absorbed)
    if absorbed:
        formula += " | " + " + ".join(absorbed)
    return estimates_in_r("fixest", workload, frame, formula)


R_PEERS = {"R glm": glm, "fixest": fixest}
