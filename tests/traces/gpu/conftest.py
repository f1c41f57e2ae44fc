import pytest

from schedlab.traces.gpu.speeds import read_gpu_jobs


@pytest.fixture
def read(save):
    return lambda content, name="trace", **options: read_gpu_jobs(save(content, name), **options)
