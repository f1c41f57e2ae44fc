"""A host's speeds of deep-learning models, as the profiles that the gpu world's rules read."""

from collections.abc import Hashable, Iterable
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta

from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.exclusive.state import Tables
from schedlab.envs.gpu.exclusive.tables import make_tables
from schedlab.envs.gpu.workload import fit_to, make_entries
from schedlab.envs.observing.records import Amount, read_by_id
from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces.gpu import model as logged
from schedlab.traces.gpu.speeds import BUILT_IN

Sizes = Annotated[list[Amount], Meta(min_length=1, max_length=logged.MOST_TASKS)]
# By the type of GPU: a speed for each number of workers from 1, or such a list for each number of servers.
Speeds = dict[str, Annotated[list[Amount | Sizes], Meta(min_length=1, max_length=logged.MOST_TASKS)]]
Need = Annotated[int, Meta(ge=0, le=1024)]


class Model(msgspec.Struct):
    id: str
    speeds: Annotated[Speeds, Meta(min_length=1)]
    spread_speeds: Speeds = {}
    worker_gpus: Need = 1
    worker_cpus: Need = 0
    server_cpus: Need = 0


class Models:
    """The host's own, and the built-in ones."""

    def __init__(self, records: Iterable[object], cluster: Cluster) -> None:
        given = read_by_id(Model, records, may_be_empty=True)
        self._own, self._cluster = {name: _as_logged(each) for name, each in given.items()}, cluster

    def tables(self, job_id: Hashable, name: str, gang: int) -> tuple[Tables, np.ndarray]:
        """The world's tables and configuration for this one job. A `gang` of 0 is elastic."""
        models = self._own
        if name != logged.NO_MODEL and name not in models:
            if name not in BUILT_IN:
                raise unknown_name("model", name, [*models, *BUILT_IN])
            models = {name: BUILT_IN[name](name)}
        job = pd.DataFrame([("", 0, "", name, gang, gang == 0, 1, 1)], columns=logged.COLUMNS)
        try:
            log, profiles = fit_to(logged.GpuLog(job, models, ""), self._cluster, "")
        except SchedlabError:
            raise SchedlabError(
                f"job {job_id!r} is too large for the cluster, or has no speed on it."
            ) from None
        return make_tables(make_entries(log.jobs, profiles), profiles, self._cluster)


def _as_logged(model: Model) -> logged.Model:
    if stray := model.spread_speeds.keys() - model.speeds.keys():
        raise SchedlabError(f"model {model.id!r} has spread_speeds for {min(stray)!r}, but no speeds.")
    grids = {}
    for name, packed in model.speeds.items():
        try:
            grid = np.array([packed, model.spread_speeds[name]] if name in model.spread_speeds else [packed])
        except ValueError:
            raise SchedlabError(f"model {model.id!r}: the lists of {name!r} differ in length.") from None
        has_servers = grid.ndim == 3
        grid = grid if has_servers else grid[:, None]
        grids[name.lower()] = np.pad(grid.astype(float), [(0, 0), (int(has_servers), 0), (1, 0)])
    return logged.Model(grids, model.worker_gpus, model.worker_cpus, model.server_cpus)
