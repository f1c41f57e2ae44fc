import errno
import os
import subprocess
import sys

import pytest

from schedlab.envs.engine.jit import compile_cached

PROGRAM = """
import os
import numpy as np
from helper import amount
from schedlab.envs.engine.jit import cpu_kernel, rule

@rule
def body(env, batch, unused):
    batch[env] = amount()

body.process = os.getpid()  # Its pickle differs from run to run, as those of real rules do.

out, kernel = np.zeros(1), cpu_kernel(body)
kernel(0, 1, out, 0)
print(int(out[0]), "cached" if kernel.stats.cache_hits else "compiled")
"""
HELPER = """
from schedlab.envs.engine.jit import rule
SIZE = {size}

@rule
def amount():
    return SIZE {operator} 2
"""
STATE = "from collections import namedtuple\nState = namedtuple('State', 'amount')"
WITH_STATE = """
import numpy as np
from {module} import State
from schedlab.envs.engine.jit import cpu_kernel

def body(env, batch, out):
    out[env] = batch.amount

out, kernel = np.zeros(1), cpu_kernel(body)
kernel(0, 1, State(5), out)
print(int(out[0]), "cached" if kernel.stats.cache_hits else "compiled")
"""


def test_kernels_are_cached_until_anything_that_they_reach_is_edited(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(size, operator):
        (tmp_path / "helper.py").write_text(HELPER.format(size=size, operator=operator))
        command = [sys.executable, "-B", "program.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    outputs = [run(3, "+"), run(3, "+"), run(3, "*"), run(4, "*")]
    assert outputs == ["5 compiled", "5 cached", "6 compiled", "8 compiled"]


def test_a_kernel_whose_rules_were_saved_from_another_module_still_runs(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("before", "after"):
        (tmp_path / "program.py").write_text(PROGRAM.replace("helper", name))
        (tmp_path / f"{name}.py").write_text(HELPER.format(size=3, operator="+"))
        output = subprocess.check_output([sys.executable, "-B", "program.py"], cwd=tmp_path, env=environment)
        assert output.startswith(b"5 ")
        (tmp_path / f"{name}.py").unlink()


@pytest.mark.parametrize("module_stays", [False, True])
def test_a_kernel_whose_state_has_moved_is_compiled_anew(tmp_path, module_stays):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(module):
        (tmp_path / "program.py").write_text(WITH_STATE.format(module=module))
        (tmp_path / f"{module}.py").write_text(STATE)
        command = [sys.executable, "-B", "program.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run("before") == "5 compiled"
    (tmp_path / "before.py").unlink()
    if module_stays:
        (tmp_path / "before.py").touch()
    assert [run("after"), run("after")] == ["5 compiled", "5 cached"]


def test_with_no_folder_to_cache_in_kernels_still_run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(size=3, operator="+"))
    # Not even root can make a folder inside a file.
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path / "helper.py" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    command = [sys.executable, "-B", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True, check=True)
    assert done.stdout.strip() == "5 compiled"
    assert "Name a folder in NUMBA_CACHE_DIR" in done.stderr


def test_on_a_full_disk_kernels_still_run(monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def double(number):
        return 2 * number

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._save_data", refuse)
    # The second finds an index that names a file which was never written.
    for _ in range(2):
        with pytest.warns(UserWarning, match="Name a folder in NUMBA_CACHE_DIR"):
            assert compile_cached(double)(4) == 8
