"""The Standard Workload Format of the Parallel Workloads Archive: a job is a line of 18 numbers.

The machine's size is the header's `MaxProcs`, or else `MaxNodes`. The Alea simulator's logs have no header,
so their size comes from the file `NAME.swf.machines` beside them. A job's width is its requested processors,
or else those allocated. Failed and cancelled jobs stay if they ran. A part of a checkpointed job that has a
line of its own is dropped. `--columns` takes only `estimate=estimate:UNIT` and `estimate=none`.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schedlab.errors import SchedlabError
from schedlab.traces.batch.cluster import machines
from schedlab.traces.batch.entries import Entries, Reading
from schedlab.traces.io import units
from schedlab.traces.io.cells import MAX_NUMBER
from schedlab.traces.io.layout import NO_COLUMN, Layout, pairs_in, time_field
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import CERTAINLY, PARTLY, Source, read_text

ABOUT = "SWF"
FIELDS = 18
JOB, SUBMIT, WAIT, RUNTIME, ALLOCATED, REQUESTED, ESTIMATE, STATUS, USER = 0, 1, 2, 3, 4, 7, 8, 10, 11
MEMORY, PARTITION = 9, 15
# A job that was checkpointed has a line for each part, with one of these statuses, beside one for the whole.
PARTIAL = (2, 3, 4)

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_ROW = re.compile(r"^[ \t]*(?:-?[\d.]+[ \t]+){4}", re.M)
_FIRST_JOB = re.compile(rf"{_ROW.pattern}|^[ \t]*\d+[ \t]+-?\d", re.M)
_NO_COMMENT = re.compile(r"^[ \t]*[^;\s]", re.M)
# As a spreadsheet saves it. Elsewhere a semicolon begins a comment.
_CSV_ROW = re.compile(rf"^\d+([;,])(?:-?[\d.]+\1){{{FIELDS - 2}}}-?[\d.]+\1*$", re.M)
_TWO_JOBS = re.compile(rf"^ *(?:\S+[ \t]+){{{FIELDS},{2 * FIELDS}}}?(?:-?[\d.]+[ \t]+){{{FIELDS - 2}}}", re.M)
# After the nodes of its cores and its queue, such as `2:ppn=8:cl_zegox+1:ppn=4#excl`.
_PBS_REQUEST, _PBS_NODES = r"\}\s+\S+\s+(\S+)$", re.compile(r"(?:^|\+)(\d{1,9}\b)?")
_HEADER = re.compile(r"^[ \t]*;[ \t]*(?:version|computer|maxprocs|maxnodes)[ \t]*:", re.M | re.I)


def sniff(head: str) -> float:
    """Other tables may start their rows with numbers too, but have fewer."""
    row = _ROW.search(head)
    if row and len(re.split("[;\n]", head[row.start() :])[0].split()) >= FIELDS:
        return CERTAINLY
    return PARTLY * bool(row or _HEADER.search(head) or _CSV_ROW.search(head))


def takes_columns(source: Source) -> bool:
    return sniff(source.head) == CERTAINLY or [field for field, _ in pairs_in(source.columns)] == ["estimate"]


def parse(given: Source, reading: Reading) -> Entries:
    head, pieces, source, scale = given.head, given.pieces(), given.name, _scale_of_estimates(given)
    if saved := _CSV_ROW.search(head):
        pieces = (re.sub(rf"(?<=\d){saved[1]}+|^,+$", " ", piece, flags=re.M) for piece in pieces)
    parts = [
        _columns(fields) | (_on_nodes(fields, jobs) if reading.on_nodes else {})
        for fields, jobs in _read_fields(pieces, source)
    ]
    if not parts:
        raise SchedlabError(f"{source} has an SWF header but no jobs. It may be cut off.")
    rows = {
        name: pd.Series(np.concatenate([part.pop(name) for part in parts]), copy=False)
        for name in list(parts[0])
    }
    for name in ("user", "partition"):
        numbered = rows[name].astype("category")
        rows[name] = numbered.cat.rename_categories(lambda number: str(number) if number >= 0 else "")
    if reading.on_nodes:
        rows["constraint"] = rows["constraint"].astype("category")
    if scale is None:
        # Slurm counts limits in minutes, and a converter may leave them so.
        units.require_seconds(rows, {"estimate": {"estimate": "estimate"}}, source)
    else:
        rows["estimate"] = (rows["estimate"] * scale).round(6)
    header = _ROW.split(head, maxsplit=1)[0]
    size = _header_number(header, "MaxProcs") or _header_number(header, "MaxNodes")
    size = size or reading.processors or _cores_beside(given.path)
    faults = _repeats(rows)
    start = rows["start"].to_numpy()
    running = None if size and not reading.partition else (start, start + rows["runtime"].to_numpy())
    is_read_anew = scale not in (None, 1) or any(found.any() for found in faults.values())
    return Entries(rows, "swf", size, faults=faults, running=running, is_read_anew=is_read_anew)


def _scale_of_estimates(source: Source) -> float | None:
    """The fields have fixed places, so `--columns` can only give the estimates' unit, or turn them off."""
    if all(field == "estimate" for field, _ in pairs_in(source.columns)):
        named, given = Layout({"estimate": time_field("estimate")}, ()).named(source.columns)
        if named.get("estimate", "estimate") in ("estimate", NO_COLUMN):
            return 0 if NO_COLUMN in named.values() else given.get("estimate")
    raise SchedlabError(f"{source.name}: --columns gives SWF only estimate=estimate:UNIT or estimate=none.")


