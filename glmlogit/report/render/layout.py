"""What a table or a document holds, apart from any format, and how a long table is cut down."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby

from glmlogit.errors import check_count

LEAST_OF_A_TERM = 4  # rows that a shortened term keeps


@dataclass(frozen=True)
class Row:
    """A label, which may be the user's text, and cells that hold only our own numbers and words."""

    label: str
    cells: Sequence[str] = ()
    indent: int = 0
    bold: bool = False
    ruled: bool = False  # whether a line is drawn above it
    term: Hashable = None  # a long table is shortened term by term


@dataclass(frozen=True)
class TableLayout:
    """`headers` starts with that of the labels. `spans` names the group of each column, if any."""

    title: Sequence[str]
    headers: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    spans: Sequence[str] = ()

    def cells(self, row: Row) -> list[str]:
        return [*row.cells, *[""] * (len(self.headers) - 1 - len(row.cells))]

    def groups(self) -> list[tuple[str, int]]:
        """Return each span's name and its number of columns."""
        return [(name, len(list(columns))) for name, columns in groupby(self.spans)]

    def flat_headers(self) -> list[str]:
        """Return the headers for a format that has no spans."""
        spans = self.spans or [""] * len(self.headers)
        return [f"{a}: {b}" if a else b for a, b in zip(spans, self.headers, strict=True)]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    alert: bool = False


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    inches: float  # its width


Part = Heading | Paragraph | Code | Picture | TableLayout


def shortened(rows: Sequence[Row], most: int | None) -> list[Row]:
    """Return about `most` rows, with a count in each gap."""
    if most is None:
        return list(rows)
    check_count("max_rows", most, 2)
    kept = _with_headings(rows, _kept([row.term for row in rows], most))
    shown = []
    for keep, run in groupby(range(len(rows)), kept.__contains__):
        part = [rows[i] for i in run]
        gap = Row(f"... {len(part):,} more", indent=part[0].indent)
        shown += part if keep or len(part) == 1 else [gap]
    return shown


def _kept(terms: Sequence[Hashable], most: int) -> set[int]:
    """Trim the longest terms first, so that one big factor doesn't hide the other variables."""
    seen: Counter[Hashable] = Counter()
    places = []
    for term in terms:
        places.append(seen[term])
        seen[term] += 1
    if len(terms) <= most:
        return set(range(len(terms)))
    cap = max(sorted(places)[most], LEAST_OF_A_TERM)
    kept = [i for i, place in enumerate(places) if place < cap]
    tail = most // 4
    return set(kept if len(kept) <= most else kept[: most - tail] + kept[len(kept) - tail :])


def _with_headings(rows: Sequence[Row], kept: set[int]) -> set[int]:
    """Add the headings of the kept rows, or those would seem to belong to an earlier one."""
    chosen: set[int] = set()
    above: list[int] = []
    for i, row in enumerate(rows):
        above = [*above[: row.indent], i]
        if i in kept:
            chosen.update(above)
    return chosen
