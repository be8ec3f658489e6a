"""A formula's expressions in SQL. A value is NULL where it is missing or has no level."""

import math
import unicodedata
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns, Label, as_label, tidy
from glmlogit.errors import FormulaError
from glmlogit.export import pieces
from glmlogit.export import sql_text as sql
from glmlogit.formula.arithmetic import combine
from glmlogit.formula.bases import State
from glmlogit.formula.evaluate import Evaluator
from glmlogit.formula.factors import level_of, text_of
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.syntax import ORDERINGS, RELATIONS, Node

MAX_LENGTH = 1_000_000  # a function repeats its argument, so nested ones multiply the length
WRAPPERS = ("I", "(", "{", "offset")
TRUE_WORDS = ("TRUE", "True", "true", "T")
FALSE_WORDS = ("FALSE", "False", "false", "F")
FLOAT32 = 1e-7  # a level such as 0.1 may be stored with this relative error


@dataclass(frozen=True)
class Value:
    """SQL for a "number", a "truth" or "text", with the order of its levels if it has one."""

    kind: str
    sql: str
    order: tuple[Label, ...] | None = None

    @classmethod
    def of(cls, constant: Any) -> "Value":
        if isinstance(constant, bool):
            return cls("truth", "(1 = 1)" if constant else "(1 = 0)")
        if isinstance(constant, str):
            return cls("text", sql.text(tidy(constant)))
        if not isinstance(constant, int | float):
            raise FormulaError(f"it has the constant {constant!r}")
        return cls("number", sql.number(constant))

    @property
    def number(self) -> str:
        if self.kind == "text":
            raise FormulaError("it reads text as a number")
        return sql.double(f"CAST({self.sql} AS INTEGER)") if self.kind == "truth" else self.sql

    @property
    def truth(self) -> str:
        if self.kind == "text":
            words = dict.fromkeys(TRUE_WORDS, "1") | dict.fromkeys(FALSE_WORDS, "0")
            return f"({self.by_level(words)} = 1)"
        return self.sql if self.kind == "truth" else f"({self.sql} <> 0)"

    @property
    def text(self) -> str:
        if self.kind == "truth":
            return self.by_level({True: "'TRUE'", False: "'FALSE'"})
        if self.kind == "text":
            return self.sql
        is_whole = f"{self.sql} = FLOOR({self.sql}) AND ABS({self.sql}) < 1e15"
        whole = f"CAST(CAST({self.sql} AS BIGINT) AS TEXT)"
        return sql.case([(is_whole, whole)], f"CAST({self.sql} AS TEXT)")

    def by_level(self, results: dict[Any, str], otherwise: str | None = None) -> str:
        """Return the result for each row's level. Other levels give `otherwise`, or NULL."""
        if self.kind == "text":
            spellings = ((form, x) for level, x in results.items() for form in _spellings(level))
            found = sql.case(((sql.text(form), x) for form, x in spellings), otherwise, self.sql)
        else:
            found = self._by_number(results, otherwise)
        return found if otherwise is None else sql.only_if(f"{self.sql} IS NOT NULL", found)

    def _by_number(self, results: dict[Any, str], otherwise: str | None) -> str:
        known = {v: x for level, x in results.items() if not math.isnan(v := _as_number(level))}
        x = self.number
        if not known:
            return otherwise or sql.number(math.nan)
        if all(level % 1 == 0 for level in known):
            return sql.case(((sql.number(level), known[level]) for level in known), otherwise, x)
        gap = np.diff(sorted(known)).min(initial=np.inf) / 4
        within = {v: sql.number(min(FLOAT32 * abs(v), gap)) for v in known}
        near = (f"ABS({x} - {sql.number(v)}) <= {within[v]}" for v in known)
        return sql.case(zip(near, known.values(), strict=True), otherwise)

    def among(self, levels: Sequence[Any]) -> "Value":
        return Value("truth", f"({self.by_level(dict.fromkeys(levels, '1'), '0')} = 1)")

    def places(self, levels: Sequence[Label]) -> str:
        return sql.double(self.by_level({level: str(i + 1) for i, level in enumerate(levels)}))


def _spellings(level: Any) -> list[str]:
    """Return a level with its accents composed, and not: `predict` reads both as one."""
    text = tidy(text_of(level))
    return list(dict.fromkeys([text, unicodedata.normalize("NFD", text)]))