def _repeats(rows: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """A job's number is its own, unless the log numbers none."""
    ids, is_part = rows["job_id"], rows.pop("is_part")
    if (np.diff(ids) > 0).all():
        return {}
    shared = pd.DataFrame(rows, copy=False)[ids.duplicated(keep=False) & (ids >= 0)]
    is_copy = shared.assign(is_part=is_part[shared.index]).duplicated()
    return {
        "a part of a job that has a line of its own": is_part & ids.isin(ids[~is_part & (ids >= 0)]),
        REPEATED: is_copy.reindex(ids.index, fill_value=False),
    }


def _cores_beside(log: Path) -> int | None:
    """The Alea simulator keeps a log's nodes in `NAME.swf.machines`."""
    file = log.with_name(f"{log.name.partition('.swf')[0]}.swf.machines")
    return sum(node.cores for node in machines.read(read_text(file), file).nodes) if file.is_file() else None


def _columns(fields: np.ndarray) -> dict[str, np.ndarray]:
    """Copies, so that the other fields can go."""
    return {
        "job_id": fields[:, JOB].astype(np.int64),
        "submit": fields[:, SUBMIT].copy(),
        "start": np.where(fields[:, WAIT] >= 0, fields[:, SUBMIT] + fields[:, WAIT], np.nan),
        "runtime": fields[:, RUNTIME].copy(),
        "processors": np.where(fields[:, REQUESTED] > 0, fields[:, REQUESTED], fields[:, ALLOCATED]),
        "estimate": fields[:, ESTIMATE].copy(),
        "is_part": np.isin(fields[:, STATUS], PARTIAL),
        "user": fields[:, USER].clip(min=-1).astype(np.int64),
        "partition": fields[:, PARTITION].clip(min=-1).astype(np.int64),
    }


def _on_nodes(fields: np.ndarray, jobs: str) -> dict[str, np.ndarray]:
    """MetaCentrum's logs end a line with the job's request to PBS, and give its whole memory in bytes."""
    lines = pd.Series(re.sub(";.*", "", jobs).split("\n")).str.strip()
    requests = lines[lines != ""].str.extract(_PBS_REQUEST)[0]
    is_pbs, requests = requests.notna().to_numpy(), requests.fillna("")
    widths = np.where(fields[:, REQUESTED] > 0, fields[:, REQUESTED], fields[:, ALLOCATED])
    counts = [sum(int(count or 1) for count in _PBS_NODES.findall(each)) for each in requests]
    return {
        "memory_gb": fields[:, MEMORY] * np.where(is_pbs, 2.0**-30, widths * 2.0**-20),
        "nodes": np.where(is_pbs, counts, np.nan),
        "exclusive": requests.str.contains("#excl").to_numpy(float),
        "constraint": requests.str.findall(r":([a-z]\w*)(?=$|[:#])").str.join("&").to_numpy(object),
    }


def _header_number(header: str, name: str) -> int | None:
    found = re.search(
        rf"^[ \t]*;[ \t]*{name}[ \t]*:[ \t]*(\d{{1,20}}(?:,\d{{3}}){{0,6}})", header, re.M | re.I
    )
    return int(found[1].replace(",", "")) if found else None


def _read_fields(pieces: Iterable[str], source: str) -> Iterator[tuple[np.ndarray, str]]:
    """The numbers of some jobs at a time, and their text."""
    line, is_title, has_more = 1, True, False
    for piece in pieces:
        # A title may stand above the jobs, but a line that starts with a number is a job, however broken.
        if first := (_FIRST_JOB if is_title else _NO_COMMENT).search(piece):
            jobs = piece[first.start() :]
            if is_title:
                is_title, has_more = False, len(re.split("[;\n]", jobs, maxsplit=1)[0].split()) > FIELDS
            yield _fields(jobs, line + piece.count("\n", 0, first.start()), source, has_more=has_more), jobs
        line += piece.count("\n")


def _fields(jobs: str, line: int, source: str, *, has_more: bool) -> np.ndarray:
    """A log's first job tells whether it `has_more` fields. Arrow is four times as fast as `np.loadtxt`."""
    text = re.sub(";.*", "", jobs).replace("\u00a0", " ")
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([text]), "\n").flatten())
    cells = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
    if has_more:
        if pc.max(cells.value_lengths()).as_py() >= 2 * FIELDS - 1 and (joined := _TWO_JOBS.search(text)):
            line += text.count("\n", 0, joined.start())
            raise SchedlabError(f"{source}, line {line}: two jobs share this line. Put a line break between.")
        cells = pc.list_slice(cells, 0, FIELDS)
    try:
        numbers: np.ndarray = cells.flatten().cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        raise _first_fault(jobs, line, source, has_more=has_more) from None
    if (cells.value_lengths().to_numpy() != FIELDS).any() or not (np.abs(numbers) <= MAX_NUMBER).all():
        raise _first_fault(jobs, line, source, has_more=has_more)
    return numbers.reshape(-1, FIELDS)


def _first_fault(jobs: str, first_number: int, source: str, *, has_more: bool) -> SchedlabError:
    lines = jobs.rstrip().split("\n")
    for index, line in enumerate(lines):
        place = f"{source}, line {first_number + index}"
        cells = line.partition(";")[0].split()[: FIELDS if has_more else None]
        if cells and len(cells) != FIELDS:
            hint = " The file looks cut off: remove that line." if index == len(lines) - 1 else ""
            return SchedlabError(f"{place}: {len(cells)} fields, where an SWF job has {FIELDS}.{hint}")
        for column, cell in enumerate(cells, 1):
            if not _NUMBER.fullmatch(cell) or abs(float(cell)) > MAX_NUMBER:
                return SchedlabError(
                    f"{place}, field {column}: '{cell[:40]}' is not a number up to {MAX_NUMBER:.0e}. "
                    "Write -1 where a value is unknown."
                )
    return SchedlabError(f"{source} is not an SWF file: a job is a line of {FIELDS} numbers.")
