"""From the world's options to the jobs and clusters that its rules read."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.federation.cluster import Federation, preset_federation, read_federation
from schedlab.envs.federation.options import GENERATED_LOAD, FederationOptions
from schedlab.envs.federation.state import SPEC, TABLE
from schedlab.envs.guard import guard_ticks
from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import drop_faulty, listed
from schedlab.traces.federation import RESOURCES, DemandLog, generate, read_demands
from schedlab.traces.options import LIGHT_LOAD
from schedlab.traces.splits import split_sizes

GENERATED_JOBS = 200_000
LIGHT = "the log offers these clusters a load of only {:.2f}. --load speeds its arrivals up."


class Workload(NamedTuple):
    log: DemandLog
    """Its jobs each fit some cluster."""
    federation: Federation
    capacities: np.ndarray
    """[clusters, `RESOURCES`]. A resource that no job asks for counts as absent."""
    load: float | None


def load_workload(options: FederationOptions) -> Workload:
    federation = read_federation(options.cluster) if options.cluster else preset_federation()
    if options.trace:
        processors = federation.most_cpus if options.cluster else options.processors
        log = read_demands(options.trace, processors, options.columns, options.partition)
    else:
        log = DemandLog(_generated(), options.processors or federation.most_cpus)
    if not options.cluster:
        federation = federation.with_most_cpus(log.processors)
    source = options.trace or "the generated workload"
    jobs, caveats = _fitting(log.jobs, federation, source)
    capacities = federation.capacities * jobs[list(RESOURCES)].any().to_numpy()
    supply = federation.speeds / 1000 @ capacities
    load = _load(jobs, supply)
    if options.load or not options.trace:
        if load is None:
            raise SchedlabError(f"the jobs of {source} all arrive at once, so --load can't stretch them.")
        since = np.floor((jobs.submit - jobs.submit[0]) * load / (options.load or GENERATED_LOAD))
        jobs = jobs.assign(submit=int(jobs.submit[0]) + since.astype(np.int64), logged_submit=jobs.submit)
        load = options.load or _load(jobs, supply)
    elif load and load < LIGHT_LOAD:
        caveats.append(LIGHT.format(load))
    return Workload(replace(log, jobs=jobs, caveats=[*log.caveats, *caveats]), federation, capacities, load)


def _generated() -> pd.DataFrame:
    """Each split has a seed of its own, and begins as the one before it ends."""
    splits, begin = [], 0.0
    for seed, size in enumerate(split_sizes(GENERATED_JOBS)):
        jobs = generate(size, seed)
        splits.append(jobs.assign(submit=jobs.submit + begin))
        begin += jobs.submit.iloc[-1]
    return pd.concat(splits, ignore_index=True).assign(job_id=np.arange(GENERATED_JOBS) + 1)


def _fitting(jobs: pd.DataFrame, federation: Federation, source: str) -> tuple[pd.DataFrame, list[str]]:
    """The jobs that some cluster is large enough for, and a caveat about the others."""
    jobs = jobs if federation.clusters[0].memory_gb else jobs.assign(memory_mb=0)
    fits = (jobs[list(RESOURCES)].to_numpy()[:, None] <= federation.capacities).all(2).any(1)
    jobs, dropped = drop_faulty(jobs, {"too large for every cluster": pd.Series(~fits, jobs.index)}, source)
    return jobs.reset_index(drop=True), [f"some jobs were left out: {listed(dropped)}."] if dropped else []


def _load(jobs: pd.DataFrame, supply: np.ndarray) -> float | None:
    """For the resource in most demand: work offered, over what the clusters can do at their speeds."""
    span = float(np.ptp(jobs.submit))
    work = jobs.runtime.to_numpy(float) @ jobs[list(RESOURCES)].to_numpy(float)
    return float((work[supply > 0] / supply[supply > 0]).max()) / span if span else None


def job_table(jobs: pd.DataFrame) -> np.ndarray:
    table = np.zeros(len(jobs), TABLE)
    table["submit"], table["runtime"], table["estimate"] = jobs.submit, jobs.runtime, jobs.estimate
    table["need"] = jobs[list(RESOURCES)]
    return table


def cluster_table(federation: Federation, capacities: np.ndarray, guard_hours: float) -> np.ndarray:
    def inverse(amounts: np.ndarray) -> np.ndarray:
        return np.asarray((amounts > 0) / np.maximum(amounts, 1))

    specs = np.zeros(len(capacities), SPEC)
    specs["capacity"], specs["per_unit"] = capacities, inverse(capacities)
    specs["per_federal_unit"] = inverse(capacities.sum(0))
    specs["resources"], specs["speed"] = (capacities > 0).sum(1), federation.speeds
    specs["backfills"] = [each.scheduler == "easy" for each in federation.clusters]
    specs["guard"] = guard_ticks(guard_hours, 1)
    return specs
