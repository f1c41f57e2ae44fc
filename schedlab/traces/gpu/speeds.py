"""How fast each model trains: the measurements that `--speeds` names, or else our built-in fits to them.

- DL2's `config_speed.txt` gives samples a second, by parameter servers and workers. Its jobs are elastic.
- Gavel's `simulation_throughputs.json` gives steps a second, by type of GPU, gang, and one node or several.
  The work of our fits to it is in seconds on one V100.
- Pollux's `traces` folder gives iterations a second, by workers, packed four to a node or spread. A model is
  named `APPLICATION-BATCH`.

A fit resembles the measurements, but its best size may differ. `lora`, `dpo` and `rlhf` fit nothing: they
scale perfectly, and their work is in GPU-seconds.
"""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu import dl2, finetune, gavel, mixed, pollux
from schedlab.traces.gpu.model import NO_MODEL, GpuLog, Model
from schedlab.traces.gpu.rows import clean
from schedlab.traces.io.slips import folded
from schedlab.traces.io.source import Source, read_head, read_text

ABOUT = "models' speeds"
MAX_BYTES = 2**23
EXPECTED = f"DL2's config_speed.txt, Gavel's {gavel.THROUGHPUTS} or Pollux's traces folder"
BUILT_IN = (
    dict.fromkeys(dl2.FITS, dl2.fitted_model)
    | dict.fromkeys(mixed.FITS, mixed.fitted_model)
    | dict.fromkeys(pollux.FITTED, pollux.fitted_model)
    | dict.fromkeys(finetune.METHODS, finetune.linear_model)
)
FITTED = "no measured speeds, so a built-in fit stands in"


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
    if pollux.applications_in(source.path):
        parse(source)
    raise SchedlabError(f"can't read {source.name}: it is a folder.")


def read_speeds(path: Path) -> Speeds:
    """The content, not the name, tells the format."""
    speeds = Speeds()
    if path.is_dir():
        speeds = Speeds(str(path), *pollux.read_speeds(path))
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
        return next(filter(pollux.applications_in, (each / "traces" for each in folders[:2])), None)
    return None


def link(rows: Rows, speeds: Speeds, source: str, *, need_speeds: bool = True) -> GpuLog:
    """Give each job the model that it names. Without `need_speeds`, jobs of an unknown model stay."""
    known = {folded(name): name for name in (*BUILT_IN, *speeds.models)}
    names = rows.table.model.map({name: known.get(folded(name), name) for name in rows.table.model.unique()})
    table = rows.table.assign(model=names)
    measured = names.isin(list(speeds.models))
    if speeds.source and (names == NO_MODEL).all():
        raise SchedlabError(f"the jobs of {source} have durations, not models. Leave out --speeds.")
    if rows.format == pollux.FORMAT:
        table["work"] = names.map(pollux.FITTED_WORK | dict(speeds.work)).astype(float)
        _require_known(names[table.work.isna()], {*pollux.FITTED, *speeds.work}, speeds, source)
    if need_speeds or speeds.source:
        _require_known(names[~names.isin([NO_MODEL, *known.values()])], set(known.values()), speeds, source)
    if speeds.source and not measured.any():
        raise SchedlabError(
            f"{speeds.source} has speeds for none of the models of {source}, such as '{names.max()}'. "
            "Give other --speeds, or none."
        )
    models = {
        name: speeds.models.get(name) or BUILT_IN[name](name)
        for name in names.unique()
        if folded(name) in known
    }
    log = clean(replace(rows, table=table), models, source)
    # Unlike the generators' models, Pollux's come from a trace whose reader expects the measurements.
    stand_ins = set(BUILT_IN if speeds.source else pollux.FITTED) - set(speeds.models)
    fitted = int(log.jobs.model.isin(stand_ins).sum())
    return replace(log, adjusted=log.adjusted | {FITTED: fitted}) if fitted else log


def _require_known(unknown: pd.Series, known: set[str], speeds: Speeds, source: str) -> None:
    if unknown.empty:
        return
    name = unknown.iloc[0][:60].replace("\n", " ")
    nearest = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.7)
    hint = f"Did you mean '{nearest[0]}'? If not, give" if nearest else "Give"
    raise SchedlabError(
        f"{source}, line {unknown.index[0]}: the model '{name}' is not built in"
        f"{speeds.source and f' or in {speeds.source}'}.\n{hint} its speeds with --speeds: {EXPECTED}."
    )


def read_gpu_jobs(
    path: PathLike, speeds: PathLike | None = None, columns: str | None = None, *, need_speeds: bool = True
) -> GpuLog:
    """Without `need_speeds`, some models may be missing."""
    rows = registry.read(path, "gpu", columns)
    found = Path(speeds) if speeds else find_near(Path(path), rows.format)
    return link(rows, read_speeds(found) if found else Speeds(), str(path), need_speeds=need_speeds)
