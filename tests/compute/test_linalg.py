"""Factorisations, subspaces and products, against numpy's plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from glmlogit.compute import products
from glmlogit.compute.linalg import Cholesky, Subspace, independent_columns, null_basis, row_basis


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize("levels", [0, 5, 150])
def test_cholesky_solves_with_and_without_a_diagonal_block(levels):
    indicators = np.arange(600)[:, None] % (levels + 1) == np.arange(levels)
    X = np.c_[normal(600, 2), indicators, normal(600, 3)]
    matrix = X.T @ X
    factor = Cholesky(matrix)
    b = normal(len(matrix), 2)
    assert bool(factor.block) == (levels == 150)
    assert_allclose(factor.solve(b), np.linalg.solve(matrix, b), atol=1e-12)
    assert_allclose(factor.inverse(), np.linalg.inv(matrix), atol=1e-12)
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_the_weakest_pivot_is_the_unexplained_share_of_a_column():
    assert Cholesky(np.array([[4, 1.2], [1.2, 1]])).weakest == pytest.approx(1 - 0.6**2)
    singular = Cholesky(np.ones((2, 2)))
    assert singular.weakest == 0
    assert singular.solve(np.ones(2)).sum() == pytest.approx(1)


def test_later_columns_are_the_dependent_ones():
    a, b, c = normal(3, 20)
    X = np.c_[a, 0 * a, b, a - b, c, 2 * c]
    gram = X.T @ X
    keep = independent_columns(gram, 1e-10 * gram.diagonal())
    assert keep.tolist() == [True, False, True, False, True, False]
    null = null_basis(gram, keep)
    assert np.linalg.matrix_rank(null) == 3
    assert_allclose(X @ null, 0, atol=1e-12)


def test_a_row_basis_ignores_the_units_of_columns():
    rows = np.array([[1, 1e-14, 0], [1, 2e-14, 0], [2, 3e-14, 0]])
    assert len(row_basis(rows)) == 2


def test_a_subspace_meets_its_constraints_and_follows_the_chain_rule():
    rows = normal(2, 5)
    values = np.array([1.0, -2.0])
    subspace = Subspace.where(rows, values, np.array([1, 10, 0.1, 1, 5]))
    assert_allclose(rows @ subspace.point(normal(3)), values)
    jacobian = subspace.direction(np.eye(3))
    matrix = np.cov(normal(5, 9))
    assert_allclose(subspace.gradient(matrix[0]), jacobian.T @ matrix[0])
    assert_allclose(subspace.information(matrix), jacobian.T @ matrix @ jacobian)
    assert_allclose(subspace.covariance(matrix[:3, :3]), jacobian @ matrix[:3, :3] @ jacobian.T)


@pytest.mark.parametrize(("width", "rows"), [(3, 10), (10, 30_001), (40, 5_003)])
def test_every_route_to_a_product_gives_the_plain_one(width, rows):
    columns = normal(width, rows)
    for w in normal(rows), normal(rows) ** 2:
        assert_allclose(products.weighted_gram(columns, w), columns * w @ columns.T, atol=1e-8)
        assert_allclose(products.cross_products(w, columns), columns @ w, atol=1e-8)
    matrix = np.cov(normal(width, 50))
    forms = (matrix @ columns * columns).sum(axis=0)
    assert_allclose(products.quadratic_forms(matrix, columns), forms)
    assert_allclose(products.combinations(matrix[:3], columns), matrix[:3] @ columns, atol=1e-12)
