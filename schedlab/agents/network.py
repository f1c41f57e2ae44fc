"""Torch networks as policies.

A network is an `nn.Module` made as `Net(candidate_features, context_features)`. Its
`forward(candidates [N, F], context [B, G], owner [N])` gives N scores, and each decision takes its highest.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

import numpy as np
import torch
from numba import config
from torch import Tensor, nn

from schedlab.agents.graphs.reader import GraphReader, Memory
from schedlab.agents.layers import making_beside
from schedlab.agents.policy import Actor, Policy
from schedlab.agents.start.compiled import lag_reader
from schedlab.agents.start.formula import StartRule
from schedlab.envs.engine.devices import CPU, CUDA
from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import Kind
from schedlab.errors import SchedlabError

MakeNetwork = Callable[[int, int], nn.Module]
# The score of what isn't offered: low enough never to be chosen.
MASKED = -1e8


class Decisions(NamedTuple):
    """B decisions among N candidates in all, without padding."""

    candidates: Tensor
    """[N, inputs], as networks read them."""
    context: Tensor
    """[B, inputs], likewise."""
    kinds: Tensor
    """[B]: each decision's index among the world's kinds."""
    offsets: Tensor
    """[B + 1]: where each decision's candidates begin."""
    owner: Tensor
    """[N]: the decision that each candidate belongs to."""

    @property
    def graph(self) -> Graph | None:
        """For agents that read it. It isn't a field, so the tuple unpacks alike in every world."""
        return getattr(self, "_graph", None)

    @property
    def lags(self) -> Tensor | None:
        """[N], squashed, for agents that correct a start. A Stop that has one mustn't be taken."""
        return getattr(self, "_lags", None)

    def _with(self, graph: Graph | None, lags: Tensor | None) -> "Decisions":
        if graph is None and lags is None:
            return self
        decisions = _Extended(*self)
        decisions._graph, decisions._lags = graph, lags
        return decisions

    @classmethod
    def of(cls, observation: Observation, lags: np.ndarray | None = None) -> "Decisions":
        """Shares the observation's memory, on a GPU too."""
        offsets, graph = observation.offsets, observation.graph
        owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        inputs = as_tensor(observation.candidates), as_tensor(observation.context)
        decisions = cls(*inputs, *map(torch.from_numpy, (observation.kinds, offsets, owner)))
        if graph and not inputs[0].is_cpu:
            graph = graph._replace(nodes=as_tensor(graph.nodes))  # type: ignore[arg-type]
        return decisions._with(graph, None if lags is None else torch.from_numpy(lags)).to(inputs[0].device)

    def to(self, device: torch.device) -> "Decisions":
        """A graph stays where it is, and its reader fetches the parts that it needs."""
        if self.candidates.device == self.owner.device == device:
            return self
        lags = None if self.lags is None else self.lags.to(device)
        return Decisions(*(each.to(device) for each in self))._with(self.graph, lags)

    @classmethod
    def join(cls, parts: Sequence["Decisions"]) -> "Decisions":
        """Several batches as one."""
        counts = torch.cat([part.offsets.diff() for part in parts])
        graphs = [part.graph for part in parts if part.graph]
        stack = torch.cat if graphs and torch.is_tensor(graphs[0].nodes) else np.concatenate
        graph = Graph.join(graphs, [len(part.context) for part in parts], stack) if graphs else None
        lags = [part.lags for part in parts if part.lags is not None]
        return cls(
            torch.cat([part.candidates for part in parts]),
            torch.cat([part.context for part in parts]),
            torch.cat([part.kinds for part in parts]),
            offsets=nn.functional.pad(counts.cumsum(0), (1, 0)),
            owner=torch.repeat_interleave(counts),
        )._with(graph, torch.cat(lags) if lags else None)

    def beside(self, array: np.ndarray) -> Tensor:
        """On the device of these decisions."""
        return torch.from_numpy(array).to(self.candidates.device)

    def kept(self) -> "Decisions":
        """A copy that outlives the simulator's next step."""
        return self._replace(candidates=self.candidates.clone())._with(self.graph, self.lags)

    def take(self, which: Tensor) -> "Decisions":
        """Some of the decisions, without their graph."""
        which = which.to(self.offsets.device)
        counts = self.offsets.diff()[which]
        owner, offsets = torch.repeat_interleave(counts), nn.functional.pad(counts.cumsum(0), (1, 0))
        rows = torch.arange(len(owner), device=owner.device)
        rows += (self.offsets[which] - offsets[:-1]).index_select(0, owner)
        return Decisions(
            self.candidates.index_select(0, rows), self.context[which], self.kinds[which], offsets, owner
        )._with(None, None if self.lags is None else self.lags[rows])

    def highest(self, scores: Tensor) -> np.ndarray:
        """Each decision's action: its first candidate with the highest score."""
        top = torch.segment_reduce(scores, "max", offsets=self.offsets, unsafe=True)
        rows = np.flatnonzero((scores == top[self.owner]).numpy(force=True))[::-1]
        owners, actions = self.owner.numpy(force=True)[rows], np.zeros(len(self.context), np.int64)
        actions[owners] = rows - self.offsets.numpy(force=True)[owners]
        return actions

    def sample(self, log_probabilities: Tensor, rng: np.random.Generator) -> np.ndarray:
        """Each decision's action, drawn from what `log_softmax` gave."""
        noise = self.beside(rng.standard_exponential(len(log_probabilities), np.float32))
        return self.highest(log_probabilities.detach() - noise.log())

    def log_softmax(self, scores: Tensor) -> Tensor:
        """Each candidate's log-probability within its decision: a softmax, except for Stop.

        Stop has the probability sigmoid(its score - the highest other score), and the others share the rest
        by the softmax of their scores. In a plain softmax, many alike jobs would split their probability, and
        Stop would score highest where it is seldom sampled. Gradients take Stop's correction as a constant.
        """
        stop = self.candidates[:, 0] > 0.5
        _, correction = self._below_top(scores.detach().masked_fill(stop, -1e30))
        shifted, total = self._below_top(scores + stop * correction)
        return shifted - total

    def _below_top(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """For each candidate: its score less its decision's highest, and the log-sum-exp of those."""
        top = torch.segment_reduce(scores.detach(), "max", offsets=self.offsets, unsafe=True)
        shifted = scores - top.index_select(0, self.owner)
        totals = torch.zeros_like(top).index_add(0, self.owner, shifted.exp())
        return shifted, totals.log().index_select(0, self.owner)


class _Extended(Decisions):
    _graph: Graph | None
    _lags: Tensor | None


class Agent(nn.Module):
    """One network for each kind of decision. What a `reader` makes of the graph joins their inputs."""

    def __init__(
        self,
        kinds: Sequence[Kind],
        make: MakeNetwork,
        reader: GraphReader | None = None,
        make_head: MakeNetwork | None = None,
    ) -> None:
        """`make_head` is for the kinds that hear from the reader, where they differ."""
        super().__init__()
        self.kinds, self.reader, self.networks = tuple(kinds), reader, nn.ModuleDict()
        self.start: dict[str, StartRule] = {}
        """The rule that each of these kinds corrects. A candidate's last input is then its lag."""
        for kind in kinds:
            candidate, context = len(kind.candidate_inputs), len(kind.context_inputs)
            self.networks[kind.name] = (
                (make_head or make)(candidate + reader.candidate_outputs, context + reader.context_outputs)
                if reader and kind.has_graph
                else make(candidate, context)
            )

    def forward(self, decisions: Decisions, memory: Memory | None = None) -> Tensor:
        if len(self.kinds) == 1 and self.reader is None and not self.start:
            return self._score(self.kinds[0], decisions.candidates, decisions.context, decisions.owner)
        scores = decisions.candidates.new_zeros(len(decisions.candidates))
        for kind, (rows, *inputs) in zip(self.kinds, self.inputs_by_kind(decisions, memory), strict=True):
            if len(rows):
                scores.index_copy_(0, rows, self._score(kind, *inputs))
        if decisions.lags is None:
            return scores
        return scores.masked_fill((decisions.candidates[:, 0] > 0.5) & (decisions.lags > 0), MASKED)

    def sight(self, simulator: Simulator) -> Callable[[Observation], Decisions]:
        """From the simulator's latest observation to what this agent decides on."""
        if not self.start:
            return Decisions.of
        lags_of = lag_reader(simulator, self.start)
        return lambda observation: Decisions.of(observation, lags_of(observation))

    def inputs_by_kind(
        self, decisions: Decisions, memory: Memory | None = None
    ) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Which candidates are of each kind, and the three arguments of its network."""
        graph, reader = decisions.graph, self.reader
        embedded = (
            reader(graph, len(decisions.context), memory) if reader and graph and len(graph.nodes) else None
        )
        kinds, owner = decisions.kinds.numpy(force=True), decisions.owner.numpy(force=True)
        for index, kind in enumerate(self.kinds):
            is_deciding = kinds == index
            own = np.flatnonzero(is_deciding[owner])
            rows, deciding = decisions.beside(own), decisions.beside(np.flatnonzero(is_deciding))
            candidates = decisions.candidates[:, : len(kind.candidate_inputs)].index_select(0, rows)
            context = decisions.context[:, : len(kind.context_inputs)].index_select(0, deciding)
            if embedded and kind.has_graph:
                candidates = torch.cat([candidates, embedded[0].index_select(0, rows)], 1)
                context = torch.cat([context, embedded[1].index_select(0, deciding)], 1)
            if kind.name in self.start:
                assert decisions.lags is not None, "an agent with a start decides on what its `sight` gives"
                candidates = torch.cat([candidates, decisions.lags.index_select(0, rows)[:, None]], 1)
            yield rows, candidates, context, decisions.beside((is_deciding.cumsum() - 1)[owner[own]])

    def _score(self, kind: Kind, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        network = self.networks[kind.name]
        with making_beside(candidates):
            scores: Tensor = network(candidates, context, owner)
        if scores.numel() != len(candidates):
            raise SchedlabError(
                f"{type(network).__name__} must give one score a candidate, "
                f"but gave the shape {list(scores.shape)} for {len(candidates)} candidates."
            )
        return scores.reshape(-1)


class NetworkPolicy(Policy):
    """Any agent, run by torch a step at a time."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def at_work(self) -> AbstractContextManager[None]:
        """A graph's many small operations gain nothing from threads, and crawl on a busy machine."""
        return torch_threads(1 if self.agent.reader else torch.get_num_threads())

    def actor(self, simulator: Simulator) -> Actor:
        simulator.shows_graph |= self.agent.reader is not None
        memory, see = Memory(), self.agent.sight(simulator)

        @torch.no_grad()
        def act() -> np.ndarray:
            decisions = see(simulator.observe())
            return decisions.highest(self.agent(decisions, memory))

        return act


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """The number is global in torch, so the caller's is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def torch_device(device: str) -> torch.device:
    """Numba's CUDA simulator keeps its arrays on the CPU."""
    if device == CPU or config.ENABLE_CUDASIM:
        return torch.device(CPU)
    if not torch.cuda.is_available():
        raise SchedlabError(
            f"this needs torch with CUDA, and {torch.__version__} has none. "
            "Install a build from pytorch.org/get-started, or use --device cpu."
        )
    return torch.device(CUDA)


def as_tensor(resident: object) -> Tensor:
    """A simulator's array as a tensor that shares its memory, on a GPU too."""
    if isinstance(resident, Tensor):
        return resident
    if not hasattr(resident, "__cuda_array_interface__"):
        return torch.from_numpy(np.asarray(resident))
    torch_device(CUDA)
    return torch.as_tensor(resident)
