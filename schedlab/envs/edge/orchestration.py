"""What an orchestrator knows: the nodes, as candidates and as a graph, and the changes to one of them."""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Table
from schedlab.envs.edge.features import backlog_per_core
from schedlab.envs.edge.links import image_traffic, longest_queue
from schedlab.envs.edge.replicas import NO_CHANGE, changed_service, has_image, is_addition
from schedlab.envs.edge.shadow import worth_of_held, worth_of_swap
from schedlab.envs.edge.state import DISPATCH_TURN, IMAGES, NODE_TURN, SECONDS, State, pair
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import NO_NODE, STOP, Feature, GraphKind, Kind


class Node(NamedTuple):
    gain: Annotated[float, Feature("draw", 0.05, "the highest `gain` among its changes")]
    saving: Annotated[float, Feature("MB/s", 0.1, "the highest `saving` among them")]
    cores: Annotated[float, Feature("cores", 1, "its size")]
    replicas: Annotated[float, Feature("replicas", 1, "those that it has or awaits")]
    free_memory: Annotated[float, Feature("MB", 500, "what they leave")]
    used: Annotated[float, Feature("of cores", 0.25, "the work that it started in the last frame")]
    backlog: Annotated[float, Feature("s", 1, "its remaining work, per core")]
    contention: Annotated[float, Feature("ratio", 4, "capacity over idle capacity, in the shadow schedule")]
    pull_wait: Annotated[float, Feature("s", 5, "the longest queue of images on the way to it")]


class Host(NamedTuple):
    """A node of the graph. A change elsewhere leaves it as it is, so networks reuse their work."""

    cores: Annotated[float, Feature("cores", 1, "its size")]
    replicas: Annotated[float, Feature("replicas", 1, "those that it has or awaits")]
    free_memory: Annotated[float, Feature("MB", 500, "what they leave")]
    demand: Annotated[float, Feature("cores", 1, "their services' recent work")]
    local_demand: Annotated[float, Feature("cores", 0.2, "their usual work at its access point")]
    used: Annotated[float, Feature("of cores", 0.25, "the work that it started in the last frame")]
    backlog: Annotated[float, Feature("s", 1, "its remaining work, per core")]


class Frame(NamedTuple):
    changes: Annotated[float, Feature("of limit", 0.05, "changes made in this frame")]
    best_gain: Annotated[float, Feature("draw", 0.05, "the highest `gain` of any node")]
    load: Annotated[float, Feature("of capacity", 0.25, "recent work")]
    missed: Annotated[float, Feature("of requests", 0.05, "those dropped in the last frame")]
    cloud_backlog: Annotated[float, Feature("s", 1, "the cloud's remaining work, per core")]


class Change(NamedTuple):
    """All are 0 for the change that leaves the node alone."""

    adds: Annotated[float, Feature("flag", 1, "whether it adds a replica")]
    removes: Annotated[float, Feature("flag", 1, "whether it removes one")]
    drawn: Annotated[float, Feature("draw", 0.05, "what that replica draws, in the shadow schedule")]
    kept: Annotated[float, Feature("MB/s", 0.1, "what it spares its access point from forwarding")]
    gain: Annotated[float, Feature("draw", 0.05, "`drawn`; for a removal, its best successor's less it")]
    saving: Annotated[float, Feature("MB/s", 0.1, "the same for `kept`")]
    image: Annotated[float, Feature("MB", 50, "the cost of the image that it pulls or gives up")]
    memory: Annotated[float, Feature("MB", 500, "a replica's")]
    work: Annotated[float, Feature("s", 2, "a typical request's")]
    demand: Annotated[float, Feature("cores", 1, "the service's recent work")]
    usual_demand: Annotated[float, Feature("cores", 1, "the same, over a longer time")]
    local_demand: Annotated[float, Feature("cores", 0.2, "the part of that at this access point")]
    used: Annotated[float, Feature("cores", 1, "the service's work on edge nodes in the last frame")]
    usual_used: Annotated[float, Feature("cores", 1, "the same, over a longer time")]
    missed: Annotated[float, Feature("of requests", 0.05, "the service's drops in the last frame")]
    replicas: Annotated[float, Feature("replicas", 1, "the service's on all edge nodes")]
    local_replicas: Annotated[float, Feature("replicas", 1, "those at this access point")]
    own_replicas: Annotated[float, Feature("replicas", 1, "those on this node")]


