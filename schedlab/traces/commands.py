"""What `schedlab trace` does: inspecting, converting and generating a trace of any family."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from schedlab import settings
from schedlab.errors import SchedlabError, TraceWarning
from schedlab.files import PathLike, default_out, require_unused, write_new
from schedlab.traces.families import DEFAULT, Facts, commands_of, options_of
from schedlab.traces.io.source import Source, printable
from schedlab.traces.registry import families_of

PICTURES = (".png", ".svg", ".pdf")


def inspect_trace(
    path: PathLike,
    *,
    world: str | None = None,
    config: PathLike | None = None,
    plot: PathLike | bool | None = None,
    **options: object,
) -> Facts:
    """What a trace holds, and what reading it dropped or changed. `world` settles a format that two share.

    `plot` is where to draw the trace, or True for a new file under runs/.
    """
    world = world or world_for(path, config, options)
    family, chosen = commands_of(world), settings.only(options_of(world).InspectOptions, config, options)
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


def convert_trace(
    path: PathLike, *, world: str | None = None, config: PathLike | None = None, **options: object
) -> Path:
    """Write a trace's valid jobs as plain CSV, and return where. Options are the command's flags.

    Rows that were dropped or adjusted on the way are told in a `TraceWarning`.
    """
    world = world or world_for(path, config, options)
    family, chosen = commands_of(world), settings.only(options_of(world).ConvertOptions, config, options)
    out = _csv_path(chosen.out or default_out(_stem(path), ".csv"))
    log = family.read(path, chosen)
    write_new(out, family.render(log))
    for caveat in log.caveats:
        warnings.warn(caveat, TraceWarning, stacklevel=2)
    return out


def generate_trace(world: str = DEFAULT, *, config: PathLike | None = None, **options: object) -> Path:
    """Write a synthetic workload as plain CSV, and return where. Options are the command's flags."""
    family, chosen = commands_of(world), settings.only(options_of(world).GenerateOptions, config, options)
    out = _csv_path(chosen.out or default_out("generated", ".csv"))
    write_new(out, family.render(family.generate(chosen)))
    return out


def world_for(path: PathLike, config: PathLike | None, options: Mapping[str, object]) -> str:
    """Where several families can read the file, the options may tell which is meant."""
    values = settings.merged(config, options)
    columns = values.get("columns")
    families = families_of(Source(Path(path), str(columns) if columns else None))

    def taken(family: str) -> int:
        return len(values.keys() & set(options_of(family).InspectOptions.__struct_fields__))

    return max(families, key=taken)


def _picture_path(trace: PathLike, plot: PathLike | bool) -> Path:
    out = default_out(_stem(trace), ".png") if isinstance(plot, bool) else Path(plot)
    if out.suffix.lower() not in PICTURES:
        raise SchedlabError(f"--plot can't write {out.name}. End it in one of {', '.join(PICTURES)}.")
    require_unused(out, flag="--plot")
    return out


def _csv_path(out: PathLike) -> Path:
    out = Path(out)
    if out.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".swf"):
        raise SchedlabError(
            f"traces are written as plain CSV, which the name {out.name} belies. End it in .csv."
        )
    require_unused(out)
    return out


def _stem(trace: PathLike) -> str:
    return Path(trace).name.split(".")[0] or "trace"
