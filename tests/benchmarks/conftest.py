import pytest

from benchmarks.plan import read_plan
from benchmarks.store import Store


@pytest.fixture
def plan():
    return read_plan()


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "benchmarks/measured")
