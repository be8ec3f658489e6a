"""What the working basis knows of its columns."""

import pytest

from glmlogit.options import Options
from glmlogit.pipeline import fit_model
from tests.helpers import sample


@pytest.mark.parametrize("factor", ["g", "C(g, contr.sum)"])
def test_only_the_columns_of_factors_are_levels(factor):
    data = sample(200).assign(dummy=[0, 1] * 100)
    model = fit_model(f"y ~ dummy + {factor} * x", data, Options())
    want = [name.startswith(factor) and ":" not in name for name in model.names]
    assert 0 < sum(want) < len(want)
    assert model.basis.is_level.tolist() == want
    assert model.basis.all_dense.is_level.tolist() == want
