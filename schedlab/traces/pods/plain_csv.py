"""The tables of Alibaba's openb trace, which are our plain CSV of pods and of nodes too."""

import re

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import as_csv
from schedlab.traces.gpu.columns import copies_in, require_seconds
from schedlab.traces.gpu.rows import filled
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import MAX_TITLE_LINES, TOTALS, Header, OwnFormat, read_columns, without_totals
from schedlab.traces.io.text import HEAD_CHARACTERS
from schedlab.traces.pods import extended, headers
from schedlab.traces.pods.amounts import LIMITS, model_choice, model_name
from schedlab.traces.pods.headers import NODE_COLUMNS, NODES, POD_COLUMNS, PODS
from schedlab.traces.pods.model import MAX_PODS_ON_NODE, NodeList, PodList
from schedlab.traces.pods.quantities import parse_quantity
from schedlab.traces.pods.rows import UNKNOWN_AMOUNT, clean_nodes, clean_pods, require_few
from schedlab.traces.slips import REPEATED

POD_FORMAT, NODE_FORMAT = "pods-csv", "nodes-csv"
PRIORITIES = {"be": 0, "besteffort": 0, "burstable": 1, "ls": 2, "latencysensitive": 2, "guaranteed": 2}
_TIMES = {"created": "creation_time", "started": "scheduled_time", "ended": "deletion_time"}
_OF_TIME = re.compile("time|submit|arriv|creat|delet|duration")
_IN_THOUSANDS = ("cpu_milli", "memory_mib", "gpu_milli", "max_pods")
_NONE = ("", "-", "none", "null")
_UNITS = {
    "cpu_milli": ". It counts thousandths of a core",
    "memory_mib": ". It counts MiB",
    "gpus": ". It counts whole cards",
    "gpu_milli": ". It counts thousandths of each card",
}


def parse_pods(text: str, source: str) -> PodList:
    columns, totals = _columns(text, PODS, source)
    cpu_milli = _amounts(columns["cpu_milli"], "cpu_milli")
    rows = pd.DataFrame(
        {
            "job_id": columns["name"].text() if "name" in columns else np.arange(1, len(cpu_milli) + 1),
            "cpu_milli": cpu_milli,
            "memory_mib": _amounts(columns["memory_mib"], "memory_mib"),
            "gpus": _amounts(columns["num_gpu"], "gpus"),
            "gpu_milli": _amounts(columns["gpu_milli"], "gpu_milli") if "gpu_milli" in columns else np.nan,
            "models": _choices(columns["gpu_spec"]) if "gpu_spec" in columns else "",
            "priority": _priorities(columns),
            "extended": _extended(columns["extended"]) if "extended" in columns else "",
            **_times(columns, source),
        }
    )
    is_ours = PODS.is_named_in(text)
    if "deletion_time" in columns and not is_ours:
        lives = {"submit": rows.created, "runtime": rows.ended - rows.started.fillna(rows.created)}
        require_seconds(
            lives, columns["deletion_time"], "Give times in seconds, or as dates.", are_jobs=False
        )
    is_as_written = is_ours and "created" in rows and rows.created.dropna().is_monotonic_increasing
    is_repeated = copies_in(columns, "name", "creation_time", is_as_written=is_as_written)
    node = columns["pinned_to"].text() if "pinned_to" in columns else pd.Series("", rows.index)
    faults = {
        REPEATED: is_repeated,
        "pinned, so its node is given": node != "",
        UNKNOWN_AMOUNT: _unknown(columns, PODS),
    }
    pinned = rows.assign(node=node)[(node != "") & ~is_repeated]
    return clean_pods(rows, POD_FORMAT, source, {TOTALS: totals}, faults=faults, pinned=pinned)


