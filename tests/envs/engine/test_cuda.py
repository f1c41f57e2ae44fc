import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from schedlab.envs.registry import WORLDS


@pytest.mark.skipif(find_spec("numba_cuda") is None, reason="needs the cuda extra")
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("check", "simulated"), [("compiles", "0"), ("agrees", "1")])
def test_the_same_rules_serve_cuda(world, check, simulated):
    command = [sys.executable, "-m", "tests.envs.engine.cuda_checks", check, world]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": simulated}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
