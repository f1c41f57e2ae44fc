"""A log of rigid jobs, each of which holds a fixed number of processors from its start to its end.

A job is dropped if it has no submit time or no processors, never ran, is wider than the machine, or is in
another partition than `--partition`. A run time past the estimate is cut to it, times are rounded to whole
seconds, and processors are rounded up. A job without an estimate stays, and plans then use a guess.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.batch import estimates
from schedlab.traces.batch.model import COLUMNS, JobLog
from schedlab.traces.batch.options import MAX_PROCESSORS
from schedlab.traces.cleaning import Marks, count_changes, count_faults
from schedlab.traces.io import clocks
from schedlab.traces.io.slips import STRAY, STRAY_RUN, stray
from schedlab.traces.io.source import Source

FURTHER = ("memory_gb", "gpus")
# What else a job has on a cluster of nodes. `array` names the array that it is a task of.
NUMBERS_ON_NODES = ("nodes", "exclusive", "billing")
NAMES_ON_NODES = ("partition", "account", "qos", "gpu_type", "constraint", "array", "node_list")


@dataclass(frozen=True)
class Reading:
    """What the user says about a log, and what the caller needs of it."""

    processors: int | None = None
    partition: str | None = None
    further: bool = False
    """Whether to read `FURTHER`, where the log has them."""
    peak_will_do: bool = False
    """Whether the most processors in use may stand in for the machine's size."""
    any_clusters: bool = False
    """Whether the jobs may come from several clusters."""
    on_nodes: bool = False
    """Whether to read all that matters there. Jobs then arrive once eligible, and any width stays."""


@dataclass(frozen=True)
class Entries:
    rows: dict[str, pd.Series]
    """`submit`, `runtime`, `processors`, and any of the other `COLUMNS`, `FURTHER`, `cluster`, `partition`,
    `start`, and on nodes `held`: the seconds until it was eligible.
    An unknown number is NaN or negative. `clean` empties it, so that a large log is never held twice."""
    format: str
    processors: int | None = None
    """As the file states it."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Those that aren't among the rows."""
    faults: Marks = field(default_factory=dict)
    """By reason, the rows that the format rules out."""
    changes: Marks = field(default_factory=dict)
    notes: Sequence[str] = ()
    running: tuple[np.ndarray, np.ndarray] | None = None
    """From and until when each job surely ran, where the machine's size may have to be told from that."""
    is_read_anew: bool = False


def true_times(
    rows: dict[str, pd.Series], reading: Reading, *, is_local: bool
) -> tuple[tuple[np.ndarray, np.ndarray] | None, np.ndarray, list[str]]:
    """Correct local times. Gives `Entries.running`, the rows that moved, and a note of why."""
    needs_peak = "start" in rows and not (reading.processors or reading.on_nodes)
    running = clocks.surely_running(rows, is_local=is_local) if needs_peak else None
    if "eligible" in rows:
        rows["held"] = rows.pop("eligible") - rows["submit"]
    moved, notes = clocks.correct(rows) if is_local else (np.asarray(False), [])
    return running, moved, notes


