"""Why a job waited on one pool of processors."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from schedlab.envs.batch.base import RigidJobsWorld
from schedlab.envs.batch.state import NOBODY, State
from schedlab.envs.narrator import NO_JOB, Narrator, Spell, candidates_of


class PoolNarrator(Narrator):
    world: RigidJobsWorld
    held_back = "it fitted, but starting it could have delayed another job's reservation"

    def jobs_offered(self, state: State) -> np.ndarray:
        return candidates_of(state)

    def holder(self, state: State, job: int) -> int:
        machine = state.machine
        waits = job < machine.arrived and state.jobs[job].start == NOBODY
        fits = waits and state.jobs[job].width <= machine.free
        return int(machine.reserved) if fits and machine.reserved not in (NOBODY, job) else NO_JOB

    def spells(self, job: int, passed_over: Collection[float]) -> list[Spell]:
        """From one event to the next, what is free and what the last pass decided both stay as they are."""
        schedule = self.schedule
        submit, start, width = (schedule[name].iloc[job] for name in ("submit", "start", "processors"))
        changes = pd.concat(
            [schedule.processors.set_axis(schedule.start), -schedule.processors.set_axis(schedule.end)]
        )
        events = np.union1d(schedule.submit, changes.index)
        busy = changes.groupby(level=0).sum().reindex(events, fill_value=0).cumsum().to_numpy()
        meanwhile = np.flatnonzero((submit <= events) & (events < start))
        lengths = events[meanwhile + 1] - events[meanwhile]
        fits = busy[meanwhile] + width <= self.world.log.processors
        is_passed = np.isin(events[meanwhile], list(passed_over))
        lacking = f"fewer than its {width:,} processors were free" if width > 1 else "no processor was free"
        return [
            Spell(lengths[~fits].sum(), f"it didn't fit: {lacking}"),
            Spell(
                lengths[fits & is_passed].sum(), "enough processors were free, but the policy passed it over"
            ),
            Spell(lengths[fits & ~is_passed].sum(), self.held_back),
        ]

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        submit, start = self.schedule.submit.iloc[job], self.schedule.start.iloc[job]
        hours, remarks = self.world.options.guard_hours, []
        if any(time < start for time in picked):
            remarks.append(
                "When it was taken and had no room, it got a reservation, which lasts for one pass."
            )
        if hours and start - submit >= 3600 * hours:
            remarks.append(f"After {hours:g} hours the guard put it ahead of all younger jobs.")
        if self._had_twins_in_a_deep_queue(job):
            remarks.append(
                f"With over {self.world.deep_queue:,} jobs waiting, it may have been offered only once the "
                "identical jobs just before it had started."
            )
        return remarks

    def _had_twins_in_a_deep_queue(self, job: int) -> bool:
        schedule = self.schedule
        pair = schedule[["submit", "processors", "estimate"]].iloc[max(job - 1, 0) : job + 1]
        submits, starts = schedule.submit.to_numpy(), np.sort(schedule.start)
        depths = np.arange(1, len(submits) + 1) - np.searchsorted(starts, submits)
        meanwhile = depths[job:][submits[job:] <= schedule.start.iloc[job]]
        return bool(pair.duplicated().any() and meanwhile.max() > self.world.deep_queue)


NARRATOR = PoolNarrator
