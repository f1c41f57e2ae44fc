"""The gpu world's arrays. Times are milliseconds from an episode's first arrival, and a job is its index.

A rigid job is an elastic one with room for a single worker, which takes its whole gang of GPUs.
"""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Constants, Record, Table, constants, record, records, rows

GRANT_TURN, YIELD_TURN = 0, 1

# A model at one gang size, or at all its sizes. Its shapes lie from `first`, as [type, servers, workers].
PROFILE = record(
    first="i4",
    gpus="i4",
    worker_cpus="i4",
    server_cpus="i4",
    most_workers="i4",
    most_servers="i4",
    elastic="i4",
    types="i4",  # A bit for each that it can run on.
    per_best="f8",  # One over its highest speed.
)
SHAPE = record(
    speed="f8",
    spread_speed="f8",
    reach="f8",  # The highest speed of this shape and the larger ones, over the best. Without workers, 1.
    share="f8",  # Its dominant share of the cluster's GPUs and CPUs.
    slope="3f4",  # Through one more worker, server or pair: the most speed gained for each GPU's worth.
)
GPU_TYPE = record(gpus="i8", first_gpu="i8", first_node="i8", last_node="i8")
CONFIG = record(
    types="i8",
    gpus="i8",
    cpus="i8",
    per_gpu="f8",
    per_cpu="f8",
    round_time="i8",
    react="i8",
    restart="i8",
    placement_matters="i8",
    guard="i8",
    deep="i8",  # Where so many jobs arrive at once, twins are unlisted.
)

# A round changes `workers`, `servers` and `type` freely. Only its end tells the `held_` ones, and costs time.
JOB = record(
    workers="i2",
    servers="i2",
    type="i2",
    spread="i2",
    held_workers="i2",
    held_servers="i2",
    held_type="i2",
    is_settled="i2",  # Whether it has run, and has what it had when the round began.
    known="i2",
    is_guarded="i2",
    asked="i2",
    profile="i4",
    tenant="i4",
    granted_in="i4",  # The last round that gave it anything,
    touched_in="i4",  # and that changed it at all.
    remaining_s="f8",  # Two features, as of this round.
    ran_s="f8",
    changed="i8",  # When it last got or lost anything. The next three are as of then.
    left="f8",
    service="f8",
    ran="i8",
    resumed="i8",
    speed="f8",
    end="i8",  # NEVER while it waits.
    submit="i8",
    start="i8",
    work="f8",
    spared="f8",
    entry="i4",
    preemptions="i4",
    resizes="i4",
    next_twin="i4",  # The one that waits unlisted behind it, or 0.
    last_twin="i4",
)
STINT = record(start="i8", end="i8", job="i4", workers="i2", servers="i2", type="i2", spread="i2")
# A type's GPUs, or the cluster's CPUs.
STOCK = record(
    free="i8",
    contestable="i8",  # All but what is held by jobs that this round has granted something.
    refused="i8",  # The least that a grant has given way over in this round.
    packable="i8",  # The largest gang that is sure not to be spread.
)
TENANT = record(gpus="i8", typical="f8", last="f8", finished="i8")
CLUSTER = record(
    now="i8",
    arrived="i8",
    burst="i8",  # The first of the jobs that arrived at the latest moment.
    next_arrival="i8",
    next_end="i8",
    next_tick="i8",
    next_overdue="i8",  # No waiting job is overdue before then.
    ticks="i8",
    rounds="i8",
    active="i8",
    eligible="i8",
    holding="i8",
    guarded="i8",
    touched="i8",
    chosen="i8",
    free_gpus="i8",
    stints="i8",
    job_time="i8",
    useful="f8",  # Time spent by jobs, each weighted by its speed over its highest.
    efficiency="f8",  # The rate at which that grows,
    promised="f8",  # and what the rate would be if the round ended now.
    granted="f8",  # The changes in that which decisions have made.
)


class Tables(NamedTuple):
    """The workload and the cluster, shared and read-only."""

    entries: Table
    profiles: Table
    shapes: Table
    types: Table
    node_sizes: Table
    """By type, and the largest first."""
    gpu_nodes: Table


class State(NamedTuple):
    tables: Tables
    config: Constants
    turn: Record
    legal: Table
    cluster: Record
    jobs: Table
    eligible: Table
    """The jobs that could take a grant, in order of arrival, less those that wait behind a twin."""
    holding: Table
    """The jobs that have been given resources, in order of arrival."""
    touched: Table
    stocks: Table
    """One for each type of GPU, then one for the CPUs."""
    tenants: Table
    node_free: Table
    gpu_owners: Table
    stints: Table


def allocate(tables: Tables, config: np.ndarray, envs: int, length: int, stints: int) -> State:
    index, types = np.uint32, len(tables.types)
    return State(
        tables,
        constants(config),
        turn=records(envs, TURN),
        legal=rows(envs, length * max(types, 4) + 1, np.int32),
        cluster=records(envs, CLUSTER),
        jobs=rows(envs, length, JOB),
        eligible=rows(envs, length, index),
        holding=rows(envs, length, index),
        touched=rows(envs, length, index),
        stocks=rows(envs, types + 1, STOCK),
        tenants=rows(envs, int(tables.entries["tenant"].max()) + 1, TENANT),
        node_free=rows(envs, len(tables.node_sizes), np.int32),
        gpu_owners=rows(envs, len(tables.gpu_nodes), np.int32),
        stints=rows(envs, stints, STINT),
    )
