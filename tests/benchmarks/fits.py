"""Seven workloads, from formula and DataFrame to coefficients and standard errors."""

from functools import partial

from .answers import check_estimates, our_estimates
from .peers import PYTHON_PEERS
from .r_peers import R_PEERS
from .run import Disagreement, against, figure
from .timing import added_megabytes, best_time, peer_time
from .workloads import WORKLOADS

TARGETS = {"tiny": 4, "small": 4, "dense": 4, "wide": 2.5, "mixed": 5, "factors": 30, "levels": 4}
# scikit-learn gives no standard errors, which are much of the work in a small fit.
AGAINST_STATSMODELS = {"tiny", "small"}
SPARE_MEGABYTES = 150  # what a fit may add beyond the size of the model's columns

CAPTION = """\
Seconds from formula and DataFrame to coefficients and standard errors. The ratio is the fastest
Python peer's time over ours (for tiny and small, statsmodels'). scikit-learn gives no standard
errors, and fixest none for the factors that it absorbs."""


def time_way(calls, ours):
    """Time the first of the calls, loosest tolerance first, that gives our answer."""
    for call in calls:
        seconds, answer = peer_time(call)
        try:
            check_estimates(ours, answer)
        except Disagreement:
            if call is calls[-1]:
                raise
        else:
            return seconds


def time_python_peer(run, peer, workload, frame, ours):
    return min(time_way(calls, ours) for calls in peer(workload, frame, run.patience))


def time_r_peer(run, peer, workload, frame, ours):
    seconds, answer = peer(workload, frame, run.patience)
    check_estimates(ours, answer)
    return seconds


def compare(run, name, workload):
    """Return a workload's row. The first word of its name picks the target."""
    kind = name.split()[0]
    workload = workload.scaled(run)
    frame = workload.frame()
    work = partial(our_estimates, workload, frame)
    seconds, ours = best_time(work)
    cells = {"rows": f"{workload.rows:,}", "glmlogit": figure(seconds)}

    def time_all(peers, timer):
        times = {
            label: run.attempt(f"{label} on {name}", timer, run, peer, workload, frame, ours)
            for label, peer in peers.items()
        }
        cells.update({label: figure(value) for label, value in times.items()})
        return times

    times = time_all(PYTHON_PEERS, time_python_peer) if run.peers else {}
    if run.r:
        time_all(R_PEERS, time_r_peer)
    rivals = [times.get("statsmodels")] if kind in AGAINST_STATSMODELS else times.values()
    if fastest := min(filter(None, rivals), default=None):
        ratio = fastest / seconds
        if workload.text and not workload.numbers:  # reading the text is most of the work
            cells["ratio"] = figure(ratio)
        else:
            cells |= against(ratio, at_least=TARGETS[kind])
    allowed = frame.memory_usage(deep=True).sum() / 1e6 + SPARE_MEGABYTES
    return cells | {"added MB": figure(added_megabytes(work)), "allowed MB": figure(allowed)}


def main(run):
    run.table("Fits", WORKLOADS, partial(compare, run), CAPTION)
