"""Our plain CSV of pods and of nodes, with the columns of Alibaba's openb trace, and any other table.

Version 2 adds `extended` and `pinned_to`. `trace convert` writes `scheduled_time` as `creation_time`, because
the wait is for the policy to decide.
"""

import re

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.io import units
from schedlab.traces.io.cells import EITHER_MARK, Column
from schedlab.traces.io.layout import OWN_WITH_UNIT, Field, Layout, every_digit, plain_fields, time_field
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import PARTLY, Source
from schedlab.traces.io.table import Columns, Table
from schedlab.traces.io.units import MEGABYTES
from schedlab.traces.pods import extended
from schedlab.traces.pods.amounts import LIMITS, MAX_PODS, model_choice, model_name, parse_quantity
from schedlab.traces.pods.model import MAX_NODES, MAX_PODS_ON_NODE, MILLI, NodeList, PodList
from schedlab.traces.pods.rows import OLDER, UNKNOWN_AMOUNT, clean_nodes, clean_pods

VERSION = 2
# The columns that it adds. A list that needs neither is written as version 1.
SINCE_VERSION_2 = ("extended", "pinned_to")
MILLICORES = dict.fromkeys(("cores", "core"), MILLI) | dict.fromkeys(("milli", "millicores", "m"), 1)
_ROOM_FOR_TITLES = 100
_AMOUNTS = {
    "cpu_milli": Field(
        "cpu_milli", "cpu cpus cores cpu_request", units=MILLICORES, holds="thousandths of a core"
    ),
    "memory_mib": Field("memory_mib", "memory mem memory_request", units=MEGABYTES, holds="MiB"),
}
PODS = Layout(
    {
        "name": Field("name pod pod_name job_id", holds="any text; the row's number without it"),
        **_AMOUNTS,
        "num_gpu": Field("num_gpu gpu gpus num_gpus", "gpu_request", holds="GPUs"),
        **plain_fields(
            gpu_milli="thousandths of each GPU, under 1,000 only for one GPU; 1,000 without it",
            gpu_spec="the models of GPU that it takes, parted by bars; any without it",
            qos="`BE` for priority 0, `Burstable` for 1, and `LS` or `Guaranteed` for 2",
            pod_phase="as in openb; it isn't used",
        ),
        "creation_time": time_field(
            "creation_time", "created submit submit_time arrival arrival_time", holds="when it arrives"
        ),
        "deletion_time": time_field("deletion_time", "deleted", holds="when its life ends"),
        "scheduled_time": time_field("scheduled_time", "scheduled", holds="when its life begins"),
        **plain_fields(
            priority="a whole number, of which higher matters more; from `qos` without it",
            extended="other resources, parted by bars, each like `nvidia.com/mig-1g.10gb=1`",
            pinned_to="a node of which it holds a part all along, as a DaemonSet's pod does",
        ),
    },
    ("cpu_milli", "memory_mib", "num_gpu"),
    title="pods trace",
    version=VERSION,
    most_lines=MAX_PODS + _ROOM_FOR_TITLES,
)
NODES = Layout(
    {
        "sn": Field("sn name node node_name", holds="any text; the row's number without it"),
        **_AMOUNTS,
        "gpu": Field("gpu gpus num_gpu num_gpus", holds="GPUs"),
        "model": Field("model gpu_model", holds="that of all its GPUs"),
        **plain_fields(max_pods="how many pods it holds", extended="as for pods"),
    },
    ("cpu_milli", "memory_mib", "gpu"),
    title="nodes trace",
    version=VERSION,
    most_lines=MAX_NODES + _ROOM_FOR_TITLES,
)

