"""A formula's outcome, terms and offsets. formulaic expands the algebra of terms."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import formulaic
from formulaic.errors import FormulaicError

from glmlogit.errors import FormulaError
from glmlogit.formula.syntax import RELATIONS, Node, Parser, name_node, quote

MAX_EXPANSION = 50_000  # terms that one product or power may expand to

Absorbed = tuple[tuple[str, ...], ...]  # the factors after a bar, each with the columns it combines


@dataclass(frozen=True)
class Formula:
    """Each term is a tuple of positions in `variables`, in R's order."""

    outcome: Node
    intercept: bool
    variables: tuple[Node, ...]
    terms: tuple[tuple[int, ...], ...]
    offsets: tuple[Node, ...]
    removed: tuple[Node, ...] = ()  # named, but in no term
    absorbed: Absorbed = ()
    random: tuple["RandomTerm", ...] = ()

    def summands(self) -> list[str]:
        terms = [":".join(self.variables[v].text for v in term) for term in self.terms]
        return terms + [offset.text for offset in self.offsets] + [x.text for x in self.random]

    def __str__(self) -> str:
        start = [] if self.intercept else ["0"]
        text = f"{self.outcome.text} ~ {' + '.join(start + self.summands()) or '1'}"
        factors = " + ".join("^".join(map(quote, columns)) for columns in self.absorbed)
        return f"{text} | {factors}" if factors else text


@dataclass(frozen=True)
class RandomTerm:
    """`(effects | groups)`. Several `groups` are combined. With `||`, effects are independent."""

    effects: Formula
    groups: tuple[Node, ...]
    independent: bool

    @property
    def text(self) -> str:
        effects = str(self.effects).removeprefix(f"{self.effects.outcome.text} ~ ")
        bar = "||" if self.independent else "|"
        return f"({effects} {bar} {':'.join(node.text for node in self.groups)})"


def label(variable: Node) -> str:
    """Return a variable's name in the table of coefficients."""
    if variable.calls("{"):
        return variable.args[0].text
    return variable.value if variable.kind in ("name", "column") else variable.text


def sides(text: str) -> tuple[Node, list[tuple[str, Node]]]:
    """Return the outcome, and the signed summands of the right side up to any bar."""
    return _parts(text)[:2]


def absorbed(text: str, dot: Absorbed = ()) -> Absorbed | None:
    """Return the factors after the bar, or None if there is no bar. `.` stands for `dot`."""
    summands = _parts(text)[2]
    if not summands:
        return None
    factors: dict[frozenset[str], tuple[str, ...]] = {}
    for sign, node in summands:
        if node.kind == "literal" and node.value == 0:
            continue
        named = dot if node.kind == "dot" and dot else [tuple(dict.fromkeys(_combined(node)))]
        for columns in named:
            if sign == "+":
                factors.setdefault(frozenset(columns), columns)
            elif not factors.pop(frozenset(columns), None):
                raise FormulaError(f"The model has no fixed effect {node.text} to remove.")
    return tuple(factors.values())


def _combined(node: Node) -> list[str]:
    """Return the columns whose combinations are the levels of an absorbed factor."""
    if node.kind == "name":
        return [node.value]
    is_wrapper = node.calls("(", "factor", "as.factor", "C") and len(node.children) == 1
    if is_wrapper or node.calls("^", ":"):
        return [column for part in node.children for column in _combined(part)]
    raise FormulaError(
        f"{node.text} can't be absorbed. After the |, name columns, as in 'y ~ x | firm + year', "
        "or write a^b for each combination of two. Compute anything else as a column first."
    )


@functools.lru_cache(256)
def _parts(text: str) -> tuple[Node, list[tuple[str, Node]], list[tuple[str, Node]]]:
    parser = Parser(text)
    if parser.peek() == "~":
        raise parser.error("it has no outcome before the ~")
    outcome = parser.expression()
    if not parser.accept("~"):
        parser.finish()
        raise parser.error("it has no ~ between the outcome and the terms, as in 'y ~ x'")
    summands = parser.summands()
    after_bar = parser.summands() if parser.accept("|") else []
    if parser.peek() in (*RELATIONS, "|", "&"):
        raise parser.error(f"{parser.peek()!r} is no operator on terms; wrap that part in I(...)")
    parser.finish()
    return outcome, summands, after_bar


def has_dot(text: str) -> bool:
    return "." in text and any(uses_dot(summand) for _, summand in sides(text)[1])


