"""The arrays of the `shared` scenario. Times are milliseconds from an episode's first arrival."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Constants, Record, Table, constants, record, records, rows
from schedlab.envs.gpu.cluster import MAX_JOBS_PER_GPU

MAX_WORKERS = 16
STEP_TURN, DEVICE_TURN = 0, 1
# A candidate is a job and one of these.
GROW, SHRINK, LIFT, STEP_BITS = 0, 1, 2, 2

# `work` is its time alone at the size that it asks for, on GPUs of speed 1.
JOB = record(
    submit="i8",
    gap="i8",
    asked="i8",
    memory="i8",  # Percent of a GPU's, for each worker.
    **dict.fromkeys(("work", "error", "intensity", "half_life", "best_accuracy", "slack"), "f8"),
    guess="f8",  # What stands in for a `work` that nobody knows, or else 0.
    entry="i8",
    workers="i8",
    devices=f"{MAX_WORKERS}i4",
    held_workers="i8",  # These two are as the last round left them.
    held=f"{MAX_WORKERS}i4",
    grown_in="i8",  # The last round that gave it a worker,
    cut_in="i8",  # and that took one.
    start="i8",
    since="i8",
    ran="i8",  # How long it has had a worker.
    is_guarded="i8",
    resumed="i8",
    end="i8",
    deadline="i8",
    done="f8",
    speed="f8",
    service="f8",
    accuracy="f8",
    preemptions="i8",
    resizes="i8",
)
# Its node has the devices from `node` up to `node_end`.
DEVICE = record(
    node="i8", node_end="i8", speed="f8", load="f8", memory="i8", jobs="i8", residents=f"{MAX_JOBS_PER_GPU}i4"
)
CONFIG = record(
    round_time="i8",
    react="i8",
    restart="i8",
    spread_speed="f8",
    jobs_per_gpu="i8",
    migration="i8",
    deadlines="i8",
    guard="i8",
)
CLUSTER = record(
    now="i8",
    arrived="i8",
    active="i8",
    workers="i8",
    guarded="i8",
    has_overdue="i8",  # Whether the guard has a job to start.
    rounds="i8",
    chosen="i8",
    stints="i8",
    job_time="f8",
)
# A worker's time on a device.
STINT = record(start="i8", end="i8", job="i4", gpu="i4")


class Tables(NamedTuple):
    """Shared and read-only. An episode's jobs and devices begin as copies of these."""

    entries: Table
    devices: Table


class State(NamedTuple):
    tables: Tables
    config: Constants
    turn: Record
    legal: Table
    cluster: Record
    jobs: Table
    active: Table
    """The unfinished jobs, in order of arrival."""
    devices: Table
    stints: Table


def allocate(tables: Tables, config: np.ndarray, envs: int, length: int, stints: int) -> State:
    return State(
        tables,
        constants(config),
        records(envs, TURN),
        rows(envs, max(3 * length + 1, len(tables.devices)), np.int32),
        records(envs, CLUSTER),
        np.zeros((envs, length), JOB),
        rows(envs, length, np.int64),
        np.zeros((envs, len(tables.devices)), DEVICE),
        rows(envs, stints, STINT),
    )
