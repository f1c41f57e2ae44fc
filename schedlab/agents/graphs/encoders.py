"""Encoders, which give each node an embedding. Messages run against the edges, from children to parents.

An encoder is an `nn.Module` made as `Encoder(node_features, width)`. Its
`forward(nodes [M, D], edge_index [2, E])` gives [M, width], where no node hears from another part.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.layers import LEAK, Perceptron, gathered
from schedlab.progress import doing

UPSTREAM = "target_to_source"
LEVELS, HOPS = 8, 3


class LevelEncoder(nn.Module):
    """e = prepare(x), then from the sinks upward, e += absorb(sum of tell(e) over the children)."""

    def __init__(self, node_features: int, width: int) -> None:
        super().__init__()
        self.prepare = Perceptron(node_features, width, width)
        self.tell = Perceptron(width, width, width)
        self.absorb = Perceptron(width, width, width)

    def forward(self, nodes: Tensor, edge_index: Tensor) -> Tensor:
        embeddings: Tensor = self.prepare(nodes).clone()
        if torch.compiler.is_exporting():
            return self._every_level(embeddings, *edge_index)
        for parents, (places, children) in _levels(len(nodes), edge_index):
            heard = gathered(self.tell(embeddings.index_select(0, children)), places, len(parents))
            embeddings.index_add_(0, parents, self.absorb(heard))
        return embeddings

    def _every_level(self, embeddings: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        """The same, at the cost of a pass over all nodes for each level. No size depends on the heights."""
        # A node reaches a height if one of its children reaches the one below.
        reaching, nodes = [torch.ones_like(embeddings[:, :1])], embeddings.shape[0]
        for _ in range(LEVELS):
            reaching.append(gathered(reaching[-1].index_select(0, targets), sources, nodes).sign())
        heights = torch.stack(reaching[1:]).sum(0)
        for height in range(1, LEVELS + 1):
            heard = gathered(self.tell(embeddings).index_select(0, targets), sources, nodes)
            embeddings = torch.where(heights == height, embeddings + self.absorb(heard), embeddings)
        return embeddings


def _levels(nodes: int, edge_index: Tensor) -> list[tuple[Tensor, Tensor]]:
    """By height above the sinks: the parents, and their edges, with each parent as its place among them.

    Nodes above the last level join it.
    """
    edges, device = edge_index.numpy(force=True), edge_index.device
    heights, (sources, targets) = np.zeros(nodes, np.int8), edges
    for height in range(1, LEVELS + 1):
        heights[sources] = height
        is_higher = heights[targets] == height
        sources, targets = sources.compress(is_higher), targets.compress(is_higher)
    parents, edge_heights = np.argsort(heights, kind="stable"), heights[edges[0]]
    counts, places = np.bincount(heights), np.empty(nodes, np.int64)
    places[parents] = np.arange(nodes) - np.repeat(counts.cumsum() - counts, counts)
    ordered = edges.take(np.argsort(edge_heights, kind="stable"), axis=1)
    ordered[0] = places[ordered[0]]
    edge_counts = np.bincount(edge_heights, minlength=len(counts))
    parents_by_level = torch.split(torch.from_numpy(parents).to(device), counts.tolist())
    edges_by_level = torch.split(torch.from_numpy(ordered).to(device), edge_counts.tolist(), 1)
    return list(zip(parents_by_level, edges_by_level, strict=True))[1:]


class EdgelessEncoder(LevelEncoder):
    """The same with the edges taken away, to see what they are worth."""

    def forward(self, nodes: Tensor, edge_index: Tensor) -> Tensor:
        embeddings: Tensor = self.prepare(nodes)
        return embeddings


class NeighbourEncoder(nn.Module):
    """e = prepare(x) + absorb(sum of tell(x) over the neighbours). The sum is squashed, as it may be long."""

    def __init__(self, node_features: int, width: int) -> None:
        super().__init__()
        self.prepare = Perceptron(node_features, width)
        self.tell = Perceptron(node_features, width, width)
        self.absorb = Perceptron(width, width, width)

    def forward(self, nodes: Tensor, edge_index: Tensor) -> Tensor:
        heard = gathered(self.tell(nodes).index_select(0, edge_index[1]), edge_index[0], nodes.shape[0])
        embeddings: Tensor = self.prepare(nodes) + self.absorb(heard.asinh())
        return embeddings


class _Stacked(nn.Module):
    """Layers of torch-geometric's, which takes seconds to import, and so is left until one is made."""

    def __init__(self, node_features: int, width: int, hop: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.prepare = Perceptron(node_features, width, width)
        self.hops = nn.ModuleList(hop() for _ in range(HOPS))

    def forward(self, nodes: Tensor, edge_index: Tensor) -> Tensor:
        embeddings: Tensor = self.prepare(nodes)
        for hop in self.hops:
            embeddings = embeddings + nn.functional.leaky_relu(hop(embeddings, edge_index), LEAK)
        return embeddings


def gatv2_encoder(node_features: int, width: int) -> nn.Module:
    with doing("Importing torch-geometric"):
        from torch_geometric.nn import GATv2Conv

    attention = partial(GATv2Conv, width, width // 2, heads=2, add_self_loops=False, flow=UPSTREAM)
    return _Stacked(node_features, width, attention)


def gin_encoder(node_features: int, width: int) -> nn.Module:
    with doing("Importing torch-geometric"):
        from torch_geometric.nn import GINConv

    return _Stacked(node_features, width, lambda: GINConv(Perceptron(width, width, width), flow=UPSTREAM))
