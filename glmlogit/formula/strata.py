"""The term `strata(set)`, which names a conditional model's matched sets."""

from glmlogit.errors import FormulaError
from glmlogit.formula.syntax import Node
from glmlogit.formula.terms import absorbed, sides


def split_strata(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the formula without its `strata()` terms, and the columns that those name."""
    if absorbed(text) is not None:
        raise FormulaError(
            "A conditional fit absorbs no factors after a |. Name the matched sets with "
            "strata(set), and add any other factor as a term."
        )
    outcome, summands = sides(text)
    columns: list[str] = []
    others = []
    for sign, node in summands:
        if node.calls("strata") and sign == "+":
            columns += _columns(node)
        elif any(part.calls("strata") for part in node.walk()):
            raise FormulaError(
                "strata() can only be added, as in 'case ~ x + strata(set)'. For a ratio that "
                "differs between kinds of set, cross x with a column that describes them."
            )
        else:
            others.append(f"{sign} {node.text}")
    if not columns:
        return text, ()
    right = " ".join(others).removeprefix("+ ") or "1"
    return f"{outcome.text} ~ {right}", tuple(dict.fromkeys(columns))


def _columns(call: Node) -> list[str]:
    arguments = [x.args[0] if x.calls("factor", "C") and x.args else x for x in call.children]
    if not arguments or any(x.kind != "name" for x in arguments):
        raise FormulaError(
            f"{call.text} must name columns, as in strata(set) or strata(centre, set). Compute "
            "the sets as a column first."
        )
    return [x.value for x in arguments]