def clean(entries: Entries, reading: Reading, source: str) -> JobLog:
    rows = entries.rows
    _note_waits(rows)
    elsewhere = _not_chosen(rows, reading.partition, source)
    faults = {
        "in another partition": elsewhere,
        **entries.faults,
        "no submit time": ~(rows["submit"] >= 0),
        "never ran": ~(rows["runtime"] > 0),
        "no processors": ~(rows["processors"] > 0),
    }
    sound, _ = count_faults(faults, source, entries.dropped)
    faults[STRAY] = stray(rows["submit"].where(sound))
    sound &= ~faults[STRAY]
    clusters = _counts(rows["cluster"][sound]) if "cluster" in rows else {}
    if len(clusters) > 1 and not reading.any_clusters:
        names = list(clusters)[:10]
        raise SchedlabError(
            f"{source} holds the jobs of {len(clusters):,} clusters: {', '.join(names)}. "
            f"Pick one, as in --partition {names[0]}.\nIf they are one machine, add --columns cluster=none."
        )
    stated = reading.processors or (None if elsewhere.any() else entries.processors)
    is_known = stated or reading.on_nodes
    processors, notes = (stated or 0, []) if is_known else _size_from_jobs(entries, sound, reading, source)
    if processors > MAX_PROCESSORS:
        raise SchedlabError(
            f"{source}: a machine has 1 to {MAX_PROCESSORS:,} processors, not {processors:,}."
        )
    faults["wider than the machine"] = rows["processors"] > (
        MAX_PROCESSORS if reading.on_nodes else processors
    )
    kept, dropped = count_faults(faults, source, entries.dropped)
    sizes = _counts(rows["partition"][kept]) if "partition" in rows else {}
    if reading.on_nodes and entries.format == "swf":
        del rows["partition"]  # Its numbers name nothing in a cluster's file, and it states one size for all.
    if len(clusters) > 1:
        if "job_id" in rows:
            rows["job_id"] = rows["cluster"].astype(str) + "/" + rows["job_id"]
    elif len(sizes) > 1 and not (reading.partition or entries.processors or reading.on_nodes):
        notes.append(f"the log's {len(sizes):,} partitions count as one machine. --partition picks some.")
    adjusted = count_changes({**entries.changes, **_changes(rows)}, kept)
    is_read_anew = entries.is_read_anew or STRAY in dropped or STRAY_RUN in dropped or len(clusters) > 1
    extras = (*FURTHER, "wait", *((*NUMBERS_ON_NODES, *NAMES_ON_NODES) if reading.on_nodes else ()))
    jobs, notes = _in_order(rows, kept, (*COLUMNS, *extras)), [*entries.notes, *notes]
    return JobLog(jobs, processors, entries.format, dropped, adjusted, notes, sizes, clusters, is_read_anew)


def _note_waits(rows: dict[str, pd.Series]) -> None:
    """In place of `start` and `held`."""
    wait = rows.pop("start") - rows["submit"] if "start" in rows else None
    if "held" in rows:
        held = rows.pop("held").clip(lower=0, upper=wait).clip(lower=0).fillna(0)
        rows["submit"], wait = rows["submit"] + held, None if wait is None else wait - held
    if wait is not None and (wait >= 0).any():
        rows["wait"] = np.floor(wait.where(wait >= 0))


def _changes(rows: Mapping[str, pd.Series]) -> Marks:
    """What `_in_order` does to each row."""
    estimate = rows.get("estimate", pd.Series(np.nan, rows["runtime"].index))
    is_fractional = (rows["submit"] % 1 > 0) | (rows["runtime"] % 1 > 0) | (estimate % 1 > 0)
    return {
        estimates.MISSING: ~(estimate > 0),
        "run time cut to the estimate": (estimate > 0) & (rows["runtime"] > estimate),
        "times rounded to whole seconds": is_fractional,
        "processors rounded up": rows["processors"] % 1 > 0,
    }


