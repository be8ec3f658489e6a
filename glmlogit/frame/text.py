"""Text that is probably not what the user meant by a factor."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, Factor, Label, as_factor, tidy
from glmlogit.errors import DataError, DataWarning, listing
from glmlogit.formula.factors import named_level
from glmlogit.formula.sample import Tally
from glmlogit.formula.syntax import quote

MOSTLY = 0.8  # the share of rows that must look like numbers
MOST_SPELLINGS = 30  # that a warning quotes for one column
_DIGITS = r"[-+−]?(?:\d(?:[\d.,'’]|\s\d{3})*|[.,]\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(rf"'?{_DIGITS}")
# A letter in front makes a code ("X01"), and a second number makes a range ("25-34").
# A unit may end in a power ("m2") or in small words ("years old"); capitals suggest a name.
_WITH_UNIT = re.compile(
    rf"[-+−(<>≤≥~=\"]*\s?(?:[A-Z]{{0,2}}[$€£¥₹]\s?|(?:USD|EUR|GBP|CHF)\s?)?{_DIGITS}"
    r"\s?(?:[^\W\d]|[%‰°$€£¥₹/²³]){0,12}(?:(?<=[mt])[23]|(?: [a-z]{1,12}){1,2})?[-)\"]?"
)
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}(?:[ T]\d[\d:.+\- APMZ]*)?")
_NO_VALUE = {"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "?", ".", "-", "--", "–", "—"}


def folded(label: Label) -> str:
    """Return a label without the differences that a reader doesn't see or mean."""
    text = unicodedata.normalize("NFKC", str(label)).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.split()).casefold()


Spellings = dict[str, dict[Label, int]]  # by column; the dictionaries serve as sets that add up
Groups = dict[Label, list[Label]]  # the spellings of each level


def _used_spellings(table: Columns, name: str) -> list[Label]:
    return as_factor(table[name]).as_typed().used_levels()


def untidy(table: Columns, names: Iterable[str]) -> Spellings:
    """Return the text in these rows that was changed as it was read."""
    found = {}
    for name in names:
        if getattr(table.columns[name], "typed", None) is not None:
            used = _used_spellings(table, name)
            found[name] = {text: 1 for text in used if text != tidy(text)}
    return found


def _all_spellings(labels: Mapping[str, set[Label]], table: Columns) -> Spellings:
    used = {name: _used_spellings(table, name) for name in labels}
    return {name: {x: 1 for x in used[name] if tidy(x) in labels[name]} for name in labels}


def spellings(changed: Spellings, tables: Source[Columns]) -> dict[str, Groups]:
    """Return, given the sum of `untidy`, every fitted spelling of those levels in each column."""
    labels = {name: set(map(tidy, texts)) for name, texts in changed.items() if texts}
    found: dict[str, Groups] = {name: {} for name in labels}
    if labels:
        for name, texts in tables.total(partial(_all_spellings, labels)).items():
            for text in sorted(texts, key=str):
                found[name].setdefault(tidy(text), []).append(text)
    return found


def as_in_data(labels: Iterable[Label], groups: Groups) -> tuple[Label, ...]:
    """Return a spelling of each label that the data has, so that the two compare as equal."""
    return tuple(x if x in groups.get(x, [x]) else groups[x][0] for x in labels)


def merged_spellings(found: Mapping[str, Groups], public: Collection[str]) -> list[Warning]:
    """Return one warning of all spellings that became one level.

    Only the labels of `public` columns stay in the fit's notes: a cluster's may identify someone.
    """
    quoted = {}
    for name, groups in found.items():
        if merged := [" = ".join(map(_shown, g)) for g in groups.values() if len(g) > 1]:
            quoted[name] = f"In {name!r}: {listing(merged, MOST_SPELLINGS, quote=False)}."
    if not quoted:
        return []
    start = (
        f"Text in {listing(quoted)} that differs only in surrounding spaces or Unicode composition "
        "is taken as one level."
    )
    warning = DataWarning(" ".join([start, *(quoted[name] for name in quoted if name in public)]))
    for name in sorted(quoted.keys() - public):
        warning.add_note(quoted[name])
    return [warning]