@rule
def describe_node(state: State, index: int) -> Node:
    node = state.nodes[index]
    return Node(
        node.best_gain,
        node.best_saving,
        float(node.cores),
        float(node.replicas),
        float(node.unclaimed_mb),
        node.used,
        backlog_per_core(state, index),
        node.contention,
        longest_queue(state, state.config.places, node.place, IMAGES) * SECONDS,
    )


@rule
def describe_host(state: State, index: int) -> Host:
    node, demand, local_demand = describe_node(state, index), 0.0, 0.0
    for number in range(state.config.services):
        if state.replicas[pair(state, index, number)].wanted > 0:
            service = state.services[number]
            local = state.locals[pair(state, state.nodes[index].place, number)]
            demand += service.rate * service.work
            local_demand += local.usual_rate * service.work
    return Host(node.cores, node.replicas, node.free_memory, demand, local_demand, node.used, node.backlog)


@rule
def survey_frame(state: State) -> Frame:
    cluster, cloud_backlog = state.cluster, backlog_per_core(state, state.config.nodes)
    changes = 1 - cluster.changes_left / state.config.changes
    return Frame(changes, cluster.best_gain, cluster.load, cluster.missed, cloud_backlog)


@rule
def survey_chosen(state: State) -> Node:
    return describe_node(state, state.cluster.chosen)


@rule
def describe_change(state: State, change: int) -> Change:
    index, number = state.cluster.chosen, changed_service(change)
    service, replicas = state.services[number], state.replicas[pair(state, index, number)]
    local = state.locals[pair(state, state.nodes[index].place, number)]
    adds, shown = 1.0 if is_addition(change) else 0.0, 0.0 if change == NO_CHANGE else 1.0
    drawn, kept = gain, saving = service.gain, service.saving
    moves_image = not has_image(state, index, number)
    if not adds:
        drawn, kept = worth_of_held(state, index, number)
        gain, saving = worth_of_swap(state, index, number)
        moves_image = replicas.wanted == 1
    image = image_traffic(state, state.nodes[index].place, service.image_mb) if moves_image else 0.0
    return Change(
        adds,
        shown - adds,
        shown * drawn,
        shown * kept,
        shown * gain,
        shown * saving,
        shown * image,
        shown * service.memory_mb,
        shown * service.work,
        shown * service.rate * service.work,
        shown * service.usual_rate * service.work,
        shown * local.usual_rate * service.work,
        shown * service.used,
        shown * service.usual_used,
        shown * service.missed,
        shown * service.replicas,
        shown * local.replicas,
        shown * replicas.wanted,
    )


@rule
def outline(state: State, ids: Table, parts: Table, sources: Table, targets: Table, anchors: Table) -> None:
    """A network is one part, and a star has one for each access point. A dispatcher sees no graph."""
    for index in range(len(ids)):
        ids[index], parts[index] = index, min(state.nodes[index].place, state.config.parts - 1)
    for at in range(len(sources)):
        sources[at], targets[at] = state.tables.edges[at].source, state.tables.edges[at].target
    for at in range(len(anchors)):
        index = state.legal[at] if state.turn.kind == NODE_TURN else state.cluster.chosen
        anchors[at] = NO_NODE if state.turn.kind == DISPATCH_TURN or index == STOP else index


PICK_NODE = Kind("node", Node, Frame, describe_node, survey_frame, role="orchestration")
PICK_CHANGE = Kind(
    "change", Change, Node, describe_change, survey_chosen, follow_up=True, role="orchestration"
)
NODE_GRAPH = GraphKind(Host, outline, describe_host)