POD_FORMAT, NODE_FORMAT = "pods-csv", "nodes-csv"
ABOUT = f"CSV with the columns {', '.join(PODS.required)}"
LAYOUTS = (PODS, NODES)
PRIORITIES = {"be": 0, "besteffort": 0, "burstable": 1, "ls": 2, "latencysensitive": 2, "guaranteed": 2}
_TIMES = {"created": "creation_time", "started": "scheduled_time", "ended": "deletion_time"}
_OF_TIME = re.compile("time|submit|arriv|creat|delet|duration")
_IN_THOUSANDS = ("cpu_milli", "memory_mib", "gpu_milli", "max_pods")
_TELLTALES = {*_AMOUNTS, "gpu_milli", "gpu_spec", "pod_phase", "creation_time", "deletion_time"}
_LIKELY_UNITS = {"cpu_milli": "cores", "memory_mib": "GiB"}
_NONE = ("", "-", "none", "null")
_UNITS = {
    "cpu_milli": ". It counts thousandths of a core",
    "memory_mib": ". It counts MiB",
    "gpus": ". It counts whole GPUs",
    "gpu_milli": ". It counts thousandths of each GPU",
}


def sniff(head: str) -> float:
    """Other tables have CPUs, memory and GPUs too, so only our own names tell."""
    told = PODS.found(head, worst=OWN_WITH_UNIT) & _TELLTALES
    if any(layout.is_titled(head) for layout in LAYOUTS):
        return True
    if len(told) + ((header := NODES.header(head)) is not None and "sn" in header.names) < 2:
        return False
    return not PODS.missing(PODS.found(head)) or PARTLY


def parse(source: Source, preferred: str) -> PodList | NodeList:
    """The kind that the title names, or else the one with more of the columns."""

    def fit(layout: Layout) -> tuple[int, ...]:
        named = layout.fit(source.head, source.columns)[0]
        return layout.is_titled(source.head), named, len(layout.found(source.head, worst=OWN_WITH_UNIT))

    table = Table(source, max(LAYOUTS if preferred == "pods" else LAYOUTS[::-1], key=fit))
    return _pods(table, _columns(table)) if table.layout is PODS else _nodes(table, _columns(table))


def _pods(table: Table, columns: Columns) -> PodList:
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
            **_times(table, columns),
        }
    )
    is_repeated = table.repeated(columns, rows.get("created"), "name")
    node = columns["pinned_to"].text() if "pinned_to" in columns else pd.Series("", rows.index)
    faults = {
        REPEATED: is_repeated,
        "pinned, so its node is given": node != "",
        UNKNOWN_AMOUNT: _unknown(columns, PODS),
    }
    pinned = rows.assign(node=node)[(node != "") & ~is_repeated]
    # A list of the pods that some period saw may give no times from before that period.
    changes = {OLDER: rows.created.isna() & rows.started.isna()} if "created" in rows else {}
    return clean_pods(Rows(rows, POD_FORMAT, table.dropped, faults, changes), pinned, table.source.name)


def _nodes(table: Table, columns: Columns) -> NodeList:
    cpu_milli, gpus = _amounts(columns["cpu_milli"], "cpu_milli"), _amounts(columns["gpu"], "gpus")
    is_repeated = table.repeated(columns, key="sn")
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
        "a model of GPU, but no number of GPUs": gpus.isna() & (rows.model != ""),
    }
    changes = {"an empty number of GPUs, so none": gpus.isna()}
    return clean_nodes(Rows(rows, NODE_FORMAT, table.dropped, faults, changes), table.source.name)


def render(listed: PodList | NodeList) -> bytes:
    if isinstance(listed, NodeList):
        return _titled(listed.nodes.rename(columns={"name": "sn", "gpus": "gpu"}), NODES)
    table = listed.jobs
    if listed.has_times:
        submit, end = table.submit.astype("Int64"), (table.submit + table.runtime).astype("Int64")
        table = table.assign(creation_time=submit, scheduled_time=submit, deletion_time=end)
    if len(pinned := listed.pinned):
        names = [f"pinned-{number}" for number in range(1, len(pinned) + 1)]
        table = pd.concat([table, pinned.assign(job_id=names, pinned_to=pinned.node)], ignore_index=True)
    return _titled(table.rename(columns={"job_id": "name", "gpus": "num_gpu", "models": "gpu_spec"}), PODS)


def _titled(table: pd.DataFrame, layout: Layout) -> bytes:
    table = table.assign(memory_mib=every_digit(table.memory_mib)).reindex(columns=list(layout.fields))
    newer = table.columns.intersection(SINCE_VERSION_2)
    is_newer = any(table[name].dropna().any() for name in newer)
    return layout.render(table, optional=newer, version=layout.version if is_newer else 1)