def _as_number(level: Any) -> float:
    if level in TRUE_WORDS or level in FALSE_WORDS:
        return float(level in TRUE_WORDS)
    return float(pd.to_numeric(level, errors="coerce"))


def _labelled(choose: Callable[[list[str]], str], labels: Sequence[Any], ordered: bool) -> Value:
    """Return the value that `choose` picks from the labels' literals."""
    labels = [as_label(label) for label in labels]
    is_text = any(isinstance(label, str) for label in labels)
    literals = [Value.of(text_of(x)).sql if is_text else sql.number(float(x)) for x in labels]
    found = choose(literals)
    order = tuple(labels) if ordered else None
    return Value("text", found, order) if is_text else Value("number", sql.double(found), order)


@dataclass(frozen=True)
class Translator:
    """`booleans` are the columns of True and False, which PostgreSQL won't cast to a double."""

    evaluator: Evaluator
    booleans: frozenset[str]

    def is_constant(self, node: Node) -> bool:
        is_statistic = node.calls(*LEARNERS) and LEARNERS[node.value].apply is None
        if is_statistic or (node.kind == "foreign" and node.text in self.evaluator.learnt):
            return True
        return node.kind != "column" and all(map(self.is_constant, node.children))

    def constant(self, node: Node) -> Any:
        if not self.is_constant(node):
            raise FormulaError(f"its argument {node.text} varies by row")
        return self.evaluator.value(node, Columns({}, pd.RangeIndex(0)))

    def _is_one_of(self, node: Node, values: Container[float]) -> bool:
        return self.is_constant(node) and self.constant(node) in values

    def value(self, node: Node) -> Value:
        if self.is_constant(node):
            return Value.of(self.constant(node))
        if node.kind == "column":
            return self._column(node.value)
        if node.kind == "foreign":
            raise FormulaError(f"{node.text} is computed by Python")
        value = self._call(node)
        if len(value.sql) > MAX_LENGTH:
            raise FormulaError(f"it would take over {MAX_LENGTH:,} characters")
        return value

    def number(self, node: Node) -> str:
        return self.value(node).number

    def _column(self, name: str) -> Value:
        known = self.evaluator.inputs.get(name)
        column = sql.name(name)
        if name in ("(offset)", "(exposure)"):
            raise FormulaError("it was given as values, and so has no column")
        if known and known.kind == "dates":
            raise FormulaError(f"{name!r} holds dates, which each database counts in its own way")
        order = known.order if known else None
        if known and known.kind == "labels":
            return Value("text", f"TRIM(CAST({column} AS TEXT))", order)
        if name in self.booleans:
            return Value("truth", f"(CAST({column} AS INTEGER) <> 0)")
        return Value("number", sql.double(column), order)

    def _call(self, node: Node) -> Value:
        function = node.value
        if function in WRAPPERS:
            return self.value(node.args[0])
        if function in RELATIONS:
            return self._comparison(function, *node.args)
        if function in LEARNERS:
            return self._learnt(node, self.value(node.args[0]), self.evaluator.learnt[node.text])
        if function == "^" and self._is_one_of(node.args[1], range(100)):  # defined for any base
            return Value("number", f"POWER({', '.join(map(self.number, node.args))})")
        if function in sql.FUNCTIONS:
            return Value("number", sql.FUNCTIONS[function](*map(self.number, node.args)))
        if function not in METHODS:
            raise FormulaError(f"it computes with {node.text}, which is not one column")
        return METHODS[function](self, *node.args, **dict(node.options))

    def _comparison(self, symbol: str, left: Node, right: Node) -> Value:
        a, b = self.value(left), self.value(right)
        has_text = "text" in (a.kind, b.kind)
        if symbol in ORDERINGS:
            order = a.order or b.order
            if order and (has_text or list(order) != sorted(order)):
                first, second = self._place(left, order), self._place(right, order)
                return Value("truth", f"({first} {symbol} {second})")
            return Value("truth", f"({a.number} {symbol} {b.number})")
        if not has_text:
            same = f"({a.number} = {b.number})"
        elif self.is_constant(left) or self.is_constant(right):
            column, constant = (b, left) if self.is_constant(left) else (a, right)
            same = column.among([self.constant(constant)]).sql
        else:
            same = f"({a.text} = {b.text})"
        return Value("truth", same if symbol == "==" else f"(NOT {same})")

    def _place(self, node: Node, order: tuple[Label, ...]) -> str:
        if self.is_constant(node):
            return str(order.index(level_of(self.constant(node), order)) + 1)
        return self.value(node).places(order)

    def _learnt(self, node: Node, x: Value, state: Any) -> Value:
        if node.calls("scale", "center", "standardize"):
            centre = sql.number(state["centre"])
            unit = sql.number(state["unit"])
            return Value("number", f"(({x.number} - {centre}) / {unit})")
        if node.calls("as.numeric", "as.integer"):
            number = x.number if state is None else x.places(state)
            return Value("number", sql.truncated(number) if node.calls("as.integer") else number)
        if node.calls("cut"):
            return _cut(x.number, state)
        raise FormulaError(f"it computes with the basis {node.text}")

    def combination(self, node: Node, weights: Array) -> str:
        """Return the weighted sum of a basis's columns."""
        while node.calls(*WRAPPERS):
            node = node.args[0]
        if node.calls("cbind"):
            return _weighted(weights, list(map(self.number, node.args)))
        if not node.calls("poly", *pieces.SPLINES):
            if node.kind == "foreign":
                raise FormulaError(f"{node.text} is computed by Python")
            raise FormulaError("it computes with a basis")
        x = self.number(node.args[0])
        state = self.evaluator.learnt[node.text]
        if not node.calls("poly"):
            return _spline(node.value, state, weights, x)
        if "degree" in state:
            return sql.horner([0, *weights], x)
        centred = f"({x} - {sql.number(state['centre'])})"
        scales, roots = zip(*pieces.orthogonal_roots(state), strict=True)
        factors = ([f"({centred} - {sql.number(root)})" for root in own] for own in roots)
        products = [sql.joined("*", own) for own in factors]
        return _weighted(weights * np.array(scales), products)

    # The functions below take the formula's own arguments, under their own names.

    def log(self, x: Node, base: Node | None = None) -> Value:
        if base and self._is_one_of(base, [10]):
            return Value("number", sql.FUNCTIONS["log10"](self.number(x)))
        natural = sql.log(self.number(x))
        return Value("number", sql.divide(natural, sql.log(self.number(base))) if base else natural)

    def round(self, x: Node, digits: Node | None = None) -> Value:
        if self.evaluator.earlier or digits is None:
            return self.numpy_round(x, digits)
        scale = 10.0 ** math.floor(self.constant(digits) + 0.5)
        return Value("number", sql.rounded(self.number(x), scale))

    def numpy_round(self, x: Node, decimals: Node | None = None) -> Value:
        scale = sql.number(10.0 ** int(self.constant(decimals)) if decimals else 1)
        return Value("number", f"({sql.half_to_even(f'({self.number(x)} * {scale})')} / {scale})")

    def extreme(self, symbol: str, values: Sequence[Node], na_rm: Node | None) -> Value:
        """SQLite has no LEAST, and in the others it skips NULL."""

        def pick(a: str, b: str) -> str:
            rest = f"COALESCE({a}, {b})" if na_rm and self.constant(na_rm) else None
            return sql.case([(f"{a} {symbol}= {b}", a), (f"{b} {symbol} {a}", b)], rest)

        return Value("number", sql.double(reduce(pick, map(self.number, values))))

    def clip(self, x: Node, low: Node, high: Node) -> Value:
        at_least = Node("call", "pmax", x.text, (x, low))
        return self.extreme("<", [at_least, high], None)

    def ifelse(self, test: Node, yes: Node, no: Node) -> Value:
        return _either(self.value(test), self.value(yes), self.value(no))

    def is_na(self, x: Node) -> Value:
        return Value("truth", f"({self.value(x).sql} IS NULL)")

    def fillna(self, x: Node, value: Node) -> Value:
        return _either(self.is_na(x), self.value(value), self.value(x))

    def logic(self, operator: str, *sides: Node) -> Value:
        truths = [self.value(side).truth for side in sides]
        return Value("truth", sql.joined(operator, truths) if truths[1:] else f"(NOT {truths[0]})")

    def factor(
        self,
        x: Node,
        levels: Node | None = None,
        labels: Node | None = None,
        ordered: Node | None = None,
    ) -> Value:
        value = self.value(x)
        if levels is None:
            return value
        known = [level for level in combine(self.constant(levels)) if level == level]

        def choose(literals: list[str]) -> str:
            return value.by_level(dict(zip(known, literals, strict=True)))

        is_ordered = bool(value.order or (ordered and self.constant(ordered)))
        names = combine(self.constant(labels)) if labels else known
        if labels is None and all(isinstance(level, bool) for level in known):
            return replace(value, sql=sql.only_if(value.among(known).sql, value.sql))
        return _labelled(choose, names, is_ordered)

    def coded(self, data: Node, *_: Node, levels: Node | None = None, **__: Node) -> Value:
        return self.factor(data, levels)

    def interaction(self, *parts: Node, sep: Node | None = None, drop: Node | None = None) -> Value:
        """Each part is `factor(x, levels)`."""
        texts = []
        for part in parts:
            levels = combine(self.constant(part.args[1]))
            texts.append(self.value(part.args[0]).by_level({x: sql.text(str(x)) for x in levels}))
        between = sql.text(self.constant(sep) if sep else ".")
        return Value("text", "(" + f" || {between} || ".join(texts) + ")")


