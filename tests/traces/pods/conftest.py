import pytest

from schedlab.traces.pods.rows import read_nodes, read_pods


@pytest.fixture
def pods_in(save):
    return lambda content: read_pods(save(content, "pods"))


@pytest.fixture
def nodes_in(save):
    return lambda content: read_nodes(save(content, "nodes"))
