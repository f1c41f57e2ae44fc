"""The edge world, put together."""

import hashlib
import math
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from schedlab.envs.arrays import Record, Table
from schedlab.envs.built_in import BuiltInWorld
from schedlab.envs.edge import measures, rules, workload
from schedlab.envs.edge.audit import Audit
from schedlab.envs.edge.bound import most_on_time
from schedlab.envs.edge.features import DISPATCH
from schedlab.envs.edge.options import EdgeOptions
from schedlab.envs.edge.orchestration import NODE_GRAPH, PICK_CHANGE, PICK_NODE
from schedlab.envs.edge.state import NEVER, SECOND, State, allocate
from schedlab.envs.edge.workload import make_config, make_tables
from schedlab.errors import SchedlabError
from schedlab.traces.edge.rows import READ_ANEW
from schedlab.traces.splits import Splits

# There is room to note the replicas of an episode whose arrivals are this many times slower than the log's.
SLOWEST = 4
FRAMES_TO_LEARN = 4
FEW_FRAMES = (
    "a window lasts under two frames, so it hardly trains or tests an orchestrator. "
    "Raise --window, or lower --load or the topology's frame_seconds."
)


class EdgeWorld(BuiltInWorld, name="edge"):
    Options = EdgeOptions
    state_type = State
    kinds = (DISPATCH, PICK_NODE, PICK_CHANGE)
    graph_kind = NODE_GRAPH
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.promise_gain)
    players = "schedlab.agents.edge.heuristics:PLAYERS"
    baselines = "schedlab.agents.edge.heuristics:BASELINES"
    standard_baseline = "greedy+hpa"
    observer = "schedlab.envs.edge.observer:Observer"
    objective = measures.THROUGHPUT
    options: EdgeOptions

    def __init__(self, options: EdgeOptions) -> None:
        self.options = options
        self.cluster, self.log = cluster, log = workload.load_scenario(options)
        self.tables, self._config = make_tables(cluster, log), make_config(cluster, len(log.services))
        self._nodes = pd.CategoricalDtype(cluster.hosts().index)
        self._logged = {name: column.values for name, column in log.jobs.items()}
        source = options.trace or "the generated workload"
        self.splits = Splits(len(log.jobs), options.window, source)
        self.offered_load = log.offered_cores and log.offered_cores / cluster.capacity
        pattern = options.pattern or workload.PATTERN
        self.description = (
            f"{Path(options.trace).name if options.trace else f'a generated workload ({pattern})'}, "
            f"{len(log.jobs):,} requests for {len(log.services)} services "
            f"on {self._config['nodes'][0]:,} nodes at {len(cluster.names)} access points"
        ) + f" of {Path(options.cluster or '').stem}" * bool(cluster.links)
        # Generated requests may differ in a last digit between platforms, so they go by name.
        jobs = f"generated-{pattern}-{len(log.services)}-{options.load or workload.LOAD:g}"
        self.workload_id = f"{log.digest if options.trace else jobs}-{cluster.digest}"
        per_frame = len(log.jobs) * cluster.frame_seconds / max(log.span_s, cluster.frame_seconds)
        self.min_training_jobs = max(2, round(FRAMES_TO_LEARN * per_frame))
        too_short = self.splits.can_split and self.splits.window_length("train") < 2 * per_frame
        self.caveats = log.caveats + [FEW_FRAMES] * too_short
        self._bounds: dict[bytes, float] = {}
        self.is_read_anew = not READ_ANEW.isdisjoint(log.dropped)

    @property
    def job_traits(self) -> np.ndarray | None:
        return self.log.jobs[["logged", "work", "deadline"]].to_numpy(float) if self.options.trace else None

    def allocate(self, envs: int, length: int) -> State:
        submit = self.tables.requests["submit"]
        longest = (submit[length - 1 :] - submit[: len(submit) - length + 1]).max()
        frames = min(length, math.ceil(SLOWEST * longest / self._config["frame"][0]) + 1)
        return allocate(self.tables, self._config, envs, length, frames)

    def step_limit(self, length: int) -> int:
        """Each request may be followed by a whole round of changes."""
        return 2 * length * (1 + int(self._config["changes"][0]))

    def schedule(self, state: State) -> pd.DataFrame:
        return pd.DataFrame(self._requests(state), copy=False)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        """The bound is the same for every policy, so it is worked out once."""
        submit, deadline, work = asked = np.array([schedule.submit, schedule.deadline, schedule.work], float)
        if (key := hashlib.sha256(asked.tobytes()).digest()) not in self._bounds:
            speeds = self.tables.nodes["speed"]
            capacity = speeds @ self.tables.nodes["cores"]
            self._bounds[key] = most_on_time(submit, deadline, work, capacity, speeds.max()) / len(work)
        return measures.measure(schedule) | {"upper_bound": self._bounds[key]}

    def timeline(self, state: State) -> pd.DataFrame:
        """After the requests, a row for the first `replicas` of each node, and for each change."""
        if state.cluster.events > len(state.events):
            raise SchedlabError(
                f"this episode has more changes of replicas than the {len(state.events):,} of a timeline. "
                f"Play one whose arrivals are at most {SLOWEST} times slower than the log's."
            )
        events, count = state.events[: state.cluster.events], len(self.log.services)
        placed, length = self.tables.replicas["live"][:-count], state.turn.length
        node, service = np.divmod(np.concatenate([placed.nonzero()[0], events["replicas"]]), count)
        changes = {
            "start": self._seconds(state, np.pad(events["time"], (len(placed[placed > 0]), 0))),
            "service": pd.Categorical.from_codes(service, dtype=self._logged["service"].dtype),
            "node": pd.Categorical.from_codes(node, dtype=self._nodes),
            "replicas": np.concatenate([placed[placed > 0], events["change"]]),
        }
        # As `pd.concat` would join them, which takes longer than the episode.
        rows = np.pad(np.arange(length), (0, len(node)), constant_values=-1)
        requests = self._requests(state) | {"replicas": np.full(length, np.nan)}
        columns = {name: take(column, rows, allow_fill=True) for name, column in requests.items()}
        for name, values in changes.items():
            columns[name][length:] = values
        return pd.DataFrame(columns, copy=False)

    def _requests(self, state: State) -> dict[str, Table]:
        first, jobs = state.turn.first, state.jobs[: state.turn.length]
        logged = {name: column[first : first + len(jobs)].copy() for name, column in self._logged.items()}
        hops = self.tables.routes["hops"][
            logged["access_point"].codes, self.tables.nodes["place"][jobs["node"]]
        ]
        times = {name: jobs[name] for name in ("submit", "arrive", "start")}
        times |= {"end": jobs["start"] + jobs["run"], "deadline": jobs["deadline"]}
        return {
            "job_id": logged["job_id"],
            **{name: self._seconds(state, values) for name, values in times.items()},
            "access_point": logged["access_point"],
            "service": logged["service"],
            "node": pd.Categorical.from_codes(jobs["node"], dtype=self._nodes),
            "forwarded_mb": np.where(jobs["arrive"] < NEVER, hops * logged["size_mb"], 0),
            "pulled_mb": jobs["pulled_mb"].copy(),
            "work": logged["work"],
        }

    def _seconds(self, state: State, ticks: np.ndarray) -> np.ndarray:
        """On the log's clock. What never happened has no time."""
        began = self._logged["submit"][state.turn.first]
        return np.where(ticks < NEVER, (began + ticks / SECOND).round(6), np.nan)

    def job_attributes(self) -> dict[str, pd.Series]:
        jobs = self.log.jobs
        return {"size": jobs.size_mb, "length": jobs.work, "user": jobs.service}

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        jobs = self.log.jobs.iloc[episode.first : episode.first + episode.length]
        return {"size": jobs.size_mb.rename("MB"), "length": jobs.work, "service": jobs.service}

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        return self._audit.faults(timeline, episode)

    @cached_property
    def _audit(self) -> Audit:
        return Audit(self.cluster, self.log.jobs, self.log.services)
