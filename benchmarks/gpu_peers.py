"""The inputs that the published simulators were run on, as worlds. `find` gives a file of the real data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schedlab.envs.gpu.exclusive.world import ExclusiveWorld
from schedlab.envs.gpu.options import GpuOptions
from schedlab.traces.gpu.model import ANY_TYPE, GpuLog, Model
from schedlab.traces.gpu.speeds import read_speeds

CLUSTERS = Path(__file__).with_name("clusters")
SLOT_S, UNITS_IN_A_GPU = 1200, 4
TIRESIAS_GPUS = {"60_job": 16, "philly2000": 128}
DL2_NODES = {"small": 96, "large": 500}
Find = Callable[[str], Path]


def results(find: Find, name: str) -> pd.DataFrame:
    return pd.read_csv(find(f"gpu/peer-results/{name}.csv"))


def _options(cluster: str, **others: Any) -> GpuOptions:
    """None of them has a guard."""
    return GpuOptions(cluster=str(CLUSTERS / f"{cluster}.toml"), guard_hours=0, **others)


def tiresias_world(find: Find, trace: str) -> ExclusiveWorld:
    path = find(f"gpu/peer-results/tiresias_jobs_{trace}.csv")
    return ExclusiveWorld(_options("tiresias", trace=str(path), gpus=TIRESIAS_GPUS[trace]))


def dl2_world(find: Find, config: str, seed: int, most: int = 17) -> ExclusiveWorld:
    """Its Optimus looks one task past the 16 that a job may have. A speed of 0 would be taken as missing."""
    rows = results(find, "dl2_jobs").query("config == @config and seed == @seed")
    models = {}
    for name, grid in results(find, "dl2_speed_grid").groupby("model"):
        speeds = np.zeros((1, 18, 18))
        speeds[0, grid.num_ps, grid.num_workers] = grid.samples_per_s.clip(lower=1e-6)
        for job in rows[rows.model == name].head(1).itertuples():
            needs = job.worker_gpu // UNITS_IN_A_GPU, job.worker_cpu, job.ps_cpu
            models[name] = Model({ANY_TYPE: speeds[:, : most + 1, : most + 1]}, *needs)
    jobs = rows.assign(submit=SLOT_S * rows.arrival_slot, work=rows.num_epochs * rows.epoch_size)
    log = GpuLog(jobs.assign(tenant="", workers=0, elastic=True, weight=1), models, "peer")
    return ExclusiveWorld(_options("dl2", scenario=log.scenario, gpus=2 * DL2_NODES[config]), log)


def gavel_world(find: Find, trace: str) -> ExclusiveWorld:
    rows = results(find, "gavel_jobs").query("trace == @trace")
    jobs = rows.assign(
        submit=rows.arrival_s, work=rows.total_steps, model=rows.job_type, workers=rows.num_gpus
    )
    models = read_speeds(find("gpu/gavel/simulation_throughputs.json.gz")).models
    log = GpuLog(jobs.assign(tenant="", elastic=False), models, "peer")
    return ExclusiveWorld(_options(f"gavel-{trace}", scenario=log.scenario), log)
