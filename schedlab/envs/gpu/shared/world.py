"""The gpu world in the `shared` scenario, put together."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record, Table
from schedlab.envs.gpu.base import GpuWorld, Played
from schedlab.envs.gpu.options import GpuOptions
from schedlab.envs.gpu.shared import rules
from schedlab.envs.gpu.shared.audit import audit
from schedlab.envs.gpu.shared.features import PICK_DEVICE, PICK_STEP
from schedlab.envs.gpu.shared.state import MAX_WORKERS, State, Tables, allocate
from schedlab.envs.gpu.shared.tables import draw_jobs, make_config, make_devices
from schedlab.errors import SchedlabError

MEASURES = (
    "mean_jct_s",
    "makespan_s",
    "accuracy_pct",
    "p99_jct_s",
    "max_wait_s",
    "max_lost_s",
    "preemptions",
)
DRAWN_TRAITS = "a log doesn't say how jobs share a GPU, learn or are due, so that is drawn at random."


class SharedWorld(GpuWorld):
    state_type = State
    kinds = (PICK_STEP, PICK_DEVICE)
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    baselines = "schedlab.agents.gpu.shared:BASELINES"
    observer = "schedlab.envs.gpu.shared.observer:Observer"
    axis_label = "workers, on {:,} GPUs"

    def __init__(self, options: GpuOptions) -> None:
        if options.train_gpus:
            raise SchedlabError(
                "--scenario shared has no scale model, so it takes no --train-gpus. Use --gpus."
            )
        if options.eval_stop:
            raise SchedlabError("--scenario shared has curves of its own, so it takes no --eval-stop.")
        super().__init__(options)
        self.tables = Tables(draw_jobs(self.entries, self._fastest), make_devices(self.cluster))
        self._config = make_config(self.cluster, options.guard_hours)
        self.caveats = [*self.caveats, *[DRAWN_TRAITS] * bool(options.trace)]
        if wide := int((self._fastest.gpus > MAX_WORKERS).sum()):
            self.caveats.append(
                f"{wide:,} gangs of over {MAX_WORKERS} GPUs run on that many, for as much longer."
            )

    def allocate(self, envs: int, length: int) -> State:
        return allocate(self.tables, self._config, envs, length, self._stints_each(envs, length))

    def _fastest_ms(self, jobs: Table) -> np.ndarray:
        return np.asarray(jobs["work"])

    def schedule(self, state: Played) -> pd.DataFrame:
        schedule, accuracy = super().schedule(state), state.jobs["accuracy"][: state.turn.length]
        return schedule.assign(accuracy_pct=accuracy) if self._config["deadlines"][0] else schedule

    def timeline(self, state: State) -> pd.DataFrame:
        """A row for each time that a worker ran on a device."""
        return pd.DataFrame(self._stints(state) | {"gpus": 1})

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        """Sharing leaves utilisation and the lower bound without their meaning.

        With deadlines, `accuracy_pct` is the jobs' mean accuracy at their deadline.
        """
        found = super().measure(schedule) | schedule.filter(["accuracy_pct"]).mean().to_dict()
        return {name: found[name] for name in MEASURES if name in found}

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        slots = self._config["jobs_per_gpu"][0]
        return audit(timeline, self.tables.entries, self.tables.devices["speed"], slots, episode)
