"""A batch of environments whose states stay on the GPU."""

from weakref import proxy

import numpy as np

from schedlab.envs.engine.cuda.driver import open_gpu, short_driver_errors
from schedlab.envs.engine.cuda.kernels import launch
from schedlab.envs.engine.cuda.memory import download, uploaded
from schedlab.envs.engine.jit import Body, Data
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.world import World
from schedlab.errors import SchedlabError


class CudaSimulator(Simulator):
    on_gpu = True

    def __init__(self, world: World, envs: int, length: int, **options: Data) -> None:
        if world.needs_cpu:
            raise SchedlabError(f"{world.needs_cpu}, which a GPU can't. Use --device cpu.")
        open_gpu()
        super().__init__(world, envs, length, **options)
        self._host, self._fetched = self.batch, {"turn"}
        self._states, self._unfinished = uploaded((self._host, np.zeros(self.envs, np.int32)))
        self.batch = _Fetching(self)

    def fetch(self, field: str) -> Data:
        """The host's copy of a field of the batch. Only changes to `turn` go back to the GPU."""
        copy = getattr(self._host, field)
        if field not in self._fetched:
            self.wait()
            download(getattr(self._states, field), copy)
            self._fetched.add(field)
        return copy

    def resident(self, array: np.ndarray) -> Data:
        return uploaded(array)

    @short_driver_errors()
    def run(self, body: Body, arguments: Data) -> None:
        if "turn" in self._fetched:
            self._states.turn.copy_to_device(self._host.turn)
        self._fetched.clear()
        launch(body, self._unfinished, self._states, arguments)

    @short_driver_errors()
    def wait(self) -> None:
        if self._unfinished.copy_to_host().any():
            raise SchedlabError(
                "a rule, a heuristic or a reward failed on the GPU, which gives no reason. "
                "Run it with --device cpu to see one."
            )

    def linked(self, chooser: Chooser) -> Chooser:
        """A GPU's kernels have the policy inlined."""
        return chooser

    def _launch(self, body: Body, arguments: Data, slices: int | None = None) -> None:
        copies = uploaded(arguments)
        self.run(body, copies)
        download(copies, arguments)


class _Fetching:
    """Reads like the batch. Were it to keep its simulator alive, the GPU's memory would be freed late."""

    def __init__(self, simulator: CudaSimulator) -> None:
        self._simulator = proxy(simulator)

    def __getattr__(self, field: str) -> Data:
        return self._simulator.fetch(field)
