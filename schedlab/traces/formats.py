"""Reading a trace in any format, and what `schedlab trace` does with one."""

from pathlib import Path
from typing import Any

from schedlab import settings
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike, default_out, require_unused, write_atomically
from schedlab.traces import lublin, plain_csv, swf
from schedlab.traces.jobs import JobLog
from schedlab.traces.options import ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.text import read_text

READERS = (plain_csv, swf)
GENERATORS = {"batch": lublin.generate}
HEAD_CHARACTERS = 2**16


def read_jobs(path: PathLike, processors: int | None = None) -> JobLog:
    """The file's content, not its name, tells the format."""
    text = read_text(Path(path))
    for reader in READERS:
        if reader.recognises(text[:HEAD_CHARACTERS]):
            log: JobLog = reader.parse(text, str(path), processors)
            return log
    raise SchedlabError(
        f"{path} is not a job log: expected SWF, or CSV with the columns {', '.join(plain_csv.REQUIRED)}."
    )


def inspect_trace(path: PathLike, *, config: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """What a trace holds, and what reading it dropped or changed."""
    log = read_jobs(path, settings.only(InspectOptions, config, options).processors)
    return {
        "format": log.format,
        "jobs": len(log.jobs),
        "dropped": log.dropped,
        "adjusted": log.adjusted,
        "processors": log.processors,
        "users": int(log.jobs.user[log.jobs.user != ""].nunique()),
        "span_s": log.span_s,
        "load": log.load,
    }


def convert_trace(path: PathLike, *, config: PathLike | None = None, **options: Any) -> Path:
    """Write a trace's valid jobs as plain CSV, and return where. Options are the command's flags."""
    chosen = settings.only(ConvertOptions, config, options)
    out = chosen.out or default_out(Path(path).name.split(".")[0], ".csv")
    return write_jobs(read_jobs(path, chosen.processors), out)


def generate_trace(world: str = "batch", *, config: PathLike | None = None, **options: Any) -> Path:
    """Write a synthetic workload as plain CSV, and return where. Options are the command's flags."""
    if world not in GENERATORS:
        raise unknown_name("world", world, GENERATORS)
    chosen = settings.only(GenerateOptions, config, options)
    log = GENERATORS[world](chosen.jobs, chosen.processors, chosen.load, chosen.seed)
    return write_jobs(log, chosen.out or default_out("generated", ".csv"))


def write_jobs(log: JobLog, out: PathLike) -> Path:
    out = Path(out)
    if out.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".swf"):
        raise SchedlabError(
            f"traces are written as plain CSV, which the name {out.name} belies. End it in .csv."
        )
    require_unused(out)
    write_atomically(out, plain_csv.render(log))
    return out
