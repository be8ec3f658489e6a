"""Expressions, read at R's precedence into a tree. Nothing here is ever run as code."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from glmlogit.errors import FormulaError

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.\u0300-\u036f\u0900-\u0eff]*"  # with combining marks
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?:(?:base|stats|splines)::)?(?P<name>{_NAME})
    |`(?P<quoted>(?:[^`]|``)+)`|(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    |(?P<symbol>%in%|%/%|%%|\*\*|//|[<>=!]=|&&|\|\||::|[-+*/^%:<>=&|!~,$\#()\[\]{{}}]))""",
    re.VERBOSE,
)
_LAST_COMMENT = re.compile(r"\s*#.*(?:\n\s*#.*)*")
_SPELLINGS = {"**": "^", "&&": "&", "||": "|", "and": "&", "or": "|", "not": "!", "in": "%in%"}
ORDERINGS = ("<", ">", "<=", ">=")
RELATIONS = (*ORDERINGS, "==", "!=")
# R's operators, from the loosest binding to the tightest; "sign" is unary + and -.
_LEVELS = ["|", "&", "!", " ".join(RELATIONS), "+ -", "* / % //", "%in% %% %/%", ":", "sign", "^"]
_POWER = {symbol: power for power, level in enumerate(_LEVELS, 1) for symbol in level.split()}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_ADVICE = {
    "$": "Name the column alone, without the data and its $",
    "::": "Of R's packages, only base, stats and splines are known",
    "[": "A term can't be indexed; scale(x) is one column as it is",
    "#": "A comment can come only at the end",
}
MAX_DEPTH = 100


@dataclass(frozen=True)
class Node:
    """A node of an expression's tree. `text` is its spelling, with standard spacing.

    The parser's kinds are "name", "literal", "dot", "call", "attribute" and "method". Resolving
    the names leaves "column", "literal", "call" and "foreign".
    """

    kind: str
    value: Any
    text: str
    args: tuple["Node", ...] = ()
    options: tuple[tuple[str, "Node"], ...] = ()
    depth: int = 0

    @property
    def children(self) -> tuple["Node", ...]:
        return self.args + tuple(node for _, node in self.options)

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def walk(self) -> list["Node"]:
        return all_nodes([self])


def all_nodes(roots: Iterable[Node]) -> list[Node]:
    """Return every node of the trees, children first."""
    found = []
    for root in roots:
        if root.args or root.options:
            found += all_nodes(root.children)
        found.append(root)
    return found


def quote(name: str) -> str:
    """Return a column's name as a formula must spell it."""
    plain = re.fullmatch(_NAME, name) and name != "." and name not in _SPELLINGS
    return name if plain else "`" + name.replace("`", "``") + "`"


def name_node(name: str) -> Node:
    return Node("name", name, quote(name))


