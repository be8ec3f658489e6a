"""Linear hypotheses as constraints on θ, and their Wald statistic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.linalg import helmert, null_space

from glmlogit.compute.linalg import Array, row_basis
from glmlogit.errors import FormulaError, GlmError, listing, suggestion
from glmlogit.formula.coding import Product, Variable
from glmlogit.formula.syntax import Node, Parser
from glmlogit.formula.terms import parse
from glmlogit.inference import wald
from glmlogit.inference.covariance import covariance
from glmlogit.model import Model, flat_names


@dataclass(frozen=True)
class TestResult:
    """A chi-square `statistic` on `df` degrees of freedom, and its `p_value`.

    With robust errors the statistic is F, on `df` and `df_denominator`. A Wald test of one
    equation also has the `estimate` of its left side minus its right, with its `std_error`.
    """

    __test__ = False  # not a test case, whatever its name suggests to pytest

    statistic: float
    df: int
    p_value: float
    estimate: float | None = None
    std_error: float | None = None
    df_denominator: float | None = None

    @classmethod
    def chi_square(cls, statistic: float, df: int) -> "TestResult":
        return cls(float(statistic), df, float(special.chdtrc(df, statistic)) if df > 0 else np.nan)

    @classmethod
    def wald(cls, statistic: float, df: int, denominator: float) -> "TestResult":
        """Refer Wald's statistic to F, or to chi-square if the denominator's df are infinite."""
        if denominator == np.inf:
            return cls.chi_square(statistic, df)
        f = float(statistic / df)
        return cls(f, df, float(special.fdtrc(df, denominator, f)), df_denominator=denominator)

    def __repr__(self) -> str:
        if self.df_denominator is not None:
            dfs = f"{self.df} and {round(self.df_denominator, 1):.10g}"
            return f"F {self.statistic:.4g} on {dfs} df, p = {self.p_value:.3g}"
        return f"chi-square {self.statistic:.4g} on {self.df} df, p = {self.p_value:.3g}"


def without_terms(model: Model, terms: Sequence[int]) -> Array:
    """Return the constraints on θ that give the model without these terms' columns."""
    dropped = np.flatnonzero(np.isin(model.recipe.coding.term_of_column, terms))
    return _constraints(
        model, 1.0 * (dropped[:, None] == np.arange(len(model.recipe.coding.names)))
    )


def _constraints(model: Model, hypothesis: Array) -> Array:
    """Return what the data can test of a hypothesis on the model's columns, as rows on θ."""
    design = model.design
    if design.null is not None and len(design.aliased) and len(hypothesis):
        # An aliased column can stand in for a dropped one, which leaves less to test.
        null = design.null.toarray()
        loose = np.where(
            abs(hypothesis @ null) > 1e-9 * (abs(hypothesis) @ abs(null)), hypothesis @ null, 0
        )
        tied = loose.any(axis=1)
        scale = abs(loose[tied]).max(axis=1, keepdims=True, initial=0)
        scaled = loose[tied] / scale
        scaled = scaled[:, scaled.any(axis=0)]
        testable = (
            null_space((scaled / abs(scaled).max(axis=0, initial=0)).T, rcond=1e-9).T
            if tied.any()
            else scaled
        )
        hypothesis = np.vstack([hypothesis[~tied], testable @ (hypothesis[tied] / scale)])
    return model.likelihood.lift(
        hypothesis if design.to_model is None else hypothesis @ design.to_model
    )


def type_three(model: Model, term: int) -> Array:
    """Return the constraints that remove a term's effect, averaged evenly over other factors."""
    coding = model.recipe.coding

    def numbers(product: Product) -> set[int]:
        return {v for v, _ in product if not coding.variables[v].levels}

    def block(tested: Product, product: Product) -> Array:
        own, other = dict(tested), dict(product)
        matrix: Array = np.ones((1, 1))
        for v in sorted(own | other):
            matrix = np.kron(_projection(coding.variables[v], own.get(v), other.get(v)), matrix)
        return matrix

    def rows(tested: Product) -> Array:
        return np.hstack(
            [
                block(tested, product)
                if numbers(product) == numbers(tested)
                else np.zeros((coding.size(tested), coding.size(product)))
                for _, product in coding.products
            ]
        )

    hypothesis = np.vstack([rows(product) for number, product in coding.products if number == term])
    hypothesis[abs(hypothesis) < 1e-14] = 0
    return _constraints(model, hypothesis)


def _projection(x: Variable, tested: bool | None, coded: bool | None) -> Array:
    """Map a variable's coefficients to the tested contrasts. None: the product lacks it."""
    size = x.size(False)
    if not x.levels:
        return np.eye(size)
    if coded and x.is_treatment:
        effects = np.delete(np.eye(size), x.levels.index(x.reference), axis=1)
    else:
        effects = (
            x.contrast_matrix() if coded else np.ones((size, 1)) if coded is None else np.eye(size)
        )
    if tested is None:
        return effects.mean(axis=0, keepdims=True)
    return helmert(size) @ effects if tested else effects


