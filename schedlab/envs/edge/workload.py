"""From the world's options to its topology, its requests, and the tables that its rules read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.envs.edge import state
from schedlab.envs.edge.cluster import Cluster, cluster_on, far_apart, generated_cluster, read_cluster
from schedlab.envs.edge.options import EdgeOptions
from schedlab.envs.edge.routes import neighbours, routes_of
from schedlab.envs.edge.state import NEVER, NOBODY, SECOND, Tables
from schedlab.errors import SchedlabError
from schedlab.traces.edge.generator import generate
from schedlab.traces.edge.model import USER_GROUP, RequestLog
from schedlab.traces.edge.networks import is_network, read_network
from schedlab.traces.edge.rows import read_requests
from schedlab.traces.edge.sites import read_sites
from schedlab.traces.splits import split_sizes

GENERATED_JOBS = 300_000
ACCESS_POINTS, NODES, SERVICES, LOAD, PATTERN = 5, 8, 30, 1.0, "cpu"
MAX_PAIRS, MAX_NEIGHBOURS = 250_000, 1_000_000
# A frame allows a change for each node, and at least this many.
FEWEST_CHANGES = 4


def load_scenario(options: EdgeOptions) -> tuple[Cluster, RequestLog]:
    """The requests' access points are named as the topology's, and are categories in its order.

    Those of a trace keep their arrivals before `--load` in a column `logged`.
    """
    numbered = [f"ap-{n + 1}" for n in range(options.access_points or ACCESS_POINTS)]
    if options.trace is None:
        cluster = _cluster(options, numbered)
        return cluster, _generated(options, cluster)
    log = read_requests(options.trace, options.columns)
    if USER_GROUP in log.jobs:
        cluster = _cluster(options, numbered)
        points = pd.Categorical.from_codes(
            log.jobs[USER_GROUP].cat.codes.astype(int) % len(cluster.names), cluster.names
        )
    else:
        names = list(log.jobs.access_point.cat.categories)
        spare = (f"spare-{n + 1}" for n in range((options.access_points or 0) - len(names)))
        cluster = _cluster(options, [*names, *spare][: options.access_points])
        points = _matched(log.jobs.access_point, cluster, options)
    jobs = log.jobs.drop(columns=USER_GROUP, errors="ignore").assign(
        access_point=points, logged=log.jobs.submit
    )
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
    if is_network(options.cluster):
        if options.access_points:
            raise SchedlabError(f"{options.cluster} lists the access points. Drop --access-points.")
        return cluster_on(read_network(options.cluster), options.nodes)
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


def ticks(seconds: pd.Series | np.ndarray | float) -> np.ndarray:
    return np.asarray(np.round(seconds * SECOND), np.int64)


def make_config(cluster: Cluster, services: int) -> np.ndarray:
    nodes = cluster.hosts()[:-1]
    sizes, config = np.bincount(nodes.place), np.zeros(1, state.CONFIG)
    config["nodes"], config["places"], config["services"] = len(nodes), len(sizes), services
    config["slot"], config["frame"] = max(1, int(ticks(cluster.slot_seconds))), ticks(cluster.frame_seconds)
    config["parts"], config["edge_cores"] = 1 if cluster.links else len(sizes), nodes.cores.sum()
    config["changes"] = max(len(nodes), FEWEST_CHANGES)
    return config


def make_tables(cluster: Cluster, log: RequestLog) -> Tables:
    """What is known before an episode comes from the training split alone."""
    requests, hosts = _requests(log.jobs), cluster.hosts()
    if (pairs := (len(hosts) - 1) * len(log.services)) > MAX_PAIRS:
        raise SchedlabError(f"nodes times services may be up to {MAX_PAIRS:,}, not {pairs:,}.")
    training = requests[: max(1, split_sizes(len(requests))[0])]
    local = np.zeros((len(cluster.names), len(log.services)), state.LOCAL)
    seconds = max(training["submit"][-1] / SECOND, 1)
    np.add.at(local["usual_rate"], (training["place"], training["service"]), 1 / seconds)
    services = _services(log, training, local["usual_rate"].sum(0))

    placed = first_replicas(hosts[:-1], services["rate"] * services["work"], services["memory_mb"])
    return tables_with(cluster, placed, requests, services, local)


def tables_with(
    cluster: Cluster, placed: np.ndarray, requests: np.ndarray, services: np.ndarray, local: np.ndarray
) -> Tables:
    """`placed` counts the first replicas, as [nodes, services]."""
    hosts = cluster.hosts()
    replicas = np.zeros((len(hosts), len(services)), state.REPLICAS)
    replicas["live"] = replicas["wanted"] = np.vstack([placed, np.full(len(services), cluster.cloud_cores)])
    services["replicas"] = placed.sum(0)
    np.add.at(local["replicas"], hosts.place[:-1], placed)
    nodes = _nodes(hosts, placed, services["memory_mb"])
    edges = _edges(cluster, hosts.place.to_numpy()[:-1])
    return Tables(requests, _routes(cluster), edges, nodes, replicas.ravel(), services, local.ravel())


def first_replicas(nodes: pd.DataFrame, demand: np.ndarray, memory_mb: np.ndarray) -> np.ndarray:
    """[nodes, services]. Replicas are dealt out in proportion to demand, each to the emptiest node."""
    placed, free_mb = np.zeros((len(nodes), len(demand)), np.int64), nodes.memory_mb.to_numpy(copy=True)
    cores, capacity = nodes.cores.to_numpy(), (nodes.cores * nodes.speed).to_numpy()
    counts, held, is_open = np.zeros(len(demand)), np.zeros(len(nodes)), demand > 0
    while is_open.any():
        service = np.where(is_open, demand / (counts + 0.5), -1).argmax()
        room = np.flatnonzero((free_mb >= memory_mb[service]) & (placed[:, service] < cores))
        if len(room) == 0:
            is_open[service] = False
            continue
        node = room[np.lexsort(((held[room] + 0.5) / capacity[room], placed[room, service]))[0]]
        placed[node, service] += 1
        free_mb[node] -= memory_mb[service]
        counts[service] += 1
        held[node] += 1
    return placed


def _requests(jobs: pd.DataFrame) -> np.ndarray:
    table = np.zeros(len(jobs), state.REQUEST)
    table["submit"] = ticks(jobs.submit - jobs.submit.iloc[0])
    table["work"], table["window"], table["size_mb"] = ticks(jobs.work), ticks(jobs.deadline), jobs.size_mb
    table["place"], table["service"] = jobs.access_point.cat.codes, jobs.service.cat.codes
    return table


def _services(log: RequestLog, training: np.ndarray, rates: np.ndarray) -> np.ndarray:
    services = np.zeros(len(log.services), state.SERVICE)
    services["memory_mb"], services["image_mb"] = np.ceil(log.services.memory_mb), log.services.image_mb
    seen = pd.DataFrame({"work": training["work"] / SECOND, "size_mb": training["size_mb"]})
    typical = seen.groupby(training["service"]).mean().reindex(range(len(services))).fillna(seen.mean())
    services["work"], services["size_mb"] = typical.work, typical.size_mb
    services["rate"] = services["usual_rate"] = rates
    return services


def _nodes(hosts: pd.DataFrame, placed: np.ndarray, memory_mb: np.ndarray) -> np.ndarray:
    nodes = np.zeros(len(hosts), state.NODE)
    for name in hosts:
        nodes[name] = hosts[name]
    nodes["due"], nodes["weighed_for"], nodes["idle"] = NEVER, NOBODY, 0.2
    nodes["deep"] = state.DEEP + state.DEEP_PER_CORE * nodes["cores"]
    nodes["queue"][1:], nodes["running"][1:] = nodes["deep"][:-1].cumsum(), nodes["cores"][:-1].cumsum()
    nodes["replicas"][:-1] = placed.sum(1)
    nodes["free_mb"][:-1] = nodes["unclaimed_mb"][:-1] = hosts.memory_mb[:-1] - placed @ memory_mb
    return nodes


def _routes(cluster: Cluster) -> np.ndarray:
    routes = routes_of(cluster)
    table = np.zeros(routes.link.shape, state.ROUTE)
    table["link"], table["following"], table["hops"] = (
        state.LANES * routes.link,
        routes.following,
        routes.hops(),
    )
    table["delay"], table["ticks_per_mb"] = ticks(routes.delay_ms / 1000), SECOND / routes.mb_per_s
    return table


def _edges(cluster: Cluster, places: np.ndarray) -> np.ndarray:
    """Both ways between each two nodes whose access points are the same, or neighbours."""
    pairs = np.argwhere(np.tril(neighbours(cluster)[np.ix_(places, places)], -1))
    if len(pairs) > MAX_NEIGHBOURS:
        raise SchedlabError(
            f"up to {MAX_NEIGHBOURS:,} pairs of nodes may be neighbours, not {len(pairs):,}. Use fewer nodes."
        )
    edges = np.zeros(2 * len(pairs), state.EDGE)
    edges["source"], edges["target"] = pairs[:, ::-1].ravel(), pairs.ravel()
    return edges
