"""What travels to a worker holds nothing that the worker can rebuild."""

import pickle

import numpy as np
import pandas as pd

import glmlogit as gl
from glmlogit.design.crossed import Piece
from glmlogit.design.layout import ColumnLayout


def test_a_layout_travels_without_its_bundles():
    pieces = [Piece(0, (0,), None, np.arange(10)), Piece(1, (1,), None, np.arange(10, 60))]
    none = np.arange(0)
    layout = ColumnLayout(
        [], none, none, [(0,), (1,)], [], pieces, 60, None, False, {0: 10, 1: 50}, none
    )
    unused = len(pickle.dumps(layout))
    cells = layout.bundles.to_cells.toarray()
    assert len(pickle.dumps(layout)) == unused
    assert np.array_equal(pickle.loads(pickle.dumps(layout)).bundles.to_cells.toarray(), cells)


def test_a_blocks_sums_are_no_larger_than_the_information_matrix():
    rng = np.random.default_rng(0)
    factors = {f"g{k}": rng.integers(k, size=8000) for k in (2, 3, 4, 5, 6, 8, 10, 12)}
    d = pd.DataFrame(factors).astype("category")
    d = d.assign(x=rng.normal(size=8000), y=rng.integers(2, size=8000))
    fit = gl.glm("y ~ . + x:g3 + x:g4", d)
    [block] = fit._model.data.rows.blocks.map(lambda block: block)
    w = rng.random(8000)
    gram = block.X.gram(w)
    X = block.X.dot(np.eye(len(fit.coef)))
    np.testing.assert_allclose(gram.matrix(), (X * w) @ X.T, atol=1e-9)
    assert sum(part.size for part in gram.sums) < 1.5 * len(fit.coef) ** 2