def uses_dot(root: Node) -> bool:
    return any(node.kind == "dot" for node in root.walk())


@functools.lru_cache(256)
def parse(text: str, dot: tuple[str, ...] = ()) -> Formula:
    """Return the formula, with `.` standing for the columns in `dot`."""
    outcome, summands = sides(text)
    formula = expand(outcome, summands, [name_node(name) for name in dot])
    return replace(formula, absorbed=absorbed(text) or ())


def expand(outcome: Node, summands: Sequence[tuple[str, Node]], dot: Sequence[Node]) -> Formula:
    """Return the formula of these signed summands, with `.` standing for the terms in `dot`."""
    return _Algebra(dot).expand(outcome, summands)


def _terms_of(text: str) -> list[tuple[int, ...]]:
    """Return the terms that formulaic makes of placeholders, each with its variables in order."""
    try:
        terms = formulaic.Formula(f"y ~ 1 {text}").rhs
    except FormulaicError as error:
        problem = str(error).partition("\n")[0]
        raise FormulaError(f"Can't expand the formula's terms: {problem}") from None
    # R orders an interaction's variables by their first appearance in the formula.
    numbered = (sorted(int(f.expr[1:]) for f in term.factors if f.expr != "1") for term in terms)
    return list(dict.fromkeys(tuple(term) for term in numbered if term))


def _sum_of(texts: Sequence[str]) -> str:
    """Bracket a sum in halves. formulaic copies both sides of each +, so a chain is quadratic."""
    if len(texts) == 1:
        return texts[0]
    half = len(texts) // 2
    return f"({_sum_of(texts[:half])} + {_sum_of(texts[half:])})"


def _joined(left: str, operator: str, right: str) -> str:
    """Return the text for an operation on terms, where "" is no term at all."""
    if not left:
        return right if operator in ("+", "*") else ""
    if not right:
        return "" if operator == ":" else left
    if operator == "%in%":  # formulaic's own would add the right side's main effects
        variables = sorted({v for term in _terms_of(f"+ {right}") for v in term})
        return f"({left} : {' : '.join(f'v{v}' for v in variables)})"
    text = f"({left} {operator} {right})"
    return "" if operator == "-" and not _terms_of(f"+ {text}") else text


def _is_condition(node: Node) -> bool:
    if node.calls("|", "("):  # (x | group) is a random effect
        return _is_condition(node.args[-1])
    return node.calls(*RELATIONS, "&", "!")


