"""What Slurm's configuration means for a cluster. The keys and defaults are those of Slurm 22.05.

`--cluster` takes `slurm.conf`, with the files that it includes beside it, or the file that this writes:

```sh
(scontrol show config; scontrol show nodes; scontrol show partitions) > cluster.txt
```

These keys are read:

- A node's `CPUs` or its sockets, cores and threads, `CoreSpecCount`, `RealMemory`, `MemSpecLimit`, `Gres`,
  `Features`, `Weight` and `State`, and each `NodeSet`.
- A partition's `Nodes`, `Default`, `PriorityTier`, `PriorityJobFactor` and `OverSubscribe=EXCLUSIVE`.
- `PriorityType`, `PriorityWeightAge`, `PriorityWeightFairshare`, `PriorityWeightJobSize`,
  `PriorityWeightPartition`, `PriorityWeightQOS`, `PriorityWeightTRES`, `PriorityFavorSmall`,
  `PriorityMaxAge`, `PriorityDecayHalfLife`, `PriorityCalcPeriod` and the flag `SMALL_RELATIVE_TO_TIME`.
- `SelectType`, `SchedulerType`, and `bf_interval`, `bf_window` and `bf_max_job_test`.

Memory counts only where `SelectTypeParameters` hands it out. A node counts all its types of GPU together, and
each type is held to the whole cluster's number of it. A note names settings that change a schedule and aren't
simulated.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from schedlab.errors import SchedlabError
from schedlab.traces.batch.cluster import slurm_text
from schedlab.traces.batch.cluster.hostlist import expanded
from schedlab.traces.batch.cluster.model import (
    Backfill,
    Cluster,
    Limit,
    Node,
    Partition,
    Priority,
    gpu_feature,
    require_few_nodes,
)
from schedlab.traces.batch.cluster.slurm_text import Entry, Keys

WEIGHTS = {
    "age": "PriorityWeightAge",
    "fair_share": "PriorityWeightFairshare",
    "job_size": "PriorityWeightJobSize",
    "partition": "PriorityWeightPartition",
    "qos": "PriorityWeightQOS",
}
RELATIVE_TO_TIME = "SMALL_RELATIVE_TO_TIME"
_TIMES = {
    "max_age_s": "PriorityMaxAge",
    "half_life_s": "PriorityDecayHalfLife",
    "period_s": "PriorityCalcPeriod",
}
_TRES = {"cpu": "cores", "mem": "memory", "gres/gpu": "gpus", "node": "nodes"}
_GPUS = re.compile(r"(?:^|,)gpu(?::(?!\d+(?:$|[,(]))([^:,(]+))?(?::no_consume)?(?::(\d{1,9}))?(?=$|[,(])")


def read(text: str, path: Path) -> Cluster:
    found = slurm_text.parse(text, path)
    settings, entries = found.settings, found.entries
    of_nodes = [each for each in entries if each.kind == "nodename" and _state(each) != "FUTURE"]
    nodes = list(_nodes(of_nodes, path))
    if not nodes:
        raise SchedlabError(
            f"{path} lists no nodes. Give slurm.conf, or one file with all that this prints:\n"
            "scontrol show config; scontrol show nodes; scontrol show partitions"
        )
    if not _hands_out_memory(settings, nodes):
        nodes = [node._replace(memory_mb=0) for node in nodes]
    cluster = Cluster(
        nodes,
        priority=_priority(settings, path),
        backfill=_backfill(settings, path),
        limits=_limits_by_type(of_nodes),
        notes=[
            f"{path.name} has {what}, which isn't simulated." for what in dict.fromkeys(_unsimulated(found))
        ],
    )
    return _divided(cluster, entries, is_linear="linear" in settings.get("selecttype", "").lower())


def _nodes(entries: list[Entry], path: Path) -> Iterator[Node]:
    count = 0
    for entry in entries:
        keys, place = entry.keys, entry.place
        gres = _gpus(entry)
        features = _listed(keys.get("availablefeatures") or keys.get("features") or keys.get("feature", ""))
        node = Node(
            "",
            _cores(keys, place),
            max(_number(keys, "RealMemory", 1, place) - _number(keys, "MemSpecLimit", 0, place), 1),
            gres.total(),
            features | {gpu_feature(gpu_type) for gpu_type in gres if gpu_type},
            _listed(keys.get("partitions", "")),
            _number(keys, "Weight", 1, place),
        )
        names = expanded(entry.name, place)
        require_few_nodes(count := count + len(names), path)
        yield from (node._replace(name=name) for name in names)


def _gpus(entry: Entry) -> Counter[str]:
    """By type."""
    gpus: Counter[str] = Counter()
    for gpu_type, number in _GPUS.findall(entry.keys.get("gres", "").lower()):
        gpus[gpu_type] += int(number or 1)
    return gpus


def _limits_by_type(entries: list[Entry]) -> list[Limit]:
    """A node counts all its GPUs together. If it has several types, each is held to the cluster's total."""
    totals: Counter[str] = Counter()
    for entry in entries:
        totals.update(
            {name: gpus * len(expanded(entry.name, entry.place)) for name, gpus in _gpus(entry).items()}
        )
    mixed = {name for gpus in map(_gpus, entries) if len(gpus) > 1 for name in gpus if name}
    return [Limit("gpu_type", name, "gpus", totals[name]) for name in sorted(mixed)]


