import pytest

from schedlab.traces.edge.rows import read_requests


@pytest.fixture
def read(save):
    return lambda content, name="trace": read_requests(save(content, name))
