"""Reading a trace in any format, and what `schedlab trace` does with one."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from schedlab import settings
from schedlab.errors import SchedlabError, TraceWarning, unknown_name
from schedlab.files import PathLike, default_out, require_unused, write_new
from schedlab.traces import outlines
from schedlab.traces.batch import job_logs, lublin, plain_csv
from schedlab.traces.batch.job_logs import read_jobs as read_jobs
from schedlab.traces.dag import formats as dag_formats
from schedlab.traces.dag import generator as dag_generator
from schedlab.traces.dag.csv_writer import render as render_dags
from schedlab.traces.dag.folders import printable
from schedlab.traces.edge import formats as edge_formats
from schedlab.traces.edge import generator as edge_generator
from schedlab.traces.edge.plain_csv import render as render_requests
from schedlab.traces.gpu import formats as gpu_formats
from schedlab.traces.gpu import generator as gpu_generator
from schedlab.traces.gpu.plain_csv import render as render_gpu_jobs
from schedlab.traces.io.text import read_head
from schedlab.traces.jobs import JobLog
from schedlab.traces.options import (
    ConvertOptions,
    DagGenerateOptions,
    DagInspectOptions,
    EdgeGenerateOptions,
    EdgeInspectOptions,
    GenerateOptions,
    GpuConvertOptions,
    GpuGenerateOptions,
    GpuInspectOptions,
    InspectOptions,
    LogOptions,
    PlainConvertOptions,
    PodsGenerateOptions,
    PodsInspectOptions,
)
from schedlab.traces.pods import recognition as pods_recognition
from schedlab.traces.pods.facts import facts as pods_facts
from schedlab.traces.pods.formats import read_either
from schedlab.traces.pods.generator import generate_pods
from schedlab.traces.pods.plain_csv import render as render_pods

PICTURES = (".png", ".svg", ".pdf")


def _read_rigid(path: PathLike, chosen: LogOptions) -> JobLog:
    is_look = isinstance(chosen, InspectOptions)
    needs = {"peak_will_do": True, "any_clusters": True} if is_look else {"further": True}
    return read_jobs(path, chosen.processors, chosen.columns, chosen.partition, **needs)


class Family(NamedTuple):
    """One world's traces. `read`, `facts`, `outline` and `generate` take the command's options last."""

    recognises: Callable[[Path], bool]
    read: Callable[[PathLike, Any], Any]
    facts: Callable[[Any, Any], dict[str, Any]]
    outline: Callable[[Any, Any], outlines.Outline]
    generate: Callable[[Any], Any]
    render: Callable[[Any], bytes]
    inspecting: type[Any]
    converting: type[Any]
    generating: type[Any]


# The last one takes what the others leave, and says what is wrong with it.
FAMILIES = {
    "pods": Family(
        recognises=pods_recognition.recognises,
        read=lambda path, _: read_either(path),
        facts=lambda listed, chosen: pods_facts(listed, chosen.nodes),
        outline=lambda listed, _: outlines.of_pods_or_nodes(listed),
        generate=lambda chosen: generate_pods(chosen.jobs, chosen.seed),
        render=render_pods,
        inspecting=PodsInspectOptions,
        converting=PlainConvertOptions,
        generating=PodsGenerateOptions,
    ),
    "dag": Family(
        recognises=dag_formats.recognises,
        read=lambda path, _: dag_formats.read_dags(path),
        facts=lambda log, chosen: dag_formats.facts(log, chosen.executors),
        outline=lambda log, chosen: outlines.of_dags(log, chosen.executors),
        generate=lambda chosen: dag_generator.generate(chosen.jobs, chosen.seed),
        render=render_dags,
        inspecting=DagInspectOptions,
        converting=PlainConvertOptions,
        generating=DagGenerateOptions,
    ),
    "gpu": Family(
        recognises=gpu_formats.recognises,
        read=lambda path, chosen: gpu_formats.read_gpu_jobs(path, chosen.speeds, need_speeds=False),
        facts=lambda log, chosen: gpu_formats.facts(log, chosen.gpus),
        outline=lambda log, chosen: outlines.of_gpu_jobs(log, chosen.gpus),
        generate=lambda chosen: gpu_generator.generate(
            chosen.scenario, chosen.jobs, chosen.seed, chosen.speeds
        ),
        render=render_gpu_jobs,
        inspecting=GpuInspectOptions,
        converting=GpuConvertOptions,
        generating=GpuGenerateOptions,
    ),
    "edge": Family(
        recognises=edge_formats.recognises,
        read=lambda path, _: edge_formats.read_requests(path),
        facts=lambda log, chosen: edge_formats.facts(log, chosen.cores),
        outline=lambda log, chosen: outlines.of_requests(log, chosen.cores),
        generate=lambda chosen: edge_generator.generate(
            chosen.jobs, chosen.cores, chosen.pattern, seed=chosen.seed
        ),
        render=render_requests,
        inspecting=EdgeInspectOptions,
        converting=PlainConvertOptions,
        generating=EdgeGenerateOptions,
    ),
    "batch": Family(
        recognises=lambda _: True,
        read=_read_rigid,
        facts=lambda log, _: job_logs.facts(log),
        outline=lambda log, _: outlines.of_jobs(log),
        generate=lambda chosen: lublin.generate(chosen.jobs, chosen.processors, chosen.load, chosen.seed),
        render=plain_csv.render,
        inspecting=InspectOptions,
        converting=ConvertOptions,
        generating=GenerateOptions,
    ),
}


def inspect_trace(
    path: PathLike,
    *,
    world: str | None = None,
    config: PathLike | None = None,
    plot: PathLike | bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What a trace holds, and what reading it dropped or changed. `world` settles a format that two share.

    `plot` is where to draw the trace, or True for a new file under runs/.
    """
    family = _family(world or _world_for(path, settings.merged(config, options)))
    chosen = settings.only(family.inspecting, config, options)
    out = _picture_path(path, plot) if plot else None
    log = family.read(path, chosen)
    jobs = {"jobs": len(log.jobs)} if hasattr(log, "jobs") else {}  # A list of nodes has none.
    found = {"format": log.format, **jobs, "dropped": log.dropped, "adjusted": log.adjusted}
    found |= family.facts(log, chosen)
    if out:
        from schedlab.traces.picture import render  # matplotlib is slow to import.

        title = printable(Path(path).resolve().name)
        write_new(out, render(family.outline(log, chosen), title, out.suffix[1:].lower()))
        found["plot"] = str(out)
    return found