def _state(entry: Entry) -> str:
    return entry.keys.get("state", "").upper()


def _cores(keys: Keys, place: str) -> int:
    """Slurm's CPUs, which may be threads. Those that are kept for the system don't count."""
    if "cpuefctv" in keys:
        return _number(keys, "CPUEfctv", 1, place)
    threads = _number(keys, "ThreadsPerCore", 1, place)
    sockets = _number(keys, "Boards", 1, place) * _number(keys, "SocketsPerBoard", 1, place)
    cpus = _number(keys, "Sockets", sockets, place) * _number(keys, "CoresPerSocket", 1, place) * threads
    for key in ("Procs", "CPUs", "CPUTot"):
        cpus = _number(keys, key, cpus, place)
    return cpus - threads * _number(keys, "CoreSpecCount", 0, place)


def _hands_out_memory(settings: Keys, nodes: list[Node]) -> bool:
    """A file with only nodes doesn't say, and most sites do."""
    parameters = settings.get("selecttypeparameters", "" if "selecttype" in settings else "memory")
    return "memory" in parameters.lower() and any(node.memory_mb > 1 for node in nodes)


def _divided(cluster: Cluster, entries: list[Entry], is_linear: bool) -> Cluster:
    """Nodes name their partitions only in scontrol's output. One that is in none takes no job."""
    sets = {"ALL": [node.name for node in cluster.nodes]}
    homes = {node.name: set(node.partitions) for node in cluster.nodes}
    partitions = {
        name: Partition(name, exclusive=is_linear) for each in homes.values() for name in sorted(each)
    }
    for entry in sorted(entries, key=lambda each: each.kind != "nodeset"):
        if entry.kind == "nodename":
            continue
        listed = expanded(entry.keys.get("nodes", ""), entry.place)
        names = [
            name for each in listed for name in sets.get("ALL" if each.lower() == "all" else each, [each])
        ]
        if entry.kind == "nodeset":
            feature = entry.keys.get("feature", "").lower()
            sets[entry.name] = names + [node.name for node in cluster.nodes if feature in node.features]
            continue
        partition = partitions[entry.name.lower()] = _partition(entry, is_linear)
        for name in homes.keys() & names:
            homes[name].add(partition.name)
        if names and homes.keys().isdisjoint(names) and "FUTURE" not in map(_state, entries):
            raise SchedlabError(f"{entry.place}: no NodeName gives the partition's node {names[0][:60]!r}.")
    if not partitions:
        nodes = [node._replace(partitions=Node._field_defaults["partitions"]) for node in cluster.nodes]
        only = {name: Partition(name, exclusive=is_linear) for name in cluster.partitions}
        return replace(cluster, nodes=nodes, partitions=only)
    nodes = [node._replace(partitions=frozenset(homes[node.name])) for node in cluster.nodes]
    return replace(cluster, nodes=nodes, partitions=partitions).with_only(set().union(*homes.values()))


def _partition(entry: Entry, is_linear: bool) -> Partition:
    keys, both = entry.keys, _number(entry.keys, "Priority", 1, entry.place)
    sharing = keys.get("oversubscribe") or keys.get("shared", "")
    return Partition(
        entry.name.lower(),
        tier=_number(keys, "PriorityTier", both, entry.place),
        priority=_number(keys, "PriorityJobFactor", both, entry.place),
        exclusive=is_linear or sharing.upper() == "EXCLUSIVE",
        default=_is_on(keys, "Default"),
    )


