"""An agent as one function of one decision in natural units, in operations that ONNX has."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from schedlab.agents.federation.rlsk import ClusterScores
from schedlab.agents.network import Agent
from schedlab.envs.kinds import Feature, Kind


class Squash(nn.Module):
    """In float64, so that equal features give equal inputs wherever a runtime's SIMD loop ends."""

    scales: Tensor

    def __init__(self, features: Mapping[str, Feature]) -> None:
        super().__init__()
        scales = [feature.scale or 1 for feature in features.values()]
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float64))

    def forward(self, values: Tensor) -> Tensor:
        """Columns past its features are passed over."""
        scaled = values[..., : len(self.scales)] / self.scales
        return (scaled.sign() * (1 + scaled.abs()).log2()).float()


class OneKind(nn.Module):
    def __init__(self, kind: Kind, network: nn.Module) -> None:
        super().__init__()
        self.network, self.has_graph = network, kind.has_graph
        self.candidates, self.context = Squash(kind.candidate_inputs), Squash(kind.context_inputs)

    def forward(self, candidates: Tensor, context: Tensor, told: tuple[Tensor, Tensor] | None) -> Tensor:
        candidates, context = self.candidates(candidates), self.context(context[None])
        if told and self.has_graph:
            candidates, context = torch.cat([candidates, told[0]], 1), torch.cat([context, told[1]], 1)
        scores: Tensor = self.network(
            candidates, context, torch.zeros_like(candidates[:, 0], dtype=torch.int64)
        )
        return scores.reshape(-1)


class OneDecision(nn.Module):
    """Every kind's network is run, and `kind` picks among their scores."""

    def __init__(self, agent: Agent, node_features: Mapping[str, Feature]) -> None:
        super().__init__()
        self.reader, self.nodes = agent.reader, Squash(node_features)
        # By number: the exporter pastes modules' names into Python source, and a kind's comes from the file.
        self.kinds = nn.ModuleList(OneKind(kind, agent.networks[kind.name]) for kind in agent.kinds)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        stop, features = inputs["candidates"][:, :1], inputs["candidates"][:, 1:]
        candidates, told = torch.cat([stop, torch.where(stop == 0, features, 0)], 1), None
        if self.reader:
            graph = inputs["edges"].T, inputs["node_part"], inputs["candidate_node"]
            told = self.reader.read_one(self.nodes(inputs["nodes"]), *graph)
        scores, *others = [kind(candidates, inputs["context"], told) for kind in self.kinds]
        if others:
            scores = torch.stack([scores, *others]).index_select(0, inputs["kind"][None])[0]
        return _outputs(scores, candidates, inputs["context"], *([inputs["nodes"]] if self.reader else []))


class OneState(nn.Module):
    """RLSK, which scores every cluster."""

    def __init__(self, network: ClusterScores, features: Mapping[str, Feature]) -> None:
        super().__init__()
        self.network, self.context = network, Squash(features)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        scores = self.network(self.context(inputs["context"][None]))[0]
        return _outputs(scores, inputs["context"])


def _outputs(scores: Tensor, *features: Tensor) -> tuple[Tensor, Tensor]:
    """A feature that isn't finite makes every score NaN and the choice -1, since a file can't raise."""
    zero_or_nan = torch.stack([(each - each).sum() for each in features]).sum().float()
    return scores + zero_or_nan, torch.where(zero_or_nan == 0, scores.argmax(0), -1)