def parse_nodes(text: str, source: str) -> NodeList:
    columns, totals = _columns(text, NODES, source)
    cpu_milli, gpus = _amounts(columns["cpu_milli"], "cpu_milli"), _amounts(columns["gpu"], "gpus")
    is_repeated = copies_in(columns, "sn", "creation_time")
    names = _node_names(columns["sn"], is_repeated) if "sn" in columns else np.arange(1, len(gpus) + 1)
    rows = pd.DataFrame(
        {
            "name": names,
            "cpu_milli": cpu_milli,
            "memory_mib": _amounts(columns["memory_mib"], "memory_mib"),
            "gpus": gpus.fillna(0),
            "model": _node_models(columns["model"]) if "model" in columns else "",
            "max_pods": _amounts(columns["max_pods"], "max_pods") if "max_pods" in columns else np.nan,
            "extended": _extended(columns["extended"]) if "extended" in columns else "",
        }
    ).fillna({"max_pods": MAX_PODS_ON_NODE})
    faults = {
        REPEATED: is_repeated,
        UNKNOWN_AMOUNT: _unknown(columns, NODES),
        "a model of GPU, but no number of cards": gpus.isna() & (rows.model != ""),
    }
    changes = {"an empty number of cards, so none": gpus.isna()}
    return clean_nodes(rows, NODE_FORMAT, source, {TOTALS: totals}, faults=faults, changes=changes)


def render(listed: PodList | NodeList) -> bytes:
    if isinstance(listed, NodeList):
        return _titled(listed.nodes.rename(columns={"name": "sn", "gpus": "gpu"}), NODES, NODE_COLUMNS)
    table = listed.jobs
    if listed.has_times:
        submit, end = table.submit.astype("Int64"), (table.submit + table.runtime).astype("Int64")
        table = table.assign(creation_time=submit, scheduled_time=submit, deletion_time=end)
    if len(pinned := listed.pinned):
        names = [f"pinned-{number}" for number in range(1, len(pinned) + 1)]
        table = pd.concat([table, pinned.assign(job_id=names, pinned_to=pinned.node)], ignore_index=True)
    return _titled(
        table.rename(columns={"job_id": "name", "gpus": "num_gpu", "models": "gpu_spec"}), PODS, POD_COLUMNS
    )


def _titled(table: pd.DataFrame, own: OwnFormat, columns: tuple[str, ...]) -> bytes:
    memory = table.memory_mib.map(lambda mib: np.format_float_positional(mib, trim="-"))
    table = table.assign(memory_mib=memory).reindex(columns=columns)
    newer = table.columns.intersection(headers.SINCE_VERSION_2)
    table = table.drop(columns=[name for name in newer if not table[name].dropna().any()])
    version = own.version if len(table.columns.intersection(newer)) else 1
    return f"# schedlab {own.world} trace v{version}\n".encode() + as_csv(table)


def _columns(text: str, own: OwnFormat, source: str) -> tuple[dict[str, Column], int]:
    """The required ones, and the others that hold anything. Counts the rows of totals."""
    body, totals = without_totals(text, lambda above: headers.recognises(above[:HEAD_CHARACTERS]))
    # Before the slow part. The exact count comes after it.
    require_few(body.count("\n") - MAX_TITLE_LINES, own.world, source)
    header = own.header(body, source)
    header.require(own.required, source)
    if own is PODS:
        _require_known_times(header, source)
    columns = read_columns(body, header, tuple(set(own.spellings.values())), source)
    for name, column in () if own.is_named_in(body) else columns.items():
        if name in _IN_THOUSANDS:
            _require_ungrouped(column)
        elif name in _TIMES.values():
            column.require_ungrouped()
    return {
        name: each for name, each in columns.items() if name in own.required or each.known().any()
    }, totals


def _require_ungrouped(column: Column) -> None:
    """Nobody asks for 4.000 thousandths of a core, or for 1.024 MiB."""
    cells = column.cells
    marked = cells[cells.str.contains(".", regex=False)]
    if (
        len(marked)
        and marked.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all()
        and marked.astype(float).min() < 100
    ):
        raise column.fault(
            marked.astype(float).idxmin(), "may hold thousands or decimals. Write it without grouping"
        )


