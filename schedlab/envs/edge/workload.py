"""From the world's options to its topology and its requests."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.envs.edge.cluster import Cluster, far_apart, generated_cluster, read_cluster
from schedlab.envs.edge.options import EdgeOptions
from schedlab.errors import SchedlabError
from schedlab.traces.edge.formats import read_requests
from schedlab.traces.edge.generator import generate
from schedlab.traces.edge.model import RequestLog
from schedlab.traces.edge.sites import read_sites
from schedlab.traces.splits import split_sizes

GENERATED_JOBS = 300_000
ACCESS_POINTS, NODES, SERVICES, LOAD, PATTERN = 5, 8, 30, 1.0, "cpu"


def load_scenario(options: EdgeOptions) -> tuple[Cluster, RequestLog]:
    """The requests' access points are named as the topology's, and are categories in its order.

    Those of a trace keep their arrivals before `--load` in a column `logged`.
    """
    if options.trace is None:
        cluster = _cluster(options, [f"ap-{n + 1}" for n in range(options.access_points or ACCESS_POINTS)])
        return cluster, _generated(options, cluster)
    log = read_requests(options.trace, options.columns)
    names = list(log.jobs.access_point.cat.categories)
    spare = (f"spare-{n + 1}" for n in range((options.access_points or 0) - len(names)))
    cluster = _cluster(options, [*names, *spare][: options.access_points])
    points = _matched(log.jobs.access_point, cluster, options)
    jobs = log.jobs.assign(access_point=points, logged=log.jobs.submit)
    if options.load:
        if log.offered_cores is None:
            raise SchedlabError(f"the requests of {options.trace} all come at once, so it has no --load.")
        began, squeeze = jobs.submit.iloc[0], options.load * cluster.capacity / log.offered_cores
        jobs = jobs.assign(submit=began + (jobs.submit - began) / squeeze)
    return cluster, replace(log, jobs=jobs)


def _cluster(options: EdgeOptions, names: list[str]) -> Cluster:
    if options.cluster is None:
        return generated_cluster(names, options.nodes or NODES)
    if Path(options.cluster).suffix.lower() == ".toml":
        if options.access_points or options.nodes:
            raise SchedlabError(f"{options.cluster} lists the nodes. Drop --access-points and --nodes.")
        return read_cluster(options.cluster)
    positions = read_sites(options.cluster)[["x_km", "y_km"]].to_numpy()
    if len(positions) < len(names):
        raise SchedlabError(
            f"{options.cluster} has {len(positions)} sites, too few for {len(names)} access points."
        )
    return generated_cluster(names, options.nodes or NODES, positions[far_apart(positions, len(names))])


def _matched(points: pd.Series, cluster: Cluster, options: EdgeOptions) -> pd.Categorical:
    """By name. Where the two share none, the first to get a request is the topology's first, and so on."""
    places = {name.strip().lower(): place for place, name in enumerate(cluster.names)}
    names = list(points.cat.categories)
    if len(names) > len(places):
        raise SchedlabError(
            f"{options.trace} has {len(names)} access points, and the topology only {len(places)}."
        )
    unknown = [name for name in names if name.lower() not in places]
    if 0 < len(unknown) < len(names):
        raise SchedlabError(f"{options.cluster} lacks the access point '{unknown[0]}' of {options.trace}.")
    order = np.arange(len(names)) if unknown else np.array([places[name.lower()] for name in names])
    return pd.Categorical.from_codes(order[points.cat.codes], cluster.names)


def _generated(options: EdgeOptions, cluster: Cluster) -> RequestLog:
    """Each split has a seed of its own, and begins as the one before it ends."""
    cores, count = (options.load or LOAD) * cluster.capacity, len(cluster.names)
    splits, services, begin = [], [], 0.0
    for seed, size in enumerate(split_sizes(GENERATED_JOBS)):
        log = generate(size, cores, options.pattern or PATTERN, count, options.services or SERVICES, seed)
        splits.append(log.jobs.assign(submit=log.jobs.submit + begin))
        services.append(log.services.rename(index=str))
        begin += log.jobs.submit.iloc[-1]
    catalogue = pd.concat(services).groupby(level=0, sort=False).first()
    jobs = pd.concat(splits, ignore_index=True)
    points = pd.Categorical(jobs.access_point, [f"ap-{n + 1}" for n in range(count)])
    jobs = jobs.assign(
        job_id=np.arange(GENERATED_JOBS) + 1,
        access_point=points.rename_categories(cluster.names),
        service=pd.Categorical(jobs.service, catalogue.index),
    )
    return RequestLog(jobs, catalogue, "generated")