def wald_statistic(model: Model, rows: Array, values: Array | float = 0.0) -> float:
    """Return the statistic, or NaN where the covariance can't support it."""
    if not len(rows):
        return 0.0
    if model.estimate.limit and not model.estimate.limit.leaves_finite(rows):
        return np.nan
    if wald.lacks_error(model, rows).any():
        return np.nan
    # Constraints that are nearly parallel would square their ill-conditioning.
    extent = model.likelihood.extent
    q, r = np.linalg.qr((rows / extent).T)
    values, rows = np.linalg.solve(r.T, np.broadcast_to(values, len(rows))), q.T * extent
    variance = rows @ covariance(model) @ rows.T
    scale = np.sqrt(variance.diagonal())
    if not (scale > 0).all():
        return np.nan
    spectrum, axes = np.linalg.eigh(variance / np.outer(scale, scale))
    if model.options.robust and spectrum[0] < 1e-11 * spectrum[-1]:
        return np.nan
    return float((((rows @ model.estimate.theta - values) / scale @ axes) ** 2 / spectrum).sum())


UNTESTABLE = (
    "A Wald test needs finite estimates, and a covariance of full rank (more clusters than "
    "constraints). For an infinite estimate, use the likelihood-ratio test or method='firth'."
)


def wald_test(model: Model, hypothesis: str | Sequence[str]) -> TestResult:
    model.check_unpenalised("A Wald test")
    texts: list[Any] = (
        list(hypothesis) if isinstance(hypothesis, list | tuple | pd.Index) else [hypothesis]
    )
    if not texts or not all(isinstance(t, str) for t in texts):
        raise GlmError(
            "A hypothesis is a string such as 'a = b', a list of them, or a term's name."
        )
    terms = [_term(model, text) for text in texts]
    named = [term for term in terms if term is not None]
    equations = [_equation(model, t) for t, term in zip(texts, terms, strict=True) if term is None]
    rows = without_terms(model, named)
    system = np.vstack([np.c_[rows, np.zeros(len(rows))], *equations])
    kept = row_basis(system[:, :-1]) if equations else np.arange(len(rows))
    if not len(kept):
        raise GlmError("The hypothesis constrains no coefficient that the data identify.")
    if equations and len(row_basis(system)) > len(kept):
        raise GlmError("The hypotheses contradict each other.")
    rows = system[kept, :-1]
    statistic = wald_statistic(model, rows, system[kept, -1])
    if np.isnan(statistic) and not wald.lacks_error(model, rows).any():
        raise GlmError(UNTESTABLE)
    denominator = wald.joint_df(model, rows, rows[:0]) if model.options.robust else np.inf
    result = TestResult.wald(statistic, len(kept), denominator)
    if len(system) > 1:
        return result
    row, value = system[0, :-1], system[0, -1]
    error = wald.errors(model, row[None]).std_error.item()
    return replace(result, estimate=float(row @ model.estimate.theta - value), std_error=error)


def _term(model: Model, text: str) -> int | None:
    """Return the number of the term that the text names, however it is spaced or ordered."""
    names = model.recipe.coding.term_names
    if text.strip() in names:
        return names.index(text.strip())
    try:
        asked = parse(f"y ~ {text}")
    except GlmError:
        return None
    formula = model.recipe.spec.formula
    own = [{_spelling(formula.variables[v]) for v in term} for term in formula.terms]
    wanted = set(map(_spelling, asked.variables))
    plain = (
        len(asked.terms) == 1
        and asked.intercept
        and not re.search(r"[-+]", re.sub(r"\(.*\)|`.*`", "", text))
    )
    return own.index(wanted) if plain and wanted in own else None


def _spelling(variable: Node) -> str:
    return variable.text.replace(" ** ", "^")


def _equation(model: Model, text: str) -> Array:
    """Return a linear equation's row on θ, and then its right side."""
    names = {name: j for j, name in enumerate(flat_names(model))}
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"`({known})`|(?<![\w.`])(?![\d.]+(?![\w.:|]))({known})(?![\w.`\[])"
    parser = Parser(re.sub(pattern, lambda m: f" `#{names[m[1] or m[2]]}` ", text))
    try:
        sides = [parser.expression(), *([parser.expression()] if parser.accept("=") else [])]
        parser.finish()
    except FormulaError:
        raise GlmError(
            f"Can't read the hypothesis {text!r}. Write one equation, such as '2 * a + b = 0', or "
            f"a list of them. The coefficients are {listing(names, 8)}."
        ) from None
    form = np.subtract.reduce([_linear(side, names, text) for side in sides])
    if form[:-1][model.aliased].any():
        raise GlmError(
            f"The hypothesis {text!r} involves an aliased coefficient, which has no estimate."
        )
    return np.r_[sparse.csr_array(form[None, :-1]).dot(model.combinations)[0], -form[-1]]


def _linear(node: Node, names: dict[str, int], text: str) -> Array:
    """Return an expression's multiple of each coefficient, and then its constant."""
    form = np.zeros(len(names) + 1)
    if node.kind == "name":
        if not re.fullmatch(r"#[0-9]+", node.value) or int(node.value[1:]) >= len(names):
            raise GlmError(
                f"The fit has no coefficient {node.value!r}.{suggestion(node.value, names)}"
            )
        form[int(node.value[1:])] = 1
        return form
    if node.kind == "literal" and isinstance(node.value, float) and np.isfinite(node.value):
        return np.r_[form[:-1], node.value]
    if node.calls("(", "+", "-", "==", "*", "/"):
        a, b = [form, *(_linear(arg, names, text) for arg in node.args)][-2:]
        if node.calls("(", "+", "-", "=="):
            return a - b if node.calls("-", "==") else a + b
        if not b[:-1].any() and b[-1]:
            return a * b[-1] if node.calls("*") else a / b[-1]
        if node.calls("*") and not a[:-1].any():
            return a[-1] * b
    raise GlmError(
        f"The hypothesis {text!r} is not a linear equation in the coefficients, which are "
        f"{listing(names, 8)}."
    )
