"""Fitting a log to a cluster: which jobs can run there, and at what sizes and speeds."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.state import ENTRY
from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import listed
from schedlab.traces.gpu.model import ANY_TYPE, NO_MODEL, PACKED, SPREAD, GpuLog, Model

TOO_LARGE, NO_SPEED = "more GPUs or CPUs than the cluster has", "no speed on the cluster's GPU types"


class Profile(NamedTuple):
    """What a job can be given on one cluster."""

    speeds: np.ndarray
    """[type, placement, servers, workers], and 0 for what can't run or doesn't fit."""
    gpus: int
    worker_cpus: int
    server_cpus: int
    elastic: bool

    @property
    def fastest(self) -> np.ndarray:
        """[servers, workers], on the best type."""
        return np.asarray(self.speeds[:, PACKED].max(0))

    @property
    def per_best(self) -> float:
        return float(1 / (self.fastest.max() or 1))

    @property
    def fastest_pairs(self) -> int:
        """The best number of workers, with as many servers as it may have of them."""
        workers = np.arange(self.speeds.shape[3])
        return int(self.fastest[np.minimum(workers, self.speeds.shape[2] - 1), workers].argmax())


def fit_to(log: GpuLog, cluster: Cluster, source: str) -> tuple[GpuLog, list[Profile]]:
    """The jobs that can run on the cluster, each with the index of its `profile`."""
    log = _with_unmeasured_types(log, cluster)
    jobs = log.jobs
    sizes = jobs.assign(gang=jobs.workers.where(~jobs.elastic, 0)).groupby(["model", "gang"], sort=False)
    profiles = [_profile(log.models.get(model), gang, cluster) for model, gang in sizes.size().index]
    jobs = jobs.assign(profile=sizes.ngroup())
    fits = np.array([profile.speeds.any() for profile in profiles])[jobs.profile]
    dropped = Counter(log.dropped)
    for model, count in jobs.model[~fits].value_counts().items():
        has_type = model == NO_MODEL or {ANY_TYPE, *cluster.types} & log.models[model].speeds.keys()
        dropped[TOO_LARGE if has_type else NO_SPEED] += count
    if not fits.any():
        raise SchedlabError(
            f"no job of {source} can run on the cluster: {listed(dropped)}. "
            "Change --gpus, --scenario or --cluster."
        )
    return replace(log, jobs=jobs[fits].reset_index(drop=True), dropped=dict(dropped)), profiles


def _with_unmeasured_types(log: GpuLog, cluster: Cluster) -> GpuLog:
    """On a type that no model was measured on, each runs as on its fastest, times the type's `speed`."""
    measured = {name for model in log.models.values() for name in model.speeds}
    unmeasured, models = [name for name in cluster.types if name not in measured], {}
    for name, model in log.models.items():
        if unmeasured and ANY_TYPE not in model.speeds:
            fastest = max(model.speeds.values(), key=np.max)
            guesses = {each: cluster.speed(each) * fastest for each in unmeasured}
            models[name] = replace(model, speeds={**model.speeds, **guesses})
    if not (count := int(log.jobs.model.isin(models).sum())):
        return log
    change = f"no speed on the type {' or '.join(map(repr, unmeasured))}, so their fastest type's stands in"
    return replace(log, models={**log.models, **models}, adjusted=log.adjusted | {change: count})


def _profile(model: Model | None, gang: int, cluster: Cluster) -> Profile:
    """A `gang` of 0 is elastic."""
    if model is None:
        profile = Profile(_speeds(Model({ANY_TYPE: np.array([[[0.0, 1.0]]])}), cluster), gang, 0, 0, False)
    else:
        needs = model.worker_gpus, model.worker_cpus, model.server_cpus
        profile = Profile(_speeds(model, cluster), *needs, True)
        profile = _as_gang(profile, gang) if gang else _without_holes(profile)
    servers, workers = np.indices(profile.speeds.shape[2:])
    cpus = workers * profile.worker_cpus + servers * profile.server_cpus
    for speeds, name in zip(profile.speeds, cluster.types, strict=True):
        speeds[:, (workers * profile.gpus > sum(cluster.node_sizes(name))) | (cpus > cluster.cpus)] = 0
    return profile


def _speeds(model: Model, cluster: Cluster) -> np.ndarray:
    extent = np.max([grid.shape[1:] for grid in model.speeds.values()], axis=0)
    speeds = np.zeros((len(cluster.types), 2, *extent))
    for place, name in enumerate(cluster.types):
        grid = model.speeds.get(name, model.speeds.get(ANY_TYPE))
        if grid is None or (place and not model.worker_gpus):
            continue
        scale = 1 if name in model.speeds or not model.worker_gpus else cluster.speed(name)
        speeds[place, :, : grid.shape[1], : grid.shape[2]] = scale * grid
        if len(grid) == 1:
            speeds[place, SPREAD] *= cluster.spread_speed
    # A spread gang that wasn't measured is taken to run like any other on this cluster.
    speeds[:, SPREAD] += (speeds[:, SPREAD] == 0) * speeds[:, PACKED] * cluster.spread_speed
    speeds[:, SPREAD] = speeds.min(1)
    return speeds


def _as_gang(profile: Profile, gang: int) -> Profile:
    servers, speeds = min(gang, profile.speeds.shape[2] - 1), np.zeros((len(profile.speeds), 2, 1, 2))
    if gang < profile.speeds.shape[3]:
        speeds[..., 0, 1] = profile.speeds[..., servers, gang]
    cpus = gang * profile.worker_cpus + servers * profile.server_cpus
    return Profile(speeds, gang * profile.gpus, cpus, 0, False)


def _without_holes(profile: Profile) -> Profile:
    """A job grows a task at a time, so a size that wasn't measured runs like the next smaller one."""
    speeds, least_servers = profile.speeds, min(1, profile.speeds.shape[2] - 1)
    for servers in range(least_servers, speeds.shape[2]):
        for workers in range(1, speeds.shape[3]):
            smaller = speeds[..., servers, workers - 1]
            if workers == 1:
                smaller = speeds[..., servers - 1, 1] * servers / max(servers, 1)
            speeds[..., servers, workers] += (speeds[..., servers, workers] == 0) * smaller
    speeds[speeds[:, PACKED, least_servers, 1] == 0] = 0
    return profile


def make_entries(jobs: pd.DataFrame, profiles: list[Profile]) -> np.ndarray:
    entries = np.zeros(len(jobs), ENTRY)
    entries["submit"], entries["work"] = np.round(1000 * jobs.submit), 1000 * jobs.work
    entries["gap"] = np.diff(entries["submit"], prepend=entries["submit"][0])
    entries["weight"], entries["profile"] = jobs.weight, jobs.profile
    entries["tenant"], entries["known"] = pd.factorize(jobs.tenant)[0], jobs.model != NO_MODEL
    fastest = np.array([profile.fastest_pairs for profile in profiles])[jobs.profile]
    most = np.array([profile.fastest.any(0).sum() for profile in profiles])[jobs.profile]
    entries["asked"] = np.where(jobs.elastic & (jobs.workers > 0), np.minimum(jobs.workers, most), fastest)
    return entries
