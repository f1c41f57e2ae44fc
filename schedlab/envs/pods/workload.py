"""From the world's options to the pods and nodes that it plays, with arrivals stretched to meet a load."""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from schedlab.envs.pods.options import GENERATED_NODES, PodsOptions
from schedlab.envs.pods.state import MIB
from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import drop_faulty, listed
from schedlab.traces.pods import extended
from schedlab.traces.pods.fitting import fits_no_node, room_for, with_extended
from schedlab.traces.pods.generator import generate_nodes, generate_pods
from schedlab.traces.pods.model import MILLI, Machine, NodeList, PodList
from schedlab.traces.pods.rows import READ_ANEW, read_nodes, read_pods
from schedlab.traces.splits import Split, Splits

WHOLE_LIST = "with --statistics all, every policy knows of pods that are yet to come or end, so is an oracle."
# Not the lifetime, which for a pod that still runs is another in every export.
_TRAITS = ["submit", "cpu_milli", "memory_mib", "gpus", "gpu_milli"]
LIGHT_LOAD = 0.5
# The range in which a stretch is sought, as logarithms.
FASTEST, SLOWEST = -20, 10


class Workload(NamedTuple):
    """Pods that each fit on some empty node. Both tables have a column for each extended resource in play."""

    pods: pd.DataFrame
    nodes: pd.DataFrame
    source: str
    description: str
    identity: str
    caveats: list[str]
    details: str
    is_read_anew: bool
    traits: np.ndarray | None
    """These three are the world's `workload_details`, `is_read_anew` and `job_traits`."""
    load: float = 1.0

    def span(self, split: Split) -> range:
        """A list that is too short to split is all there is of each."""
        splits = Splits(len(self.pods), 2, self.source)
        return splits.span(split if splits.can_split else "all")

    @property
    def models(self) -> list[str]:
        """The rules know a model of GPU by its index here."""
        return sorted({"", *self.nodes.model})

    @property
    def resource(self) -> str:
        return "GPU" if self.by_gpu else "CPU"

    @property
    def by_gpu(self) -> bool:
        """Whether GPUs are the main resource. Where no pod asks for any, CPUs are."""
        return bool(self.pods.gpus.to_numpy().any())

    @property
    def demands(self) -> pd.Series:
        return self.demands_of(self.pods)

    def demands_of(self, pods: pd.DataFrame) -> pd.Series:
        return pods.gpus * pods.gpu_milli if self.by_gpu else pods.cpu_milli

    @property
    def supplies(self) -> pd.Series:
        return MILLI * self.nodes.gpus if self.by_gpu else self.nodes.cpu_milli


def load_workload(options: PodsOptions, generated_pods: int, needs_times: bool = True) -> Workload:
    """Of `fill` or `timed`."""
    log = read_pods(options.trace, options.columns) if options.trace else generate_pods(generated_pods, 0)
    count = options.node_count or GENERATED_NODES[options.scenario]
    listing = read_nodes(options.node_file) if options.node_file else generate_nodes(count)
    workload = assembled(log, listing, options, needs_times)
    if options.trace and not options.node_file:
        workload.caveats.append("the nodes are generated. Give your own with --nodes.")
    return workload


def assembled(log: PodList, listing: NodeList, options: PodsOptions, needs_times: bool = True) -> Workload:
    source, nodes_source = options.trace or "the generated workload", options.node_file or options.cluster
    if needs_times and not log.has_times:
        raise SchedlabError(
            f"{source} has no times of creation and deletion, so it serves only --scenario fill."
        )
    room = room_for(log, listing.nodes, nodes_source or "the cluster")
    nodes = _in_proportion(_in_bytes(room.nodes), options.node_count or len(room.nodes), options.node_file)
    pods, nodes = with_extended(_in_bytes(log.jobs), nodes)
    lacking = [name for name in extended.among(nodes) if not nodes[name].any()]
    faults = {
        "wants a GPU, and no node has one": (pods.gpus > 0) & (not nodes.gpus.any()),
        **{f"wants {name}, and no node has any": pods[name] > 0 for name in lacking},
        "fits no empty node": fits_no_node(pods, nodes),
    }
    pods, dropped = drop_faulty(pods, faults, source)
    # In a list without times, a pod's place stands for its arrival.
    traits = pods.assign(submit=pods.get("submit", pods.index))[_TRAITS].to_numpy(float)
    pods, nodes = _without_unasked(pods.reset_index(drop=True), nodes, source)
    caveats = [*log.caveats, *listing.caveats, *room.caveats]
    caveats += [f"some pods were left out: {listed(dropped)}."] if dropped else []
    named = Path(options.trace).name if options.trace else "a generated workload"
    description = f"{named}, {len(pods):,} pods on {len(nodes):,} node{'s' * (len(nodes) > 1)}"
    description += f" of {Path(nodes_source).name}" if nodes_source else ""
    # Generated pods may differ in a last digit between platforms, so they go by name.
    identity = f"{log.digest if options.trace else 'generated'}-{listing.digest[:8]}-{len(nodes)}"
    is_read_anew = len(room.nodes) < len(listing.nodes) or not READ_ANEW.isdisjoint(
        log.dropped | log.adjusted | listing.dropped
    )
    details, known_by = (_details(pods, nodes), traits) if options.trace else ("", None)
    if options.statistics == "all":
        details, caveats = f"{details}-all", [*caveats, WHOLE_LIST]
    workload = Workload(pods, nodes, source, description, identity, caveats, details, is_read_anew, known_by)
    if not workload.demands.any():
        raise SchedlabError(f"no pod of {source} asks for CPUs or GPUs, so there is nothing to pack.")
    return workload