def _priority(settings: Keys, path: Path) -> Priority:
    if settings.get("prioritytype", "").lower() == "priority/basic":
        return Priority()
    values: dict[str, object] = {name: _number(settings, key, 0, path) for name, key in WEIGHTS.items()}
    values |= {name: _seconds(settings, key, path) for name, key in _TIMES.items() if key.lower() in settings}
    tres = _parameters(settings, "PriorityWeightTRES")
    values |= {name: _number(tres, key, 0, path) for key, name in _TRES.items()}
    values["favour_small"] = _is_on(settings, "PriorityFavorSmall")
    values["relative_to_time"] = RELATIVE_TO_TIME.lower() in _parameters(settings, "PriorityFlags")
    try:
        return msgspec.convert(values, Priority)
    except msgspec.ValidationError as error:
        name = str(error).rpartition(".")[2].strip("`")
        raise SchedlabError(f"{path}: {(WEIGHTS | _TIMES).get(name, 'a weight')} is out of range.") from None


def _backfill(settings: Keys, path: Path) -> Backfill:
    parameters, usual = _parameters(settings, "SchedulerParameters"), Backfill()
    if "builtin" in settings.get("schedulertype", "").lower() or parameters.get("bf_interval") == "-1":
        return Backfill(depth=0)
    return Backfill(
        _number(parameters, "bf_interval", 0, path) or usual.interval_s,
        60 * _number(parameters, "bf_window", 0, path) or usual.window_s,
        min(_number(parameters, "bf_max_job_test", usual.depth, path), 10**6),
    )


def _unsimulated(found: slurm_text.SlurmText) -> Iterator[str]:
    settings = found.settings
    for entry in found.entries:
        if entry.keys.get("oversubscribe", entry.keys.get("shared", "")).upper().startswith("FORCE"):
            yield "oversubscription"
        if entry.keys.get("maxcpuspernode", "").isdecimal():
            yield "MaxCPUsPerNode"
        if re.search("DOWN|DRAIN|INACTIVE", _state(entry)) and "POWER" not in _state(entry):
            yield "a node or partition out of service"
    if "downnodes" in settings:
        yield "a node or partition out of service"
    if not settings.get("preempttype", "none").lower().endswith("none") and settings["preempttype"]:
        yield "preemption"
    flags = _parameters(settings, "PriorityFlags")
    yield from (f"the flag {flag.upper()}" for flag in flags if flag.startswith(("no_", "depth_oblivious")))
    for key in _parameters(settings, "SchedulerParameters"):
        if key.startswith(("bf_max_job_user", "bf_max_job_part", "bf_max_job_assoc", "bf_min_")):
            yield key


def _parameters(settings: Keys, key: str) -> Keys:
    items = filter(None, settings.get(key.lower(), "").lower().split(","))
    return {name: value for name, _, value in (item.partition("=") for item in items)}


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.lower().split(",")) - {""}


def _is_on(keys: Keys, key: str) -> bool:
    return keys.get(key.lower(), "").lower() in ("yes", "true", "1", "up")


def _number(keys: Keys, key: str, default: int, place: object) -> int:
    if (text := keys.get(key.lower(), "").lower()) in ("", "n/a"):
        return default
    if not (found := re.fullmatch(r"(\d{1,10})(k?)", text)):
        raise SchedlabError(f"{place}: {key} can't be {text[:40]!r}. Slurm takes a whole number there.")
    return int(found[1]) * (1024 if found[2] else 1)


def _seconds(settings: Keys, key: str, path: Path) -> int:
    """Slurm's times are M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to minutes."""
    text = settings[key.lower()]
    if not (found := re.fullmatch(r"(?:(\d{1,6})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?", text)):
        raise SchedlabError(f"{path}: {key} can't be {text[:40]!r}. Slurm takes a time like 7-0 or 00:05:00.")
    days, first, second, third = (int(each or 0) for each in found.groups())
    has_hours = found[1] is not None or found[4] is not None
    minutes = 1440 * days + 60 * first + second + third / 60 if has_hours else first + second / 60
    return 60 * math.ceil(minutes)
