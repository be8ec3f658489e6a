"""A fit written out in full, so that a reader can compute its predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyfromroots

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Label
from glmlogit.errors import GlmError, check_count, having
from glmlogit.export import linear, pieces
from glmlogit.formula.bases import State
from glmlogit.formula.coding import Variable
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.syntax import RELATIONS, Node
from glmlogit.formula.terms import label
from glmlogit.frame.groups import name_of
from glmlogit.inference.checks.separation import remedy
from glmlogit.model import Model

LINKS = {
    "logit": "logit({})",
    "probit": "probit({})",
    "cloglog": "log(−log(1 − {}))",
    "cauchit": "tan(π({} − 1/2))",
    "log": "log({})",
    "identity": "{}",
    "sqrt": "sqrt({})",
    "inverse": "1/{}",
    "1/mu^2": "1/{}^2",
}
MORE_DIGITS = 4  # for a position whose spread is not known
LARGE_CONSTANT = 100  # in the unit of η; terms that cancel a larger one need more digits
Summand = tuple[float | None, str]  # a coefficient, if there is one, and what it multiplies


def equation(model: Model, digits: int) -> str:
    check_count("digits", digits, 1)
    if model.estimate.limit:
        raise GlmError(
            "A separated fit has infinite coefficients, and so no equation. For finite "
            f"ones, {remedy(model)}."
        )
    writer = _Writer(model, min(digits + _digits_lost(model), 17))
    blocks = [*writer.equations(), *writer.curves, "\n".join(writer.notes())]
    return "\n\n".join(filter(None, blocks))


def _digits_lost(model: Model) -> int:
    """Return the digits that cancel in η. In a cubic of the year, each term is about 10⁵."""
    coding = model.recipe.coding
    betas, cutpoints = linear.by_predictor(model, model.estimate.theta)
    terms = [term for beta in betas for term in linear.terms_of(coding, beta)]
    constants = [
        t.coefficients for t in terms if all(coding.variables[v].levels for v in t.variables)
    ]
    largest = max(abs(values).max(initial=0) for values in (cutpoints, *constants))
    return math.ceil(math.log10(max(largest / (LARGE_CONSTANT * model.family.unit), 1)))


@dataclass
class _Writer:
    """`curves` gathers the definitions of f1, f2, … as the equations come to use them."""

    model: Model
    digits: int
    curves: list[str] = field(default_factory=list)
    has_conditions: bool = False

    def number(self, value: float) -> str:
        return f"{value + 0.0:.{self.digits}g}".replace("-", "−")

    def position(self, value: float, spread: float = 0.0) -> str:
        """Return a knot or a centre, whose error matters beside the data's spread, not its size."""
        more = math.ceil(math.log10(max(abs(value) / spread, 1))) if spread else MORE_DIGITS
        return f"{value + 0.0:.{min(max(self.digits, 6) + more, 15)}g}".replace("-", "−")

    def total(self, summands: Sequence[Summand], between: str = " ") -> str:
        parts = []
        for coefficient, what in summands:
            size = [] if coefficient is None else [self.number(abs(coefficient))]
            if coefficient != 0:
                sign = "−" if coefficient and coefficient < 0 else "+"
                parts.append(f"{sign} {' × '.join(filter(None, [*size, what]))}")
        text = between.join(parts) or "0"
        return "−" + text[2:] if text.startswith("−") else text.removeprefix("+ ")

    def equations(self) -> Iterator[str]:
        model = self.model
        name = model.outcome_name
        outcome = model.recipe.outcome
        link = LINKS[model.family.link_name]
        betas, cutpoints = linear.by_predictor(model, model.estimate.theta)
        if len(cutpoints):
            yield "\n".join(
                link.format(f"P({name} ≤ {level})") + f" = {self.number(cut)} − η"
                for level, cut in zip(outcome.classes, cutpoints, strict=False)
            )
            sides = ["η"]
        elif outcome.several_classes:
            compared = model.likelihood.compared_classes
            reference = next(x for k, x in enumerate(outcome.classes) if k not in compared)
            sides = [
                f"log(P({name} = {outcome.classes[k]}) / P({name} = {reference}))" for k in compared
            ]
        elif not (model.family.predicts_probability or model.recipe.spec.roles.strata):
            sides = [link.format(f"E({name})")]
        elif outcome.has_labels:
            event = _condition(model.recipe.spec.formula.outcome, outcome.classes[1])
            sides = [link.format(f"P({event})")]
        else:
            sides = [link.format(f"P({name} in one trial)")]
        for side, beta in zip(sides, betas, strict=False):
            yield f"{side} =\n    " + self.total(list(self.summands(beta)), "\n  ")

    def summands(self, beta: Array) -> Iterator[Summand]:
        recipe = self.model.recipe
        formula = recipe.spec.formula
        for term in linear.terms_of(recipe.coding, beta):
            pairs = [(formula.variables[v], recipe.coding.variables[v]) for v in term.variables]
            is_curve = bool(pairs) and pairs[-1][0].calls("poly", *pieces.SPLINES)
            plain = pairs[:-1] if is_curve else pairs
            for index in np.ndindex(term.coefficients.shape[: len(plain)]):
                values = term.coefficients[index]
                if not values.any():
                    continue
                factors = [self.column(*pair, i) for pair, i in zip(plain, index, strict=True)]
                if is_curve:
                    yield None, " × ".join([*factors, self.curve(pairs[-1][0], values)])
                else:
                    yield float(values), " × ".join(factors)
        for node in recipe.spec.offsets:
            yield None, node.args[0].text if node.calls("offset") else node.text
        groups = [*map(name_of, formula.absorbed), *recipe.spec.roles.strata]
        yield from ((None, f"the effect of {name}") for name in groups)
        yield from ((None, f"the random effects {term.text}") for term in formula.random)

    def column(self, node: Node, variable: Variable, place: int) -> str:
        if variable.levels:
            self.has_conditions = True
            return f"[{_condition(node, variable.levels[place])}]"
        if node.calls("poly", *pieces.SPLINES):
            return self.curve(node, np.eye(variable.size(False))[place])
        if variable.width:
            return node.args[place].text if node.calls("cbind") else f"{node.text}[{place + 1}]"
        return f"({node.args[0].text})" if node.calls("I", "{") else variable.name

    def curve(self, node: Node, weights: Array) -> str:
        """Define a function of the basis's argument, and return its name."""
        inner = node.args[0]
        x = _bracketed(inner)
        name = f"f{len(self.curves) + 1}({inner.text})"
        state = self.model.recipe.spec.evaluator.learnt[node.text]
        if node.calls("poly"):
            self.curves.append(f"{name} = {self.polynomial(x, *_powers(state, weights))}")
            return name
        found = pieces.pieces_of(node.value, state, weights)
        spread = found[-1].origin - found[0].origin
        knots = [self.position(knot, spread) for knot in pieces.knots_of(state)]
        ranges = [f"< {knots[0]}", *(f"≤ {knot}" for knot in knots[1:]), f"> {knots[-1]}"]
        lines = [f"{name}, with knots at {', '.join(knots)}, is the first of these that applies:"]
        for where, piece in zip(ranges, found, strict=True):
            if pieces.is_periodic(state) and (piece is found[0] or piece is found[-1]):
                value = f"its value a whole number of periods away, from {knots[0]} to {knots[-1]}"
            elif piece.coefficients.size:
                value = self.polynomial(x, piece.origin, piece.coefficients, spread)
            else:
                value = "no value"
            lines.append(f"  if {x} {where}: {value}")
        self.curves.append("\n".join(lines))
        return name

    def shifted(self, x: str, origin: float, spread: float) -> str:
        sign = "−" if origin > 0 else "+"
        return f"({x} {sign} {self.position(abs(origin), spread)})" if origin else x

    def polynomial(self, x: str, origin: float, coefficients: Array, spread: float = 0.0) -> str:
        x = self.shifted(x, origin, spread)
        powers = ["", x, *(f"{x}^{k}" for k in range(2, len(coefficients)))]
        return self.total(list(zip(coefficients.tolist(), powers, strict=False)))

    def notes(self) -> Iterator[str]:
        recipe = self.model.recipe
        learnt = recipe.spec.evaluator.learnt
        nodes = {n.text: n for node in recipe.spec.predictors for n in node.walk()}
        for text, node in nodes.items():
            if node.calls(*LEARNERS) and (meaning := self.meaning(node, learnt.get(text))):
                yield f"{text} {meaning}."
        if self.has_conditions:
            yield "[condition] is 1 where the condition holds, and otherwise 0."
        if self.model.aliased.any():
            yield "Aliased columns are left out, so this holds only for rows like the fitted ones."

    def meaning(self, node: Node, state: Any) -> str | None:
        """Return what a call learnt from the fitted rows."""
        if node.calls("scale", "center", "standardize"):
            centred = self.shifted(_bracketed(node.args[0]), state["centre"], state["unit"])
            return f"is {centred} / {self.number(state['unit'])}"
        if node.calls("cut"):
            side = "upper" if state["right"] else "lower"
            breaks = ", ".join(map(self.position, state["breaks"]))
            return f"has the breaks {breaks}; an interval includes its {side} end"
        if node.calls("as.numeric", "as.integer") and state:
            return "is " + ", ".join(f"{i + 1} for {level}" for i, level in enumerate(state))
        if LEARNERS[node.value].apply is None and not node.calls("levels") and state is not None:
            return "is " + ", ".join(map(self.position, np.atleast_1d(state)))
        return None


def _powers(state: State, weights: Array) -> tuple[float, Array]:
    """Return an origin, and the coefficients of the powers of x less that origin."""
    if "degree" in state:
        return 0.0, np.r_[0.0, weights]
    coefficients = np.zeros(len(weights) + 1)
    for weight, (scale, roots) in zip(weights, pieces.orthogonal_roots(state), strict=True):
        coefficients[: len(roots) + 1] += weight * scale * polyfromroots(roots)
    return state["centre"], coefficients


def _bracketed(node: Node) -> str:
    return node.text if node.kind == "column" else f"({node.text})"


def _condition(node: Node, level: Label) -> str:
    """Return "g = a", without the calls that only say how the factor is coded."""
    while node.calls("I", "C", "relevel") or (node.calls("factor") and not node.children[1:]):
        node = node.args[0]
    if level is True and node.calls(*RELATIONS, "%in%", "&", "|", "is.na"):
        return node.text
    return having(label(node), level)