def _columns(table: Table) -> Columns:
    """The required ones, and the others that hold anything."""
    columns = table.read()
    for field, column in columns.items():
        if (known := table.layout.fields[field].units) and field in table.layout.required and not column.unit:
            raise table.fault(
                f"the column '{column.name}' has no unit. Give it ({units.listed(known)}), "
                f"as in {column.flag}:{_LIKELY_UNITS[field]}"
            )
        if not table.is_ours and field in _IN_THOUSANDS and (column.unit or 1) <= 1:
            _require_ungrouped(column)
        elif not table.is_ours and field in _TIMES.values():
            column.require_ungrouped()
    return {
        field: each for field, each in columns.items() if field in table.layout.required or each.known().any()
    }


def _require_ungrouped(column: Column) -> None:
    """Nobody asks for 4.000 thousandths of a core, or for 1.024 MiB."""
    marked = column.cells[column.cells.str.contains(".", regex=False)]
    if marked.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all():
        column.refuse(marked.astype(float) < 100, EITHER_MARK)


def _amounts(column: Column, field: str) -> pd.Series:
    values, limit = column.numbers(), LIMITS[field]
    lowest = -limit - 1 if field == "priority" else 0
    faults = {
        f"is below {lowest:,}": values < lowest,
        f"is past the limit of {limit:,}": values > limit,
        "is not a whole number": (values % 1 > 0) & (field != "memory_mib"),
    }
    for problem, faulty in faults.items():
        column.refuse(faulty, problem + _UNITS.get(field, ""))
    return values


def _unknown(columns: Columns, layout: Layout) -> np.ndarray:
    """The rows with an amount like `NaN` or `n/a`. One that is empty, or says so, is none."""
    amounts = (columns[name] for name in layout.required)
    unknown = [~each.known() & ~each.cells.str.lower().isin(_NONE) for each in amounts]
    return np.asarray(np.any(unknown, axis=0))


def _choices(column: Column) -> pd.Series:
    cells = column.text().where(column.known(), "")
    return cells.map({cell: model_choice(cell.replace(",", "|").split("|")) for cell in cells.unique()})


def _priorities(columns: Columns) -> pd.Series:
    priorities = pd.Series(np.nan, index=columns["cpu_milli"].cells.index)
    if "priority" in columns:
        priorities = _amounts(columns["priority"], "priority")
    if qos := columns.get("qos"):
        classes = qos.cells.str.lower().str.replace(r"[ _-]", "", regex=True)
        priorities = priorities.fillna(classes.map(PRIORITIES))
        qos.refuse(
            priorities.isna() & qos.known(),
            "is not BE, Burstable, LS or Guaranteed. Give a number in a column priority",
        )
    return priorities.fillna(0)


def _times(table: Table, columns: Columns) -> dict[str, pd.Series]:
    read = {name for names in table.candidates.values() for name in names}
    unread = [name for name in table.header.names if name not in read and _OF_TIME.search(name)]
    is_settled = all(field in table or field in table.named for field in ("creation_time", "deletion_time"))
    if unread and not is_settled:  # Times under another name would be lost in silence.
        raise table.fault(
            f"the column '{unread[0][:40]}' isn't read. Give times with "
            "--columns creation_time=NAME,deletion_time=NAME, where NAME may be none"
        )
    times = {name: columns[field].instants() for name, field in _TIMES.items() if field in columns}
    if not times:
        return {}
    if "created" not in times:
        raise table.fault(
            "it has times, but none in a column 'creation_time'. Add --columns creation_time=NAME"
        )
    times = {"started": times["created"], "ended": times["created"] * np.nan} | times
    life = times["ended"] - times["started"].fillna(times["created"])
    lives = {"submit": times["created"], "runtime": life}
    table.require_seconds(lives, are_jobs=False, runtime=_TIMES.values())
    return times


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
    names = column.filled()
    column.refuse(names.duplicated() & ~is_repeated, "names an earlier node too. Give each its own name")
    return names


def _node_models(column: Column) -> pd.Series:
    column.refuse(column.cells.str.contains("[|,]"), "is more than one model. A node's GPUs are all alike")
    return column.text().where(column.known(), "").map(model_name)
