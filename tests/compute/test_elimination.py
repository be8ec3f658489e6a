"""Elimination gives what dense linear algebra gives, by each of its routes."""

import numpy as np
import pytest

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.groupings import GroupDesign, Grouping, connected_sets, joined_columns

ROWS = 1500


def structure(name, rng):
    a = rng.permutation(np.arange(ROWS) % 400)
    b = rng.integers(200, size=ROWS)
    return {
        "one": [Grouping(a, 400)],
        "slopes": [Grouping(a // 4, 100, 3)],
        "small": [Grouping(a, 400), Grouping(b % 7, 7)],
        "crossed": [Grouping(a, 400), Grouping(b, 200)],
        "nested": [Grouping(a, 400), Grouping(a // 2, 200), Grouping(a // 10, 40)],
        "chain": [Grouping(a, 400), Grouping(a + b % 2, 401)],
        "three": [Grouping(a // 4, 100, 2), Grouping(b // 2, 100, 2), Grouping(b % 3, 3)],
    }[name]


@pytest.fixture(params=["one", "slopes", "small", "crossed", "nested", "chain", "three"])
def case(request):
    rng = np.random.default_rng(0)
    design = GroupDesign(structure(request.param, rng))
    if len(design.values) > len(design.groupings):
        design = design.with_values(rng.normal(size=design.values.shape))
    return design, design.dot(np.eye(design.size)), rng.uniform(0.2, 2, ROWS), rng


def test_projection_leaves_the_residuals_of_least_squares(case):
    design, Z, w, rng = case
    v = np.c_[rng.normal(size=(ROWS, 2)), Z @ rng.normal(size=design.size), np.zeros(ROWS)]
    want = v - Z @ np.linalg.pinv((Z.T * w) @ Z, 1e-11, hermitian=True) @ (Z.T * w) @ v
    for columns, residuals in (v, want), (v[:, 0], want[:, 0]):
        coefficients = Elimination(design, w).solve(design.tdot((columns.T * w).T))
        np.testing.assert_allclose(columns - design.dot(coefficients), residuals, atol=1e-6)


def test_with_a_ridge(case):
    design, Z, w, rng = case
    information = (Z.T * w) @ Z + np.eye(design.size)
    inverse = np.linalg.inv(information)
    elimination = Elimination(design, w, 1.0)
    b = rng.normal(size=design.size)
    np.testing.assert_allclose(elimination.solve(b), inverse @ b, atol=1e-8)
    assert elimination.log_determinant() == pytest.approx(np.linalg.slogdet(information)[1])
    want = inverse[design.columns[:, None], design.columns]
    np.testing.assert_allclose(elimination.inverse_at_rows(), want, atol=1e-12)


def test_connected_sets():
    groupings = [Grouping(np.array([0, 1, 1, 2, 3]), 4), Grouping(np.array([0, 0, 1, 1, 2]), 3, 2)]
    sets = connected_sets(groupings)
    assert sets.tolist() == [0, 0, 0, 1]
    assert joined_columns(sets, groupings).tolist() == [4, 2]
