"""Polynomial and spline bases. Each `learn_` function returns the plain data that its basis needs.

A basis has one row for each column of the model.
"""

from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError, FormulaError
from glmlogit.formula.arithmetic import combine, numbers
from glmlogit.formula.sample import Sample

State = dict[str, Any]
MAX_DEGREE = 30
MAX_DF = 500
HEAP = 0.05  # a value that this share of the rows has is a heap of ties, as in Hmisc's knots


def whole(name: str, value: Any, least: int, most: int) -> int:
    """Return an argument as an integer, or refuse it."""
    if not isinstance(value, int | float) or value % 1 != 0 or not least <= value <= most:
        raise FormulaError(f"{name} must be a whole number from {least} to {most}")
    return int(value)


def learn_poly(x: Sample, degree: Any = 1, raw: bool = False) -> State:
    """Return the three-term recurrence of the polynomials that are orthogonal on the sample.

    p[k+1] = (x − alpha[k]) p[k] − (norms[k] / norms[k−1]) p[k−1], where norms[k] = Σ p[k]² and
    alpha[k] = Σ x p[k]² / norms[k]. x is centred first, so that a distant origin costs no digits.
    """
    degree = whole("degree", degree, 1, MAX_DEGREE)
    if raw:
        return {"degree": degree}
    centre = x.moments.mean
    variance = x.variance(ddof=0)
    alpha: list[float] = []
    norms: list[float] = []

    def moments(values: Array) -> Array:
        squares = _recurrence(values - centre, alpha, norms)[-1] ** 2
        return np.array([squares.sum(), squares @ (values - centre)])

    for k in range(degree + 1):
        norm, moment = x.total(moments).tolist()
        if k and norm <= 1e-20 * variance * norms[-1]:
            raise DataError(f"degree {degree} needs more than {degree} distinct values")
        alpha.append(moment / norm)
        norms.append(norm)
    return {"centre": centre, "alpha": alpha[:-1], "norms": norms}


def _recurrence(x: Array, alpha: list[float], norms: list[float]) -> list[Array]:
    p = [np.ones_like(x)]
    for k, shift in enumerate(alpha):
        previous = norms[k] / norms[k - 1] * p[k - 1] if k else 0
        p.append((x - shift) * p[k] - previous)
    return p


def poly(x: Any, state: State) -> Array:
    if "degree" in state:  # only raw powers are stored by their degree
        return np.cumprod([numbers(x)] * whole("degree", state["degree"], 1, MAX_DEGREE), axis=0)
    p = _recurrence(numbers(x) - state["centre"], state["alpha"], state["norms"])
    return np.array(p[1:]) / np.sqrt(state["norms"][1:])[:, None]


def learn_bs(
    x: Sample,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
    *,
    include_intercept: bool = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    extrapolation: str = "extend",
) -> State:
    if extrapolation != "extend":
        raise FormulaError("it always extends its end pieces, as in R; leave out extrapolation=")
    degree = whole("degree", degree, 1, MAX_DEGREE)
    intercept = bool(intercept or include_intercept)
    ends = Boundary_knots or (lower_bound, upper_bound)
    state = _knots(x, df, knots, ends, degree + intercept)
    return state | {"degree": degree, "intercept": intercept}


