"""The dag world's arrays. Times are whole milliseconds. Jobs and stages are numbered within the episode."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import TURN, Constants, Record, Table, constants, record, records, rows
from schedlab.envs.engine.jit import rule

NOBODY = -1
STAGE_TURN, LIMIT_TURN = 0, 1
IDLE, BUSY, TRAVELLING = 0, 1, 2
FRESH, FIRST, REST = 0, 1, 2
AT_ONCE, POISSON, LOGGED = 0, 1, 2
# A round hands out the executors of a stage, which is then its source, or idle ones.
NO_ROUND, IDLE_GROUP = -2, -1
# An event is its time, shifted, plus its executor. So ties break by id.
EXECUTOR_BITS = 14
NEVER = 2**48
# From so many jobs on, policies are offered only the first of twins.
DEEP = 1000
# A task's random bits pick a level of parallelism, and a sample there.
LEVEL_BITS, SAMPLE_BITS = 10, 22

# The workload, shared and read-only. `links` holds each stage's parents, then its children.
ENTRY = record(
    **dict.fromkeys(("first", "stages", "edges", "submit", "work", "tasks"), "i8"),
    inflation="f8",
    slowest="i8",
    alone="i8",  # Its time on the empty cluster, by true durations. No policy sees it.
    looks="i8",  # Equal for jobs whose graphs and estimates are.
)
SPEC = record(
    tasks="i4",
    estimate="i4",  # What policies are told that a task takes.
    duration="i4",  # The true mean.
    links="i4",
    parents="i4",
    children="i4",
    profile="i4",  # A row of `waves`, or NOBODY where durations are recorded.
    recorded="i8",  # Where those begin in `samples`, or NOBODY where all tasks take `duration`.
    path="f8",  # The most work on any path from here to a sink.
    rank="f8",  # The most task time on any.
)
WAVE = record(first="i8", count="i4", extra="i4")
# For a job with some number of executors: the level below, and the chance in 1024 of the one above.
LEVEL = record(below="i4", upward="i4")
CONFIG = record(
    executors="i8", move="i8", arrivals="i8", gap="f8", stretch="f8", guard="i8", offers_spare="i8", deep="i8"
)
# Where a split's entries lie in `draws`, and its gaps over the whole pool's.
DECK = record(first="i8", count="i8", pace="f8")

JOB = record(
    entry="i4",
    first="i4",
    last="i4",
    stages_left="i4",
    submit="i8",
    start="i8",
    end="i8",
    busy="i8",
    queued="i8",  # Its time without a running task, up to the last start of one.
    stalled_at="i8",
    work="i8",  # Estimated, of its unstarted tasks.
    unstarted="i8",
    rank="i4",
    wanting="i4",  # Stages with uncovered tasks.
    running="i4",  # Executors that run its tasks.
    attached="i4",
    idle="i4",
    incoming="i4",  # Promised by other jobs, or on their way.
    leaving="i4",
    granted="i4",
    offer_due="i4",
    spare="i4",  # Whether its idle executors have news since they were last offered.
    kept_until="i8",  # Until then they await one of its stages.
)
# A listed job has so many twins `behind` it, which `next` links in order of arrival.
TWINS = record(behind="i4", next="i4", last="i4")
STAGE = record(
    spec="u4",
    job="u4",
    unstarted="i4",
    unfinished="i4",
    uncovered="i4",  # Unstarted tasks less the executors to come. It may fall below 0.
    uncovered_parents="i4",
    unfinished_parents="i4",
    picked_in="i4",
    executors="i2",
    promised="i1",  # Whether its executors have been told where to go next.
    drawn_for="i1",  # The job's executors that `drawn` assumes.
    drawn="u4",  # Its next task's sample, unless that is an executor's first. No policy may read it.
    key="u4",
    node="i4",
    ready_at="i8",
    last_start="i8",
)
EXECUTOR = record(job="i4", stage="i4", doing="i4", tasks="i4", since="i8")
# That many of a round's executors go to `target`, in the order promised.
PROMISE = record(source="i4", target="i4", count="i4")
# An executor's unbroken run of tasks of one stage.
STINT = record(start="i8", end="i8", executor="i4", stage="i4", tasks="i4")
CLUSTER = record(
    now="i8",
    arrived="i8",
    next_arrival="i8",
    leaves="i8",  # Of `events`.
    active="i8",
    listed="i8",
    frontier="i8",
    wanting="i8",  # Jobs with uncovered tasks.
    work="i8",  # Of all active jobs, when the round opened.
    work_to_ends="f8",  # Summed over them: the work up to each one's end, if the least went first.
    pooled="i8",
    occupied="i8",  # Executors that are busy or travelling.
    pool_due="i8",
    offer_due="i8",
    pool_spare="i8",
    spare_at="i8",  # When to look for spare executors.
    is_spare="i8",  # Whether the round hands out such.
    rounds="i8",
    source="i8",
    source_job="i8",
    group="i8",  # The round's executors that are yet to be handed out.
    chosen="i8",
    mover="i8",  # An executor that has just come free or landed.
    promises="i8",
    stints="i8",
    tasks="i8",
    job_time="i8",  # Ends less arrivals, so far.
)


class Tables(NamedTuple):
    entries: Table
    specs: Table
    links: Table
    waves: Table
    """[profiles, levels, 3]"""
    levels: Table
    samples: Table
    draws: Table
    decks: Table
    """For each split."""


class State(NamedTuple):
    tables: Tables
    config: Constants
    turn: Record
    legal: Table
    cluster: Record
    jobs: Table
    stages: Table
    executors: Table
    events: Table
    """A tournament tree, with the earliest event at index 1 and a leaf for each executor."""
    twins: Table
    listed: Table
    """Jobs that have arrived and not ended, in order of arrival, less those that wait behind a twin."""
    by_work: Table
    """The same, least work first."""
    frontier: Table
    """In order."""
    promises: Table
    stints: Table


@rule
def leaves_for(executors: int) -> int:
    """A power of two, so that the processor can foresee how far it is to the root."""
    leaves = 1
    while leaves < executors:
        leaves *= 2
    return leaves


def allocate(tables: Tables, config: np.ndarray, envs: int, length: int, stages: int, stints: int) -> State:
    executors, index = int(config["executors"][0]), np.int32
    return State(
        tables,
        constants(config),
        turn=records(envs, TURN),
        legal=rows(envs, max(stages + 1, executors), index),
        cluster=records(envs, CLUSTER),
        jobs=rows(envs, length, JOB),
        stages=rows(envs, stages, STAGE),
        executors=rows(envs, executors, EXECUTOR),
        events=rows(envs, 2 * leaves_for(executors), np.int64),
        twins=rows(envs, length, TWINS),
        listed=rows(envs, length, index),
        by_work=rows(envs, length, index),
        frontier=rows(envs, stages, np.uint32),
        promises=rows(envs, executors, PROMISE),
        stints=rows(envs, stints, STINT),
    )
