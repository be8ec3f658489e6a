"""SQL that SQLite, DuckDB and PostgreSQL read alike: literals, sums, and functions of numbers.

Where numpy gives NaN, two of them stop the whole query, so such a function gives NULL instead.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev
from scipy import special

from glmlogit.errors import FormulaError

LARGEST = "1e+100"  # as for a fit's own columns
MAX_EXPONENT = "7e2"  # PostgreSQL refuses an exp() that overflows or underflows
MAX_SUMMANDS = 50  # in one bracket: engines limit an expression's depth to 1,000
NORMAL_DEGREE = 20


def number(value: float) -> str:
    """Return a literal with an exponent, which DuckDB reads as a double and not as a decimal."""
    if math.isnan(value):
        return "CAST(NULL AS DOUBLE PRECISION)"
    digits = repr(min(abs(float(value)), 1e308)).removesuffix(".0")
    digits += "" if "e" in digits else "e0"
    return f"(-{digits})" if value < 0 else digits


def text(value: str) -> str:
    return "'" + _storable(value).replace("'", "''") + "'"


def name(value: str) -> str:
    return '"' + _storable(value).replace('"', '""') + '"'


def _storable(value: str) -> str:
    if "\0" in value:
        raise FormulaError(f"{value!r} holds a zero byte, which SQL text can't")
    return value


def double(x: str) -> str:
    return f"CAST({x} AS DOUBLE PRECISION)"


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    parts = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    rest = [] if otherwise is None else [f"ELSE {otherwise}"]
    return " ".join(filter(None, ["CASE", of, *parts, *rest, "END"]))


def only_if(condition: str, value: str) -> str:
    return case([(condition, value)])


def joined(operator: str, parts: Sequence[str]) -> str:
    if len(parts) > MAX_SUMMANDS:
        starts = range(0, len(parts), MAX_SUMMANDS)
        return joined(operator, [joined(operator, parts[i : i + MAX_SUMMANDS]) for i in starts])
    return parts[0] if len(parts) == 1 else "(" + f" {operator} ".join(parts) + ")"


def total(parts: Sequence[str]) -> str:
    return joined("+", parts or [number(0)])


def horner(coefficients: Sequence[float], x: str) -> str:
    """Return Σₖ coefficients[k]·xᵏ."""
    result = number(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = f"({result} * {x} + {number(coefficient)})"
    return result


def divide(a: str, b: str) -> str:
    return f"({a} / NULLIF({b}, 0))"


def log(x: str) -> str:
    return only_if(f"{x} > 0", f"LN({x})")


def exp(x: str) -> str:
    return case([(f"{x} < -{MAX_EXPONENT}", "0"), (f"{x} <= {MAX_EXPONENT}", f"EXP({x})")])


def power(x: str, y: str) -> str:
    is_defined = f"{x} > 0 OR ({x} = 0 AND {y} >= 0) OR ({x} < 0 AND {y} = FLOOR({y}))"
    return only_if(is_defined, f"POWER({x}, {y})")


def truncated(x: str) -> str:
    return f"(SIGN({x}) * FLOOR(ABS({x})))"


def modulo(a: str, b: str) -> str:
    return f"({a} - {b} * FLOOR({divide(a, b)}))"


def half_to_even(x: str) -> str:
    """SQL's own ROUND takes a half away from 0 in two of the engines."""
    return case([(f"{x} - FLOOR({x}) = 5e-1", f"2 * FLOOR({x} / 2 + 5e-1)")], f"FLOOR({x} + 5e-1)")


def rounded(x: str, scale: float) -> str:
    """Return the nearer multiple of 1/scale, as the formula's `round` does."""
    by = number(scale)
    scaled = f"(ABS({x}) * {by})"
    down, up = f"FLOOR({scaled}) / {by}", f"CEIL({scaled}) / {by}"
    lead = f"({up} - ABS({x})) - (ABS({x}) - {down})"
    is_even = f"FLOOR({scaled} / 2) * 2 = FLOOR({scaled})"
    return f"(SIGN({x}) * {case([(f'{lead} > 0 OR ({lead} = 0 AND {is_even})', down)], up)})"


