"""The functions that learn from the fitted rows, and then apply what they learnt to any row."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Dates, Factor, as_factor, as_label, check_order
from glmlogit.errors import DataError, FormulaError
from glmlogit.formula import bases
from glmlogit.formula.arithmetic import as_constant, as_stored_in, combine, numbers
from glmlogit.formula.bases import State
from glmlogit.formula.factors import check_one_column, factor
from glmlogit.formula.logic import is_factor
from glmlogit.formula.sample import Sample, Tally


class Learner(NamedTuple):
    """`learn(sample, options...)` returns a state that JSON can hold, for `apply(x, state)`.

    A statistic such as `mean` has no `apply`: its state is its value.
    """

    learn: Callable[..., Any]
    apply: Callable[[Any, Any], Any] | None = None


def _statistic(compute: Callable[[Sample], float]) -> Learner:
    return Learner(lambda x, *, na_rm=True: compute(x))


def _quantile(x: Sample, probs: Any = (0, 0.25, 0.5, 0.75, 1), *, na_rm: bool = True) -> Any:
    if not all(0 <= p <= 1 for p in combine(probs)):
        raise FormulaError("its probabilities must lie between 0 and 1")
    return as_constant(np.reshape(x.quantiles(combine(probs)), np.shape(probs)))


def _learn_scale(x: Sample, center: Any = True, scale: Any = True, ddof: float = 1) -> State:
    """Return the centre and unit of (x − centre) / unit. Each is learnt, given, or turned off."""
    centre = x.moments.mean if center is True else float(center)
    unit = 1.0 if scale is False else float(scale)
    if scale is True:
        unit = x.variance(ddof, centre) ** 0.5
    if not unit > 0:
        raise DataError("it can't scale values that are all the same")
    return {"centre": centre, "unit": unit}


def _scale(x: Any, state: State) -> Array:
    return (numbers(x) - state["centre"]) / state["unit"]


def _learn_cut(
    x: Sample,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> State:
    """Return the intervals. A single number as `breaks` asks for so many of equal width."""
    if not isinstance(breaks, tuple):
        low, high = x.moments.range
        breaks = np.linspace(low, high, bases.whole("breaks", breaks, 2, 1000) + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000  # so both ends are inside
    edges = (np.sort(numbers(breaks)) + 0.0).tolist()  # adding 0 turns −0 into 0
    if len(edges) < 2 or not all(a < b for a, b in pairwise(edges)):
        raise DataError("it needs two or more breaks, all different")
    if labels is None:
        labels = _interval_names(edges, right, include_lowest, int(dig_lab))
    if labels is not False and len(combine(labels)) != len(edges) - 1:
        raise FormulaError("it needs one label for each interval")
    return {
        "breaks": edges,
        "labels": None if labels is False else [as_label(label) for label in combine(labels)],
        "right": bool(right),
        "closed": bool(include_lowest),
    }


def _interval_names(edges: list[float], right: bool, closed: bool, digits: int) -> tuple[str, ...]:
    """Return labels such as "(1,2]", with enough digits to tell the breaks apart."""
    while len({f"{edge:.{digits}g}" for edge in edges}) < len(edges):
        digits += 1
    texts = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if closed:
        outer = 0 if right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return tuple(names)


def _cut(x: Any, state: State) -> Any:
    check_one_column(x)
    edges = as_stored_in(x, state["breaks"])
    right = state["right"]
    x = numbers(x)
    codes = edges.searchsorted(x, side="left" if right else "right") - 1
    if state["closed"] and right:
        codes[x == edges[0]] = 0
    elif state["closed"]:
        codes[x == edges[-1]] = len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if state["labels"] is None:
        return np.where(codes < 0, np.nan, codes + 1)
    return Factor(codes, (), "ordered").relabel(state["labels"])


def _tally(x: Sample, as_levels: Callable[[Any], Factor | None]) -> Tally | None:
    """Count the levels in every part that `as_levels` makes a factor of."""

    def of_part(values: Any) -> Tally | None:
        check_order(values)
        made = as_levels(values)
        return None if made is None else Tally.of(made[made.codes >= 0])

    return x.parts.total(of_part)


def _levels(x: Sample) -> tuple[Any, ...]:
    found = _tally(x, lambda values: factor(values) if len(values) else None)
    if found is None:
        raise DataError("every value is missing")
    return found.levels()


def _learn_codes(x: Sample) -> list[Any] | None:
    """Return the levels whose positions `as.numeric` gives, or None if the values are numbers."""
    found = _tally(x, lambda values: values if is_factor(values) else None)
    if found is None:
        return None
    levels = found.declared() or found.levels()  # as in R, a level with no rows keeps its place
    first = found.levels()[:1] if found.reference is not None else ()
    return list(dict.fromkeys((*first, *levels)))


def _as_numeric(x: Any, levels: list[Any] | None) -> Array:
    if isinstance(x, Dates):
        return x.days()
    if levels is not None:
        places = as_factor(x).look_up({level: i for i, level in enumerate(levels)}, int)
        return np.where(places < 0, np.nan, places + 1)
    if isinstance(x, Factor):
        return x.spread([_number(level) for level in x.levels], np.nan, float)
    return numbers(x)


def _as_integer(x: Any, levels: list[Any] | None) -> Array:
    values = _as_numeric(x, levels)
    return np.where(np.isinf(values), np.nan, np.trunc(values))


def _number(label: Any) -> float:
    """Return the nearest float to a label, which `pd.to_numeric` can miss by a last digit."""
    if isinstance(label, str) and ("_" in label or not label.isascii()):
        return np.nan  # Python reads "1_000" and other scripts' digits, and R doesn't
    try:
        return float(label)
    except ValueError:
        return np.nan


LEARNERS = {
    "mean": _statistic(lambda x: x.moments.mean),
    "sum": _statistic(lambda x: float(x.total(partial(np.sum, dtype=np.longdouble)))),
    "sd": _statistic(lambda x: x.variance() ** 0.5),
    "var": _statistic(lambda x: x.variance()),
    "min": _statistic(lambda x: x.moments.range[0]),
    "max": _statistic(lambda x: x.moments.range[1]),
    "median": _statistic(lambda x: x.quantiles([0.5])[0]),
    "IQR": _statistic(lambda x: float(np.ptp(x.quantiles([0.25, 0.75])))),
    "quantile": Learner(_quantile),
    "levels": Learner(_levels),
    "scale": Learner(_learn_scale, _scale),
    "center": Learner(lambda x: _learn_scale(x, scale=False), _scale),
    "standardize": Learner(
        lambda x, center=True, rescale=True, ddof=0: _learn_scale(x, center, rescale, ddof), _scale
    ),
    "cut": Learner(_learn_cut, _cut),
    "as.numeric": Learner(_learn_codes, _as_numeric),
    "as.integer": Learner(_learn_codes, _as_integer),
    "poly": Learner(bases.learn_poly, bases.poly),
    "bs": Learner(bases.learn_bs, bases.bs),
    "rcs": Learner(bases.learn_rcs, bases.rcs),
    "ns": Learner(bases.learn_ns, bases.ns),
    **{
        name: Learner(partial(bases.learn_cubic, name), partial(bases.cubic, name))
        for name in ("cr", "cs", "cc")
    },
}
