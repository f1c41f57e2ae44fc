from importlib import import_module
from importlib.util import find_spec
from pkgutil import resolve_name, walk_packages
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import schedlab
from schedlab import benchmark
from schedlab.envs.engine import devices
from schedlab.envs.registry import WORLDS
from schedlab.eval import rollout
from schedlab.train.learner import torch_set_up
from schedlab.train.recipe import make_recipe, placed
from tests import gpu_cases
from tests.toy import TOY

CORE_ERROR = "cuda.core._utils.cuda_utils:CUDAError"
needs_extra = pytest.mark.skipif(find_spec("numba_cuda") is None, reason="needs the cuda extra")


def test_the_cards_tests_cover_every_world():
    assert {key for key, _ in gpu_cases.WORLDS.values()} > set(WORLDS)


@pytest.mark.parametrize("command", ["train batch", "compare batch", "replay batch easy", "bench batch"])
def test_cuda_without_the_extra_says_what_to_install(cli, monkeypatch, tmp_path, command):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    status, _, errors = cli(*command.split(), "--device", "cuda")
    assert status == 2
    assert "pip install 'schedlab[cuda]'" in errors
    assert not list(tmp_path.iterdir())


@needs_extra
def test_cuda_without_a_gpu_says_so(cli, monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    status, _, errors = cli("train", "batch", "--device", "cuda")
    assert status == 2
    assert "found no NVIDIA GPU" in errors


@pytest.mark.parametrize(
    ("envs", "on_gpu", "reason", "device"),
    [(4096, 2, None, "cuda"), (4096, 0.5, None, "cpu"), (100, 2, None, "cpu"), (4096, 2, "no GPU", "cpu")],
)
def test_auto_takes_the_faster_device(monkeypatch, toy_world, envs, on_gpu, reason, device):
    monkeypatch.setattr(devices, "why_no_gpu", lambda: reason)
    monkeypatch.setattr(rollout, "_episodes_per_s", lambda *trial: on_gpu if trial[-1] == "cuda" else 1)
    assert rollout.device_for("auto", toy_world, envs, 12, threads=1) == device


@pytest.mark.parametrize("error", [schedlab.SchedlabError, MemoryError])
def test_auto_takes_the_cpu_when_the_gpu_fails(monkeypatch, toy_world, error):
    def trial(*arguments):
        if arguments[-1] == "cuda":
            raise error
        return 1

    monkeypatch.setattr(devices, "why_no_gpu", lambda: None)
    monkeypatch.setattr(rollout, "_episodes_per_s", trial)
    assert rollout.device_for("auto", toy_world, 4096, 12, threads=1) == "cpu"


@needs_extra
@pytest.mark.parametrize(
    ("driver", "capability", "reason"),
    [
        ((13, 0), (7, 5), None),
        ((12, 8), (9, 0), "needs a driver for CUDA 13, and this one is for CUDA 12"),
        ((13, 0), (7, 0), "needs a GPU of compute capability 7.5, and this one has 7.0"),
    ],
)
def test_an_old_gpu_or_driver_counts_as_none(monkeypatch, driver, capability, reason):
    monkeypatch.setattr(devices, "_has_gpu", lambda: True)
    monkeypatch.setattr("numba.cuda.gpus", [SimpleNamespace(compute_capability=capability)])
    monkeypatch.setattr("schedlab.envs.engine.cuda.driver.driver.get_version", lambda: driver)
    assert devices.why_no_gpu() == reason


def raising(name, *arguments):
    def fail(*_):
        raise resolve_name(name)(*arguments)

    return fail


@needs_extra
@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (("numba.cuda.cudadrv.driver:CudaAPIError", 2, "its words"), MemoryError),
        (("numba.cuda.cudadrv.driver:CudaAPIError", 700, "its words"), schedlab.SchedlabError),
        (("numba.cuda.cudadrv.error:CudaDriverError", "forked"), schedlab.SchedlabError),
        (("numba.cuda.cudadrv.error:CudaSupportError", "at driver init"), schedlab.SchedlabError),
        (("cuda.pathfinder:DynamicLibNotFoundError", "nvJitLink"), schedlab.SchedlabError),
        ((CORE_ERROR, "CUDA_ERROR_OUT_OF_MEMORY: its words"), MemoryError),
        ((CORE_ERROR, "CUDA_ERROR_LAUNCH_TIMEOUT: its words"), schedlab.SchedlabError),
    ],
)
def test_the_drivers_errors_need_no_traceback(monkeypatch, toy_world, error, raised):
    from schedlab.envs.engine.cuda import memory, simulator

    monkeypatch.setattr("numba.cuda.current_context", lambda: None)
    monkeypatch.setattr("numba.cuda.to_device", lambda array: array)
    on_gpu = simulator.CudaSimulator(toy_world, 1, 12)
    on_gpu._fetched.clear()
    for name in ("numba.cuda.to_device", "numba.cuda.get_current_device", f"{simulator.__name__}.launch"):
        monkeypatch.setattr(name, raising(*error))
    for attempt in (lambda: memory.uploaded(np.zeros(1)), memory.capacity, lambda: on_gpu.run(None, ())):
        with pytest.raises(raised, match="the GPU"):
            attempt()