def learn_ns(
    x: Sample,
    df: Any = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> State:
    state = _knots(x, df, knots, Boundary_knots or (None, None), 1 + intercept)
    return state | {"degree": 3, "intercept": bool(intercept)}


def _knots(x: Sample, df: Any, knots: Any, ends: Any, df_without_knots: int) -> State:
    """Return the boundary knots, and inner ones as given or at equally spaced quantiles."""
    given = zip(ends, x.moments.range, strict=True)
    low, high = sorted(float(seen if end is None else end) for end, seen in given)
    if not -np.inf < low < high < np.inf:
        raise DataError("it needs more than one distinct value")
    if knots is not None:
        inner = np.sort(numbers(combine(knots)))
    else:
        df = whole("df", df_without_knots if df is None else df, df_without_knots, MAX_DF)
        inside = Sample(x.parts.view(lambda v: v[(numbers(v) >= low) & (numbers(v) <= high)]))
        inner = np.array(inside.quantiles(np.linspace(0, 1, df - df_without_knots + 2)[1:-1]))
        # Ties can put a quantile on an end. R moves it an eighth of the way to the next knot.
        for end in low, high:
            others = inner[inner != end]
            if others.size:
                inner[inner == end] += (others[abs(others - end).argmin()] - end) / 8
    if not ((inner > low) & (inner < high)).all():
        raise DataError(f"its knots must lie strictly between {low:g} and {high:g}")
    return {"knots": inner.tolist(), "ends": [low, high]}


def _b_splines(state: State) -> Any:
    from scipy.interpolate import BSpline

    degree = whole("degree", state["degree"], 1, MAX_DEGREE)
    low, high = state["ends"]
    knots = [low] * (degree + 1) + state["knots"] + [high] * (degree + 1)
    functions = np.eye(len(knots) - degree - 1)
    return BSpline(knots, functions if state["intercept"] else functions[:, 1:], degree)


def bs(x: Any, state: State) -> Array:
    return _b_splines(state)(numbers(x)).T


def ns(x: Any, state: State) -> Array:
    """Return natural cubic splines: f″ = 0 at both boundary knots, and f is linear beyond them."""
    x = numbers(x)
    splines = _b_splines(state)
    # The last columns of Q span the null space of the two constraints on f″.
    natural = np.linalg.qr(splines(state["ends"], nu=2).T, mode="complete").Q[:, 2:]
    nearest = x.clip(*state["ends"])
    outside = x != nearest
    basis = splines(nearest)
    basis[outside] += (x - nearest)[outside, None] * splines(nearest[outside], nu=1)
    return natural.T @ basis.T


def learn_rcs(x: Sample, parms: Any = 5) -> State:
    """Return the knots of a restricted cubic spline: as given, or at Harrell's quantiles."""
    if isinstance(parms, tuple):
        knots = np.unique(numbers(combine(parms)))
    else:
        knots = np.unique(
            _harrell_knots(x.values(), whole("the number of knots", parms, 3, MAX_DF))
        )
    if len(knots) < 3 or not np.isfinite(knots).all():
        raise DataError("it needs three or more different knots; give them, as in c(20, 40, 60)")
    return {"knots": knots.tolist()}


def _harrell_knots(x: Array, count: int) -> Array:
    """Return equally spaced quantiles, which keep clear of a heap of ties at either end."""
    values, ties = np.unique(x, return_counts=True)
    if len(values) <= count + 2:
        return values[1:-1]
    is_heap = ties >= HEAP * len(x)
    is_smooth = not is_heap[1:-1].any()
    first = values[1:2] if is_smooth and is_heap[0] else values[:0]
    last = values[-2:-1] if is_smooth and is_heap[-1] else values[:0]
    x = np.sort(x[(x > first.max(initial=-np.inf)) & (x < last.min(initial=np.inf))])
    tail = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    left = count - len(first) - len(last)
    probabilities = np.linspace(tail if left > 2 else 0.5, 1 - tail, left)
    knots = np.quantile(x, probabilities)
    if left > 1 and 5 <= len(x) < 100:  # the outer knots keep four rows beyond them
        knots[0] = knots[0] if len(first) else x[4]
        knots[-1] = knots[-1] if len(last) else x[-5]
    return np.r_[first, knots, last]


def rcs(x: Any, state: State) -> Array:
    """Return x, then a truncated cubic for all but two knots, linear beyond the last one."""
    x = numbers(x)
    t = np.array(state["knots"], float)
    inside = np.minimum(x, t[-1])  # beyond it the cubes would cancel, and lose their digits
    gaps = np.maximum(inside - t[:-1, None], 0)
    share = (t[-1] - t[:-2, None]) / (t[-1] - t[-2])
    cubics = gaps[:-1] ** 3 - share * gaps[-1] ** 3
    slopes = 3 * (gaps[:-1] ** 2 - share * gaps[-1] ** 2)
    return np.vstack([x, (cubics + slopes * (x - inside)) / (t[-1] - t[0]) ** 2])


def learn_cubic(
    name: str, x: Sample, df: Any = None, *, extrapolation: str = "extend", **options: Any
) -> State:
    """Return the knots, bounds and constraints of formulaic's cubic spline `cr`, `cs` or `cc`."""
    df = df if df is None else whole("df", df, 1, MAX_DF)
    options |= {"data": x.values(), "df": df, "extrapolation": extrapolation}
    states: dict[str, State] = {}
    stateful_eval("f(**options)", {"f": TRANSFORMS[name], "options": options}, None, states, None)
    (state,) = states.values()
    plain = {key: np.asarray(value).tolist() for key, value in state.items()}
    return plain | {"extrapolation": extrapolation}


def cubic(name: str, x: Any, state: State) -> Array:
    constraints = state["constraints"]
    columns = TRANSFORMS[name](
        numbers(x),
        knots=np.array(state["knots"][1:-1]),
        lower_bound=state["lower_bound"],
        upper_bound=state["upper_bound"],
        constraints=None if constraints is None else np.array(constraints),
        cyclic=state["cyclic"],
        extrapolation=state.get("extrapolation", "extend"),  # formats 1 and 2 always extended
    )
    return np.array(list(columns.values()))
