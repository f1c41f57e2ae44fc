"""The life of jobs and their stages: drawn, arrived, covered and finished."""

import math

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.dag import frontier, twins
from schedlab.envs.dag.state import IDLE, LOGGED, NEVER, NOBODY, POISSON, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import stream_key
from schedlab.envs.rules import uniform
from schedlab.traces.splits import DRAWN

JOB_STREAM, GAP_STREAM = 0, 1
# Stages draw from the engine's streams past those, and past the random policy's.
FIRST_STAGE_STREAM = 3


@rule
def draw_jobs(state: State) -> None:
    entries, config, episode = state.tables.entries, state.config, state.turn
    stages, submit, deck = 0, 0, state.tables.decks[episode.seed % len(state.tables.decks)]
    for index in range(episode.length):
        job = state.jobs[index]
        if episode.first == DRAWN:
            job.entry = state.tables.draws[deck.first + int(uniform(state, JOB_STREAM, index) * deck.count)]
        else:
            job.entry = episode.first + index
        if config.arrivals == LOGGED and episode.first != DRAWN:
            logged = entries[job.entry].submit - entries[episode.first].submit
            submit = int(logged * config.stretch / episode.load)
        elif config.arrivals >= POISSON and index > 0:
            gap = config.gap * deck.pace
            submit += int(-math.log(1 - uniform(state, GAP_STREAM, index)) * gap / episode.load)
        job.submit, job.first = submit, stages
        stages += int(entries[job.entry].stages)
        job.last = stages


@rule
def arrive(state: State) -> None:
    cluster, turn = state.cluster, state.turn
    index = cluster.arrived
    job = state.jobs[index]
    entry = state.tables.entries[job.entry]
    job.work, job.unstarted, job.start = entry.work, entry.tasks, NEVER
    job.stages_left = job.wanting = entry.stages
    job.attached = job.idle = job.incoming = job.leaving = job.granted = job.offer_due = job.busy = 0
    job.running = job.queued = job.spare = job.kept_until = 0
    job.stalled_at = cluster.now
    for place in range(entry.stages):
        stage, spec = state.stages[job.first + place], state.tables.specs[entry.first + place]
        stage.spec, stage.job = entry.first + place, index
        stage.unstarted = stage.unfinished = stage.uncovered = spec.tasks
        stage.uncovered_parents = stage.unfinished_parents = spec.parents
        stage.executors = stage.picked_in = stage.promised = 0
        stage.key = stream_key(turn.seed, FIRST_STAGE_STREAM + int(job.first) + place)
        stage.ready_at = stage.last_start = cluster.now

    cluster.active += 1
    twins.enter(state, index)
    cluster.wanting += 1
    cluster.arrived += 1
    cluster.job_time -= job.submit
    cluster.next_arrival = state.jobs[index + 1].submit if cluster.arrived < turn.length else NEVER


@rule
def queued(state: State, job: Record) -> int:
    """All its time so far without a running task."""
    return int(job.queued + (0 if job.running else state.cluster.now - job.stalled_at))


@rule
def held(state: State, job: int) -> int:
    """The executors that a job has or awaits, less those that are leaving or being handed out."""
    cluster, counts = state.cluster, state.jobs[job]
    staying: int = counts.attached + counts.incoming - counts.leaving
    return staying - (cluster.group if job == cluster.source_job else 0)


@rule
def parent(state: State, stage: Record, number: int) -> Record:
    place = state.tables.links[state.tables.specs[stage.spec].links + number]
    found: Record = state.stages[state.jobs[stage.job].first + place]
    return found


@rule
def child(state: State, stage: Record, number: int) -> Record:
    return parent(state, stage, state.tables.specs[stage.spec].parents + number)


@rule
def until_runnable(state: State, stage: Record) -> int:
    """By its parents' estimates. It is 0 once they are overdue."""
    longest = 0
    for number in range(state.tables.specs[stage.spec].parents):
        earlier = parent(state, stage, number)
        if earlier.unfinished > 0:
            began = state.cluster.now if earlier.unstarted > 0 else earlier.last_start
            longest = max(longest, began + state.tables.specs[earlier.spec].estimate - state.cluster.now)
    return longest


@rule
def cover(state: State, index: int, tasks: int) -> None:
    """Count that many more of a stage's tasks, or fewer, as started or provided for."""
    stage = state.stages[np.uint32(index)]
    was_wanting = stage.uncovered > 0
    stage.uncovered -= tasks
    if was_wanting == (stage.uncovered > 0):
        return
    change, job, spec = -1 if was_wanting else 1, state.jobs[stage.job], state.tables.specs[stage.spec]
    if stage.uncovered_parents == 0:
        frontier.mark(state, index, not was_wanting)
    for number in range(spec.parents, spec.parents + spec.children):
        later = job.first + state.tables.links[spec.links + number]
        waiting = state.stages[later]
        waiting.uncovered_parents += change
        if waiting.uncovered > 0 and waiting.uncovered_parents == max(change, 0):
            frontier.mark(state, later, was_wanting)
    state.cluster.wanting += int(job.wanting + change > 0) - int(job.wanting > 0)
    job.wanting += change


@rule
def finish_stage(state: State, stage: Record) -> bool:
    """Whether that lets another stage run."""
    children, unlocked = state.tables.specs[stage.spec].children, False
    for number in range(children):
        waiting = child(state, stage, number)
        waiting.unfinished_parents -= 1
        if waiting.unfinished_parents == 0:
            waiting.ready_at, unlocked = state.cluster.now, True
    state.jobs[stage.job].stages_left -= 1
    state.turn.nodes -= 1
    state.turn.edges -= children
    return unlocked


@rule
def finish_job(state: State, index: int) -> None:
    """Its idle executors return to the pool."""
    cluster, job = state.cluster, state.jobs[index]
    job.end = cluster.now
    cluster.job_time += cluster.now
    lost = max(job.end - job.submit - state.tables.entries[job.entry].alone, 0) / 1000
    state.turn.delay_squares += lost * lost
    _remove(state.listed, cluster.listed, index)
    _remove(state.by_work, cluster.listed, index)
    cluster.listed -= 1
    cluster.active -= 1
    state.turn.parts -= 1
    for number in range(state.config.executors):
        executor = state.executors[number]
        if executor.job == index and executor.doing == IDLE:
            executor.job = NOBODY
            cluster.pooled += 1


@rule
def rank_by_work(state: State) -> None:
    """An insertion sort, since the order changes little between rounds."""
    order, jobs = state.by_work, state.jobs
    for place in range(1, state.cluster.listed):
        index, into = order[place], place
        while into > 0 and jobs[order[into - 1]].work > jobs[index].work:
            order[into] = order[into - 1]
            into -= 1
        order[into] = index
    work, rank, work_to_ends = 0, 0, 0.0
    for place in range(state.cluster.listed):
        job, behind = jobs[np.uint32(order[place])], state.twins[np.uint32(order[place])].behind
        job.rank = rank
        rank += (1 + behind) * int(job.work > 0)
        work += (1 + behind) * job.work
        work_to_ends += (1 + behind) * (work - behind * job.work / 2)
    state.cluster.work, state.cluster.work_to_ends = work, work_to_ends


@rule
def _remove(items: Table, count: int, item: int) -> None:
    kept = 0
    for place in range(count):
        items[kept] = items[place]
        kept += int(items[place] != item)
