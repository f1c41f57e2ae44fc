"""Our plain CSV of rigid jobs, and any other table of them.

The first line may give the machine's size, as in `# schedlab trace v1 processors=128`. Without that, add
`--processors`. Version 2 is a log on nodes, which then plays on nodes by default.
"""

import re
from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.batch import estimates
from schedlab.traces.batch.entries import (
    FURTHER,
    NAMES_ON_NODES,
    NUMBERS_ON_NODES,
    Entries,
    Reading,
    true_times,
)
from schedlab.traces.batch.model import COLUMNS, JobLog
from schedlab.traces.io import clocks, layout, units
from schedlab.traces.io.cells import Column
from schedlab.traces.io.header import first_lines
from schedlab.traces.io.layout import OWN, Field, Layout, every_digit, plain_fields, time_field
from schedlab.traces.io.slips import REPEATED, STRAY_RUN, stray_runs
from schedlab.traces.io.source import CERTAINLY, PARTLY, Source
from schedlab.traces.io.table import Table

# The later one is for jobs on nodes.
POOL_VERSION, VERSION = 1, 2
REQUIRED = ("submit", "runtime", "processors")
ABOUT = f"CSV with the columns {', '.join(REQUIRED)}"
# PBS and Batsim mean the user's limit by these, and XDMoD means the time that the job took.
LIMIT_OR_RUNTIME = ("wall_time", "walltime")
_USUAL = {
    "processors": "allocated_processors alloc_cpus ncpus cpus cores cpu_num num_cpus cpu_count num_cores "
    "n_cores nprocs num_procs num_processors requested_number_of_resources requested_number_of_processors "
    "requested_processors requested_cpus req_cpus n_cpus",
    "estimate": "requested_walltime requested_wall_time req_walltime requested_runtime req_time "
    "time_requested wallclock_limit wall_limit wclimit estimated_runtime user_estimate wall_time",
    "user": "user_name uid owner",
    "gpus": "gpu gpu_num num_gpus n_gpus gpu_count num_gpu req_gpus requested_gpus alloc_gpus",
    "memory_gb": "memory mem req_mem requested_memory",
}
LAYOUT = Layout(
    {
        "job_id": Field(
            "job_id id jobid", "job", "job_number", holds="any text; the row's number without it"
        ),
        "submit": time_field("submit submit_time", layout.USUAL_SUBMIT, holds="when it arrived"),
        "runtime": time_field("runtime run_time", layout.USUAL_RUNTIME, holds="how long it ran"),
        "processors": Field("processors procs", *_USUAL["processors"].split(), holds="its width"),
        "estimate": time_field(
            "estimate requested_time time_limit timelimit",
            *_USUAL["estimate"].split(),
            holds="its user's time limit",
        ),
        "user": Field("user user_id", *_USUAL["user"].split(), holds="any text"),
        "start": time_field(
            "start", *layout.USUAL_START, holds="when it started, which gives the recorded wait"
        ),
        "end": time_field("end", *layout.USUAL_END, holds="when it ended"),
        "memory_gb": Field(
            "memory_gb", *_USUAL["memory_gb"].split(), units=units.GIGABYTES, holds="the whole job's"
        ),
        "gpus": Field("gpus", *_USUAL["gpus"].split(), holds="the whole job's"),
        "eligible": time_field("eligible", "eligible_time", holds="when it could first have run"),
        "nodes": Field("nodes", "nnodes", "num_nodes", "node_num", "node_count", holds="how many it takes"),
        **plain_fields(
            cluster="a name, for `--partition`",
            exclusive="1 if it takes its nodes whole",
            billing="what fair share charges it",
            partition="a name",
            account="a name",
            qos="a name",
            gpu_type="a name",
            constraint="features that its nodes must have, parted by `&`",
            array="a name that the tasks of one array share",
            node_list="the hosts that it ran on, such as `n[01-04]`",
        ),
    },
    REQUIRED,
    instead=[("submit", "start", "end", "processors")],
    title="trace",
    version=VERSION,
    most_lines=None,
)
LAYOUTS = (LAYOUT,)
# By field: what is in the name of a column that may hold it, and how to have that read.
_HINTS = {
    "memory_gb": ("mem", "If it holds each job's memory, add --columns memory_gb=NAME:UNIT."),
    "gpus": ("gpu|gres", "If it holds each job's number of GPUs, add --columns gpus=NAME."),
}
_READERS: dict[str, Callable[[Column], pd.Series]] = {
    "job_id": Column.text,
    **dict.fromkeys((*clocks.TIMES, "eligible"), Column.instants),
    "runtime": Column.durations,
    "estimate": lambda column: column.once_each(lambda distinct: distinct.limits().durations()),
    **dict.fromkeys(("processors", "gpus", "nodes", "billing"), Column.numbers),
    "exclusive": lambda column: column.once_each(_flags),
    "memory_gb": units.gigabytes,
    **dict.fromkeys(("user", "cluster", *NAMES_ON_NODES), Column.names),
}


