import re

import pytest

import schedlab
from manual.reference import FOLDER
from tests.test_samples import SAMPLES

pytestmark = pytest.mark.slow

RUNS = {
    "batch": "es",
    "pods": "pods-es",
    "federation": "federation-es",
    "dag": "dag-decima",
    "gpu": "gpu-es",
    "shared GPUs": "gpu-shared",
    "edge": "edge-kais",
}


def example_under(heading):
    section = (FOLDER / "observers.md").read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2]
    return re.search(r"```python\n(.+?)```", section, re.DOTALL)[1]


@pytest.mark.parametrize("heading", RUNS)
def test_a_worlds_example_runs_with_a_checkpoint(heading, capsys):
    exec(example_under(heading), {"policy": schedlab.load_policy(SAMPLES / RUNS[heading])})
    assert re.fullmatch(r"(Start|Place|Grant|Allocation|sent to).+", capsys.readouterr().out, re.DOTALL)