def _shown(text: Label) -> str:
    """Quote a spelling. One with separate accents would look just like the usual one."""
    is_composed = unicodedata.is_normalized("NFC", str(text))
    return repr(text) if is_composed else f"{text!r} ({ascii(text)[1:-1]})"


def may_be_disguised(factor: Factor) -> bool:
    """Return whether any level is text that looks like a number or a date."""
    patterns = _DATE, _PLAIN, _WITH_UNIT
    texts = [str(level).strip() for level in factor.levels] if factor.origin == "text" else []
    return any(pattern.fullmatch(text) for pattern in patterns for text in texts)


def refuse_disguised(name: str, tally: Tally, way_out: str = "") -> None:
    """Refuse a text column that is really numbers or dates. `way_out` declares it a factor."""
    if len(tally.counts) < 3:
        return
    enough = MOSTLY * sum(tally.counts.values())
    for pattern, distinct, what in (
        (_DATE, 11, "dates"),
        (_PLAIN, 3, "numbers"),
        (_WITH_UNIT, 11, "numbers"),
    ):
        found = {
            text: n for text, n in tally.counts.items() if pattern.fullmatch(str(text).strip())
        }
        if len(found) >= distinct and sum(found.values()) >= enough:
            stray = [text for text in tally.counts if text not in found]
            tool = "pandas.to_datetime" if what == "dates" else "pandas.to_numeric"
            way_out = way_out or f"write factor({quote(name)})"
            exceptions = f", except for {listing(stray)}" if stray else ""
            raise DataError(
                f"Column {name!r} is text, but its values look like {what} ({listing(found, 3)})"
                f"{exceptions}. Convert it with {tool} or read_csv's na_values=, decimal= and "
                f"thousands=, or {way_out} if they are categories."
            )


def _ambiguous_reference(name: str, tally: Tally) -> list[str]:
    if type(tally.reference) is not int:
        return []
    taken = tally.levels()[0]
    if named_level(tally.reference, tally.counts) in (None, taken):
        return []
    return [
        f"In {name}, {tally.reference} is a position, as in R, so the reference is {taken!r}. For "
        f"the level called {tally.reference}, put it in quotes: '{tally.reference}'."
    ]


def level_warnings(name: str, tally: Tally, declared: bool) -> list[Warning]:
    """Return warnings of levels that look alike, or unless `declared`, like numbers or gaps."""
    alike: dict[str, list[Label]] = {}
    for level in tally.counts:
        if isinstance(level, str):
            alike.setdefault(folded(level), []).append(level)
    messages = _ambiguous_reference(name, tally)
    if twins := [level for group in alike.values() if len(group) > 1 for level in group]:
        messages.append(
            f"Levels of {name!r} differ only in letter case or inner spaces, and are taken as "
            f"different levels: {listing(twins, 6)}."
        )
    if not declared:
        messages += _undeclared_levels(name, alike)
    return list(map(DataWarning, messages))


def _undeclared_levels(name: str, alike: dict[str, list[Label]]) -> Iterator[str]:
    others = [group[0] for text, group in alike.items() if not _PLAIN.fullmatch(text)]
    if (numbers := len(alike) - len(others)) > 10:
        yield (
            f"{name!r} is taken as levels, although {numbers:,} of them are numbers. If it is a "
            f"number, replace {listing(others)} and convert it with pandas.to_numeric."
        )
    if blanks := [level for text, group in alike.items() if text in _NO_VALUE for level in group]:
        yield (
            f"In {name!r}, {listing(blanks)} is taken as a level. If it means that the value is "
            "missing, replace it with NaN."
        )