def _without_unasked(
    pods: pd.DataFrame, nodes: pd.DataFrame, source: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    unasked = [name for name in extended.among(pods) if not pods[name].any()]
    if (count := len(extended.among(pods)) - len(unasked)) > extended.MAX_KINDS:
        raise SchedlabError(
            f"the pods of {source} ask for {count} extended resources, past the limit of "
            f"{extended.MAX_KINDS}. Use a part of it."
        )
    return pods.drop(columns=unasked), nodes.drop(columns=unasked)


def _details(pods: pd.DataFrame, nodes: pd.DataFrame) -> str:
    """What the lists' digests lack: memory to the byte, extended resources, and what pinned pods leave."""
    digest = hashlib.sha256(repr(names := extended.among(pods)).encode())
    sizes = ["cpu_milli", "memory_mib", "gpus", "max_pods"]
    for table in (pods[["memory_mib", *names]], nodes[[*sizes, *names]]):
        digest.update(table.to_numpy("<f8").tobytes())
    return digest.hexdigest()[:16]


def _in_bytes(table: pd.DataFrame) -> pd.DataFrame:
    """Still in MiB, but whole bytes add up exactly."""
    return table.assign(memory_mib=(table.memory_mib * MIB).round() / MIB)


def _in_proportion(nodes: pd.DataFrame, count: int, source: str | None) -> pd.DataFrame:
    """Evenly spaced among the nodes in order of shape."""
    if count > len(nodes):
        raise SchedlabError(f"{source} has {len(nodes):,} usable nodes, fewer than --node-count {count:,}.")
    by_shape = nodes.sort_values(["gpus", *Machine._fields], kind="stable")
    spaced = (2 * np.arange(count) + 1) * len(nodes) // (2 * count)
    return by_shape.iloc[spaced].sort_index().reset_index(drop=True)


def paced(workload: Workload, splits: Splits, load: float | None) -> Workload:
    """At that load, or else at its own, with notes if that is light or another resource runs out first."""
    load_at = _load(workload.pods, workload.demands, workload.supplies, splits)
    if load:
        submit, stretch = workload.pods.submit, _stretch(load_at, load, workload.source)
        submit = submit[0] + np.floor(stretch * (submit - submit[0])).astype(np.int64)
        workload = workload._replace(pods=workload.pods.assign(submit=submit))
    elif (load := load_at(0)) < LIGHT_LOAD:
        note = f"the pods offer these nodes a load of only {load:.2f}. Use fewer nodes, or set --load."
        workload.caveats.append(note)
    main = "GPUs" if workload.by_gpu else "CPUs"
    for name, column in (("CPUs", "cpu_milli"), ("memory", "memory_mib")):
        other = _load(workload.pods, workload.pods[column], workload.nodes[column], splits)(0)
        if name != main and other > max(1, load):
            workload.caveats.append(
                f"the load of {load:.2f} is that of the {main}, but the pods ask for {other:.1f} times "
                f"the nodes' {name}. Give the nodes more, or lower --load."
            )
    return workload._replace(load=load)


def _load(pods: pd.DataFrame, asked: pd.Series, had: pd.Series, splits: Splits) -> Callable[[float], float]:
    """What live pods would ask for if none waited, as the average pod finds it, over what there is.

    It is taken in the training split's windows, which begin empty and so lack the pods that live longest.
    """
    episodes = splits.windows("train") if splits.can_split else splits.full_replay("all")
    submit, runtime, amounts = (each.to_numpy(float) for each in (pods.submit, pods.runtime, asked))

    @cache
    def at(log_stretch: float) -> float:
        means = []
        for episode in episodes:
            rows = slice(episode.first, episode.first + episode.length)
            arrivals = math.exp(log_stretch) * (submit[rows] - submit[episode.first])
            seen_by = np.searchsorted(arrivals, arrivals + runtime[rows]) - np.arange(episode.length)
            means.append(np.mean(amounts[rows] * seen_by))
        return float(np.mean(means) / had.sum())

    return at


def _stretch(load_at: Callable[[float], float], load: float, source: str) -> float:
    if not load_at(SLOWEST) < load < load_at(FASTEST):
        raise SchedlabError(
            f"however fast or slowly they arrive, the pods of {source} offer these nodes a load of "
            f"{load_at(SLOWEST):.2f} to {load_at(FASTEST):.2f}, not {load:g}. "
            "Change --load or the number of nodes."
        )
    logarithm = brentq(lambda each: load_at(each) - load, FASTEST, SLOWEST, xtol=1e-6)
    return float(f"{math.exp(logarithm):.4g}")  # Rounded, so that platforms agree.
