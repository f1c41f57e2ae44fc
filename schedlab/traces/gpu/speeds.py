"""Where a job's model comes from: the user's measurements, in any format, or else the built-in fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from schedlab.errors import SchedlabError
from schedlab.traces.gpu import dl2, gavel, mixed, pollux, pollux_speeds
from schedlab.traces.gpu.model import Model
from schedlab.traces.io.source import Source
from schedlab.traces.io.text import read_head, read_text

ABOUT = "models' speeds"
MAX_BYTES = 2**23
EXPECTED = f"DL2's config_speed.txt, Gavel's {gavel.THROUGHPUTS} or Pollux's traces folder"
BUILT_IN = (
    dict.fromkeys(dl2.FITS, dl2.fitted_model)
    | dict.fromkeys(mixed.FITS, mixed.fitted_model)
    | dict.fromkeys(pollux_speeds.FITTED, pollux_speeds.fitted_model)
)


@dataclass(frozen=True)
class Speeds:
    """What one file or folder holds."""

    source: str = ""
    models: Mapping[str, Model] = field(default_factory=dict)
    work: Mapping[str, float] = field(default_factory=dict)
    """What a whole job takes, where that was measured too."""


def sniff(head: str) -> bool:
    return gavel.holds_throughputs(head) or dl2.holds_speeds(head)


def parse(source: Source) -> NoReturn:
    raise SchedlabError(f"{source.name} holds speeds, not jobs. Give it as --speeds.")


def parse_folder(source: Source) -> NoReturn:
    if pollux_speeds.applications_in(source.path):
        parse(source)
    raise SchedlabError(f"can't read {source.name}: it is a folder.")


def read_speeds(path: Path) -> Speeds:
    """The content, not the name, tells the format."""
    speeds = Speeds()
    if path.is_dir():
        speeds = Speeds(str(path), *pollux_speeds.read(path))
    elif sniff(head := read_head(path)):
        read = gavel.parse_throughputs if gavel.holds_throughputs(head) else dl2.parse_speeds
        speeds = Speeds(str(path), read(read_text(path, MAX_BYTES), str(path)))
    if not speeds.models:
        raise SchedlabError(f"{path} holds no speeds. --speeds takes {EXPECTED}.")
    return speeds


def find_near(trace: Path, format: str) -> Path | None:
    """Where the trace's own repository keeps its speeds."""
    folders = trace.resolve().parents
    if format == gavel.FORMAT:
        # The traces lie up to three folders below, as in traces/msr/seed=0.
        names = (gavel.THROUGHPUTS, f"{gavel.THROUGHPUTS}.gz")
        return next(filter(Path.is_file, (folder / name for folder in folders[:4] for name in names)), None)
    if format == pollux.FORMAT:
        return next(filter(pollux_speeds.applications_in, (each / "traces" for each in folders[:2])), None)
    return None