def test_a_gpu_that_torch_finds_full_needs_no_traceback():
    with pytest.raises(MemoryError, match="the GPU"), torch_set_up(make_recipe(TOY, {}).task()):
        raise torch.OutOfMemoryError


@pytest.fixture
def busy_gpu(monkeypatch):
    """As when another program holds it in exclusive mode: the driver lists it, and gives no context."""
    refuse = raising(CORE_ERROR, "CUDA_ERROR_DEVICE_UNAVAILABLE: It is busy. And so on.")
    monkeypatch.setattr(devices, "why_no_gpu", lambda: None)
    monkeypatch.setattr("numba.cuda.gpus", [None])
    for name in ("select_device", "current_context", "get_current_device", "to_device"):
        monkeypatch.setattr(f"numba.cuda.{name}", refuse)


@needs_extra
@pytest.mark.usefixtures("busy_gpu")
def test_auto_leaves_a_busy_gpu_alone(toy_world):
    assert rollout.device_for("auto", toy_world, 4096, 12, threads=1) == "cpu"
    assert placed(make_recipe(TOY, {"pairs": 512})).device == "cpu"
    assert benchmark._device(toy_world, "auto", threads=1) == "cpu"


@needs_extra
@pytest.mark.usefixtures("busy_gpu")
@pytest.mark.parametrize("command", ["train batch", "compare dag fifo", "replay batch easy", "bench batch"])
def test_cuda_says_that_the_gpu_is_busy(cli, command, small_trace):
    trace = ["--trace", small_trace] * ("batch" in command)
    status, _, errors = cli(*command.split(), *trace, "--device", "cuda")
    assert status == 2
    assert errors.splitlines()[-1] == (
        "schedlab: the GPU is busy or out of order (CUDA_ERROR_DEVICE_UNAVAILABLE: It is busy). "
        "See what nvidia-smi says, or use --device cpu."
    )


def test_cuda_that_cannot_start_counts_as_no_gpu(monkeypatch, toy_world):
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(devices, "_has_gpu", raising("builtins:ImportError", "cuda-bindings is too old"))
    assert rollout.device_for("auto", toy_world, 4096, 12, threads=1) == "cpu"
    with pytest.raises(schedlab.SchedlabError, match=r"can't start CUDA \(cuda-bindings is too old\)"):
        devices.require("cuda")


def test_records_are_aligned_and_hide_no_field_in_plain_python():
    """Compiled code would read the field, and the CUDA simulator NumPy's attribute of the same name."""
    names = [module.name for module in walk_packages(schedlab.__path__, "schedlab.")]
    modules = [import_module(name) for name in names if name.startswith(("schedlab.envs", "schedlab.agents"))]
    records = [value for module in modules for value in vars(module).values() if isinstance(value, np.dtype)]
    assert len(records) > 20
    assert [each for each in records if each.names and not each.isalignedstruct] == []
    assert [name for each in records for name in each.names or () if hasattr(np.record, name)] == []
