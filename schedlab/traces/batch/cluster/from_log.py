"""The least cluster that could have run a log as it was recorded.

Where the log names its nodes, each has its own peak of each resource, or the median peak of the nodes like it
if that is more. Otherwise each partition and type of GPU gets alike nodes, which are as large as any job's
part on one node and enough for the peak. A log without start times needs `--processors`.
"""

import math
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.batch.cluster.fitting import asks_of
from schedlab.traces.batch.cluster.hostlist import expanded
from schedlab.traces.batch.cluster.model import (
    MB_PER_GB,
    UNDIVIDED,
    Cluster,
    Node,
    Partition,
    gpu_feature,
    require_few_nodes,
)
from schedlab.traces.batch.model import JobLog

AMOUNTS = ["processors", "memory_mb", "gpus"]
# A machine that is only a number of processors is cut into at most so many nodes.
MOST_PLAIN_NODES = 8192
# The share of jobs that must name their nodes, for the names to tell the cluster.
MOST_NAMED = 0.95
FROM_LOG = (
    "the cluster is the least that could have run the log, so the real one may be larger. "
    "--cluster takes slurm.conf."
)
GUESSED = "without start times, partitions get cores in line with their work. --cluster takes slurm.conf."


def cluster_of(log: JobLog, source: object) -> Cluster:
    jobs = log.jobs
    asks = asks_of(jobs).assign(start=jobs.submit + jobs.get("wait", np.nan), runtime=jobs.runtime)
    asks["partition"] = asks.partition.astype(str).str.lower().str.replace(r" |,.*", "", regex=True)
    if asks.partition.eq("").any():  # They go where most jobs do.
        asks["partition"] = asks.partition.replace("", asks.partition[asks.partition != ""].mode().get(0, ""))
    if not (asks.nodes.any() or asks.gpus.any() or asks.partition.nunique() > 1):
        return _plain(log.processors or _peak_or_refusal(asks, source), asks.processors)
    if asks.start.isna().all() and not log.processors:
        raise SchedlabError(
            f"{source} has no start times to tell the cluster's size. Add --cluster FILE, or --processors N."
        )
    asks["nodes"] = asks.nodes.clip(lower=1)
    hosts = _hosts(jobs, asks, source)
    is_named = hosts.index.nunique() >= MOST_NAMED * len(jobs) and asks.start.notna().any()
    nodes = _named_nodes(asks, hosts) if is_named else []
    unserved = asks[~asks.partition.isin({name for node in nodes for name in node.partitions})]
    for (partition, gpu_type), own in unserved.groupby(["partition", _gpu_types(unserved)], sort=False):
        peak = peaks(own, AMOUNTS).iloc[0] if own.start.notna().any() else _by_work(own, asks, log.processors)
        nodes += _alike_nodes(own, peak, str(partition), str(gpu_type), source)
    partitions = {name: Partition(name) for name in asks.partition.value_counts().index}
    return Cluster(nodes, partitions, notes=[FROM_LOG if asks.start.notna().any() else GUESSED]).checked(
        source
    )


def peaks(uses: pd.DataFrame, amounts: list[str], by: pd.Series | int = 0) -> pd.DataFrame:
    """The most that each group has in use at once. A use has a `start` and a `runtime`."""
    known = uses.assign(group=by).dropna(subset="start")
    ends = known[amounts].mul(-1).assign(group=known.group, time=known.start + known.runtime)
    starts = known[amounts].assign(group=known.group, time=known.start)
    changes = pd.concat([ends, starts], ignore_index=True).sort_values("time", kind="stable")
    return changes.groupby("group")[amounts].cumsum().groupby(changes.group).max()


