import numpy as np
import pytest

from glmlogit.compute import factor_rank
from glmlogit.compute.groupings import Grouping


def as_groupings(codes):
    return sorted((Grouping(x, x.max() + 1) for x in codes), key=lambda factor: -factor.levels)


@pytest.mark.parametrize("many_levels", [0, 1000])
def test_rank_is_that_of_the_indicators(many_levels, monkeypatch):
    monkeypatch.setattr(factor_rank, "MANY_LEVELS", many_levels)
    rng = np.random.default_rng(0)
    for _ in range(60):
        rows = rng.integers(5, 70)
        codes = [rng.integers(rng.integers(1, 25), size=rows) for _ in range(rng.integers(1, 5))]
        if rng.random() < 0.4:  # as a cohort follows from age and period
            codes.append(codes[0] + codes[-1])
        indicators = np.hstack([np.eye(x.max() + 1)[x] for x in codes])
        assert factor_rank.rank(as_groupings(codes)) == np.linalg.matrix_rank(indicators)


def test_three_way_gravity():
    origin, destination, year = np.indices((20, 15, 6)).reshape(3, -1)
    codes = origin * 15 + destination, origin * 6 + year, destination * 6 + year
    assert factor_rank.rank(as_groupings(codes)) == 20 * 15 * 6 - 19 * 14 * 5