def _require_known_times(header: Header, source: str) -> None:
    """Times under another name would be lost in silence."""
    unread = [name for name in header.names if name not in POD_COLUMNS and _OF_TIME.search(name)]
    if unread and not {"creation_time", "deletion_time"} <= set(header.names):
        raise SchedlabError(
            f"{source}, line {header.line}: the column '{unread[0][:40]}' isn't read. "
            "Give times in the columns creation_time and deletion_time, or remove it."
        )


def _amounts(column: Column, field: str) -> pd.Series:
    values, limit = column.numbers(), LIMITS[field]
    lowest = -limit - 1 if field == "priority" else 0
    faults = {
        f"is below {lowest:,}": values < lowest,
        f"is past the limit of {limit:,}": values > limit,
        "is not a whole number": (values % 1 > 0) & (field != "memory_mib"),
    }
    for problem, faulty in faults.items():
        if faulty.any():
            raise column.fault(faulty.idxmax(), problem + _UNITS.get(field, ""))
    return values


def _unknown(columns: dict[str, Column], own: OwnFormat) -> np.ndarray:
    """The rows with an amount like `NaN` or `n/a`. One that is empty, or says so, is none."""
    amounts = (columns[name] for name in own.required)
    unknown = [~each.known() & ~each.cells.str.lower().isin(_NONE) for each in amounts]
    return np.asarray(np.any(unknown, axis=0))


def _choices(column: Column) -> pd.Series:
    cells = column.text().where(column.known(), "")
    return cells.map({cell: model_choice(cell.replace(",", "|").split("|")) for cell in cells.unique()})


def _priorities(columns: dict[str, Column]) -> pd.Series:
    priorities = pd.Series(np.nan, index=columns["cpu_milli"].cells.index)
    if "priority" in columns:
        priorities = _amounts(columns["priority"], "priority")
    if qos := columns.get("qos"):
        priorities = priorities.fillna(
            qos.cells.str.lower().str.replace(r"[ _-]", "", regex=True).map(PRIORITIES)
        )
        if (unknown := priorities.isna() & qos.known()).any():
            raise qos.fault(
                unknown.idxmax(), "is not BE, Burstable, LS or Guaranteed. Give a number in a column priority"
            )
    return priorities.fillna(0)


def _times(columns: dict[str, Column], source: str) -> dict[str, pd.Series]:
    times = {name: columns[column].instants() for name, column in _TIMES.items() if column in columns}
    if not times:
        return {}
    if "created" not in times:
        raise SchedlabError(f"{source} has times, but none in a column 'creation_time'. Add it.")
    return {"started": times["created"], "ended": times["created"] * np.nan} | times


def _extended(column: Column) -> pd.Series:
    cells = column.text().where(column.known(), "")
    spelled = {}
    for line, cell in cells.drop_duplicates().items():
        pairs = [pair.partition("=") for pair in cell.split("|") if pair.strip()]
        try:
            amounts = {name.strip(): parse_quantity(amount) for name, _, amount in pairs}
            spelled[cell] = extended.written(amounts)
        except SchedlabError as error:
            raise column.fault(line, f"is not NAME=AMOUNT, parted by |: {str(error).rstrip('.')}") from None
        if len(amounts) < len(pairs):
            raise column.fault(line, "names a resource twice")
    return cells.map(spelled)


def _node_names(column: Column, is_repeated: np.ndarray) -> pd.Series:
    names = filled(column)
    if (taken := names.duplicated() & ~is_repeated).any():
        raise column.fault(taken.idxmax(), "names an earlier node too. Give each its own name")
    return names


def _node_models(column: Column) -> pd.Series:
    if (several := column.cells.str.contains("[|,]")).any():
        raise column.fault(several.idxmax(), "is more than one model. A node's cards are all alike")
    return column.text().where(column.known(), "").map(model_name)