METHODS: dict[str, Callable[..., Value]] = {
    "log": Translator.log,
    "round": Translator.round,
    "np.round": Translator.numpy_round,
    "pmin": lambda self, *values, na_rm=None: self.extreme("<", values, na_rm),
    "pmax": lambda self, *values, na_rm=None: self.extreme(">", values, na_rm),
    "clip": Translator.clip,
    "ifelse": Translator.ifelse,
    "is.na": Translator.is_na,
    "notna": lambda self, x: Value("truth", f"(NOT {self.is_na(x).sql})"),
    "fillna": Translator.fillna,
    "&": lambda self, a, b: self.logic("AND", a, b),
    "|": lambda self, a, b: self.logic("OR", a, b),
    "!": lambda self, x: self.logic("NOT", x),
    "%in%": lambda self, x, values: self.value(x).among(combine(self.constant(values))),
    "as.logical": lambda self, x: Value("truth", self.value(x).truth),
    "as.character": lambda self, x: Value("text", self.value(x).text),
    "factor": Translator.factor,
    "relevel": lambda self, x, ref: self.value(x),
    "C": Translator.coded,
    "interaction": Translator.interaction,
}


def _either(test: Value, yes: Value, no: Value) -> Value:
    kinds = {value.kind for value in (yes, no) if value.sql != sql.number(math.nan)}
    kind = "text" if "text" in kinds else "truth" if kinds == {"truth"} else "number"
    branches = [(test.truth, getattr(yes, kind)), (f"NOT {test.truth}", getattr(no, kind))]
    return Value(kind, sql.double(sql.case(branches)) if kind == "number" else sql.case(branches))


