"""What deciding separation costs, beside a healthy fit of the same size."""

import cProfile
import pstats
import warnings
from functools import partial

import numpy as np

import glmlogit as gl
from glmlogit.fitting.separation import overlap, recession

from .answers import our_estimates, our_fit
from .run import Disagreement, against, figure
from .timing import added_megabytes, best_time
from .workloads import WORKLOADS, Workload


def eventless_levels(frame):
    empty = frame["f2"].cat.codes.isin([7, 70, 170])
    return frame.assign(y=frame["y"].mask(empty, 0)), "quasi-complete", empty.sum()


def separating_indicator(frame):
    marked = (frame["y"] == 1) & (np.arange(len(frame)) % 500 == 0)
    return frame.assign(x0=marked.astype(float)), "quasi-complete", marked.sum()


def complete(frame):
    score = frame.drop(columns="y").sum(axis=1)
    return frame.assign(y=(score > 0.5).astype(int)), "complete", len(frame)


# The workload, the change that separates it, and the most that this may multiply the time by.
SEPARATED = {
    "eventless levels": (WORKLOADS["mixed"], eventless_levels, 3),
    "separating indicator": (WORKLOADS["dense"], separating_indicator, 3),
    "complete": (Workload(100_000, 20), complete, None),
}


def time_separated(run, name, case):
    workload, separate, target = case
    workload = workload.scaled(run)
    frame = workload.frame()
    healthy = best_time(partial(our_estimates, workload, frame)).seconds
    frame, kind, rows = separate(frame)
    work = partial(our_estimates, workload, frame)
    with warnings.catch_warnings(action="ignore", category=gl.SeparationWarning):
        seconds = best_time(work).seconds
        memory = added_megabytes(work)
        found = our_fit(workload, frame).separation
    if found is None or (found.kind, len(found.rows)) != (kind, rows):
        raise Disagreement(f"expected {kind} separation of {rows} rows, and got {found}")
    ratio = seconds / healthy
    return {
        "rows": f"{workload.rows:,}",
        "healthy": figure(healthy),
        "separated": figure(seconds),
        **(against(ratio, at_most=target) if target else {"ratio": figure(ratio)}),
        "added MB": figure(memory),
    }


def in_separation_code(function):
    path, _, _ = function
    return path in (overlap.__file__, recession.__file__)


def time_proof(run, name, workload):
    """The proof can't be switched off, so a profile gives its share."""
    workload = workload.scaled(run)
    frame = workload.frame()
    our_estimates(workload, frame)  # Imports and caches are not the proof's cost.
    profile = cProfile.Profile()
    profile.runcall(our_estimates, workload, frame)
    stats = pstats.Stats(profile)
    entries = [
        cumulative
        for function, (*_, callers) in stats.stats.items()
        if in_separation_code(function)
        for caller, (*_, cumulative) in callers.items()
        if not in_separation_code(caller)
    ]
    share = sum(entries) / stats.total_tt
    cells = {"fit": figure(stats.total_tt), "proof": figure(sum(entries))}
    return cells | against(share, at_most=0.05)


def main(run):
    caption = "Seconds for separated data, and for the same data before they were changed."
    run.table("Separation", SEPARATED, partial(time_separated, run), caption)
    healthy = {f"healthy {name}": WORKLOADS[name] for name in ["small", "dense", "mixed"]}
    caption = (
        "Seconds of one profiled fit, and of its calls into the separation module. Zero means that"
        " Newton's own convergence test was the proof."
    )
    run.table("The proof that a fit is not separated", healthy, partial(time_proof, run), caption)