class _Algebra:
    """Writes v0, v1, … for the variables, so that formulaic sees only the operators on terms.

    The intercept is settled here: as in R, the last 0 or 1 decides, however deep in brackets.
    """

    def __init__(self, dot: Sequence[Node]) -> None:
        self.dot = dot
        self.atoms: dict[str, tuple[int, Node]] = {}
        self.intercept = True

    def expand(self, outcome: Node, summands: Sequence[tuple[str, Node]]) -> Formula:
        parts = [(sign, self._rewrite(node, sign == "+")[0]) for sign, node in summands]
        runs = itertools.groupby((part for part in parts if part[1]), key=lambda part: part[0])
        terms = _terms_of(" ".join(f"{sign} {_sum_of([x for _, x in run])}" for sign, run in runs))
        return self._assemble(outcome, sorted(terms, key=len))

    def _assemble(self, outcome: Node, terms: list[tuple[int, ...]]) -> Formula:
        atoms = [node for _, node in self.atoms.values()]
        offsets = [term for term in terms if any(atoms[v].calls("offset") for v in term)]
        if any(len(term) > 1 for term in offsets):
            raise FormulaError("An offset can't be part of an interaction. Add it with +.")
        random = [term for term in terms if any(atoms[v].kind == "random" for v in term)]
        if any(len(term) > 1 for term in random):
            raise FormulaError("A random effect can't be part of an interaction. Add it with +.")
        named = {v for term in terms for v in term}
        named |= {v for v, atom in enumerate(atoms) if atom.kind == "random"}
        terms = [term for term in terms if term not in offsets and term not in random]
        place = {v: i for i, v in enumerate(sorted({v for term in terms for v in term}))}
        return Formula(
            outcome,
            self.intercept,
            variables=tuple(atoms[v] for v in place),
            terms=tuple(tuple(place[v] for v in term) for term in terms),
            offsets=tuple(atoms[v] for (v,) in offsets),
            removed=tuple(atom for v, atom in enumerate(atoms) if v not in named),
            random=tuple(atoms[v].value for (v,) in random),
        )

    def _rewrite(self, node: Node, added: bool) -> tuple[str, int]:
        """Return the text for formulaic, and a bound on how many terms it expands to.

        `added` is false under a minus sign, where 1 removes the intercept and 0 restores it.
        """
        if node.kind == "dot":
            parts = [self._rewrite(term, added)[0] for term in self.dot]
            text = _sum_of(parts) if parts else ""
            return text, max(len(parts), 2)  # 2, so that .^2 is not taken for x^2
        if node.kind == "literal":
            if node.value not in (0, 1):
                raise FormulaError(
                    f"{node.text} can't be a term. Put arithmetic inside I(...), and a column's "
                    "name in `backticks` if it needs quoting."
                )
            self.intercept = bool(node.value) == added
            return "", 1
        if node.calls("("):
            return self._rewrite(node.args[0], added)
        if node.calls("+", "-", "*", "/", ":", "%in%", "^"):
            rewrite = self._power if node.calls("^") else self._operation
            text, size = rewrite(node, added)
            if size > MAX_EXPANSION:
                raise FormulaError(f"{node.text[:80]} expands to too many terms.")
            return text, size
        if node.calls("|") and not _is_condition(node):
            parts = [self._atom(Node("random", term, term.text)) for term in _random_terms(node)]
            return f"({' + '.join(parts)})", len(parts)
        return self._atom(_as_variable(node)), 1

    def _atom(self, node: Node) -> str:
        key = node.text.replace(" ** ", "^")
        number, _ = self.atoms.setdefault(key, (len(self.atoms), node))
        return f"v{number}"

    def _operation(self, node: Node, added: bool) -> tuple[str, int]:
        is_sum = node.calls("+", "-")
        if not is_sum and any(arg.kind == "literal" or arg.calls("c") for arg in node.args):
            raise FormulaError(f"{node.text} is not a term. To compute it, write I({node.text}).")
        left, m = self._rewrite(node.args[0], added) if len(node.args) == 2 else ("", 0)
        right, n = self._rewrite(node.args[-1], added != node.calls("-"))
        size = {":": m * n, "*": m * n + m + n}.get(node.value, m + n)
        return _joined(left, node.value, right), size

    def _power(self, node: Node, added: bool) -> tuple[str, int]:
        base, power = node.args
        text, size = self._rewrite(base, added)
        if size == 1:
            raise FormulaError(
                f"In a formula, {node.text} means {base.text} alone. For the power, write "
                f"I({node.text})."
            )
        if not isinstance(power.value, float) or power.value % 1 != 0 or power.value < 1:
            raise FormulaError(f"The power in {node.text} must be a whole number, 1 or more.")
        order = min(int(power.value), size)
        return (f"({text} ** {order})" if text else ""), size**order


def _random_terms(node: Node) -> list[RandomTerm]:
    """Return a term for each grouping: `(1 | a/b)` is `(1 | a) + (1 | a:b)`."""
    effects, groups = (expand(name_node("y"), [("+", side)], ()) for side in node.args)
    is_odd = any(side.offsets or side.random for side in (effects, groups)) or uses_dot(node)
    if is_odd or not groups.terms or not (effects.intercept or effects.terms):
        raise FormulaError(
            f"({node.text}) is no random effect. Write the terms that vary, a bar and the groups, "
            "as in (1 | site) or (age | site), or I(...) for a logical 'or'."
        )
    independent = node.text.removeprefix(node.args[0].text).startswith(" ||")
    return [
        RandomTerm(effects, tuple(x for v in term for x in _ids(groups.variables[v])), independent)
        for term in groups.terms
    ]


def _ids(node: Node) -> list[Node]:
    """Return the columns that make a grouping. It is a factor, whether or not the user says so."""
    if node.calls("factor", "as.factor", "C", "interaction") and node.args and not node.options:
        return [column for argument in node.args for column in _ids(argument)]
    return [node]


def _as_variable(node: Node) -> Node:
    """Return a node that is no operation on terms, spelt so that it can stand among them."""
    if node.calls("!") and node.args[0].calls("+", "-", "*", "/", ":"):
        raise FormulaError(
            f"In {node.text}, the ! would apply to everything after it. Put brackets around "
            "what is negated, as in (!smoker) + age."
        )
    if _is_condition(node):
        return Node("call", "(", f"({node.text})", (node,))
    if node.kind == "call" and not (node.value[0].isalpha() or node.value[0] in "{._"):
        raise FormulaError(f"{node.text} is not a term. Write I({node.text}).")
    return node