def sniff(head: str) -> float:
    own = LAYOUT.found(head, worst=OWN) & set(COLUMNS)
    if own >= set(REQUIRED):
        return CERTAINLY
    return not LAYOUT.missing(LAYOUT.found(head)) or PARTLY * (len(own) >= 2)


def has_nodes(source: Source) -> bool:
    return LAYOUT.version_in(source.head, LAYOUT.header(source.head)) == VERSION


def parse(source: Source, reading: Reading) -> Entries:
    table = Table(source, LAYOUT)
    rows, is_local = _values(table, reading)
    copies = table.repeated(rows, rows["submit"])
    # Format 1 of the checkpoints knew no units, and no other names than ours.
    is_foreign = any(table.rank(field) != OWN or table.unit(field) not in (None, 1) for field in rows)
    running, moved, notes = true_times(rows, reading, is_local=is_local)
    faults = {REPEATED: copies}
    if "runtime" not in rows:
        faults[STRAY_RUN] = stray_runs(rows["submit"], rows["start"], rows["end"]).to_numpy()
        rows["runtime"] = rows["end"] - rows["start"].where(rows["start"] >= 0)
        table.candidates.pop("runtime", None)
    if "estimate" not in table.named and not table.is_ours:
        notes += _settle_estimates(rows, table)
    table.require_seconds(rows, runtime=["runtime"], estimate=rows.keys() & {"estimate"})
    for field, (clue, hint) in _HINTS.items():
        if reading.further and field not in rows and field not in table.named:
            unread = [name for name in table.header.names if re.search(clue, name)]
            notes += [f"the column '{name}' isn't read. {hint}" for name in unread]
    title = "\n".join(first_lines(source.head)[: table.header.line - 1])
    stated = re.search(r"processors\s*[=:]\s*(\d{1,20})", title, re.I)
    size, is_read_anew = int(stated[1]) if stated else None, bool(is_foreign or moved.any() or copies.any())
    return Entries(
        rows, "csv", size, table.dropped, faults, {clocks.MOVED: moved}, notes, running, is_read_anew
    )


def render(log: JobLog) -> bytes:
    jobs = log.jobs.assign(estimate=log.jobs.estimate.astype("Int64").mask(log.jobs.estimate == 0))
    further = {name: every_digit(jobs[name]) for name in FURTHER if name in jobs}
    further |= {"start": jobs.submit + jobs.wait} if "wait" in jobs else {}
    on_nodes = [name for name in (*NUMBERS_ON_NODES, *NAMES_ON_NODES) if name in jobs]
    return LAYOUT.render(
        jobs.assign(**further),
        optional=on_nodes,
        version=VERSION if on_nodes else POOL_VERSION,
        remark=f"processors={log.processors}" * bool(log.processors),
    )


def _flags(column: Column) -> pd.Series:
    words = column.cells.str.lower().str.replace(r"[.,]0+$", "", regex=True)
    is_set = words.isin(["1", "true", "yes"])
    column.refuse(~(is_set | words.isin(["0", "false", "no", ""])), "is neither 1 nor 0")
    return is_set.astype(float)


def _values(table: Table, reading: Reading) -> tuple[dict[str, pd.Series], bool]:
    """By field. And whether all times are dates without a zone."""
    unneeded = [*FURTHER] * (not reading.further) + ["cluster"] * table.is_ours
    if not reading.on_nodes:
        unneeded += [name for name in ("eligible", *NUMBERS_ON_NODES, *NAMES_ON_NODES) if name != "partition"]
    if "runtime" in table and table.rank("runtime") != OWN and "start" in table and "end" in table:
        unneeded.append("runtime")
    columns = table.read(without=unneeded)
    # Beside a run time, these only serve to check it.
    spare = ("start", "end") if "runtime" in columns else ()
    rows, is_local = {}, True
    for field in [field for field in _READERS if field in columns]:
        column = columns.pop(field)  # So that each column's text is let go of as soon as it is read.
        with suppress(*[SchedlabError] * (field in spare)):
            if field in (*REQUIRED, "estimate"):
                column.require_ungrouped(is_count=field == "processors")
            rows[field] = _READERS[field](column)
            is_local &= field not in clocks.TIMES or column.is_local_time()
    return rows, is_local


def _settle_estimates(rows: dict[str, pd.Series], table: Table) -> list[str]:
    """Take the estimates out of `rows` if their column holds run times. Gives a note if none stay."""
    if "estimate" in rows and table.name("estimate").startswith(LIMIT_OR_RUNTIME):
        given = rows["estimate"][(rows["runtime"] > 0) & (rows["estimate"] > 0)]
        # A record may be rounded, or count the job's prologue. Limits that are as close come in few values.
        slack_s = 60 if given.nunique() > estimates.FEWEST_VALUES else 1
        if ((given - rows["runtime"][given.index]).abs() <= slack_s).mean() >= estimates.MOST_EXACT:
            del rows["estimate"]
    if "estimate" in rows:
        return []
    return ["no column is known to hold the users' estimates. If one does, add --columns estimate=NAME."]
