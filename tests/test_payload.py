"""What travels to a worker holds nothing that the worker can rebuild."""

import pickle

import numpy as np

from glmlogit.design.bundles import Piece
from glmlogit.design.layout import Layout


def test_a_layout_travels_without_its_bundles():
    pieces = [Piece(0, (0,), None, np.arange(10)), Piece(1, (1,), None, np.arange(10, 60))]
    none = np.arange(0)
    layout = Layout([], none, none, [(0,), (1,)], [], pieces, 60, None, False, {0: 10, 1: 50})
    unused = len(pickle.dumps(layout))
    cells = layout.bundles.to_cells.toarray()
    assert len(pickle.dumps(layout)) == unused
    assert np.array_equal(pickle.loads(pickle.dumps(layout)).bundles.to_cells.toarray(), cells)
