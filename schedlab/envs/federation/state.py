"""The federation world's arrays. Times are whole seconds, and a job is its index within the episode."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Record, Table, record, records, rows

CPUS, MEMORY, GPUS = 0, 1, 2
RESOURCES = 3
NEVER = 2**62
# Playing a queue out takes time in the square of its length, so behind more jobs the backlog stands in.
LONGEST_PLAYED_QUEUE = 100

# The whole workload, shared and read-only. Run times and estimates are at a speed of 1.
# An unknown estimate is 0.
TABLE = record(submit="i8", runtime="i8", estimate="i8", need="3i4")
# A cluster, shared and read-only.
SPEC = record(
    capacity="3i8",
    per_unit="3f8",  # One over the capacity, or 0 without any.
    per_federal_unit="3f8",  # The same for all clusters together.
    resources="i8",  # How many of them it has.
    speed="i8",  # In thousandths.
    backfills="i8",
    guard="i8",
)
# `run` is at its cluster's speed, and `next` follows it in its group.
JOB = record(submit="i8", run="i8", start="i8", end="i8", cluster="i4", next="i4")
# Neighbours in a queue that ask for the same, as those of an array do. A pass looks at them once.
GROUP = record(need="3i4", jobs="i4", limit="i8", first="i4", last="i4")
# A running job, with its end by the estimate and in truth.
HOLD = record(job="i4", need="3i4", limit="i8", end="i8")
# What a pass of a forecast leaves for one more job. The fields mean what a site's do.
OPENING = record(now="i8", shadow="i8", free="3i8", extra="3i8")
# What a cluster's own scheduler keeps, and its accounts.
SITE = record(
    now="i8",
    free="3i8",
    head="i8",  # Its queue lies from `head` to `tail`.
    tail="i8",
    waiting="i8",
    running="i8",
    next_end="i8",
    guard="i8",
    headed_at="i8",  # When the head of the queue got there.
    shadow="i8",  # When the head of the queue is sure to fit.
    extra="3i8",  # What that job leaves free then.
    asked="3i8",  # By running and waiting jobs.
    work="3f8",  # What is left of them by their estimates, in units times seconds.
    waited="f8",  # By all its jobs so far.
    ran="f8",
    passes="i8",  # That its forecast has played. Any change to the cluster makes it 0.
    start_in="i8",  # The forecast for the job that is being sent.
)
BROKER = record(
    began="i8",
    now="i8",
    sent="i8",  # Also the index of the job that is being sent.
    estimate="i8",  # That job's, or else a guess.
    ended="i8",
    ended_s="i8",  # The run times of those jobs, at a speed of 1.
    latest="i8",  # The cluster that took the job before it.
    slowed="f8",  # Run times of the jobs sent, less what they would be at a speed of 1.
)


class State(NamedTuple):
    """From `sites` on, each has a row for each cluster."""

    table: Table
    specs: Table
    turn: Record
    legal: Table
    broker: Record
    jobs: Table
    sites: Table
    queues: Table
    """Groups of waiting jobs, in order of arrival."""
    holds: Table
    """Running jobs, with the earliest limit last."""
    openings: Table
    """One for each pass that the forecast has played."""
    future_sites: Table
    """With the next two, the cluster after the last of those passes."""
    future_queues: Table
    future_holds: Table


def allocate(table: np.ndarray, specs: np.ndarray, envs: int, length: int) -> State:
    def by_site(capacity: int, dtype: np.dtype[np.void]) -> Table:
        return rows(envs * sites, min(length, capacity), dtype).reshape(envs, sites, -1)

    sites, most_running = len(specs), int(specs["capacity"][:, CPUS].max())
    return State(
        table,
        specs,
        turn=records(envs, TURN),
        legal=np.zeros((envs, sites), np.int32),
        broker=records(envs, BROKER),
        jobs=rows(envs, length, JOB),
        sites=np.zeros((envs, sites), SITE),
        queues=by_site(length, GROUP),
        holds=by_site(most_running, HOLD),
        openings=by_site(most_running + LONGEST_PLAYED_QUEUE, OPENING),
        future_sites=np.zeros((envs, sites), SITE),
        future_queues=by_site(LONGEST_PLAYED_QUEUE, GROUP),
        future_holds=by_site(most_running, HOLD),
    )
