"""What Windows and macOS lack. `make lint` looks for the rest: see its settings in pyproject.toml."""

import os
import runpy
import sys
from types import SimpleNamespace

import pytest

from schedlab import benchmark
from schedlab.envs.engine import devices
from schedlab.envs.engine.threads import all_cores
from schedlab.errors import SchedlabError


def test_bench_finds_its_peak_memory_on_windows(monkeypatch):
    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(peak_wset=3 * 2**20))
    monkeypatch.setattr("psutil.Process", lambda: process)
    monkeypatch.setitem(sys.modules, "resource", None)
    imported_anew = runpy.run_path(benchmark.__file__)
    monkeypatch.setattr(sys, "platform", "win32")
    assert imported_anew["_peak_bytes"]() == 3 * 2**20


@pytest.mark.parametrize(("system", "counted"), [("linux", 3 * 2**10), ("darwin", 3 * 2**20)])
def test_peak_memory_is_read_in_each_systems_unit(monkeypatch, system, counted):
    monkeypatch.setattr("resource.getrusage", lambda who: SimpleNamespace(ru_maxrss=counted))
    monkeypatch.setattr(sys, "platform", system)
    assert benchmark._peak_bytes() == 3 * 2**20


def test_cores_are_counted_without_affinities(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: 7)
    assert all_cores() == 7


@pytest.mark.parametrize("system", ["Windows", "Darwin"])
def test_cuda_says_that_it_needs_linux(monkeypatch, system):
    monkeypatch.setattr("platform.system", lambda: system)
    with pytest.raises(SchedlabError, match="--device cuda needs Linux"):
        devices.require("cuda")
