"""The arrays of a cluster with mechanisms, each of which adds fields of its own to these records.

CPUs and GPUs are in thousandths, memory in bytes, and time in milliseconds from the episode's first arrival.
"""

from typing import Annotated, NamedTuple, cast

import numpy as np

from schedlab.envs.arrays import TURN, Record, Table, record, records, rows
from schedlab.envs.pods.state import EXTENDED

SECOND = 1000
HOUR_S, DAY_S = 3600, 86_400
MAX_APPS, MAX_GPUS, MAX_NODES = 64, 16, 2000
# A candidate is a node, a bit for each of its GPUs that the pod would take, and whether others come first.
ALL_GPUS, NOT_FIRST, NODE_SHIFT = (1 << MAX_GPUS) - 1, 1 << MAX_GPUS, MAX_GPUS + 1
WAYS_TO_A_NODE = 3
# Why a node takes no pod.
DOWN, SPARE, CORDONED, RESERVED = 1, 2, 4, 8
# Whether the first pod of an application's queue is to be tried.
RESTING, DUE, DUE_IF_USUAL = 0, 1, 2
# A pod that has had this many places isn't evicted or moved again.
MOST_STAYS = 4


def integers(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "i8")


def reals(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "f8")


POD = {
    **integers("number submit runtime cpu memory gpus share models priority is_service app"),
    "follows": "i8",  # Whether it was created together with the pod before it.
    **integers("node gpu_mask stay stays is_running must_leave has_started is_guarded"),
    "queued_at": "i8",
    "waited": "i8",  # As of its last placement.
    "next": "i8",  # On its node, or in its application's queue.
    "ready": "i8",  # When it begins to run where it is bound.
    "since": "i8",  # It is accounted for up to here.
    **integers("due ran use"),
    "left": "f8",  # Milliseconds at full pace.
    "pace": "f8",  # A service lives as long at any pace, but serves worse.
    "extended": EXTENDED,
}
NODE = {
    **integers("number group cpu memory gpus model max_pods is_on closed is_dirty first due"),
    **integers("cpu_free memory_free gpu_free roomiest idle pods services without_cpu without_memory"),
    "cpu_slack": "i8",  # The part of `cpu_free` that it doesn't have.
    "used": "i8",  # By its running pods.
    "last_end": "i8",  # By estimates.
    "quality": "f8",  # The lowest pace of a service on it.
    "gpu_room": f"{MAX_GPUS}i2",  # What is free on each.
    "kinds": "i8",
    "extended": EXTENDED,  # What is free.
    "hosted": f"{MAX_APPS}i4",
}
APP = {
    **integers("first last waiting status was_declined"),
    "wake": "i8",  # Nothing wakes it sooner.
    "estimate": "f8",
}
CLUSTER = {
    **integers("cpu memory gpus period restart patience guard"),
    "first": "i8",  # The row of the episode's first pod.
    "origin": "i8",  # Where the episode begins on the list's own clock.
    **integers("now next_tick ticks wake is_dirty arrived finished pending bound stays cpu_asked evictions"),
    "pod": "i8",  # The one that is being placed.
    "next_overdue": "i8",  # No pending pod is overdue before then.
    "guarded": "i8",  # The application whose queue goes first,
    "reserved": "i8",  # and the node that is kept for it.
    **reals("pods services span_s pending_s startup_s jct_s"),
}
STAY = record(pod="i4", node="i4", gpu_mask="i4", start="i8", ready="i8", end="i8")


class Tables(NamedTuple):
    """What every episode begins with. They are shared, and read-only."""

    pods: Table
    nodes: Table
    apps: Table
    cluster: Table
    """An array of one."""


class State(NamedTuple):
    tables: Tables
    turn: Record
    legal: Table
    clusters: Annotated[Table, "[env:]"]
    """In one environment, an array that begins with `cluster`, through which that is assigned whole."""
    cluster: Record
    nodes: Table
    apps: Table
    pods: Table
    stays: Table


def allocate(tables: Tables, envs: int, length: int, stays: int) -> State:
    clusters = np.zeros(envs, tables.cluster.dtype)
    return State(
        tables,
        records(envs, TURN),
        rows(envs, max(WAYS_TO_A_NODE * len(tables.nodes), len(tables.apps)) + 1, np.int32),
        clusters,
        cast(Record, clusters),
        np.zeros((envs, len(tables.nodes)), tables.nodes.dtype),
        np.zeros((envs, len(tables.apps)), tables.apps.dtype),
        np.zeros((envs, length), tables.pods.dtype),
        np.zeros((envs, stays), STAY),
    )
