"""The columns that Slurm's `sacct` prints, and telling its output from other tables."""

import re
from collections.abc import Callable, Collection, Mapping

from schedlab.errors import SchedlabError
from schedlab.traces.io.table import Header, find_header, plain_name
from schedlab.traces.splitting import Row

COMMAND = (
    "TZ=UTC sacct -aXPD -S 2024-01-01 -o JobID,Cluster,User,Account,QOS,Partition,Submit,Eligible,Start,End,"
    "Elapsed,Timelimit,NNodes,AllocTRES,NodeList,State"
)
# By field: the columns that may give it, the best first.
SOURCES = {
    "job_id": ("JobID", "JobIDRaw"),
    "submit": ("Submit",),
    "runtime": ("ElapsedRaw", "Elapsed"),
    "processors": ("NCPUS", "AllocCPUS", "AllocTRES", "ReqCPUS", "ReqTRES"),
    "estimate": ("TimelimitRaw", "Timelimit"),
    "user": ("User", "UID"),
    "cluster": ("Cluster",),
    "partition": ("Partition",),
    "start": ("Start",),
    "end": ("End",),
    "state": ("State",),
    "tres": ("AllocTRES", "ReqTRES"),
    # Older exports have these in its place.
    "gres": ("AllocGRES", "ReqGRES"),
    "requested_memory": ("ReqMem",),
    "nodes": ("NNodes", "AllocNodes"),
}
SPELLINGS = {
    spelled: name.lower()
    for names in SOURCES.values()
    for name in names
    for spelled in (name.lower(), plain_name(re.sub("(?<=[a-z])(?=[A-Z])|(?<=ID)", " ", name)))
}
_TELLTALES = {name.lower() for name in (*SOURCES["runtime"], *SOURCES["processors"], "ExitCode")}
_FREE_TEXT = re.compile(r"job_?name|.*comment|constraints|extra|submit_?line|work_?dir|std_?(in|out|err)")
_TIME_OR_NONE = re.compile(r"\d.*[-:/].*|\d{9,}|unknown|none", re.I)
_UNREAD_LAYOUTS = (
    re.compile(r"^ *JobID(Raw)? .*\n-+( -+)+ *$", re.I | re.M),  # Without -P, which cuts long cells short.
    re.compile(r"\A\d(?=.*\|\d{4}-\d\d-\d\dT)(?=.*\|(COMPLETED|CANCELLED|FAILED|TIMEOUT))"),  # -n
    re.compile(r'\A\s*\{.*"(data_parser|accounting_storage)"', re.S),  # --json
)


def recognises(head: str) -> bool:
    """Also where it was printed in a way that we don't read, so that the message can say so."""
    if (header := find_header(head, SPELLINGS)) is None:
        return any(layout.search(head) for layout in _UNREAD_LAYOUTS)
    names = set(header.names)
    # Slurm has no column of that name, and our own CSV needs it.
    return bool(names & {"jobid", "jobidraw"} and names & _TELLTALES and not names & {"runtime", "run_time"})


def is_complete(head: str) -> bool:
    header = find_header(head, SPELLINGS)
    return header is not None and recognises(head) and not lacking(sources_in(header))


def sources_in(header: Header) -> dict[str, str]:
    """By field, the column that gives it."""
    found = {
        field: [name.lower() for name in names if name.lower() in header.names]
        for field, names in SOURCES.items()
    }
    return {field: names[0] for field, names in found.items() if names}


def lacking(sources: Mapping[str, str]) -> str | None:
    """A column that is needed and absent."""
    needed = {"job_id": "JobID", "submit": "Submit", "processors": "NCPUS"}
    if not {"start", "end"} <= sources.keys():
        needed["runtime"] = "Elapsed"
    return next((name for field, name in needed.items() if field not in sources), None)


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
