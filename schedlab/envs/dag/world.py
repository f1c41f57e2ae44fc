"""The dag world, put together."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from schedlab.envs.arrays import Record
from schedlab.envs.built_in import MEAN_JCT, TIME_LOST, BuiltInWorld
from schedlab.envs.dag import audit, measures, rules
from schedlab.envs.dag.bound import least_needs
from schedlab.envs.dag.estimates import estimates
from schedlab.envs.dag.families import LEAST_FAMILIES, held_out
from schedlab.envs.dag.features import PICK_LIMIT, PICK_STAGE, STAGE_GRAPH
from schedlab.envs.dag.options import GUARD_JOBS, USUAL_GAP_S, USUAL_JOBS, DagOptions
from schedlab.envs.dag.state import AT_ONCE, CONFIG, DEEP, LOGGED, POISSON, State, allocate
from schedlab.envs.dag.workload import LargeJobPool, make_tables, splits_of, with_decks
from schedlab.envs.guard import OFF, guard_ticks
from schedlab.errors import SchedlabError
from schedlab.settings import Values
from schedlab.traces.dag.generator import generate
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.dag.model import DagLog
from schedlab.traces.dag.options import GENERATED_DAGS
from schedlab.traces.splits import DRAWN, MIN_JOBS, SMALL_LOG, Pool, Split

# Stages or stints in a batch of environments. Only those that get written cost memory.
MAX_ROOM = 2 * 10**8
# Far enough below NEVER for slow tasks, and for training's lightest loads.
MAX_YEARS, YEAR_MS = 250, 365 * 86_400_000


class DagWorld(BuiltInWorld, name="dag"):
    Options = DagOptions
    state_type = State
    kinds = (PICK_STAGE, PICK_LIMIT)
    graph_kind = STAGE_GRAPH
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    baselines = "schedlab.agents.dag.heuristics:BASELINES"
    standard_baseline = "fair"
    observer = "schedlab.envs.dag.observer:Observer"
    objective, tail = MEAN_JCT, TIME_LOST
    options: DagOptions

    def __init__(self, options: DagOptions, log: DagLog | None = None) -> None:
        self.log = log = log or (
            read_dags(options.trace, options.columns) if options.trace else generate(GENERATED_DAGS, 0)
        )
        told = estimates(log, exact=options.estimates == "exact")
        is_fixed = options.durations == "fixed"
        self._tables = make_tables(log.jobs, told.task_ms, executors=options.executors, fixed=is_fixed)
        entries, specs = self._tables.entries, self._tables.specs
        # The true work sets the load, and no policy sees it.
        self._work = np.add.reduceat(specs["tasks"].astype(np.int64) * specs["duration"], entries["first"])
        is_spread = log.is_timed and log.jobs[-1].submit != log.jobs[0].submit
        arrivals = options.arrivals or ("stream" if is_spread else "batch")
        source = Path(options.trace).resolve().name if options.trace else "a generated workload"
        self.splits = splits_of(log, options.jobs or USUAL_JOBS[arrivals], source, arrivals == "stream")
        self.options = replace(options, arrivals=arrivals)
        is_dealt = isinstance(self.splits, Pool) and options.scenario != "paper"
        self._families = held_out(log.jobs, self._work) if is_dealt else {}
        self._decks = [np.sort(np.concatenate(families)) for families in self._families.values()]
        if self._decks:
            self._tables = with_decks(self._tables, self._decks, self._work if options.load else None)
        self.offered_load, self._config = _pace(self.options, entries["submit"], self._work, is_spread)
        self.guard_hours = self._usual_guard() if options.guard_hours is None else options.guard_hours
        self._config["guard"] = guard_ticks(self.guard_hours, 1000)

        pace = f"a stream at load {self.offered_load:.2f}" if self.offered_load else "batches"
        self.description = f"{source}, {len(log.jobs):,} jobs, as {pace} on {options.executors:,} executors"
        # Generated jobs may differ in a last digit between platforms, so they go by name.
        self.workload_id = log.digest if options.trace else "generated"
        self.workload_details, self.is_read_anew = log.details, log.is_read_anew
        self.reveals_future = told.are_exact
        self.caveats = [*log.caveats, *told.caveats, *self._own_caveats()]
        self._names = np.array([job.name for job in log.jobs], object)

    def _usual_guard(self) -> float:
        """Queries take seconds and workflows hours. In a batch, no later job can pass one that waits."""
        known = slice(None if isinstance(self.splits, Pool) else self.splits.span("train").stop)
        alone = self._tables.entries["alone"][self._decks[0] if self._decks else known]
        hours = GUARD_JOBS * alone.mean() / 3_600_000
        return 0.0 if self.options.arrivals == "batch" else float(np.ceil(hours))

    def _own_caveats(self) -> Iterator[str]:
        if self._decks and self.log.is_timed:
            yield f"with under {MIN_JOBS} jobs the log is a pool. Only a replay of it all keeps its times."
        elif isinstance(self.splits, Pool) and self.log.is_timed:
            yield SMALL_LOG
        elif isinstance(self.splits, Pool) and not self._decks and self.options.scenario != "paper":
            yield f"with under {LEAST_FAMILIES} kinds of job, none is held out: all splits draw from all."
        if self._families and (kinds := len(self._families["test"])) < LEAST_FAMILIES:
            yield f"the test split has only {kinds} kinds of job, and intervals cover only mixes of those."
        if isinstance(self.splits, LargeJobPool):
            yield f"jobs are large, so tuning plays only two {self.splits.tuning_jobs}-job episodes."
        if (load := self.offered_load) and load >= 1:
            yield f"at a load of {load:.2f} the queue only grows. Try --load 0.8, or more --executors."

    @property
    def job_traits(self) -> np.ndarray | None:
        if not (self.options.trace and self.log.is_timed):
            return None
        entries, work_s = self._tables.entries, self._work / 1000
        return np.column_stack([entries["submit"] / 1000, entries["stages"], entries["tasks"], work_s])

    def held_out_jobs_drawn(self, config: Values, split: Split) -> int:
        drew_from_all = DagOptions.with_old_defaults(config)["scenario"] == "paper"
        is_held_out = self._families and split in ("validation", "test")
        return sum(map(len, self._families[split])) if drew_from_all and is_held_out else 0

    def hides_twins(self, jobs: int) -> bool:
        """Whether it does, among so many unfinished jobs."""
        return bool(jobs >= self._config["deep"][0])

    def allocate(self, envs: int, length: int) -> State:
        entries, specs = self._tables.entries, self._tables.specs
        stints = np.add.reduceat(specs["tasks"].clip(max=self.options.executors), entries["first"], dtype=int)
        room = self._most(entries["stages"], length), self._most(stints, length)
        if envs * max(room) > MAX_ROOM:
            raise SchedlabError(
                f"{envs:,} episodes of {length:,} such jobs may need {envs * max(room):,} records, past the "
                f"limit of {MAX_ROOM:,}. Use fewer --jobs or --executors, or a part of the trace."
            )
        if self._longest_span(length) + self._most(self._work, length) > MAX_YEARS * YEAR_MS:
            raise SchedlabError(
                f"an episode of {length:,} such jobs could last past the limit of {MAX_YEARS} years. "
                "Use fewer --jobs, a higher --load, or a part of the trace."
            )
        return allocate(self._tables, self._config, envs, length, *room)

    def _longest_span(self, length: int) -> float:
        """From the first arrival to the last. Drawn gaps are all but sure to add up to less."""
        config, submit = self._config[0], self._tables.entries["submit"]
        gap = config.gap * self._tables.decks["pace"].max()
        drawn = 2 * gap * (length + 20) if isinstance(self.splits, Pool) else 0
        return 0 if config.arrivals == AT_ONCE else float(max(drawn, np.ptp(submit) * config.stretch))

    def _most(self, sizes: np.ndarray, length: int) -> int:
        """The highest sum of `sizes` that an episode's jobs can have."""
        if isinstance(self.splits, Pool):
            return length * int(sizes.max())
        sums = np.concatenate([[0], sizes.cumsum(dtype=float)])
        return int((sums[length:] - sums[:-length]).max())

    def step_limit(self, length: int) -> int:
        stages = self._most(self._tables.entries["stages"], length)
        return 100 * self.options.executors * stages + 10 * length**2

    def schedule(self, state: State) -> pd.DataFrame:
        jobs, is_drawn = state.jobs[: state.turn.length], state.turn.first == DRAWN
        entries, names = self._tables.entries[jobs["entry"]], self._names[jobs["entry"]]
        origin = entries["submit"][0] if state.config.arrivals == LOGGED and not is_drawn else 0
        ids = [f"{number}:{name}" if is_drawn else name for number, name in enumerate(names, 1)]
        return pd.DataFrame(
            {
                "job_id": ids,
                **{name: (origin + jobs[name]) / 1000 for name in ("submit", "start", "end")},
                "stages": entries["stages"],
                "tasks": entries["tasks"],
                "executor_seconds": jobs["busy"] / 1000,
                "queued_s": jobs["queued"] / 1000,
                "lost_s": (jobs["end"] - jobs["submit"] - entries["alone"]).clip(min=0) / 1000,
                "least_work_s": self._least_needs[jobs["entry"], 0] / 1000,
                "least_span_s": self._least_needs[jobs["entry"], 1] / 1000,
            }
        )

    @cached_property
    def _least_needs(self) -> np.ndarray:
        return least_needs(self.log.jobs, self._tables, self.options.executors)

    def timeline(self, state: State) -> pd.DataFrame:
        """A row for each executor's run of tasks of one stage, in milliseconds from the episode's start."""
        stints = state.stints[: state.cluster.stints]
        job = state.stages["job"][stints["stage"]].astype(int)
        # By field, as NumPy is slow to gather whole records.
        jobs = {name: state.jobs[name][job] for name in ("entry", "first", "submit")}
        return pd.DataFrame(
            {
                "job": job,
                "entry": jobs["entry"],
                "stage": stints["stage"] - jobs["first"],
                "submit": jobs["submit"],
                **{name: stints[name].copy() for name in ("start", "end", "executor", "tasks")},
            },
            copy=False,
        )

    def tally(self, batch: State) -> dict[str, int]:
        return {"tasks": int(batch.cluster["tasks"].sum())}

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure(schedule, self.options.executors, self._config["move"][0] / 1000)

    def job_attributes(self) -> dict[str, pd.Series]:
        entries = pd.DataFrame(self._tables.entries[["tasks", "alone"]])
        return {"size": entries.tasks, "length": entries.alone / 1000}

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        return {"size": schedule.tasks, "length": schedule.executor_seconds}

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        config = self._config[0]
        stretch = config.stretch if config.arrivals == LOGGED else 0.0 if config.arrivals == AT_ONCE else None
        return audit.audit(timeline, self.log.jobs, episode, self.options, stretch)


def _pace(
    options: DagOptions, submit: np.ndarray, work: np.ndarray, is_spread: bool
) -> tuple[float | None, np.ndarray]:
    """The offered load, and the rules' configuration."""
    own_gap = np.ptp(submit) / len(submit) if is_spread else 1000 * USUAL_GAP_S
    full_gap = float(work.mean()) / options.executors
    gap = full_gap / options.load if options.load else own_gap
    arrivals = AT_ONCE if options.arrivals == "batch" else LOGGED if is_spread else POISSON
    move, offers_spare = round(1000 * options.move_seconds), options.scenario != "paper"
    deep = OFF if options.extend else DEEP  # A user's feature may add up over the candidates.
    config = (options.executors, move, arrivals, gap, gap / own_gap, OFF, offers_spare, deep)
    return None if arrivals == AT_ONCE else float(full_gap / gap), np.array([config], CONFIG)
