"""The card's code without a card. Numba's CUDA target is set up once, on import, so each needs a process.

These come after the worlds' own tests, and so find the CPU's kernels on disk.
"""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests import cards

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra"),
]


def run_python(*arguments, simulated):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated))}
    result = subprocess.run(
        [sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_kernel_compiles_to_ptx():
    assert run_python("tests.envs.engine.ptx", *cards.WORLDS, simulated=False).split() == list(cards.WORLDS)


def test_the_cards_tests_pass_in_the_simulator():
    assert "skipped" not in run_python(
        "pytest", "-p", "no:cacheprovider", "tests/test_card.py", simulated=True
    )
