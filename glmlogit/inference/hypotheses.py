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
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.degrees_of_freedom import DegreesOfFreedom
from glmlogit.inference.estimates import Estimates, estimates_of
from glmlogit.model import Model


@dataclass(frozen=True)
class TestResult:
    """A chi-square `statistic` on `df` degrees of freedom, and its `p_value`.

    With robust errors, or for a measured outcome, the statistic is F, on `df` and
    `df_denominator`. A Wald test of one equation also has the `estimate` of its left side minus
    its right, with its `std_error`.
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

    @property
    def row(self) -> list[float]:
        return [self.df, self.statistic, self.p_value]

    def __repr__(self) -> str:
        if self.df_denominator is not None:
            dfs = f"{self.df} and {round(self.df_denominator, 1):.10g}"
            return f"F {self.statistic:.4g} on {dfs} df, p = {self.p_value:.3g}"
        return f"chi-square {self.statistic:.4g} on {self.df} df, p = {self.p_value:.3g}"


def without_terms(model: Model, terms: Sequence[int]) -> Array:
    """Return the constraints on θ that give the model without these terms' columns."""
    dropped = np.isin(model.recipe.coding.term_of_column, terms)
    return _constraints(model, 1.0 * (np.flatnonzero(dropped)[:, None] == np.arange(len(dropped))))


def _constraints(model: Model, hypothesis: Array) -> Array:
    """Return what the data can test of a hypothesis on the model's columns, as rows on θ."""
    basis = model.basis
    if basis.null is not None and len(basis.aliased) and len(hypothesis):
        hypothesis = _estimable(hypothesis, basis.null.toarray())
    rows = hypothesis if basis.to_model is None else hypothesis @ basis.to_model
    return model.likelihood.expand_constraints(rows)


def _estimable(hypothesis: Array, null: Array) -> Array:
    """Return the combinations L of the hypothesis's rows with LN = 0, where XN = 0.

    An aliased column can stand in for a dropped one, which leaves less to test.
    """
    products = hypothesis @ null
    products[abs(products) <= 1e-9 * (abs(hypothesis) @ abs(null))] = 0
    tied = products.any(axis=1)
    if not tied.any():
        return hypothesis
    scale = abs(products[tied]).max(axis=1, keepdims=True)
    scaled = (products[tied] / scale)[:, products.any(axis=0)]
    combinations = null_space((scaled / abs(scaled).max(axis=0)).T, rcond=1e-9).T
    return np.vstack([hypothesis[~tied], combinations @ (hypothesis[tied] / scale)])


def type_three(model: Model, term: int) -> Array:
    """Return the constraints that remove a term's effect, averaged evenly over other factors.

    Each product of variables with the term's numeric ones adds a Kronecker product of
    `_projection`s, so the test is the same under any contrasts.
    """
    coding = model.recipe.coding

    def numbers(product: Product) -> set[int]:
        return {v for v, _ in product if not coding.variables[v].levels}

    def block(tested: Product, product: Product) -> Array:
        if numbers(product) != numbers(tested):
            return np.zeros((coding.size(tested), coding.size(product)))
        own, other = dict(tested), dict(product)
        matrix: Array = np.ones((1, 1))
        for v in sorted(own | other):
            matrix = np.kron(_projection(coding.variables[v], own.get(v), other.get(v)), matrix)
        return matrix

    def rows(tested: Product) -> Array:
        return np.hstack([block(tested, product) for _, product in coding.products])

    hypothesis = np.vstack([rows(product) for number, product in coding.products if number == term])
    hypothesis[abs(hypothesis) < 1e-14] = 0
    return _constraints(model, hypothesis)


def _projection(x: Variable, tested: bool | None, coded: bool | None) -> Array:
    """Return the matrix from a variable's coefficients to its tested contrasts, or to their mean.

    `tested` and `coded` tell whether the two products code it by contrasts; None if they lack it.
    """
    size = x.size(False)
    if not x.levels:
        return np.eye(size)
    if coded and x.is_treatment:
        effects = np.delete(np.eye(size), x.levels.index(x.reference), axis=1)
    elif coded:
        effects = x.contrast_matrix()
    else:
        effects = np.ones((size, 1)) if coded is None else np.eye(size)
    if tested is None:
        return effects.mean(axis=0, keepdims=True)
    return helmert(size) @ effects if tested else effects


UNTESTABLE = (
    "A Wald test needs finite estimates, and a covariance of full rank (more clusters than "
    "constraints). For an infinite estimate, use the likelihood-ratio test or method='firth'."
)


def wald_test(model: Model, hypothesis: str | Sequence[str]) -> TestResult:
    model.check_unpenalised("A Wald test")
    is_list = isinstance(hypothesis, list | tuple | pd.Index)
    texts: list[Any] = list(hypothesis) if is_list else [hypothesis]
    if not texts or not all(isinstance(t, str) for t in texts):
        raise GlmError(
            "A hypothesis is a string such as 'a = b', a list of them, or a term's name."
        )
    terms = [_term(model, text) for text in texts]
    named = [term for term in terms if term is not None]
    equations = [text for text, term in zip(texts, terms, strict=True) if term is None]
    estimates = estimates_of(model)
    is_quasi = model.recipe.outcome.has_events and not model.family.has_likelihood
    if is_quasi and kind_of(model).trusts_likelihood:  # documented as chi-square
        estimates = replace(estimates, df=DegreesOfFreedom())
    return _joint_test(estimates, equations, without_terms(model, named))


def _joint_test(estimates: Estimates, equations: Sequence[str], zeros: Array) -> TestResult:
    """Return Wald's test of linear equations in the coefficients, and of zeros @ θ = 0."""
    theta = estimates.theta
    parsed = [_equation(estimates, text) for text in equations]
    system = np.vstack([np.c_[zeros, np.zeros(len(zeros))], *parsed])
    rows = system[:, :-1]
    values = system[:, -1]
    kept = row_basis(rows) if equations else np.arange(len(rows))
    if not len(kept):
        raise GlmError("The hypothesis constrains no coefficient that the data identify.")
    if equations and len(row_basis(system)) > len(kept):
        raise GlmError("The hypotheses contradict each other.")
    statistic = estimates.wald_statistic(rows[kept], values[kept])
    if np.isnan(statistic) and not estimates.lacks_error(rows[kept]).any():
        raise GlmError(UNTESTABLE)
    result = TestResult.wald(statistic, len(kept), estimates.df.of_test(rows[kept], rows[:0]))
    if len(rows) > 1:
        return result
    error = estimates.errors(rows).std_error.item()
    return replace(result, estimate=(rows @ theta - values).item(), std_error=error)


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
    has_sum = re.search(r"[-+]", re.sub(r"\(.*\)|`.*`", "", text))  # outside calls and names
    plain = len(asked.terms) == 1 and asked.intercept and not has_sum
    return own.index(wanted) if plain and wanted in own else None


def _spelling(variable: Node) -> str:
    return variable.text.replace(" ** ", "^")


def _equation(estimates: Estimates, text: str) -> Array:
    """Return a linear equation's row on θ, and then its right side."""
    flat = (name if isinstance(name, str) else f"{name[0]}:{name[1]}" for name in estimates.names)
    names = {name: j for j, name in enumerate(flat)}
    # Names such as `g[T.b]:x` are not valid syntax, so each is first replaced by `#position`.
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
    if form[:-1][estimates.aliased].any():
        raise GlmError(
            f"The hypothesis {text!r} involves an aliased coefficient, which has no estimate."
        )
    return np.r_[sparse.csr_array(form[None, :-1]).dot(estimates.combinations)[0], -form[-1]]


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