class Parser:
    """A precedence-climbing parser that also takes Python's spelling of each operator."""

    def __init__(self, text: str) -> None:
        self.text = text
        if re.search(r"[\ud800-\udfff]", text):
            raise self.error("it has a lone surrogate, which is no character")
        self.tokens = [*self._scan(text.rstrip()), ("end", "")][::-1]  # a stack
        self.nesting = 0

    def _scan(self, text: str) -> Iterator[tuple[str, str]]:
        position = 0
        while position < len(text) and not _LAST_COMMENT.fullmatch(text, position):
            match = _TOKEN.match(text, position)
            if not match:
                raise self.error(f"{text[position:].strip()[:20]!r} is not understood")
            kind = str(match.lastgroup)
            is_operator = kind == "name" and match[kind] in _SPELLINGS
            yield ("symbol" if is_operator else kind), match[kind]
            position = match.end()

    def error(self, problem: str) -> FormulaError:
        return FormulaError(f"Can't read the formula {self.text[:200]!r}: {problem}.")

    def unexpected(self) -> FormulaError:
        kind, text = self.tokens[-1]
        if kind == "end":
            return self.error("it ends too early; a term or a closing bracket is missing")
        advice = f"{_ADVICE[text]}. " if kind == "symbol" and text in _ADVICE else ""
        return self.error(
            f"{text!r} is not expected there. {advice}Put a name with spaces or signs in "
            "`backticks`"
        )

    def peek(self) -> str:
        kind, text = self.tokens[-1]
        return _SPELLINGS.get(text, text) if kind == "symbol" else ""

    def accept(self, *symbols: str) -> str:
        """Consume and return the next token if it is one of these symbols."""
        return self.tokens.pop()[1] if self.peek() in symbols else ""

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"it is nested more than {MAX_DEPTH} deep")

    def finish(self) -> None:
        if self.tokens[-1][0] != "end":
            raise self.unexpected()

    def summands(self) -> list[tuple[str, Node]]:
        """Read a sum as a flat list of signed terms: it may have thousands."""
        terms = [(self.accept("+", "-") or "+", self.expression(_POWER["+"]))]
        while sign := self.accept("+", "-"):
            terms.append((sign, self.expression(_POWER["+"])))
        return terms

    def expression(self, floor: int = 0) -> Node:
        """Read operands joined by operators that bind more tightly than `floor`."""
        self.nesting += 1
        left = self._operand()
        while (symbol := self.peek()) != "!" and _POWER.get(symbol, 0) > floor:
            typed = self.tokens.pop()[1]
            right_associative = symbol == "^"  # a^b^c is a^(b^c)
            right = self.expression(_POWER[symbol] - 1 if right_associative else _POWER[symbol])
            if symbol in RELATIONS and self.peek() in RELATIONS:
                raise self.error("comparisons can't be chained; join them with &")
            joint = typed if typed in ("^", ":") else f" {typed} "
            left = self._call(symbol, left.text + joint + right.text, [left, right])
        self.nesting -= 1
        return left

    def _operand(self) -> Node:
        self._check_depth(self.nesting)
        if sign := self.accept("-", "+", "~", "!"):
            symbol = sign if sign in "+-" else "!"
            operand = self.expression(_POWER["!" if sign in ("!", "not") else "sign"])
            prefix = "not " if sign == "not" else sign
            return self._call(symbol, prefix + operand.text, [operand])
        return self._with_suffixes(self._atom())

    def _with_suffixes(self, node: Node) -> Node:
        """Read the attributes and argument lists that follow an atom: `f(x).clip(0, 1)`."""
        while True:
            if self.tokens[-1][0] == "name" and self.tokens[-1][1].startswith("."):
                attribute = self.tokens.pop()[1]
                node = Node("attribute", attribute[1:], node.text + attribute, (node,))
            elif node.kind in ("name", "attribute") and self.accept("("):
                args, options, text = self._arguments(")", node.value in ("c", "cbind"))
                text = f"{node.text}({text})"
                if node.kind == "name":
                    node = self._call(node.value, text, args, options)
                else:
                    node = self._call(node.value, text, [*node.args, *args], options, "method")
            else:
                return node

    def _atom(self) -> Node:
        if opening := self.accept(*_BRACKETS):
            args, options, text = self._arguments(_BRACKETS[opening])
            function = "c" if opening == "[" or len(args) != 1 else opening
            return self._call(function, opening + text + _BRACKETS[opening], args, options)
        kind, text = self.tokens[-1]
        if kind in ("symbol", "end") and text not in ("and", "or", "in"):  # plain names in R
            raise self.unexpected()
        self.tokens.pop()
        if kind == "number":
            return Node("literal", float(text.rstrip("L")), text)
        if kind == "string":
            value = re.sub(r"\\([\\'\"])", r"\1", text[1:-1])
            return Node("literal", value, repr(value) if value.isprintable() else text)
        if (kind, text) == ("name", "."):
            return Node("dot", ".", ".")
        return name_node(text.replace("``", "`"))

    def _arguments(
        self, closing: str, positional: bool = False
    ) -> tuple[list[Node], dict[str, Node], str]:
        """Read up to the closing bracket. If `positional`, an argument's name is only a caption."""
        args: list[Node] = []
        options: dict[str, Node] = {}
        texts: list[str] = []
        while not self.accept(closing):
            node = self.expression()
            if node.kind == "name" and node.value not in options and self.accept("="):
                options[node.value] = self.expression()
                texts.append(f"{node.text}={options[node.value].text}")
                if positional:
                    args.append(options.pop(node.value))
            else:
                args.append(node)
                texts.append(node.text)
            if not self.accept(",") and self.peek() != closing:
                raise self.unexpected()
        return args, options, ", ".join(texts)

    def _call(
        self,
        function: str,
        text: str,
        args: list[Node],
        options: dict[str, Node] | None = None,
        kind: str = "call",
    ) -> Node:
        named = tuple((options or {}).items())
        depth = 1 + max((node.depth for node in [*args, *dict(named).values()]), default=0)
        self._check_depth(depth)
        return Node(kind, function, text, tuple(args), named, depth)
