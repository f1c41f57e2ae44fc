"""The batch world's arrays. Times are whole seconds, and a job is its index within the episode."""

from typing import NamedTuple, Protocol

import numpy as np

from schedlab.envs.arrays import TURN, Constants, Record, Table, constants, record, records, rows

SLOWDOWN, WAIT, UTILISATION = 0, 1, 2
ESTIMATE, LAST2, OKCM = 0, 1, 2
OBJECTIVE_CODES = {"slowdown": SLOWDOWN, "wait": WAIT, "utilisation": UTILISATION}
PREDICTOR_CODES = {"estimate": ESTIMATE, "last2": LAST2, "okcm": OKCM}
ARRIVED, STARTED, ENDED = 0, 1, 2
NOBODY = -1
# Bounded slowdown counts a shorter job as this long.
SLOWDOWN_FLOOR_S = 10
# In a queue of more jobs than this, those that no feature tells apart are offered one at a time.
DEEP_QUEUE = 1024

# A job belongs to two groups: its user's jobs, and those of them with the same width and estimate.
USER, ALIKE = 0, 1

# The whole workload, shared and read-only. An unknown estimate is 0. In each of a job's groups, `earlier` is
# the job before it, `place` is its own in `pasts`, and `recalls` counts the latest jobs before that.
TABLE = record(
    submit="i8", runtime="i8", estimate="i8", width="i8", earlier="2i4", place="2i4", recalls="2i4"
)
PAST = record(submit="i8", runtime="i8")
RECALLED_JOBS = 8
# For an observer, whose one episode begins with the first job.
NO_PASTS = np.zeros((2, 1), PAST)
CONFIG = record(processors="i8", per_processor="f8", guard_s="i8", objective="i8", predictor="i8", deep="i8")
# A job and a group fill one cache line each. Indices are unsigned, which spares the check for negative ones.
JOB = record(
    submit="i8",
    limit="i8",  # The user's estimate, or else a guess that doesn't kill the job.
    estimate="i8",  # The run time that is expected now.
    width="i4",
    corrections="i2",
    is_guessed="i2",
    group="2u4",
    since_previous_submit="i8",
    runtime="i8",
    start="i8",
)
# A copy of what each pass scans, so that it reads few cache lines. In a deep queue an entry may stand for
# `count` jobs in a row. Only the first one's limit, estimate and forecast are then kept up to date.
QUEUED = record(job="u4", width="i4", estimate="i8", count="i8")
# Running jobs, kept with the earliest time last.
DUE = record(time="i8", job="u4", width="i4")
EVENT = record(what="i4", job="i4")
# Run times and `last_end` are infinite until there is a job to go by.
GROUP = record(
    last="f8",
    last2="f8",
    last_end="f8",
    last_submit="i8",
    running_start_sum="f8",
    typical="f4",  # Geometric mean of recent run times.
    harmonic="f4",  # Their harmonic mean, with the floor of bounded slowdown.
    previous="f4",  # The run time before the last, or that one while it is the only one.
    finished="i4",
    waiting="i4",
    running="i4",
)
# okcm has a set of weights for jobs with 0, 1, 2 and more alike ones to go by, and keeps the latest jobs.
INPUTS, LEVELS, RECENT_JOBS = 9, 4, 128
MODEL = record(
    weights=f"{LEVELS * INPUTS}f8",
    squares=f"{LEVELS * INPUTS}f8",
    seen="i8",
    # Logarithms.
    limits=f"{RECENT_JOBS}f4",
    widths=f"{RECENT_JOBS}f4",
    shares=f"{RECENT_JOBS}f4",
)
# A job's prediction as of its start, and what okcm made it from.
FORECAST = record(seconds="i8", inputs=f"{INPUTS}f4", anchor="f4", level="i4")
MACHINE = record(
    began="i8",
    now="i8",
    free="i8",
    arrived="i8",
    waiting="i8",
    entries="i8",  # Of the queue.
    narrowest="i8",  # No waiting job is narrower.
    waiting_work="f8",
    running="i8",
    holding="i8",  # Running jobs whose estimate hasn't run out.
    revisions="i8",  # How often a prediction has changed.
    events="i8",
    groups="i8",
    reserved="i8",
    shadow="i8",  # When the reserved job is sure to fit.
    extra="i8",  # Processors that it leaves free then.
    slowdown_rate="f8",
    slowdown_sum="f8",
    wait_sum="f8",
    queue_wait="f8",  # What the jobs in the queue have waited so far, together.
    work_done="f8",
    longest_wait="i8",
)


class Queueing(Protocol):
    """What the states of both rule sets have: the queue, the running jobs and the users' histories."""

    @property
    def table(self) -> Table: ...
    @property
    def pasts(self) -> Table: ...
    @property
    def config(self) -> Record: ...
    @property
    def turn(self) -> Record: ...
    @property
    def machine(self) -> Record: ...
    @property
    def jobs(self) -> Table: ...
    @property
    def queue(self) -> Table: ...
    @property
    def ends(self) -> Table: ...
    @property
    def holds(self) -> Table: ...
    @property
    def groups(self) -> Table: ...
    @property
    def forecasts(self) -> Table: ...
    @property
    def model(self) -> Record: ...


class State(NamedTuple):
    table: Table
    pasts: Table
    """[groupings, jobs]: the workload group by group, so that a group's jobs lie side by side."""
    config: Constants
    turn: Record
    legal: Table
    machine: Record
    jobs: Table
    queue: Table
    """Waiting jobs, in order of arrival."""
    ends: Table
    """Running jobs by true end."""
    holds: Table
    """Running jobs by expected end."""
    events: Table
    """What has happened so far, in order, for policies that plan."""
    groups: Table
    forecasts: Table
    model: Record


def allocate(table: np.ndarray, pasts: np.ndarray, config: np.ndarray, envs: int, length: int) -> State:
    most_running = min(length, int(config["processors"][0]))
    return State(
        table,
        pasts,
        constants(config),
        turn=records(envs, TURN),
        legal=rows(envs, length + 1, np.int32),
        machine=records(envs, MACHINE),
        jobs=rows(envs, length, JOB),
        queue=rows(envs, length, QUEUED),
        # Jobs that reach their estimate lend their processors before their completions are handled.
        ends=rows(envs, 2 * most_running, DUE),
        holds=rows(envs, most_running, DUE),
        events=rows(envs, 3 * length, EVENT),
        groups=rows(envs, 2 * length, GROUP),
        forecasts=rows(envs, 1 if config["predictor"][0] == ESTIMATE else length, FORECAST),
        model=records(envs, MODEL),
    )
