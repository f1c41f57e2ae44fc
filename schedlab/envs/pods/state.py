"""The pods world's arrays. CPUs and GPUs are in thousandths, memory in bytes, and time in seconds."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Record, Table, record, records, rows
from schedlab.envs.engine.bits import WORDS
from schedlab.traces.pods.extended import MAX_KINDS
from schedlab.traces.pods.model import MILLI

NONE = -1
NEVER = 2**62
MIB = 2**20
INT32_MAX = 2**31 - 1
# `fill` draws so many pods at a time.
BLOCK = 256
# A candidate is a node and the place of a GPU among its sorted ones.
PLACE_BITS = 8
# An amount of each extended resource. A node's `kinds` says how many of them are in use.
EXTENDED = f"{MAX_KINDS}i4"

# The whole list of pods, shared and read-only.
REQUEST = record(
    cpu="i8",
    memory="i8",
    gpus="i8",
    share="i8",  # Of each of those GPUs.
    models="i8",  # A bit for each model that it takes.
    priority="i8",
    demand="i8",  # Of the main resource.
    submit="i8",
    runtime="i8",
    extended=EXTENDED,
)
# The pods that a split's fill episodes draw from, and how many of them fill the whole cluster.
SPAN = record(first="i8", count="i8", expected="i8")
# What holds for every episode.
SETTING = record(
    supply="i8",
    load="f8",
    most_cpu="i8",
    most_gpu="i8",
    lowest_priority="i8",
    guard="i8",
    share_unit="i8",  # Every share of a GPU is a multiple of it.
    per_share_unit="i8",  # Its inverse, with `FRACTION_BITS`.
)
FRACTION_BITS = 20

# It takes three cache lines, and a search for room and a network's inputs read only the first.
NODE = record(
    cpu_free="i8",
    memory_free="i8",
    usable="i8",  # Its free GPUs, weighted by the pods of the mix that could use them.
    gpu_free="i4",
    roomiest="i4",  # The most that is free on one GPU.
    idle="i4",  # GPUs that nobody uses.
    model="i4",
    pods="i4",
    max_pods="i4",
    gpus="i4",
    kinds="i4",
    level="u4",  # Of its free CPU, in the mix's tables.
    identical="i4",  # On the first of the nodes in one state: how many they are. On the others, 0.
    next_identical="i4",
    machine="i4",  # Its row in `machines`.
    supply="i8",  # Of the main resource.
    cpu="i8",
    memory="i8",
    classes="i8",  # A bit for each class of GPU pod on it.
    without_cpu="i4",  # Its pods that ask for none.
    without_memory="i4",
    first_stay="i8",  # Its pods, highest priority first.
    is_freed="i8",
    extended=EXTENDED,  # What is free.
)
# A node's GPUs are kept fullest first. A shared one has a number, by which its pods find it.
# In the rest of the node's row, nothing is free.
GPU = record(free="i2", number="i2")
# How many GPUs have a given amount free, and how many of the pods placed so far would about fill it.
GAP = record(gpus="i4", fillers="i4")
# Its `priority` is its request's, until the guard raises it. `waited` is as of its last placement.
POD = record(row="u4", priority="i4", submit="i8", queued_at="i8", waited="i8")
GUARDED = 2**31 - 1
# Pending pods: `pod` and the next ones, `count` in all, which arrived together and ask for the same. Beside
# them is what a scan of the queue reads. Until their first try, their amounts stop any scan.
WAITING = record(pod="i4", count="i4", priority="i4", gpu="i4", cpu="i4", memory="i4")
UNTRIED = -1
# A pod's time on a node. An eviction brings `end` forward from `due`. It has a copy of what a walk along the
# node's pods reads: the pod's priority, and the place of its class's bit.
STAY = record(
    pod="i4",
    node="i4",
    next="i4",
    priority="i4",
    gpu="i2",
    is_victim="i2",
    gpu_class="i4",
    start="i8",
    due="i8",
    end="i8",
)
DUE = record(time="i8", stay="i8")
CLUSTER = record(
    nodes="i8",
    leaders="i8",
    supply="i8",
    cpu="i8",
    gpus="i8",
    allocated="i8",
    cpu_free="i8",
    idle="i8",
    usable="i8",
    length="i8",
    began="i8",
    now="i8",
    arrived="i8",
    pod="i8",  # The one that is being placed.
    stays="i8",
    running="i8",
    pending="i8",
    entries="i8",  # Of the queue.
    new="i8",  # Those of them that have yet to be tried once.
    tried="i8",  # How many of the queue need no trying until the next event.
    freed="i8",
    guarded_cpu="i8",  # What the pods that the guard has raised ask for,
    guarded_demand="i8",  # and the same of the main resource.
    next_overdue="i8",  # No pending pod is overdue before then.
    waited="f8",
    evictions="i8",
)


class MixTables(NamedTuple):
    """How many pods of the mix could use a GPU. A level is the last threshold that is met."""

    facts: Table
    """An array of one."""
    cpu_thresholds: Table
    share_levels: Table
    """By what is free on a GPU."""
    single: Table
    """[models, CPU levels, share levels]: pods of one GPU."""
    multiple: Table
    """[models, CPU levels, idle GPUs]: pods of several, times what those GPUs have free."""


# The fields of a state that come before `turn`.
Shared = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, MixTables]


class State(NamedTuple):
    """Nodes are in the episode's own random order. `nodes` and `gpus` have a further row for trials."""

    table: Table
    machines: Table
    """The nodes as an episode finds them, in the list's order."""
    spans: Table
    setting: Table
    mix: MixTables
    turn: Record
    legal: Table
    cluster: Record
    nodes: Table
    gpus: Table
    leaders: Table
    """The first node of each set in one state, in order, each packed with its room. Zeros follow."""
    shortlist: Table
    """Scratch: those that may have room for a pod."""
    pods: Table
    stays: Table
    queue: Table
    """Pending pods, by priority and then by arrival."""
    running: Table
    """A heap of stays, with the one due first on top."""
    freed: Table
    """The nodes that have gained room since the queue was last tried."""
    gaps: Table
    """By what is free on a GPU, in `share_unit`s."""


def allocate(shared: Shared, envs: int, pods: int, stays: int) -> State:
    nodes, width, index = len(shared[1]), max(1, int(shared[1]["gpus"].max())), np.int32
    return State(
        *shared,
        records(envs, TURN),
        rows(envs, nodes * width, index),
        records(envs, CLUSTER),
        rows(envs, nodes + 1, NODE),
        np.zeros((envs, nodes + 1, width), GPU),
        rows(envs, nodes + WORDS, np.int64),
        rows(envs, max(nodes, BLOCK), np.int64),
        np.zeros((envs, pods), POD),
        np.zeros((envs, stays), STAY),
        rows(envs, pods, WAITING),
        rows(envs, stays, DUE),
        rows(envs, nodes, index),
        np.zeros((envs, MILLI // int(shared[3]["share_unit"][0]) + 1), GAP),
    )
