"""The order and indentation of findings, which a paper's table and a forest plot share."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from glmlogit.data.columns import Label
from glmlogit.report.render.layout import Row
from glmlogit.report.tables.content import Finding, Findings, Place

Entry = tuple[Place, Finding]
Term = tuple[str, frozenset[Hashable]]  # with the outcome that it is for


@dataclass(frozen=True)
class Line(Row):
    """A row with its finding, unless it is a heading."""

    finding: Finding | None = None
    place: Place | None = None


def lines(models: Iterable[Findings]) -> Iterator[Line]:
    """Yield a section for each outcome, a heading for each term, and its levels below it."""
    section = ""
    for term, by_model in _by_term(models).items():
        outcome = term[0]
        if outcome != section:
            yield Line(outcome, bold=True, ruled=bool(section), term=outcome)
            section = outcome
        findings = reduce(_merged, by_model)
        depth = 1 if section else 0
        name = _heading([rows[0][1] for rows in by_model])
        if all(finding.level is not None for _, finding in findings):
            yield Line(name, indent=depth, bold=not depth, term=term)
        for place, found in sorted(findings, key=lambda entry: entry[1].level is not None):
            label = name if found.level is None else found.level
            indent = depth if found.level is None else depth + 1
            yield Line(label, (), indent, not indent, term=term, finding=found, place=place)


def _heading(findings: Sequence[Finding]) -> str:
    """Return a term's name, with its remark if all the models have the same one."""
    remark, *others = {finding.remark for finding in findings}
    name = findings[0].variable
    return f"{name} ({remark})" if remark and not others else name


def _by_term(models: Iterable[Findings]) -> dict[Term, list[list[Entry]]]:
    """Return each model's findings by outcome and term, with interactions last."""
    terms: dict[Term, dict[int, list[Entry]]] = {}
    for number, findings in enumerate(models):
        for place, finding in findings.items():
            by_model = terms.setdefault((place.outcome, place.term), {})
            by_model.setdefault(number, []).append((place, finding))
    outcomes = list(dict.fromkeys(outcome for outcome, _ in terms))
    order = sorted(terms, key=lambda term: (outcomes.index(term[0]), len(term[1])))
    return {term: list(terms[term].values()) for term in order}


def _merged(first: list[Entry], second: list[Entry]) -> list[Entry]:
    """Return the levels of two models, in the order of both if they agree, or else the first's."""
    known = {place for place, _ in first}
    if all(rows == sorted(rows, key=_natural) for rows in (first, second)):
        return sorted(first + [entry for entry in second if entry[0] not in known], key=_natural)
    # A new level goes just before the next one that both models have.
    before: dict[Place, list[Entry]] = {}
    waiting: list[Entry] = []
    for entry in second:
        if entry[0] in known:
            before[entry[0]] = waiting
            waiting = []
        else:
            waiting.append(entry)
    return [row for entry in first for row in (*before.get(entry[0], ()), entry)] + waiting


def _natural(entry: Entry) -> list[tuple[bool, Label]]:
    return [(isinstance(level, str), level) for level in entry[1].labels]
