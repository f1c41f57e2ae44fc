"""The GPU's code without a GPU. Numba's CUDA target is set up once, on import, so each needs a process.

CI tries a user's small world, which reaches all of the engine. `make test-exhaustive` tries every rule set.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests import gpu_cases, gpu_check

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra"),
]
every_rule_set = pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "own" else pytest.mark.exhaustive) for name in gpu_cases.WORLDS],
)


def run_python(*arguments, simulated, **variables):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated)), **variables}
    result = subprocess.run(
        [sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@every_rule_set
def test_the_kernels_compile_to_ptx(name):
    assert run_python("tests.envs.engine.ptx", "all", name, simulated=False).split() == [name]


@pytest.mark.exhaustive
def test_the_largest_rollouts_spill_no_registers():
    lines = run_python("tests.envs.engine.registers", "dag", "edge", simulated=False).splitlines()
    assert [line.split()[::2] for line in lines] == [["dag", "0"], ["edge", "0"]]


@every_rule_set
def test_the_gpus_tests_pass_in_the_simulator(name):
    """Those of the commands play in the user's world, and run only with it."""
    tests = (
        "pytest",
        "-p",
        "no:cacheprovider",
        "tests/test_gpu.py",
        "-k",
        "" if name == "own" else "EveryRuleSet",
    )
    assert "skipped" not in run_python(*tests, simulated=True, GPU_WORLDS=name)


@pytest.mark.exhaustive
def test_gpu_check_passes_in_the_simulator(tmp_path):
    run_python("tests.gpu_check", "own", "--processes=1", "--out", tmp_path / "out.json", simulated=True)
    results = {each["name"]: each for each in json.loads((tmp_path / "out.json").read_text())["results"]}
    assert {each["outcome"] for each in results.values()} == {gpu_check.PASSED}
    assert results["own: speed on cuda"]["detail"]["train_device"] == "cuda"


def test_gpu_check_names_what_is_missing(tmp_path):
    command = [sys.executable, "-S", gpu_check.__file__, "--out", tmp_path / "out.json"]
    hidden = {"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=os.environ | hidden, capture_output=True, text=True)
    assert done.returncode == 2
    assert all(words in done.stdout for words in ("lacks filelock", "found no NVIDIA", "Nothing was checked"))


def test_gpu_check_reports_what_it_had_no_time_for(tmp_path):
    session = gpu_check.Session(tmp_path / "out.json", {}, str(tmp_path))
    gpu_check.check(session, ["batch"], processes=2, deadline=0)
    results = json.loads(session.out.read_text())["results"]
    assert {each["outcome"] for each in results} == {gpu_check.UNFINISHED}
    assert "essentials batch" in [each["name"] for each in results]