def _picture_path(trace: PathLike, plot: PathLike | bool) -> Path:
    out = default_out(_stem(trace), ".png") if isinstance(plot, bool) else Path(plot)
    if out.suffix.lower() not in PICTURES:
        raise SchedlabError(f"--plot can't write {out.name}. End it in one of {', '.join(PICTURES)}.")
    require_unused(out, flag="--plot")
    return out


def _stem(trace: PathLike) -> str:
    return Path(trace).name.split(".")[0] or "trace"


def convert_trace(
    path: PathLike, *, world: str | None = None, config: PathLike | None = None, **options: Any
) -> Path:
    """Write a trace's valid jobs as plain CSV, and return where. Options are the command's flags.

    Rows that were dropped or adjusted on the way are told in a `TraceWarning`.
    """
    family = _family(world or _world_for(path, settings.merged(config, options)))
    chosen = settings.only(family.converting, config, options)
    out = _csv_path(chosen.out or default_out(_stem(path), ".csv"))
    log = family.read(path, chosen)
    written = write_jobs(log, out, family.render)
    for caveat in log.caveats:
        warnings.warn(caveat, TraceWarning, stacklevel=2)
    return written


def generate_trace(world: str = "batch", *, config: PathLike | None = None, **options: Any) -> Path:
    """Write a synthetic workload as plain CSV, and return where. Options are the command's flags."""
    family = _family(world)
    chosen = settings.only(family.generating, config, options)
    out = _csv_path(chosen.out or default_out("generated", ".csv"))
    return write_jobs(family.generate(chosen), out, family.render)


def write_jobs(log: Any, out: PathLike, render: Callable[[Any], bytes] = plain_csv.render) -> Path:
    out = _csv_path(out)
    write_new(out, render(log))
    return out


def _csv_path(out: PathLike) -> Path:
    out = Path(out)
    if out.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".swf"):
        raise SchedlabError(
            f"traces are written as plain CSV, which the name {out.name} belies. End it in .csv."
        )
    require_unused(out)
    return out


def world_of(path: PathLike) -> str:
    """The world whose traces have the file's format."""
    return next(world for world, family in FAMILIES.items() if family.recognises(Path(path)))


def _world_for(path: PathLike, options: dict[str, Any]) -> str:
    """The options of a log of rigid jobs make a table one, though it has a column of GPUs, say."""
    if options.get("columns"):
        return "batch"
    world = world_of(path)
    may_be_rigid = world == "gpu" and (options.get("processors") or options.get("partition"))
    is_rigid = may_be_rigid and Path(path).is_file() and plain_csv.has_usual_names(read_head(Path(path)))
    return "batch" if is_rigid else world


def _family(world: str) -> Family:
    if world not in FAMILIES:
        raise unknown_name("world", world, sorted(FAMILIES))
    return FAMILIES[world]
