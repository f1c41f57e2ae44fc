"""The columns that Slurm's `sacct` prints, and the rows in which one holds the separator."""

import re
from collections.abc import Callable, Collection

from schedlab.errors import SchedlabError
from schedlab.traces.io.header import Header, Row
from schedlab.traces.io.layout import Field, Layout, plain_fields, time_field
from schedlab.traces.io.units import GIGABYTES

COMMAND = (
    "TZ=UTC sacct -aXPD -S 2024-01-01 -o JobID,Cluster,User,Account,QOS,Partition,Submit,Eligible,Start,End,"
    "Elapsed,Timelimit,NNodes,AllocTRES,NodeList,State"
)
NEEDED = {"job_id": "JobID", "submit": "Submit", "processors": "NCPUS", "runtime": "Elapsed"}
LAYOUT = Layout(
    {
        "job_id": Field("job_id", "job_id_raw"),
        **{name: time_field(name) for name in ("submit", "start", "end")},
        "runtime": time_field("elapsed_raw", "elapsed"),
        "processors": Field("ncpus", "alloc_cpus", "alloc_tres", "req_cpus", "req_tres"),
        "estimate": time_field("timelimit_raw", "timelimit"),
        "user": Field("user", "uid"),
        **plain_fields("cluster", "partition", "state"),
        "tres": Field("alloc_tres", "req_tres"),
        # Older exports have these in its place.
        "gres": Field("alloc_gres", "req_gres"),
        "requested_memory": Field("req_mem"),
        "nodes": Field("nnodes", "alloc_nodes"),
        # Only --columns gives these.
        "memory_gb": Field("", units=GIGABYTES),
        "gpus": Field(""),
    },
    tuple(NEEDED),
    instead=[("job_id", "submit", "processors", "start", "end")],
    most_lines=None,
)
_FREE_TEXT = re.compile(r"job_?name|.*comment|constraints|extra|submit_?line|work_?dir|std_?(in|out|err)")
_TIME_OR_NONE = re.compile(r"\d.*[-:/].*|\d{9,}|unknown|none", re.I)


def mender(header: Header, wanted: Collection[str], source: str) -> Callable[[Row, int], Row]:
    """sacct quotes nothing, so a bar in a job's name makes a cell too many. The times show where it is."""
    names, width = header.names, len(header.names)
    free = [at for at, name in enumerate(names) if _FREE_TEXT.fullmatch(name)]
    times = [at for at, name in enumerate(names) if name in ("submit", "start", "end", "elapsed")]
    read = [at for at, name in enumerate(names) if name in wanted]

    def mend(row: Row, line: int) -> Row:
        readings = [[*row[:at], "", *row[at + 1 + len(row) - width :]] for at in free]
        readings += [] if any(row[width:]) else [row[:width]]
        sound = [cells for cells in readings if all(_TIME_OR_NONE.fullmatch(cells[at]) for at in times)]
        if len({tuple(cells[at] for at in read) for cells in sound or readings}) != 1:
            raise SchedlabError(
                f"{source}, line {line}: {len(row)} cells under a header of {width}, since one holds the "
                f"separator. Print fewer columns:\n{COMMAND}"
            )
        return (sound or readings)[0]

    return mend
