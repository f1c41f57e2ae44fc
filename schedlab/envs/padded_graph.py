"""A packed graph as fixed-size arrays, a row an environment."""

import numpy as np
from gymnasium import spaces

from schedlab.envs.engine.graphs import Graph
from schedlab.envs.kinds import NO_NODE

# The arrays that hold nodes' or parts' numbers.
PLACES = ("node_part", "edges", "candidate_node")


class GraphPadding:
    """Past the slots, the first nodes are shown, and the first edges among them. Empty slots hold -1."""

    def __init__(self, node_slots: int, edge_slots: int) -> None:
        self.node_slots, self.edge_slots = node_slots, edge_slots

    def spaces(self, slots: int, node_features: int, bound: float) -> dict[str, spaces.Box]:
        def places(*shape: int) -> spaces.Box:
            return spaces.Box(NO_NODE, self.node_slots - 1, shape, np.int32)

        return {
            "nodes": spaces.Box(-bound, bound, (self.node_slots, node_features)),
            "node_part": places(self.node_slots),
            "edges": places(2, self.edge_slots),
            "candidate_node": places(slots),
        }

    def pad(self, graph: Graph, mask: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """`mask` marks the candidates' slots, and `rows` are the candidates that fill them."""
        envs = len(mask)
        env = graph.owner[graph.part]
        place, part = _places(env), _places(graph.owner)[graph.part]
        shown = place < self.node_slots
        # One more item, which an index of NO_NODE finds.
        slot = np.append(np.where(shown, place, NO_NODE), NO_NODE)

        nodes = np.zeros((envs, self.node_slots, graph.nodes.shape[1]), np.float32)
        parts, edges, anchors = (
            np.full(shape, NO_NODE, np.int32)
            for shape in (nodes.shape[:2], (envs, 2, self.edge_slots), mask.shape)
        )
        nodes[env[shown], place[shown]], parts[env[shown], place[shown]] = graph.nodes[shown], part[shown]
        anchors[mask] = slot[graph.anchors[rows]]

        whole = graph.edges[:, shown[graph.edges].all(0)]
        edge_env = env[whole[0]]
        edge_place = _places(edge_env)
        fits = edge_place < self.edge_slots
        edges[edge_env[fits], :, edge_place[fits]] = slot[whole[:, fits]].T
        return {"nodes": nodes, "node_part": parts, "edges": edges, "candidate_node": anchors}


def _places(owners: np.ndarray) -> np.ndarray:
    """Each item's place among those of its owner, which lie together."""
    return np.arange(len(owners)) - np.searchsorted(owners, owners)