def _weighted(weights: Array, columns: Sequence[str]) -> str:
    return sql.total([f"({sql.number(w)} * {x})" for w, x in zip(weights, columns, strict=True)])


def _cut(x: str, state: State) -> Value:
    first, *ends = map(sql.number, state["breaks"])
    right = state["right"]
    closed = state["closed"]
    symbols = ["<=" if right else "<"] * (len(ends) - 1) + ["<=" if right or closed else "<"]
    below = f"{x} {'<=' if right and not closed else '<'} {first}", "NULL"

    def choose(literals: list[str]) -> str:
        tests = (f"{x} {symbol} {end}" for symbol, end in zip(symbols, ends, strict=True))
        return sql.case([below, *zip(tests, literals, strict=True)])

    return _labelled(choose, state["labels"] or range(1, len(ends) + 1), ordered=True)


def _spline(function: str, state: State, weights: Array, x: str) -> str:
    if state.get("degree", 3) > pieces.MAX_DEGREE:
        raise FormulaError(f"its degree is over {pieces.MAX_DEGREE}")
    found = pieces.pieces_of(function, state, weights)
    if pieces.is_periodic(state):
        low, high = map(sql.number, (found[0].origin, found[-1].origin))
        x = f"({low} + {sql.modulo(f'({x} - {low})', f'({high} - {low})')})"
    tests = [f"{x} < {sql.number(found[0].origin)}"]
    tests += [f"{x} <= {sql.number(piece.end)}" for piece in found[1:]]
    return sql.case(zip(tests, (_polynomial(piece, x) for piece in found), strict=True))


def _polynomial(piece: pieces.Piece, x: str) -> str:
    if not piece.coefficients.size:
        return "NULL"
    coefficients = np.trim_zeros(piece.coefficients, "b").tolist() or [0]
    return sql.horner(coefficients, f"({x} - {sql.number(piece.origin)})")
