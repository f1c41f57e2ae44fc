"""A batch of decisions as tensors, and choosing among their candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.hardware import as_tensor
from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.simulator import Observation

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
