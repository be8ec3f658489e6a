"""The rank of the indicators of several factors: how many effects they really have.

Two factors are a graph, with levels as nodes and rows as edges, and lose one effect for each
connected component. A further factor's column is explained by those two along a spanning forest,
so it adds to the rank only through what is left on the other edges.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import splu

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.groupings import GroupDesign, Grouping
from glmlogit.compute.linalg import Array

NULL = 1e-10  # an eigenvalue under this, of a matrix with a unit diagonal, is 0
MANY_LEVELS = 1_000  # beyond the two largest factors; a factorisation may then fill in
PROBES = 8


def rank(groupings: Sequence[Grouping]) -> int:
    """Return the rank of Z, for factors that come from the largest to the smallest."""
    if not len(groupings[0].codes):
        return 0
    factors = _not_nested([_without_empty_levels(factor) for factor in groupings])
    if len(factors) == 1:
        return factors[0].levels
    first, second, *others = factors
    count, components = linked_levels(first, second)
    of_two = first.levels + second.levels - count
    if not others:
        return of_two
    levels = sum(factor.levels for factor in others)
    if levels > MANY_LEVELS and (lost := _probed_nullity(factors, levels)) < PROBES:
        return of_two + levels - lost
    return of_two + _sparse_rank(_unexplained(first, second, others, components))


def linked_levels(first: Grouping, second: Grouping) -> tuple[int, Array]:
    """Return the number of connected components, and that of each level of both factors."""
    size = first.levels + second.levels
    edges = _graph(first.codes, second.codes + first.levels, size)
    return connected_components(edges, directed=False)


def null_directions(unweighted: Elimination, count: int) -> Array:
    """Return columns α with Zα = 0 that follow no other pattern."""
    Z = unweighted.design
    directions = np.random.default_rng(0).normal(size=(Z.size, count))
    return directions - unweighted.solve(Z.indicators.T @ (Z.indicators @ directions), 1e-12)


def _graph(starts: Array, ends: Array, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(starts), bool), (starts, ends)), (size, size))


def _without_empty_levels(factor: Grouping) -> Grouping:
    numbers = np.cumsum(np.bincount(factor.codes) > 0)
    return Grouping(numbers.take(factor.codes) - 1, int(numbers[-1]))


def _not_nested(factors: list[Grouping]) -> list[Grouping]:
    """Leave out each factor whose levels are unions of an earlier one's."""

    def follows(factor: Grouping, finer: Grouping) -> bool:
        by_level = np.empty(finer.levels, np.intp)
        by_level[finer.codes] = factor.codes
        return np.array_equal(by_level.take(finer.codes), factor.codes)

    return [x for j, x in enumerate(factors) if not any(follows(x, y) for y in factors[:j])]


def _probed_nullity(factors: list[Grouping], levels: int) -> int:
    """Return how many of the last `levels` columns are redundant, or `PROBES` if that is fewer."""
    unweighted = Elimination(GroupDesign(factors), np.ones(len(factors[0].codes)))
    return int(np.linalg.matrix_rank(null_directions(unweighted, PROBES)[-levels:], 1e-5))


def _indicators(factors: Sequence[Grouping]) -> sparse.csr_array:
    rows = np.arange(len(factors[0].codes))
    each = [sparse.csr_array((np.ones(len(rows)), (rows, factor.codes))) for factor in factors]
    return sparse.hstack(each, "csr")


def _unexplained(
    first: Grouping, second: Grouping, others: list[Grouping], components: Array
) -> sparse.csr_array:
    """Return the other factors' columns, less what the first two explain along a forest."""
    size = len(components)
    left, right = first.codes, second.codes + first.levels
    roots = np.unique(components, return_index=True)[1]  # one more node joins these
    graph = _graph(np.r_[left, np.full(len(roots), size)], np.r_[right, roots], size + 1)
    parent = breadth_first_order(graph, size, directed=False)[1][:size]
    edge = np.zeros(size, np.intp)  # the row that joins each node to its parent
    for node, other in (left, right), (right, left):
        rows = np.flatnonzero(parent[node] == other)
        edge[node[rows]] = rows
    children = np.flatnonzero(parent < size)
    ones = np.ones(len(children))
    columns = _indicators(others)
    # A node's effect is its edge's value less its parent's effect. Each turn doubles the path.
    effects = sparse.csr_array((ones, (children, edge[children])), (size, len(left))) @ columns
    ancestors = sparse.csr_array((-ones, (children, parent[children])), (size, size))
    while ancestors.nnz:
        effects = effects + ancestors @ effects
        ancestors = ancestors @ ancestors
    return columns - _indicators([first, second]) @ effects


def _sparse_rank(columns: sparse.csr_array) -> int:
    """Count the Gram matrix's eigenvalues above `NULL`, as positive pivots (Sylvester's law)."""
    gram = sparse.csc_array(columns.T @ columns)
    gram.setdiag(gram.diagonal() - NULL * np.maximum(gram.diagonal(), 1))
    factor = splu(gram, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return int(np.count_nonzero(factor.U.diagonal() > 0))
