"""An outcome of labels: which is the event, or in what order the classes come."""

from typing import Any

from pandas.api.types import is_list_like

from glmlogit.data.columns import ORDER_LOST, Label, as_label, tidy
from glmlogit.errors import DataError, NoVariationError, described, listing, suggestion
from glmlogit.formula.sample import Tally
from glmlogit.frame.outcome import Outcome, SeveralLabels, TwoLabels, plain_word

MAX_CLASSES = 200
_WORDS = [("no", "yes"), ("false", "true"), ("0", "1"), ("-1", "1")]


def _find(what: str, value: Any, name: str, levels: tuple[Label, ...]) -> Label:
    if is_list_like(value):
        raise DataError(f"{what}{described(value)} must be one value of the outcome {name!r}.")
    value = as_label(value)
    for key in as_label, tidy, plain_word:  # from the strictest match to the loosest
        for level in levels:
            if key(level) == key(value):
                return level
    raise DataError(
        f"{what} {value!r} is not a value of the outcome {name!r}, which has {listing(levels)}."
        + suggestion(value, levels)
    )


def _usual_pair(levels: tuple[Label, ...]) -> list[list[Label]]:
    """Return the spellings of "no" and then of "yes", if the levels are such a pair of words."""
    if len(levels) > MAX_CLASSES:
        return []
    words = {level: plain_word(level) for level in levels}
    for pair in _WORDS:
        if set(pair) >= set(words.values()):
            spellings = ([level for level in levels if words[level] == word] for word in pair)
            return [group for group in spellings if group]
    return []


def two_classes(name: str, tally: Tally, event: Any, advice: str = "") -> TwoLabels:
    """Return the outcome with its event second. `advice` is for one with more than two values."""
    levels = tally.levels()
    usual = _usual_pair(levels)
    classes = usual or [[level] for level in levels]
    if len(classes) != 2:
        raise _not_two(name, tally, advice)
    if event is not None:
        event = _find("event=", event, name, levels)
        classes.sort(key=lambda group: event in group)
    elif not usual:
        hint = " If they count successes, give trials=." if tally.origin == "numbers" else ""
        raise DataError(
            f"The outcome {name!r} has the values {levels[0]!r} and {levels[1]!r}. Say which one "
            f"is the event, as in event={levels[1]!r}.{hint}"
        )
    return TwoLabels(
        totals=tuple(sum(tally.counts[level] for level in group) for group in classes),
        classes=tuple(max(group, key=tally.counts.__getitem__) for group in classes),
        codes={level: code for code, group in enumerate(classes) for level in group},
    )


def only_one_value(name: str, value: Label) -> DataError:
    return NoVariationError(
        f"The outcome {name!r} has only one value, {value!r}, in the fitted rows."
    )


def _not_two(name: str, tally: Tally, advice: str) -> DataError:
    levels = sorted(tally.counts, key=tally.counts.__getitem__, reverse=True)
    if len(set(map(plain_word, levels[:10]))) == 1 and len(levels) != 2:
        return only_one_value(name, levels[0])
    start = f"The outcome {name!r} has more than two values ({listing(levels, 6)})."
    if advice:
        return DataError(f"{start} {advice}")
    advice = (
        "Recode or drop the stray ones, or for several classes use gl.multinomial or gl.ordinal."
    )
    if tally.origin != "numbers":
        return DataError(f"{start} {advice}")
    values = list(map(float, levels))
    measured = "For a measurement, use family='gaussian'"
    if not all(value.is_integer() for value in values):
        skewed = ", or for a skewed positive one 'gamma'" if min(values) > 0 else ""
        return DataError(f"{start} The default family is binomial. {measured}{skewed}.")
    if min(values) < 0:
        return DataError(f"{start} Counts of successes can't be negative. {measured}. {advice}")
    return DataError(
        f"{start} If they count successes, give trials=, or use family='poisson'. {measured}. "
        f"{advice}"
    )


def several_classes(name: str, tally: Tally, order: Any, ranked: bool) -> SeveralLabels:
    levels = tally.levels()
    if len(levels) == 1:
        raise only_one_value(name, levels[0])
    if len(levels) > MAX_CLASSES:
        raise DataError(
            f"The outcome {name!r} has more than {MAX_CLASSES} values ({listing(levels)}), so it "
            "can't be classes."
        )
    if order is not None:
        named = [tidy(as_label(level)) for level in order]
        if len(set(named)) < len(named) or set(levels) - set(named):
            raise DataError(
                f"order= must name each value of the outcome {name!r} once: {listing(levels, 12)}."
            )
        levels = tuple(sorted(levels, key=named.index))
    elif ranked:
        levels = _ranked_levels(name, tally)
    totals = tuple(tally.counts[level] for level in levels)
    return SeveralLabels(totals, levels, {level: code for code, level in enumerate(levels)})


def _ranked_levels(name: str, tally: Tally) -> tuple[Label, ...]:
    """Return the levels from lowest to highest, if they have an order of their own."""
    levels = tally.levels()
    if tally.origin == "ordered" and tally.declared():
        return levels
    if tally.origin in ("ordered", ORDER_LOST):
        raise DataError(
            f"{name!r} is an ordered categorical, but its files or partitions don't give one "
            f"order of its values ({listing(levels)}). List them from lowest to highest in order=."
        )
    if any(isinstance(level, str) for level in levels):
        raise DataError(
            f"The values of {name!r} ({listing(levels)}) have no order of their own. List them "
            "from lowest to highest in order=, or make the column an ordered categorical."
        )
    return tuple(sorted(levels))


def reference_class(name: str, outcome: Outcome, reference: Any) -> int:
    """Return the number of the class that the others are compared with."""
    if reference is None:
        return 0
    return outcome.classes.index(_find("reference=", reference, name, outcome.classes))
