"""A GPU's simulator whose observations stay there."""

from functools import cached_property

import numpy as np
from numba import cuda

from schedlab.envs.arrays import CUT_OFF, RUNNING
from schedlab.envs.engine import kernels
from schedlab.envs.engine.cuda.driver import short_driver_errors
from schedlab.envs.engine.cuda.simulator import CudaSimulator
from schedlab.envs.engine.graphs import Graph, blank_graph, graph_body
from schedlab.envs.engine.jit import Data
from schedlab.envs.engine.simulator import Observation


class ResidentSimulator(CudaSimulator):
    """Candidates, contexts and nodes are device arrays. Offsets, kinds and edges come to the host."""

    @cached_property
    def _buffer(self) -> Data:
        return _floats(self.envs * self.most_choices * self.candidate_width)

    def observe(self) -> Observation:
        return self._observe(self._buffer)

    def observe_unanswered(self, outcomes: np.ndarray) -> Observation:
        cut = outcomes["status"] == CUT_OFF
        self.turns["status"][cut], self.turns["choices"][cut] = RUNNING, outcomes["choices"][cut]
        seen = self._observe(_floats(max(1, self.turns["choices"].sum()) * self.candidate_width))
        self.cut_off(cut)
        return seen

    def graph(self) -> Graph | None:
        if not (self.shows_graph and self.world.rules.graph):
            return None
        graph, _, ids, offsets = blank_graph(self.turns, width=1)  # The kernel writes only to `flat`.
        width = len(self.world.rules.graph.node_inputs)
        flat = _floats(max(1, len(ids)) * width)
        self._launch(graph_body(self.world.rules), (graph, flat, ids, offsets))
        return graph._replace(nodes=_rows(flat, len(ids), width))

    def _observe(self, flat: Data) -> Observation:
        offsets, width = np.pad(self.turns["choices"].cumsum(), (1, 0)), self.candidate_width
        context = self.zeros((self.envs, self.context_width), np.float32)
        seen = Observation(
            flat, context, offsets, np.zeros(self.envs, np.int64), np.zeros(self.envs, np.int64)
        )
        self._launch(kernels.observe_body(self.world.rules, width), seen.arrays)
        return seen._replace(candidates=_rows(flat, int(offsets[-1]), width), graph=self.graph())


@short_driver_errors()
def _floats(count: int) -> Data:
    return cuda.device_array(int(count), np.float32)


def _rows(flat: Data, count: int, width: int) -> Data:
    return flat.reshape(flat.size // width, width)[:count]
