"""How numbers are written. Nothing else in a table rounds. A missing number is an empty cell."""

import math

HUGE = 1e7  # from here on, a power of ten is easier to read than the digits
MAX_DECIMALS = 7
ROUNDING_ERROR = 1e-10  # a smaller statistic is 0 but for rounding


def fixed(x: float, decimals: int, digits: int = 1) -> str:
    """Return x to some decimals, or to more if those would show fewer significant `digits`."""
    if not math.isfinite(x):
        return "" if math.isnan(x) else f"{x:+}"
    if abs(x) >= HUGE:
        return f"{x:.2e}"
    if 0 < abs(x) < 10.0 ** (digits - decimals - 1):
        return f"{x:#.{digits + 1}g}"
    return f"{x + 0.0:.{decimals}f}"


def estimate(x: float) -> str:
    return fixed(x, 4, digits=2)


def statistic(x: float) -> str:
    """Return a test statistic or a deviance. Differences of these matter, so none is cut short."""
    if abs(x) < ROUNDING_ERROR:
        return "0.00"
    return f"{x:.2f}" if HUGE <= abs(x) < HUGE**2 else fixed(x, 2)


def count(x: float) -> str:
    """Return a count or degrees of freedom, which weights and penalties can make fractional."""
    if abs(x) < HUGE**2 and abs(x - round(x)) <= 1e-9 * abs(x):
        return f"{round(x):,}"
    return f"{x:,.1f}" if 1 <= x < HUGE**2 else fixed(x, 2)


def p_value(p: float) -> str:
    if p < 0.001:
        return "<0.001"
    return ">0.999" if p > 0.9995 else fixed(p, 3)


def p_clause(p: float) -> str:
    text = p_value(p)
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def ci(level: float) -> str:
    return f"{100 * level:.10g}% CI"


def share(fraction: float) -> str:
    """Return a percentage that reads 0.0 or 100.0 only if it is exactly that."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def amount(x: float) -> str:
    """Return a quantity in the outcome's unit to four significant digits, whatever that unit."""
    if 1000 <= abs(x) < HUGE:
        return f"{x:.0f}"
    return f"{x + 0.0:#.4g}".rstrip(".") if math.isfinite(x) else fixed(x, 0)


def ratio(x: float, decimals: int) -> str:
    if x in (0, math.inf):
        return f"{x:.0f}"
    if x < 10.0 ** (1 - decimals):
        return f"{x:#.{decimals}g}"
    return fixed(x, 0 if x >= 10**decimals else decimals)


def _apart_from_one(limit: float, decimals: int) -> int:
    """Return the decimals that show which side of 1 a limit is on."""
    enough = (d for d in range(decimals, MAX_DECIMALS + 1) if round(float(limit), d) != 1)
    return next(enough, decimals)


def decimals_needed(value: float, low: float, high: float, least: int, is_ratio: bool) -> int:
    """Return the decimals for two digits, or at which a ratio, its limits and 1 all differ."""
    if not is_ratio:
        largest = max((abs(x) for x in (value, low, high) if math.isfinite(x)), default=0)
        return max(least, 1 - math.floor(math.log10(largest))) if largest else least
    if value >= 10.0**-least:  # a smaller one is written by its significant digits
        least = decimals_apart(least, value, low, high)
    return max(_apart_from_one(low, least), _apart_from_one(high, least))


def decimals_apart(least: int, *values: float) -> int:
    """Return the decimals at which different values don't read the same."""
    distinct = set(filter(math.isfinite, values))
    for decimals in range(least, MAX_DECIMALS + 1):
        if len({round(x, decimals) for x in distinct}) == len(distinct):
            return decimals
    return least


def in_column(x: float, decimals: int, is_ratio: bool = False) -> str:
    """Return x to a column's decimals, or to two significant digits if it would read as 0."""
    if is_ratio and x in (0, math.inf):
        return f"{x:.0f}"
    if not math.isfinite(x) or abs(x) >= HUGE:
        return fixed(x, decimals)
    text = f"{x + 0.0:.{decimals}f}"
    return f"{x:#.2g}" if x and not float(text) else text


def with_limits(
    value: float, low: float, high: float, decimals: int, is_ratio: bool
) -> tuple[str, str]:
    """Return an estimate and its interval, with the decimals that tell the limits apart and from 1.

    An odds ratio for one dollar would otherwise read 1.00 (1.00 to 1.00).
    """
    if is_ratio and 0.5 < value < 2 and 0 < high - low < 1:
        decimals = max(decimals, min(math.ceil(-math.log10((high - low) / 2)), MAX_DECIMALS))
    if is_ratio:
        decimals = max(_apart_from_one(low, decimals), _apart_from_one(high, decimals))
    shown = [ratio(x, decimals) if is_ratio else fixed(x, decimals, 2) for x in (value, low, high)]
    return shown[0], f"{shown[1]} to {shown[2]}" if all(shown[1:]) else ""
