"""One process of gpu_check.py. A task yields named checks, whose results are printed as lines of JSON."""

import json
import os
import sys
import traceback
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from io import StringIO
from unittest.mock import patch

import numpy as np

import schedlab
from schedlab.agents.catalogue import standard_in
from schedlab.envs.engine.devices import why_no_gpu
from schedlab.errors import unknown_name
from tests import gpu_cases
from tests.gpu_check import FAILED, PASSED, SKIPPED

# A rehearsal has few environments and little memory, since others use the GPU meanwhile.
SMALL_GPU = (4 if gpu_cases.SIMULATED else 64), 2**31


def machine(*names):
    def describe():
        for name in set(names) - gpu_cases.WORLDS.keys():
            raise unknown_name("case", name, gpu_cases.WORLDS)
        if reason := why_no_gpu():
            raise schedlab.SchedlabError(f"--device cuda {reason}.")
        from numba import cuda

        gpu = "Numba's CUDA simulator" if gpu_cases.SIMULATED else str(cuda.get_current_device().name)
        return {"gpu": gpu, "cores": os.cpu_count(), "cases": [*(names or gpu_cases.WORLDS)]}

    yield "machine", describe


def essentials(name):
    """All of the rule set's own code runs here."""
    world = gpu_cases.small(name)
    yield f"{name}: {standard_in(world)}", partial(gpu_cases.check_baseline, world, standard_in(world))
    yield f"{name}: observations", partial(gpu_cases.check_observations, world)
    yield f"{name}: a network", partial(gpu_cases.check_network, world)


def baselines(name, shard, shards):
    world = gpu_cases.small(name)
    others = [label for label in gpu_cases.policies_of(world) if label != standard_in(world)]
    for label in others[int(shard) :: int(shards)]:
        yield f"{name}: {label}", partial(gpu_cases.check_baseline, world, label)


def commands():
    def run_tests():
        import pytest

        with redirect_stdout(StringIO()) as said:
            status = pytest.main(["-q", "-pno:cacheprovider", "tests/test_gpu.py", "-k", "not EveryRuleSet"])
        assert status == 0, said.getvalue()

    yield "train, compare and bench, by pytest", run_tests if find_spec("pytest") else None


def rehearsal(name):
    """It leaves the kernels on disk, so that the timings, which take turns, needn't compile."""

    def rehearse():
        with patch("schedlab.envs.engine.cuda.memory.capacity", lambda: SMALL_GPU):
            _bench(name, "cuda", seconds=0.01, threads=1)

    yield f"{name}: training", rehearse


def speed(name, device):
    yield f"{name}: speed on {device}", partial(_bench, name, device, seconds=1)


def _bench(name, device, **options):
    world, sized = (gpu_cases.WORLDS if gpu_cases.SIMULATED else gpu_cases.FULL_SIZE)[name]
    (metrics,) = schedlab.bench(world, device=device, **sized, **options).values()
    return metrics


def outcome_of(work):
    if work is None:
        return SKIPPED, None
    try:
        with redirect_stdout(sys.stderr):
            return PASSED, work()
    except Exception:
        return FAILED, traceback.format_exc()


if __name__ == "__main__":
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 calls it, and NumPy 2.5 has removed it.
    tasks = {task.__name__: task for task in (machine, essentials, baselines, commands, rehearsal, speed)}
    for title, work in tasks[sys.argv[1]](*sys.argv[2:]):
        outcome, detail = outcome_of(work)
        print(json.dumps({"name": title, "outcome": outcome, "detail": detail}), flush=True)
