"""Every public call on every kind of fit, as a multiple of the time that the fit took."""

import contextlib
import functools
import io
import multiprocessing
import sys
import tempfile
import warnings

import glmlogit as gl

from .call_cases import KINDS, SHAPES, calls_of, frame
from .peers import require
from .run import Skip, figure

TARGET = 20  # fits
SHORTEST_FIT = 0.01  # seconds; a quicker fit counts as this long
SHOWN = 4  # calls of each row, and all those over the target
SMALL, MEDIUM, LARGE = 1_000, 20_000, 1_000_000

# Every kind is timed on small ordinary data. These are also timed on large data, and on the
# awkward shapes.
ON_LARGE_DATA = ["plain", "firth", "clustered", "multinomial", "ordinal", "absorbed"]
ON_AWKWARD_DATA = ["plain", "firth", "multinomial", "ordinal", "survey", "lasso"]

CAPTION = f"""\
The costliest first calls on a fresh fit, as multiples of the fit's seconds, which count as at least
{SHORTEST_FIT}. Plots and reports are drawn, and their time for a logit of {2 * SMALL:,} rows is
subtracted. The target is {TARGET} fits. Resamplings are left out."""


def cases(run):
    if run.sizes or run.shapes:
        sizes, shapes = run.sizes or [SMALL], run.shapes or ["ordinary"]
        chosen = [(kind, shape, rows) for rows in sizes for shape in shapes for kind in KINDS]
    else:
        chosen = [(kind, "ordinary", SMALL) for kind in KINDS]
        chosen += [(kind, "ordinary", run.rows(LARGE)) for kind in ON_LARGE_DATA]
        awkward = [shape for shape in SHAPES if shape != "ordinary"]
        chosen += [(kind, shape, run.rows(MEDIUM)) for shape in awkward for kind in ON_AWKWARD_DATA]
    return {f"{kind}, {shape}, {rows}": (kind, shape, rows) for kind, shape, rows in chosen}


def is_drawn(name):
    return name.startswith(("plot.", "report"))


def seconds_of(call, fit, d, clock):
    """Return the time that a call takes to give its answer, drawn if it is a plot, or to refuse."""
    start = clock()
    with contextlib.suppress(gl.GlmError):
        answer = call(fit, d)
        if hasattr(answer, "figure"):
            answer.figure.savefig(io.BytesIO(), format="raw")
    return clock() - start


def in_child(work, limit):
    """Return what `work` gives in a forked process, or None if it takes over `limit` seconds.

    The child starts from the fit as it was made, so no call gains from what another has cached.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        child.kill()
        child.join()


def timed_fit(name, d, clock):
    """Return the fit, and the better of two times."""
    kind, times = KINDS[name], []
    for _ in range(2):
        start = clock()
        fit = kind.model(kind.formula, d, **kind.options)
        times.append(clock() - start)
    return fit, min(times)


def chosen_calls(run, fit):
    return {
        name: call
        for name, call in calls_of(fit).items()
        if not run.calls or any(part in name for part in run.calls)
    }


def drawing_costs(run, shape):
    """Make each call once, so that its imports are done, and return what drawing costs."""
    require("matplotlib").use("agg")
    d = frame(shape, 2 * SMALL)
    fit, _ = timed_fit("weighted", d, run.clock)
    costs = {}
    for name, call in chosen_calls(run, fit).items():
        work = functools.partial(seconds_of, call, fit, d, run.clock)
        work()
        if is_drawn(name):
            costs[name] = in_child(work, run.patience)
    require("matplotlib.pyplot").close("all")
    return costs


def main(run):
    data = functools.lru_cache(1)(frame)
    drawings = functools.cache(functools.partial(drawing_costs, run))

    def measure(_, case):
        kind, shape, rows = case
        drawing = drawings("levels" if shape in ("levels", "infinite") else "ordinary")
        d = data(shape, rows)
        try:
            fit, seconds = timed_fit(kind, d, run.clock)
        except gl.GlmError as refusal:
            raise Skip(str(refusal).rstrip(".")) from None
        unit = max(seconds, SHORTEST_FIT)
        costs = {}
        for name, call in chosen_calls(run, fit).items():
            taken = in_child(functools.partial(seconds_of, call, fit, d, run.clock), run.patience)
            costs[name] = float("inf") if taken is None else (taken - drawing.get(name, 0)) / unit
        ranked = sorted(costs, key=costs.get, reverse=True)
        over = sum(cost > TARGET for cost in costs.values())
        worst = ", ".join(f"{name} {costs[name]:.0f}" for name in ranked[: max(SHOWN, over)])
        print(f"    fit {figure(seconds)} s; {worst}", file=sys.stderr, flush=True)
        return {"fit": figure(seconds), "calls": len(costs), "over": over, "costliest": worst}

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(action="ignore"),
    ):
        run.table("Calls", cases(run), measure, CAPTION)