def _in_order(rows: dict[str, pd.Series], kept: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
    """The jobs in whole numbers."""
    order = np.flatnonzero(kept)
    order = order[np.argsort(np.floor(rows["submit"].to_numpy()[order]), kind="stable")]
    jobs = {name: _taken(rows.pop(name), order) for name in columns if name in rows}
    rows.clear()
    runtime, estimate = jobs["runtime"], np.fmax(jobs.get("estimate", np.zeros(len(order))), 0)
    jobs["submit"] = np.floor(jobs["submit"]).astype(np.int64)
    jobs["runtime"] = np.where((estimate > 0) & (runtime > estimate), estimate, runtime)
    jobs["estimate"] = estimate
    for name in ("runtime", "estimate", "processors"):
        jobs[name] = np.ceil(jobs[name]).astype(np.int64)
    jobs.setdefault("job_id", order + 1)
    jobs.setdefault("user", pd.Categorical.from_codes(np.zeros(len(order), np.int8), [""]))
    return pd.DataFrame({name: jobs[name] for name in columns if name in jobs}, copy=False)


def _taken(column: pd.Series, order: np.ndarray) -> np.ndarray | pd.api.extensions.ExtensionArray:
    if column.dtype != "str":
        return column.iloc[order].values
    # Into one new block. The pieces that it was read in lie among all the other text, and would pin that.
    return pd.array(pa.chunked_array(column).combine_chunks().take(order), "str")


def _size_from_jobs(
    entries: Entries, sound: np.ndarray, reading: Reading, source: str
) -> tuple[int, list[str]]:
    """With a note that says so. Of several clusters, it is the largest's."""
    rows = entries.rows
    widths = np.ceil(rows["processors"].to_numpy())
    size = int(widths[sound].max())
    clue, measure = f"its widest job has {size}", "widest job"
    if entries.running and (began := sound & (entries.running[1] > entries.running[0])).any():
        start, end = entries.running
        clusters = rows["cluster"].cat.codes.to_numpy() if "cluster" in rows else np.zeros_like(began)
        for cluster in np.unique(clusters[began]):
            own = began & (clusters == cluster)
            size = max(size, int(in_use(start[own], end[own], widths[own]).max()))
        clue, measure = f"at its peak it has {size} in use, so try --processors {size}", "peak"
    whose = "partition" if reading.partition else "machine"
    if not reading.peak_will_do:
        raise SchedlabError(f"{source} doesn't give the {whose}'s size. Add --processors N: {clue}.")
    return size, [
        f"the log doesn't give the {whose}'s size, so its {measure} stands in: --processors {size}."
    ]


def in_use(start: np.ndarray, end: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """As the jobs start, in order of time. One that ends at that moment has left."""
    order = np.argsort(end, kind="stable")
    ends, freed = end[order], np.cumsum(np.append(0, widths[order]))
    order = np.argsort(start, kind="stable")
    freed = freed[np.searchsorted(ends, start[order], side="right")]
    del ends  # At millions of jobs, each of these arrays counts.
    return np.asarray(np.cumsum(widths[order]) - freed)


def _counts(names: pd.Series) -> dict[str, int]:
    return {name: int(count) for name, count in names.value_counts().items() if name and count}


def _not_chosen(rows: Mapping[str, pd.Series], option: str | None, source: str) -> np.ndarray:
    """`--partition` lists names of partitions, of clusters, and pairs like `north/gpu`."""
    if option is None:
        return np.zeros(len(rows["submit"]), bool)
    blank = pd.Series("", rows["submit"].index, "category")
    places = pd.DataFrame({field: rows.get(field, blank) for field in ("cluster", "partition")})
    groups = places.groupby(["cluster", "partition"], observed=True)
    clusters = {cluster.lower() for cluster, _ in groups.size().index}
    names = [_names_of(cluster, listed, clusters) for cluster, listed in groups.size().index]
    if not (known := set().union(*names)):
        raise SchedlabError(f"{source} names no partitions, so --partition can't pick one. Leave it out.")
    chosen = _listed(option)
    for name in sorted(chosen - known):
        raise SchedlabError(f"{source}: {unknown_name('partition', name, sorted(known)[:50])}")
    is_left_out = np.array([chosen.isdisjoint(each) for each in names])
    return np.asarray(is_left_out[groups.ngroup().to_numpy()])


def _names_of(cluster: str, partitions: str, clusters: set[str]) -> set[str]:
    """A pending job may list several partitions. Among several `clusters`, their names mean them alone."""
    cluster, listed = cluster.lower(), _listed(partitions)
    bare = listed - clusters if len(clusters) > 1 else listed
    return ({cluster} | bare | {f"{cluster}/{name}" for name in listed if cluster}) - {""}


def _listed(names: str) -> set[str]:
    return {name.strip().lower() for name in names.split(",")} - {""}


def has_nodes(path: PathLike, columns: str | None) -> bool:
    """Whether the log records what its jobs took of which nodes, and so is played on nodes by default."""
    source = Source(Path(path), columns)
    module = registry.detect(source, "batch").module
    return hasattr(module, "has_nodes") and bool(module.has_nodes(source))


def read_jobs(
    path: PathLike,
    processors: int | None = None,
    columns: str | None = None,
    partition: str | None = None,
    **needs: bool,
) -> JobLog:
    """`needs` are the flags of `Reading`."""
    reading = Reading(processors, partition, **needs)
    log = clean(registry.read(path, "batch", columns, reading), reading, str(path))
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the memory of the text for itself.
    return log