def _plain(processors: int, widths: pd.Series) -> Cluster:
    """Its nodes are as small as they can be, so that it is nearly one pool."""
    least = max(math.gcd(processors, *widths.unique()), math.ceil(processors / MOST_PLAIN_NODES))
    counts = (count for count in range(processors // least, 0, -1) if processors % count == 0)
    count = next(counts)
    return Cluster([Node(f"node{index + 1}", processors // count) for index in range(count)])


def _peak_or_refusal(asks: pd.DataFrame, source: object) -> int:
    if asks.start.isna().all():
        raise SchedlabError(
            f"{source} doesn't give the machine's size. Add --cluster FILE, or --processors N."
        )
    return int(max(peaks(asks, AMOUNTS).processors.max(), asks.processors.max()))


def _gpu_types(asks: pd.DataFrame) -> pd.Series:
    """Jobs without a type count towards the commonest one of their partition."""
    types = asks.gpu_type.astype(str).replace("", None)
    usual = types.groupby(asks.partition).transform(lambda each: each.mode().get(0, ""))
    return types.fillna(usual).fillna("")


def _per_node(asks: pd.DataFrame) -> pd.DataFrame:
    return asks.assign(**np.ceil(asks[AMOUNTS].div(asks.nodes, axis=0)).astype(np.int64))


def _by_work(own: pd.DataFrame, asks: pd.DataFrame, processors: int) -> pd.Series:
    """In place of a peak: what these jobs have in use on average, while all jobs fill so many cores."""
    work = own[AMOUNTS].mul(own.runtime.astype(float), axis=0).sum()
    return work * processors / (asks.processors * asks.runtime.astype(float)).sum()


def _alike_nodes(
    asks: pd.DataFrame, peak: pd.Series, partition: str, gpu_type: str, source: object
) -> list[Node]:
    """Each is as large as any job's part on one, and together they hold the peak of cores and of GPUs."""
    size = _per_node(asks)[AMOUNTS].max()
    needed = (peak / size).fillna(0)
    # A partition with GPUs has as many nodes as those take, and cores to match.
    count = max(
        int(asks.nodes.max()), math.ceil(needed.gpus if asks.gpus.all() else needed.drop("memory_mb").max())
    )
    require_few_nodes(count, source)
    cores, memory_mb, gpus = np.maximum(size, np.ceil(peak / count)).astype(int).tolist()
    features = frozenset([gpu_feature(gpu_type)] if gpu_type else [])
    stem = "-".join(filter(None, [partition, gpu_type])) or "node"
    memory_mb = MB_PER_GB * math.ceil(memory_mb / MB_PER_GB)
    return [
        Node(f"{stem}-{index + 1}", cores, memory_mb, gpus, features, frozenset([partition or UNDIVIDED]))
        for index in range(count)
    ]


def _hosts(jobs: pd.DataFrame, asks: pd.DataFrame, source: object) -> pd.Series:
    """A row for each job and node that it names. A list of the wrong length names none."""
    if "node_list" not in jobs:
        return pd.Series([], dtype=str)
    codes, lists = jobs.node_list.factorize()
    names = pd.Series([[] if " " in each else expanded(each, source) for each in lists], dtype=object)
    listed = names.iloc[codes].set_axis(jobs.index)
    return listed[listed.str.len() == asks.nodes].explode().astype(str)


def _named_nodes(asks: pd.DataFrame, hosts: pd.Series) -> list[Node]:
    """A node has its peak. One that was seldom full counts as the usual one of its partitions and name."""
    uses = _per_node(asks).loc[hosts.index].assign(host=hosts).reset_index(drop=True)
    by_host = uses.groupby("host")
    sizes = np.fmax(by_host[AMOUNTS].max(), peaks(uses, AMOUNTS, uses.host).reindex(by_host.size().index))
    partitions, types = (
        by_host[name].agg(lambda each: frozenset(each)) for name in ("partition", "gpu_type")
    )
    alike = defaultdict(list)
    for host in sizes.index:
        alike[partitions[host], types[host], re.sub(r"\d+", "", host)].append(host)
    nodes = []
    for (homes, gpu_types, _), names in alike.items():
        usual = sizes.loc[names].quantile(0.5, interpolation="lower")
        features = frozenset(gpu_feature(each) for each in gpu_types if each)
        for name, size in sizes.loc[names].clip(lower=usual, axis=1).astype(int).iterrows():
            cores, memory_mb, gpus = size.tolist()
            nodes.append(Node(str(name), cores, memory_mb, gpus, features, homes))
    return sorted(nodes)
