"""Torch networks as policies.

A network is an `nn.Module` made as `Net(candidate_features, context_features)`. Its
`forward(candidates [N, F], context [B, G], owner [N])` gives N scores, and each decision takes its highest.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.decisions import MASKED, Decisions
from schedlab.agents.graphs.reader import GraphReader, Memory
from schedlab.agents.hardware import torch_threads
from schedlab.agents.layers import making_beside
from schedlab.agents.policy import Actor, Policy
from schedlab.agents.start.compiled import lag_reader
from schedlab.agents.start.formula import StartRule
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import Kind
from schedlab.errors import SchedlabError

MakeNetwork = Callable[[int, int], nn.Module]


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
