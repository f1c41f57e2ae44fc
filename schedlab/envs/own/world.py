"""A user's world, as one of the engine's."""

import hashlib
import math
from collections.abc import Mapping
from contextlib import AbstractContextManager
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schedlab import plugins
from schedlab.envs.own import definition
from schedlab.envs.own.layout import WRITTEN, Layout
from schedlab.envs.own.rehearsal import rehearse
from schedlab.envs.own.wrapping import engine_rules
from schedlab.envs.world import FINISHED, Objective, World
from schedlab.errors import SchedlabError
from schedlab.traces.splits import Parts, make_episodes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Every command first plays this many jobs in plain Python, which takes a moment where compiling takes many.
REHEARSED_JOBS = 20
# Past this many, only the compiled rules play on.
DECISIONS_A_JOB = 20
FAULTS_SHOWN = 3
# Columns of a comparison's tables.
NO_MEASURES = {"policy", "kind", "metric", "mean", "gain", "continuous", "seed", "seeds", "episode", "jobs"}
NO_MEASURES |= {"finished", "unfinished"}


class OwnWorld(World):
    has_independent_audit = False

    def __init__(self, key: str, defined: type[definition.World], options: Any) -> None:
        self._key, self._defined, self.options = key, defined, options
        self.name = plugins.world_name(key)  # type: ignore[misc]
        with self._blamed():
            self.own = defined(options)
            self._layout = Layout(self.own.jobs(), self.own.state(), self.own.max_candidates)
        self.rules = engine_rules(defined, self._layout)
        measure, jobs = str(defined.minimise or defined.maximise), len(self._layout.jobs)
        label = measure.removesuffix("_s").replace("_", " ")
        self.objective = Objective(measure, label, 1 if defined.maximise else -1)
        trace = getattr(options, "trace", None)
        source = Path(trace).name if isinstance(trace, str) else f"the {self.name} world's workload"
        self.parts, self.load = Parts(jobs, options.window, source), None
        self.description = f"{source}, {jobs:,} jobs"
        arrays = (self._layout.workload, *self._layout.initial.values())
        self.workload_id = hashlib.sha256(b"".join(map(_content, arrays))).hexdigest()[:16]
        self.rehearse(make_episodes([0], min(jobs, REHEARSED_JOBS))[0])

    @property
    def key(self) -> str:
        return self._key

    @property
    def workload(self) -> np.ndarray:
        """The jobs as the rules see them."""
        return self._layout.workload

    @property
    def job_traits(self) -> np.ndarray:
        """Nothing tells which columns are sizes, so all count."""
        workload = self.workload
        names = [name for name in workload.dtype.names or () if name not in WRITTEN]
        return np.column_stack([workload[name] for name in names]).astype(float)

    def with_workload(self, workload: np.ndarray) -> "OwnWorld":
        twin, layout = copy(self), copy(self._layout)
        twin._layout, layout.workload = layout, workload
        return twin

    def rehearse(self, episode: Any) -> None:
        """Raise a `SchedlabError` for what goes wrong when the rules play an episode in plain Python."""
        with self._blamed():
            state = rehearse(self, self.own, episode, DECISIONS_A_JOB * episode.length)
        if state.turn.status != FINISHED:
            return
        schedule = self.schedule(state)
        if (unended := schedule.job_id[schedule.end.isna()]).size:
            raise SchedlabError(
                f"{self.key}: act offered nothing after decision {state.progress.acts}, "
                f"which ends the episode, but job {unended.iloc[0]} has no end."
            )
        if faults := self.audit(schedule, episode):
            raise SchedlabError(f"{self.key}: random choices fail the audit: {'; '.join(faults)}.")
        measured, counted = self.measure(schedule)[self.objective.measure], self.own.totals(state)[0]
        if not math.isclose(measured, counted, rel_tol=1e-6, abs_tol=1e-9):
            raise SchedlabError(
                f"{self.key}: at an episode's end, totals gives the objective as {counted:.8g}, "
                f"but measure gives {self.objective.measure} as {measured:.8g}. They must agree."
            )

    def allocate(self, envs: int, length: int) -> Any:
        return self._layout.allocate(envs, length)

    def schedule(self, state: Any) -> pd.DataFrame:
        """With the columns that rules don't see, such as text."""
        first = state.progress.first
        listed = self._layout.jobs.iloc[first : first + len(state.jobs)].reset_index(drop=True)
        for name in state.jobs.dtype.names:
            listed[name] = state.jobs[name]
        return listed

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        objective = self.objective.measure
        with self._blamed():
            found = self.own.measure(schedule.copy())
            if not isinstance(found, Mapping) or objective not in found:
                given = list(found) if isinstance(found, Mapping) else found
                raise SchedlabError(
                    f"measure must return a dict with the objective, '{objective}', not {given}."
                )
            for name, value in found.items():
                if name in NO_MEASURES or not isinstance(value, int | float | np.number):
                    raise SchedlabError(
                        f"measure's '{name}' needs a number, and a name that results.csv lacks."
                    )
            if not 0 <= found[objective] < math.inf:
                raise SchedlabError(f"the objective must be finite and not negative, not {found[objective]}.")
        return {name: float(value) for name, value in found.items()}

    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        listed = self._layout.jobs.submit.to_numpy()[episode.first : episode.first + episode.length]
        arrivals = (listed - listed[0]) / episode.load
        wrong = {
            "has no end": timeline.end.isna(),
            "has had its submit changed": ~np.isclose(timeline.submit, arrivals, rtol=1e-12),
            "starts before it arrives": timeline.start < timeline.submit,
            "ends before it starts": timeline.end < timeline.start.fillna(timeline.submit),
        }
        faults = [f"job {timeline.job_id[jobs].iloc[0]} {what}" for what, jobs in wrong.items() if jobs.any()]
        with self._blamed():
            own = faults or self.own.audit(timeline.copy())
            if not isinstance(own, list):
                raise SchedlabError("audit must return a list of sentences, which is empty if all is well.")
        more = [f"and {len(own) - FAULTS_SHOWN} more"] if len(own) > FAULTS_SHOWN else []
        return [*map(str, own[:FAULTS_SHOWN]), *more]

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.own.pictures import draw  # matplotlib is slow to import.

        with self._blamed():
            return self.own.draw(timelines) or draw(timelines)

    def _blamed(self) -> AbstractContextManager[None]:
        return plugins.blaming_class(self._defined, self.key)


def _content(array: np.ndarray) -> bytes:
    return b"".join(array[name].tobytes() for name in array.dtype.names or ()) or array.tobytes()
