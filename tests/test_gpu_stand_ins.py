"""The card's code without a card. Numba's CUDA target is set up once, on import, so each needs a process.

These come after the worlds' own tests, and so find the CPU's kernels on disk.
"""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests import gpu_cases

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra"),
]


def run_python(*arguments, simulated, **variables):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated)), **variables}
    result = subprocess.run(
        [sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("baselines", ["first", pytest.param("all", marks=pytest.mark.exhaustive)])
def test_every_worlds_kernels_compile_to_ptx(baselines):
    compiled = run_python("tests.envs.engine.ptx", baselines, *gpu_cases.WORLDS, simulated=False)
    assert compiled.split() == list(gpu_cases.WORLDS)


@pytest.mark.parametrize(
    "worlds", ["batch own", pytest.param(" ".join(gpu_cases.WORLDS), marks=pytest.mark.exhaustive)]
)
def test_the_cards_tests_pass_in_the_simulator(worlds):
    tests = ("pytest", "-p", "no:cacheprovider", "tests/test_gpu.py")
    assert "skipped" not in run_python(*tests, simulated=True, GPU_WORLDS=worlds)
