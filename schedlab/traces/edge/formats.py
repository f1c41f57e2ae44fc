"""Reading a log of requests in either format, from a file or a folder."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch import swf
from schedlab.traces.dag import formats as dag_formats
from schedlab.traces.dag.folders import files_under, printable
from schedlab.traces.edge import kais, plain_csv, recognition, sites
from schedlab.traces.edge.model import MAX_ACCESS_POINTS, RequestLog
from schedlab.traces.edge.rows import SOLE_ACCESS_POINT, clean, require_few_lines, require_few_names
from schedlab.traces.gpu import recognition as gpu
from schedlab.traces.gpu.rows import folded
from schedlab.traces.io.table import TOTALS, without_totals
from schedlab.traces.io.text import read_head, read_text
from schedlab.traces.pods import recognition as pods

_TABLE_ENDING = re.compile(r"\.[ct]sv(\.(gz|bz2|xz|zst))?$", re.I)


def recognises(path: Path) -> bool:
    return not path.is_dir() and recognition.recognises(read_head(path))


def read_requests(path: PathLike) -> RequestLog:
    """The content, not the name, tells the format."""
    path, source = Path(path), str(path)
    if path.is_dir():
        return _read_kais(_access_points_in(path), source)
    pods.refuse_pods_files(path)
    head = read_head(path)
    if plain_csv.recognises(head):
        text = read_text(path)
        require_few_lines(text.count("\n"), source)
        body, totals = without_totals(text, plain_csv.recognises)
        return clean(plain_csv.parse(body, source), plain_csv.FORMAT, source, {TOTALS: totals})
    if kais.recognises(head):
        return _read_kais({_access_point(path, path.parent): path}, source)
    raise _refusal(path, head)


def facts(log: RequestLog, cores: float | None) -> dict[str, Any]:
    offered = log.offered_cores
    return {
        "access_points": int(log.jobs.access_point.nunique()),
        "services": len(log.services),
        "span_s": log.span_s,
        "offered_cores": offered,
        "load": offered / cores if offered and cores else None,
    }


def _read_kais(files: dict[str, Path], source: str) -> RequestLog:
    bodies, lines, totals = {}, 0, 0
    for name, file in files.items():
        bodies[name], cut = without_totals(read_text(file), kais.recognises)
        lines, totals = lines + bodies[name].count("\n"), totals + cut
        require_few_lines(lines, source)
    tables = [kais.parse(body, str(files[name]), name) for name, body in bodies.items()]
    rows = pd.concat(tables, ignore_index=True)
    require_few_names(rows.service, "service", source)
    return clean(rows, kais.FORMAT, source, {TOTALS: totals})


def _access_points_in(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in filter(_holds_requests, files_under(folder)):
        if (twin := files.setdefault(folded(_access_point(file, folder)), file)) != file:
            raise SchedlabError(f"{twin} and {file} are files of the same access point. Keep one.")
        if len(files) > MAX_ACCESS_POINTS:
            raise SchedlabError(
                f"{folder} has more than the limit of {MAX_ACCESS_POINTS:,} access points. Use a part of it."
            )
    if not files:
        raise SchedlabError(
            f"{folder} is a folder without KaiS's request files. Give any other trace by its file."
        )
    return {_access_point(file, folder): file for file in files.values()}


def _holds_requests(file: Path) -> bool:
    """Passing over a table that is damaged would lose its access point in silence."""
    head = read_head(file)
    if kais.recognises(head):
        return True
    if _TABLE_ENDING.search(file.name) and not sites.recognises(head):
        read_text(file)  # Says so if the file is empty or not text.
        raise SchedlabError(
            f"{file} is not one of KaiS's request files. Move it out, or give a trace by its file."
        )
    return False


def _access_point(file: Path, folder: Path) -> str:
    return _TABLE_ENDING.sub("", printable(file.relative_to(folder))).strip() or SOLE_ACCESS_POINT


def _refusal(path: Path, head: str) -> SchedlabError:
    recognition.refuse_sites(path, head)
    worlds = {
        "dag": dag_formats.recognises(path),
        "gpu": gpu.recognises(head),
        "batch": recognition.is_rigid(head) or swf.recognises(head),
    }
    if world := next((world for world, takes_it in worlds.items() if takes_it), None):
        return SchedlabError(f"{path} is not a log of requests. Its format is for the {world} world.")
    read_text(path)  # Says so if the file is empty or not text.
    return SchedlabError(f"{path} is not an edge trace: expected {recognition.EXPECTED}.")