def _saturating(x: str, limit: str, inside: str) -> str:
    """Return a distribution function that is 0 or 1 beyond ±limit."""
    return case([(f"ABS({x}) < {limit}", inside)], f"(1 + SIGN({x})) / 2")


def logistic(x: str) -> str:
    return _saturating(x, MAX_EXPONENT, f"1 / (1 + EXP(-{x}))")


def gumbel(x: str) -> str:
    """Return 1 − exp(−h) for h = exp(x), as 2/(1 + coth(h/2)), which keeps a small one's digits."""
    return _saturating(x, "69e1", f"2 / (1 + 1 / TANH(EXP({x}) / 2))")


def normal(x: str) -> str:
    """Return Φ(x), which none of the engines has in all of its current versions.

    The tail is exp(−x²/2)·erfcx(|x|/√2)/2. Its second factor is smooth in t = 4/(4 + |x|), and is
    interpolated there to 13 digits.
    """
    far = 37.0
    domain = 4 / (4 + far), 1
    curve = Chebyshev.interpolate(
        lambda t: special.erfcx((4 / t - 4) / 2**0.5) / 2, NORMAL_DEGREE, domain
    )
    shift, scale = curve.mapparms()
    u = f"({number(4 * scale)} / (4 + ABS({x})) + {number(shift)})"
    tail = f"EXP(-POWER({x}, 2) / 2) * {horner(chebyshev.cheb2poly(curve.coef).tolist(), u)}"
    # Written so that the long tail appears once: it is Φ below 0, and 1 − Φ above.
    side = case([(f"{x} > 0", "1")], "0")
    return _saturating(x, number(far), f"ABS({side} - {tail})")


def _within_one(function: str) -> Callable[[str], str]:
    return lambda x: only_if(f"ABS({x}) <= 1", f"{function}({x})")


def _plain(function: str) -> Callable[[str], str]:
    return lambda x: f"{function}({x})"


INVERSE_LINKS: dict[str, Callable[[str], str]] = {
    "logit": logistic,
    "probit": normal,
    "cloglog": gumbel,
    "cauchit": lambda x: f"(ATAN2(1e0, -{x}) / PI())",
    "log": exp,
    "identity": lambda x: x,
    "sqrt": lambda x: f"POWER({x}, 2)",
    "inverse": lambda x: divide("1e0", x),
    "1/mu^2": lambda x: only_if(f"{x} > 0", f"1 / SQRT({x})"),
}

# The formula's functions of numbers, by position.
FUNCTIONS: dict[str, Callable[..., str]] = {
    **{f: _plain(f.upper()) for f in ("abs", "floor", "ceil", "sin", "cos", "tan", "atan", "tanh")},
    **{f: _within_one(f.upper()) for f in ("asin", "acos")},
    "+": lambda *x: total(x),
    "-": lambda a, b=None: f"(-{a})" if b is None else f"({a} - {b})",
    "*": lambda a, b: f"({a} * {b})",
    "/": divide,
    "^": power,
    "%%": modulo,
    "%/%": lambda a, b: f"FLOOR({divide(a, b)})",
    "sign": lambda x: double(f"SIGN({x})"),
    "trunc": truncated,
    "square": lambda x: f"POWER({x}, 2)",
    "sqrt": lambda x: only_if(f"{x} >= 0", f"SQRT({x})"),
    "log1p": lambda x: log(f"(1 + {x})"),
    "log2": lambda x: f"({log(x)} / {number(np.log(2))})",
    "log10": lambda x: only_if(f"{x} > 0", f"LOG10({x})"),
    "exp": exp,
    "expm1": lambda x: f"({exp(x)} - 1)",
    "exp2": lambda x: only_if(f"ABS({x}) < 1e3", f"POWER(2e0, {x})"),
    "exp10": lambda x: only_if(f"ABS({x}) < 3e2", f"POWER(10e0, {x})"),
    "plogis": logistic,
    "qlogis": lambda p: log(divide(p, f"(1 - {p})")),
}
