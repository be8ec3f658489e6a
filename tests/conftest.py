"""Data and helpers that the tests share."""

from importlib.util import find_spec

import pytest
from hypothesis import settings

from tests.helpers import sample

NEEDS = {
    "data/test_cluster": "dask",
    "data/test_sources": "dask",
    "data/test_paths": "pyarrow",
    "data/test_snapshots": "polars",
    "data/test_types": "dask",
    "plots/test_methods": "matplotlib",
    "documents/test_document": "matplotlib",
    "design/test_groups": "dask",
    "export/test_sql": "duckdb",
    "plots/test_units": "matplotlib",
    "properties/test_crossings": "matplotlib",
    "test_docs": "sklearn",
    "test_sklearn": "sklearn",
}
collect_ignore = [f"{name}.py" for name, extra in NEEDS.items() if find_spec(extra) is None]

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def d():
    return sample()
