"""Registers and spilled bytes of rollout kernels on sm_90: `python -m tests.envs.engine.registers dag`."""

import re
import sys
from types import SimpleNamespace

import numba
from cuda.bindings import nvjitlink

from schedlab.envs.engine import kernels
from schedlab.envs.engine.simulator import Simulator
from tests import gpu_cases
from tests.envs.engine.ptx import ptx_of


def usage_of(ptx):
    """A thread's registers, and the bytes that it spills."""
    linker, text = nvjitlink.create(3, ["-arch=sm_90", "-Xptxas=-v", "-no-cache"]), ptx.encode()
    nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel")
    nvjitlink.complete(linker)
    log = bytearray(nvjitlink.get_info_log_size(linker))
    nvjitlink.get_info_log(linker, log)
    found = (re.findall(pattern, log) for pattern in (rb"Used (\d+) registers", rb"(\d+) bytes spill stores"))
    return [max(map(int, numbers)) for numbers in found]


if __name__ == "__main__":
    numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    for name in sys.argv[1:]:
        world = gpu_cases.small(name)
        simulator = Simulator(world, 2, 8)
        simulator.linked = lambda chooser: chooser
        choose, data = gpu_cases.random_network(world).whole_chooser(simulator)
        ptx = ptx_of(kernels.play_body(world.rules, kernels.score_gain, choose), simulator.batch, data)
        print(name, *usage_of(ptx), flush=True)
