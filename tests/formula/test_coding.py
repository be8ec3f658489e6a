"""Which factors of an interaction drop their reference level."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmlogit as gl
from glmlogit.formula import terms
from glmlogit.formula.coding import Coding, Variable

FACTORS, NUMBERS = "abcde", "xz"
ROWS = pd.DataFrame({name: ["p", "q", "r"] for name in FACTORS} | dict.fromkeys(NUMBERS, 1.0))


def coding_of(side):
    formula = terms.parse(f"y ~ {side}")
    variables = tuple(
        Variable(node.text, None if node.text in NUMBERS else ("p", "q", "r"))
        for node in formula.variables
    )
    return formula, Coding(variables, formula.terms, formula.intercept)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.booleans(),
    st.lists(st.lists(st.sampled_from(FACTORS + NUMBERS), min_size=1, max_size=5), min_size=1),
)
def test_the_columns_are_those_of_formulaics_full_rank_coding(intercept, summands):
    formula, coding = coding_of(" + ".join([str(int(intercept)), *map(":".join, summands)]))
    matrix = formulaic.model_matrix(str(formula).partition("~")[2], ROWS, output="numpy")
    assert coding.names == list(matrix.model_spec.column_names)


def test_an_interaction_of_many_factors_has_one_column_for_each_cell():
    variables = tuple(Variable(f"b{i}", (False, True)) for i in range(12))
    assert len(set(Coding(variables, (tuple(range(12)),), True).names)) == 2**12


@pytest.mark.parametrize("count", [14, 40])
def test_too_many_cells_are_refused(count):
    rows = pd.DataFrame(np.random.default_rng(0).random((50, count + 1)) < 0.5).add_prefix("b")
    with pytest.raises(gl.DataError, match="the limit is 10,000"):
        gl.glm("b0 ~ " + ":".join(rows.columns[1:]), rows)
