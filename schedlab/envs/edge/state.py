"""The edge world's arrays. Times are microseconds from the episode's first arrival.

A request is its index within the episode. The cloud is the last node, and the last place.
"""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Constants, Record, Table, constants, record, records, rows
from schedlab.envs.engine.jit import rule

SECOND = 1_000_000
SECONDS = 1 / SECOND
NEVER = 2**62
NOBODY = -1
DISPATCH_TURN, NODE_TURN, CHANGE_TURN = 0, 1, 2
# Each link has these lanes, and each carries one transfer at a time.
REQUESTS, IMAGES, LANES = 0, 1, 2
# A queue is deep from this many requests on, and this many more for each of its node's cores.
DEEP, DEEP_PER_CORE = 128, 16

CONFIG = record(
    nodes="i8", services="i8", places="i8", slot="i8", frame="i8", changes="i8", parts="i8", edge_cores="f8"
)
REQUEST = record(submit="i8", work="i8", window="i8", size_mb="f8", place="i4", service="i4")
# The first link on a way, by its first lane, and the place at its other end. `hops` counts the whole way's.
ROUTE = record(link="i8", delay="i8", ticks_per_mb="f8", following="i4", hops="i4")
EDGE = record(source="i4", target="i4")

JOB = record(
    submit="i8",
    deadline="i8",
    arrive="i8",  # At its node.
    run="i8",
    start="i8",
    pulled_mb="f8",  # Images ordered since the request before it.
    node="i4",
    service="i4",
)
# A request in a queue, or on its way there.
WAITER = record(deadline="i8", arrive="i8", run="i8", request="i4", service="i4")
# A request's place in each of the three heaps of a deep queue.
HEAPED = record(key="3i8", left="3i4", right="3i4")
# Three cache lines, of which most steps read only the first.
NODE = record(
    due="i8",  # Its next event.
    waiting_work="i8",
    running_ends="i8",  # Their sum.
    is_stale="i4",  # Whether `promised` is out of date.
    is_unsettled="i4",  # Whether its live replicas may differ from the wanted ones.
    cores="i4",
    busy="i4",
    waiting="i4",
    deep="i4",  # From so many on, they wait in heaps.
    queue="u4",  # Where its rows of `queues` begin.
    running="u4",  # The same for `running`.
    promised="i8",  # Waiting requests that end on time if no more come.
    weighed_for="i4",  # The last request that was projected here, and what `promised` would be with it.
    would_promise="i4",
    place="i8",
    speed="f8",
    work_started="i8",
    contention="f8",  # This and the next three are the shadow schedule's.
    idle="f8",
    best_gain="f8",
    best_saving="f8",
    coming="i8",  # The roots of a deep queue's heaps.
    expiring="i8",
    memory_mb="i8",
    free_mb="i8",
    unclaimed_mb="i8",  # What is free once the live replicas are the wanted ones.
    replicas="i8",
    passed_in="i8",  # The last frame in which it was picked and left alone.
    used="f8",  # The share of its cores, in the last frame.
)
# One service's replicas on one node.
REPLICAS = record(
    live="i4",
    wanted="i4",
    busy="i4",
    assigned="i4",  # Requests that wait or run.
    ready="i4",  # The root of a deep queue's heap.
    changed_in="i4",  # The last frame that added one, or minus the last that removed one.
    image_at="i8",
)
SERVICE = record(
    memory_mb="i8",
    image_mb="f8",
    work="f8",  # A typical request's, in seconds.
    size_mb="f8",
    replicas="i8",
    arrived="i8",
    dropped="i8",
    work_started="i8",
    used="f8",  # Cores at the edge, in the last frame.
    usual_used="f8",
    rate="f8",  # Requests a second, lately.
    usual_rate="f8",
    missed="f8",
    unserved="f8",
    reach="f8",
    root_work="f8",
    gain="f8",  # What one more replica would be worth on the node that was weighed last, if it may have one.
    saving="f8",
)
# One service at one access point.
LOCAL = record(arrived="i8", usual_rate="f8", replicas="i8", reach="f8")
HELD = record(node="u4", service="u4", pull="f8")
CORE = record(free="i8", service="i8")
EVENT = record(time="i8", replicas="i4", change="i4")
CLUSTER = record(
    now="i8",
    next="i8",  # The request to dispatch.
    frame="i8",
    frame_began="i8",
    frame_ends="i8",
    frame_first="i8",  # Its first request.
    changes_left="i8",
    chosen="i8",
    is_appraised="i8",
    on_time="i8",
    promised="i8",
    dropped="i8",
    cost_mb="f8",
    events="i8",
    heaped="i8",  # The rows of `heaps` from here on are unused.
    # Of the edge nodes.
    busy="i8",
    backlog="i8",
    # Of the last frame.
    load="f8",
    missed="f8",
    best_gain="f8",
)


class Tables(NamedTuple):
    """What all environments share. An episode begins with copies of the last four."""

    requests: Table
    routes: Table
    """[places, places]"""
    edges: Table
    """Those of the graph."""
    nodes: Table
    replicas: Table
    services: Table
    locals: Table


class State(NamedTuple):
    tables: Tables
    config: Constants
    turn: Record
    legal: Table
    cluster: Record
    jobs: Table
    nodes: Table
    replicas: Table
    """By node, then by service."""
    marks: Table
    """What is asked of all `replicas` at once, in a byte each. By service, then by node."""
    services: Table
    locals: Table
    """By access point, then by service."""
    links: Table
    """When each lane comes free."""
    queues: Table
    """By node, then earliest deadline first."""
    heaps: Table
    """By request."""
    running: Table
    """By node, then earliest end last."""
    line: Table
    """Scratch: the rows of a queue that a projection has yet to play."""
    cores: Table
    """Scratch: when each of a node's comes free in a projection."""
    held: Table
    """Scratch: the replicas that are wanted, as a list."""
    events: Table
    """Replicas that started or stopped, for the audit and the picture."""


def allocate(tables: Tables, config: np.ndarray, envs: int, length: int, frames: int) -> State:
    nodes, services = len(tables.nodes), len(tables.services)
    return State(
        tables,
        constants(config),
        turn=records(envs, TURN),
        legal=rows(envs, max(nodes, 2 * services + 1), np.int32),
        cluster=records(envs, CLUSTER),
        jobs=rows(envs, length, JOB),
        nodes=rows(envs, nodes, NODE),
        replicas=rows(envs, len(tables.replicas), REPLICAS),
        marks=rows(envs, len(tables.replicas), np.uint8),
        services=rows(envs, services, SERVICE),
        locals=rows(envs, len(tables.locals), LOCAL),
        links=rows(envs, int(tables.routes["link"].max()) + LANES, np.int64),
        queues=rows(envs, int(tables.nodes["deep"].sum()), WAITER),
        heaps=rows(envs, length, HEAPED),
        running=rows(envs, int(tables.nodes["cores"].sum()), CORE),
        line=rows(envs, int(tables.nodes["deep"].max()), np.uint32),
        cores=rows(envs, int(tables.nodes["cores"].max()), CORE),
        held=rows(envs, len(tables.replicas), HELD),
        events=rows(envs, frames * int(config["changes"][0]), EVENT),
    )


@rule
def pair(state: State, owner: int, service: int) -> int:
    """The index of a node's `replicas`, or of an access point's `locals`. Unsigned, it is spared a check."""
    return int(np.uint32(owner * state.config.services + service))
