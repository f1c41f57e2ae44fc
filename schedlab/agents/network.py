"""Torch networks as policies.

A network is an `nn.Module` made as `Net(candidate_features, context_features)`. Its
`forward(candidates [N, F], context [B, G], owner [N])` gives N scores, and each decision takes its highest.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.policy import Actor, Policy
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import Kind
from schedlab.errors import SchedlabError

MakeNetwork = Callable[[int, int], nn.Module]


class Decisions(NamedTuple):
    """B decisions among N candidates in all, without padding."""

    candidates: Tensor
    context: Tensor
    kinds: Tensor
    offsets: Tensor
    """[B + 1]: where each decision's candidates begin."""
    owner: Tensor
    """[N]: the decision that each candidate belongs to."""

    @classmethod
    def of(cls, observation: Observation) -> "Decisions":
        """Shares the observation's memory."""
        offsets = observation.offsets
        owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        arrays = (observation.candidates, observation.context, observation.kinds, offsets, owner)
        return cls(*map(torch.from_numpy, arrays))

    @classmethod
    def join(cls, parts: Sequence["Decisions"]) -> "Decisions":
        counts = torch.cat([part.offsets.diff() for part in parts])
        return cls(
            torch.cat([part.candidates for part in parts]),
            torch.cat([part.context for part in parts]),
            torch.cat([part.kinds for part in parts]),
            offsets=nn.functional.pad(counts.cumsum(0), (1, 0)),
            owner=torch.repeat_interleave(counts),
        )

    def kept(self) -> "Decisions":
        """A copy that outlives the simulator's next step."""
        return self._replace(candidates=self.candidates.clone())

    def highest(self, scores: Tensor) -> np.ndarray:
        """Each decision's action: its first candidate with the highest score."""
        top = torch.segment_reduce(scores, "max", offsets=self.offsets, unsafe=True)
        rows = np.flatnonzero((scores == top[self.owner]).numpy())[::-1]
        owners, actions = self.owner.numpy()[rows], np.zeros(len(self.context), np.int64)
        actions[owners] = rows - self.offsets.numpy()[owners]
        return actions

    def log_softmax(self, scores: Tensor) -> Tensor:
        """Log-probabilities to sample from, in which Stop competes with the best other candidate alone.

        In a plain softmax, many alike jobs would share their probability, and Stop would score highest
        where it is seldom sampled. Here it scores highest only where it is sampled more often than not.
        """
        stop = self.candidates[:, 0] > 0.5
        _, crowd = self._below_top(scores.detach().masked_fill(stop, -1e30))
        shifted, total = self._below_top(scores + stop * crowd)
        return shifted - total

    def _below_top(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """For each candidate: its score less its decision's highest, and the log-sum-exp of those."""
        top = torch.segment_reduce(scores.detach(), "max", offsets=self.offsets, unsafe=True)
        shifted = scores - top.index_select(0, self.owner)
        totals = torch.zeros_like(top).index_add(0, self.owner, shifted.exp())
        return shifted, totals.log().index_select(0, self.owner)


class Agent(nn.Module):
    """One network for each kind of decision in a world."""

    def __init__(self, kinds: Sequence[Kind], make: MakeNetwork) -> None:
        super().__init__()
        self.kinds = tuple(kinds)
        self.networks = nn.ModuleDict(
            {kind.name: make(len(kind.candidate_inputs), len(kind.context_inputs)) for kind in kinds}
        )

    def forward(self, decisions: Decisions) -> Tensor:
        if len(self.kinds) == 1:
            return self._score(self.kinds[0], decisions.candidates, decisions.context, decisions.owner)
        scores = decisions.candidates.new_zeros(len(decisions.candidates))
        for index, kind in enumerate(self.kinds):
            rows, *inputs = self.inputs_of_kind(index, decisions)
            if rows.any():
                scores[rows] = self._score(kind, *inputs)
        return scores

    def inputs_of_kind(self, index: int, decisions: Decisions) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Which candidates are of one kind, and the three arguments of its network."""
        kind, deciding = self.kinds[index], decisions.kinds == index
        rows = deciding[decisions.owner]
        return (
            rows,
            decisions.candidates[rows, : len(kind.candidate_inputs)],
            decisions.context[deciding, : len(kind.context_inputs)],
            (deciding.cumsum(0) - 1)[decisions.owner[rows]],
        )

    def _score(self, kind: Kind, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        network = self.networks[kind.name]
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

    def actor(self, simulator: Simulator) -> Actor:
        @torch.no_grad()
        def act() -> np.ndarray:
            decisions = Decisions.of(simulator.observe())
            return decisions.highest(self.agent(decisions))

        return act
