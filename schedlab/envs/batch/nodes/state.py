"""The arrays of the batch world on nodes, beside those of the pool. Memory is in MB."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import Constants, Record, Table, record, records, rows
from schedlab.envs.batch import state as pool
from schedlab.traces.batch.cluster.limits import HOLDERS

EASY, CONSERVATIVE, SLURM = 0, 1, 2
BACKFILL_CODES = {"easy": EASY, "conservative": CONSERVATIVE, "slurm": SLURM}
# The phases of a pass. In HEADS a job that can't start closes its partition, in FILLING only those that can
# start are legal, and in PLANNING every job that can't start reserves.
OVER, HEADS, FILLING, PLANNING = 0, 1, 2, 3
# A pass has room for so many reservations on each node, and a few more on a small cluster.
BOOKINGS_A_NODE, MORE_BOOKINGS = 16, 4096
HOLDER_KINDS = len(HOLDERS)

SITE = record(
    backfill="i8",
    interval_s="i8",
    window_s="i8",
    depth="i8",
    period_s="i8",
    decay="f8",  # A second.
    per_max_age="f8",
    age_weight="f8",
    fair_share_weight="f8",
    islands="i8",
    holders="i8",
    accounts="i8",
    members="i8",
    changes="i8",
)
# By row of the workload. Amounts are for each node.
REQUEST = record(
    offset="i8",  # The nodes of all earlier jobs together.
    likeness="i4",  # The same for jobs that ask for the same.
    nodes="i4",
    cores="i4",
    memory="i4",
    gpus="i4",
    is_exclusive="i4",
    place="i4",
    partition="i4",
    island="i4",
    tier="i4",
    member="i4",  # Its user within its account.
    holders=f"{HOLDER_KINDS}i4",  # Its user, account, array and type of GPU, where those have limits.
    share="f8",  # Of the island, in the resource that it takes most of.
    billing="f8",
    size_factor="f8",  # Slurm's factors for a large job, and for one that is large for its time limit.
    size_a_minute="f8",
    size_priority="f8",
    standing="f8",
)
# `rank` orders the nodes' weights.
NODE = record(cores="i4", memory="i4", gpus="i4", rank="i4")
# Partitions that share nodes, directly or through others. Its nodes are one range.
ISLAND = record(first="i8", nodes="i8", partitions="i8", cores="i8", memory="i8", gpus="i8")
AMOUNTS = record(jobs="i8", cores="i8", gpus="i8")
MEMBER = record(account="i4", user="i4")
# At `time`, a range of nodes learns of an outage from `start` to `end`, or is back: then those two are equal.
CHANGE = record(time="i8", start="i8", end="i8", first="i4", nodes="i4", island="i4")

# `slot` is a node's place in `opened`.
FREE = record(cores="i4", memory="i4", gpus="i4", slot="i4")
# What a node would have free at the time that a search has reached, if `search` is the latest.
OUTLOOK = record(
    search="i8", cores="i4", memory="i4", gpus="i4", is_listed="i4", row_nodes="i8", row_cores="i8"
)
# `booking` heads a list, and is stale unless `sweep` is the current pass.
DIARY = record(sweep="i8", booking="i8", down_from="i8", down_until="i8")
# A reservation's part on one node: what it holds, and what stays free there at its start.
BOOKING = record(
    start="i8",
    end="i8",
    node="i4",
    next="i4",
    cores="i4",
    memory="i4",
    gpus="i4",
    spare_cores="i4",
    spare_memory="i4",
    spare_gpus="i4",
)
TALLY = record(
    opened="i8",  # Nodes with a free core.
    cores="i8",
    memory="i8",
    gpus="i8",
    waiting="i8",
    is_due="i1",
    was_stopped="i1",
    awaits_backfill="i1",
)
# `may_start` turns false for good within a pass.
PENDING = record(job="u4", may_start="i4")
# Billed seconds, decayed up to `as_of`.
USAGE = record(used="f8", rate="f8", as_of="i8", factor="f8", share="f8")
PASS = record(
    number="i8",
    island="i8",
    phase="i8",
    pending="i8",
    picked="i8",
    tested="i8",
    bookings="i8",
    releases="i8",
    shadow="i8",  # When the latest reservation begins.
    search="i8",
    backfill_at="i8",
    change="i8",  # The next row of `changes`.
    outages="i8",  # Those that are announced and not over.
    ranked_at="i8",
    first_offset="i8",  # That of the episode's first job.
)


class Shared(NamedTuple):
    """What a cluster and a workload come to, beside the pool's table."""

    site: Constants
    requests: Table
    nodes: Table
    islands: Table
    allowed: Table
    """[places, nodes]"""
    in_partition: Table
    """[partitions, nodes]"""
    limits: Table
    """By holder."""
    members: Table
    shares: Table
    """By account."""
    changes: Table


class State(NamedTuple):
    table: Table
    pasts: Table
    config: Constants
    site: Constants
    requests: Table
    nodes: Table
    islands: Table
    allowed: Table
    in_partition: Table
    limits: Table
    members: Table
    shares: Table
    changes: Table
    turn: Record
    legal: Table
    machine: Record
    jobs: Table
    queue: Table
    ends: Table
    holds: Table
    groups: Table
    forecasts: Table
    model: Record
    sweep: Record
    """The pass that is under way."""
    pending: Table
    """The jobs that it has yet to pick, in order of arrival."""
    closed: Table
    """By partition, the last pass in which a job of it couldn't start."""
    tallies: Table
    """By island."""
    free: Table
    opened: Table
    """Each island's nodes that have a free core, at the start of its range, in no order."""
    outlooks: Table
    diaries: Table
    bookings: Table
    releases: Table
    """Reservations by their end. `job` is the first booking, and `width` their number."""
    found: Table
    """A search's nodes."""
    placements: Table
    """Each job's nodes, from its request's `offset`."""
    held: Table
    """By holder."""
    usage: Table
    """By member."""
    account_usage: Table
    ranking: Table
    """The members, from the highest fair share down."""


def allocate(
    table: np.ndarray, pasts: np.ndarray, config: np.ndarray, shared: Shared, envs: int, length: int
) -> State:
    of_pool, nodes = pool.allocate(table, pasts, config, envs, length)._asdict(), len(shared.nodes)
    del of_pool["events"]
    sums = np.append(0, np.cumsum(shared.requests["nodes"], dtype=np.int64))
    placed = int((sums[length:] - sums[:-length]).max(initial=0)) if length < len(sums) else int(sums[-1])
    return State(
        **of_pool,
        **shared._asdict(),
        sweep=records(envs, PASS),
        pending=rows(envs, length, PENDING),
        closed=rows(envs, len(shared.in_partition), np.int64),
        tallies=rows(envs, len(shared.islands), TALLY),
        free=rows(envs, nodes, FREE),
        opened=rows(envs, nodes, np.int32),
        outlooks=rows(envs, nodes, OUTLOOK),
        diaries=rows(envs, nodes, DIARY),
        bookings=rows(envs, BOOKINGS_A_NODE * nodes + MORE_BOOKINGS, BOOKING),
        releases=rows(envs, length, pool.DUE),
        found=rows(envs, nodes, np.int64),
        placements=rows(envs, placed, np.int32),
        held=rows(envs, len(shared.limits), AMOUNTS),
        usage=rows(envs, len(shared.members), USAGE),
        account_usage=rows(envs, len(shared.shares), np.float64),
        ranking=rows(envs, len(shared.members), np.int32),
    )
