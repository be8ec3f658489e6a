"""Deciding what each name in an expression means: a column, the vocabulary, or the caller's own."""

import copy
import functools
import inspect
import re
from collections.abc import Callable, Collection, Mapping, Set, ValuesView
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from glmlogit.errors import FormulaError, listing, suggestion
from glmlogit.formula.arithmetic import as_constant
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.syntax import Node, all_nodes, name_node, quote
from glmlogit.formula.vocabulary import ADVICE, CONSTANTS, FUNCTIONS, METHODS, SYNONYMS

IN_INDEX = " It is in the index: use reset_index() to make it a column."
_UNKNOWN = object()
_LIBRARIES: dict[str, ModuleType] = {"np": np, "pd": pd}
# An imported `log` or `scale` from one of these doesn't displace the vocabulary's.
_WELL_KNOWN = {"numpy", "scipy", "pandas", "formulaic", "patsy", "sklearn", "statistics"}
_LISTS = list, tuple, range, np.ndarray, np.generic, pd.Series, pd.Index, ExtensionArray


@dataclass
class Resolver:
    """Resolves a tree's names into columns, literals, the vocabulary's calls and "foreign" calls.

    A foreign call is one of the user's own functions, or of a library's.

    `namespace` holds the caller's variables. Unless `trusted`, only the vocabulary is allowed.
    `earlier` is set for a fit that was made with the functions of formats 1 and 2.
    """

    columns: Collection[str]
    namespace: Mapping[str, Any]
    trusted: bool = True
    in_index: Collection[str] = ()
    earlier: bool = False
    borrowed: dict[str, Any] = field(default_factory=dict)  # what was taken from the namespace

    def variable(self, node: Node) -> Node:
        """Resolve a whole variable, where a bare name can only be a column."""
        if node.kind == "name":
            if node.value not in self.columns:
                raise self.no_column(node.value)
            return Node("column", node.value, node.text)
        resolved = self._resolve(node)
        if not columns_of(resolved):
            names = [n.text for n in resolved.walk() if n.text in self.borrowed]
            hint = f" Add {listing(names)} to the data as a column." if names else ""
            raise FormulaError(f"{node.text} uses no column of the data.{hint}")
        return resolved

    def no_column(self, name: str) -> FormulaError:
        return FormulaError(f"The data has no column {name!r}.{self._hint(name)}")

    def _hint(self, name: str) -> str:
        """Return the likeliest reason why there is no such column."""
        if name in self.in_index:
            return IN_INDEX
        if len(self.columns) == 1 and any(mark in next(iter(self.columns)) for mark in ";,\t|"):
            return f" Its only column is {listing(self.columns)}: was it read with the wrong sep=?"
        if longer := [quote(c) for c in self.columns if _is_part_of(name, c)]:
            return f" A name with signs or spaces needs backticks: {listing(longer, quote=False)}."
        return suggestion(name, self.columns) or f" Its columns are {listing(self.columns, 8)}."

    def _resolve(self, node: Node) -> Node:
        if node.kind == "literal":
            return node
        if node.kind == "dot":
            raise FormulaError(
                "'.' stands for the other columns, and can't be used in a call. Transform them "
                "in the data first, or build the terms: ' + '.join(f'scale({c})' for c in columns)."
            )
        if node.kind == "name":
            return self._name(node)
        if node.calls("Q") and len(node.args) == 1 and node.args[0].kind == "literal":
            return replace(self.variable(name_node(str(node.args[0].value))), text=node.text)
        if node.calls("C") and node.args[1:] and f"contr.{node.args[1].text}" in CONSTANTS:
            factor, short, *rest = node.args  # R's C(g, sum)
            node = replace(node, args=(factor, name_node(f"contr.{short.text}"), *rest))
        args = tuple(map(self._resolve, node.args))
        options = tuple((name, self._resolve(value)) for name, value in node.options)
        node = replace(node, args=args, options=options)
        return self._call(node) if node.kind == "call" else self._member(node)

    def _name(self, node: Node) -> Node:
        name = node.value
        if name in self.columns:
            return replace(node, kind="column")
        shadowed = name in ("T", "F", "pi") and isinstance(self.namespace.get(name), int | float)
        if name in CONSTANTS and not shadowed:
            return replace(node, kind="literal", value=CONSTANTS[name])
        if member := self._of_column(node, "attribute"):
            return member
        value = self._look_up(name)
        if value is _UNKNOWN:
            raise self.no_column(name)
        self.borrowed[name] = frozen(value)
        return replace(node, kind="literal", value=self.borrowed[name])

    def _call(self, node: Node) -> Node:
        name = node.value
        known = SYNONYMS.get(name, name)
        if (known in FUNCTIONS or known in LEARNERS) and not _is_own(self.namespace.get(name)):
            node = _standard_call(node, known)
            return node if self.earlier else _with_fitted_positions(node)
        if member := self._of_column(node, "method"):
            return member
        function = self._look_up(name)
        if not callable(function):
            hint = f" {ADVICE[name]}" if name in ADVICE else suggestion(name, FUNCTIONS | LEARNERS)
            raise FormulaError(f"The formula calls {name!r}, which is not a known function.{hint}")
        self.borrowed[name] = function
        return self._foreign(node, function)

    def _of_column(self, node: Node, kind: str) -> Node | None:
        """Read `date.dt.year` or `x.clip(0, 1)` as a member of a column."""
        owner = node.value
        while "." in owner:
            owner = owner.rpartition(".")[0]
            if owner in self.columns:
                column = self.variable(name_node(owner))
                path = node.value.removeprefix(f"{owner}.")
                return self._member(replace(node, kind=kind, value=path, args=(column, *node.args)))
        return None

    def _member(self, node: Node) -> Node:
        if node.kind == "method" and node.value in METHODS and not node.options:
            return replace(node, kind="call", value=METHODS[node.value])
        return self._foreign(node, functools.partial(_member, node.value, node.kind == "method"))

    def _foreign(self, node: Node, function: Callable[..., Any]) -> Node:
        if not self.trusted:
            raise FormulaError(f"{node.text} is outside the vocabulary that a saved fit may use.")
        return replace(node, kind="foreign", value=function)

    def _look_up(self, name: str) -> Any:
        if name in self.namespace or not self.trusted:
            return self.namespace.get(name, _UNKNOWN)
        first, *path = name.split(".")
        start = self.namespace.get(first, _LIBRARIES.get(first, _UNKNOWN))
        return functools.reduce(lambda owner, part: getattr(owner, part, _UNKNOWN), path, start)


