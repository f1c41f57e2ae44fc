"""Kernels that copy packed candidates and graphs into their slots, and find an action's candidate."""

from schedlab.envs.arrays import Table
from schedlab.envs.engine.graphs import Graph
from schedlab.envs.engine.jit import compile_cached, rule
from schedlab.envs.kinds import NO_NODE


@rule
def _index_in(slot: int, slots: int, choices: int) -> int:
    return slot + max(choices - slots, 0) if slot >= slots // 2 else slot


@rule
def _copy(source: Table, target: Table) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@compile_cached
def fill_candidates(packed: Table, offsets: Table, width: int, candidates: Table, mask: Table) -> None:
    """`packed` is flat, and so is each environment's row of `candidates`."""
    slots = mask.shape[1]
    for env in range(len(mask)):
        first, end = offsets[env], offsets[env + 1]
        shown, own = min(end - first, slots), candidates[env]
        head = min(shown, slots // 2)
        _copy(packed[first * width : (first + head) * width], own)
        _copy(packed[(end - shown + head) * width : end * width], own[head * width :])
        own[shown * width :] = 0
        mask[env, :shown], mask[env, shown:] = 1, 0


@compile_cached
def fill_graph(
    graph: Graph, offsets: Table, places: Table, padded: tuple[Table, Table, Table, Table]
) -> None:
    """`places` gets each node's slot. The `padded` arrays come empty."""
    nodes, parts, edges, anchors = padded
    env, first, count = -1, 0, 0
    for node in range(len(places)):
        if graph.owner[graph.part[node]] != env:
            env, first = graph.owner[graph.part[node]], node
        places[node] = node - first if node - first < parts.shape[1] else NO_NODE
        if places[node] != NO_NODE:
            _copy(graph.nodes[node], nodes[env, node - first])
            parts[env, node - first] = graph.part[node] - graph.part[first]
    env = -1
    for edge in range(graph.edges.shape[1]):
        source, target = graph.edges[0, edge], graph.edges[1, edge]
        if graph.owner[graph.part[source]] != env:
            env, count = graph.owner[graph.part[source]], 0
        if min(places[source], places[target]) != NO_NODE and count < edges.shape[2]:
            edges[env, 0, count], edges[env, 1, count] = places[source], places[target]
            count += 1
    for env in range(len(anchors)):
        slots, choices = anchors.shape[1], offsets[env + 1] - offsets[env]
        for slot in range(min(slots, choices)):
            node = graph.anchors[offsets[env] + _index_in(slot, slots, choices)]
            anchors[env, slot] = NO_NODE if node == NO_NODE else places[node]


@compile_cached
def find_candidates(actions: Table, turns: Table, slots: int, indices: Table, masked: Table) -> bool:
    """Whether every action is a slot, or stands for a hidden candidate."""
    for env in range(len(actions)):
        action, choices = actions[env], turns[env].choices
        if not 0 <= action < max(slots, choices):
            return False
        masked[env] = action >= choices
        if action >= slots:
            indices[env] = action - slots + slots // 2
        else:
            indices[env] = 0 if masked[env] else _index_in(action, slots, choices)
    return True
