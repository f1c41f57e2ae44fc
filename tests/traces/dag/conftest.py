import pytest

from schedlab.traces.dag.graph import read_dags


@pytest.fixture
def read(save):
    return lambda content, name="trace": read_dags(save(content, name))
