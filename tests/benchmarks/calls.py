"""Every public call on every kind of fit, as a multiple of the time that the fit took."""

import contextlib
import functools
import gc
import io
import signal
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
ON_AWKWARD_DATA = ["plain", "firth", "multinomial", "ordinal", "survey", "lasso", "mixed"]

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


@contextlib.contextmanager
def stopped_after(seconds):
    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def seconds_of(run, call, fit, d):
    """Return the time that a call takes to give its answer, drawn if it is a plot, or to refuse."""
    gc.disable()  # as timeit does: one collection takes as long as many small fits
    start = run.clock()
    try:
        with stopped_after(run.patience), contextlib.suppress(gl.GlmError):
            answer = call(fit, d)
            if hasattr(answer, "figure"):
                answer.figure.savefig(io.BytesIO(), format="raw")
        return run.clock() - start
    except TimeoutError:
        return float("inf")
    finally:
        gc.enable()
        require("matplotlib.pyplot").close("all")


def timed_fit(run, name, d):
    kind = KINDS[name]
    start = run.clock()
    fit = kind.model(kind.formula, d, **kind.options)
    return fit, run.clock() - start


def first_calls(run, kind, d):
    """Return the least seconds that the fit took, and the seconds of each call.

    The model is fitted again once its calls have taken as long as that, so the results that they
    cached can hide no more than one fit's time.
    """
    fit, fastest = timed_fit(run, kind, d)
    since_fit = float("inf")
    seconds = {}
    for name, call in chosen_calls(run, fit).items():
        if since_fit > fastest:
            fit, taken = timed_fit(run, kind, d)
            fastest = min(fastest, taken)
            since_fit = 0
        seconds[name] = seconds_of(run, call, fit, d)
        since_fit += seconds[name]
    return fastest, seconds


def chosen_calls(run, fit):
    return {
        name: call
        for name, call in calls_of(fit).items()
        if not run.calls or any(part in name for part in run.calls)
    }


def drawing_costs(run, shape):
    """Return what drawing costs, after a first round of calls has done their imports."""
    require("matplotlib").use("agg")
    d = frame(shape, 2 * SMALL)
    first_calls(run, "weighted", d)
    seconds = first_calls(run, "weighted", d)[1]
    return {name: taken for name, taken in seconds.items() if is_drawn(name)}


def main(run):
    data = functools.lru_cache(1)(frame)
    drawings = functools.cache(functools.partial(drawing_costs, run))

    def measure(_, case):
        kind, shape, rows = case
        drawing = drawings("levels" if shape in ("levels", "infinite") else "ordinary")
        d = data(shape, rows)
        try:
            seconds, calls = first_calls(run, kind, d)
        except gl.GlmError as refusal:
            raise Skip(str(refusal).rstrip(".")) from None
        unit = max(seconds, SHORTEST_FIT)
        costs = {name: (taken - drawing.get(name, 0)) / unit for name, taken in calls.items()}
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