def _is_part_of(name: str, column: str) -> bool:
    """Return whether a formula would split the column's name, and find `name` among the pieces."""
    return quote(column) != column and name in re.split(r"[^\w.]+", column)


def frozen(value: Any) -> Any:
    """Return a copy of the caller's constant, so that the fit doesn't change when it does."""
    if isinstance(value, Set):
        return as_constant(sorted(value, key=str))
    if isinstance(value, ValuesView):
        return as_constant(list(value))
    if isinstance(value, _LISTS):
        return as_constant(value)
    return copy.copy(value) if isinstance(value, dict) else value


def _is_own(value: Any) -> bool:
    """Return whether this is a function that the caller wrote."""
    function = value.func if isinstance(value, functools.partial) else value
    function = inspect.unwrap(function) if callable(function) else None
    if not inspect.isfunction(function):
        return isinstance(value, functools.partial)
    return str(function.__module__).partition(".")[0] not in _WELL_KNOWN


def _standard_call(node: Node, function: str) -> Node:
    """Return a call of the vocabulary, with the arguments that its spelling in R implies."""
    options = {"start" if key == "from" else key.replace(".", "_"): n for key, n in node.options}
    if internal := options.keys() & {"exact", "write"}:  # these are for `earlier.py` alone
        raise FormulaError(f"Can't compute {node.text}: it has no argument {min(internal)!r}.")
    if node.calls("ordered", "as.ordered"):
        options["ordered"] = Node("literal", True, "TRUE")
    args = node.args
    if function == "ifelse":  # the missing rows are found from the arguments' positions
        named = [key for key in ("test", "yes", "no")[len(args) :] if key in options]
        args += tuple(map(options.pop, named))
    if function == "interaction":
        args = tuple(_call_on("factor", arg, _call_on("levels", arg)) for arg in args)
    call = replace(node, value=function, args=args, options=tuple(options.items()))
    if function == "factor" and ("labels" in options or node.calls("droplevels")):
        return _with_fitted_levels(call)
    return call


def _with_fitted_positions(call: Node) -> Node:
    """Return a call whose factors learn their levels, if it depends on the levels' positions."""
    if call.calls("as.numeric", "as.integer"):
        return replace(call, args=tuple(map(_with_fitted_levels, call.args)))
    return _with_fitted_levels(call) if "ordered" in dict(call.options) else call


def _with_fitted_levels(node: Node) -> Node:
    """Return `factor(x)` as `factor(x, levels=levels(x))`, and any other node as it is.

    Where the positions of levels matter, they must be those of all fitted rows, not those of the
    new rows or of one part of the data.
    """
    if node.calls("(", "I", "relevel", "C") and node.args:
        return replace(node, args=(_with_fitted_levels(node.args[0]), *node.args[1:]))
    if node.calls("interaction") and any(k == "drop" and n.value for k, n in node.options):
        node = _call_on("factor", node)
    if node.calls("factor") and len(node.args) == 1 and "levels" not in dict(node.options):
        return replace(node, options=(*node.options, ("levels", _call_on("levels", node.args[0]))))
    return node


def _call_on(function: str, *args: Node) -> Node:
    return Node("call", function, f"{function}({', '.join(arg.text for arg in args)})", args)


def _member(path: str, called: bool, owner: Any, /, *args: Any, **options: Any) -> Any:
    member = functools.reduce(getattr, path.split("."), owner)
    return member(*args, **options) if called else member


def columns_of(*nodes: Node) -> list[str]:
    """Return the columns that resolved trees read."""
    return list(dict.fromkeys(node.value for node in all_nodes(nodes) if node.kind == "column"))
