"""What other people's tables call the columns of a log of rigid jobs. Our own names go first."""

from collections.abc import Collection

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces import units
from schedlab.traces.batch import estimates
from schedlab.traces.io.table import Header

# PBS and Batsim mean the user's limit by these, and XDMoD means the time that the job took.
LIMIT_OR_RUNTIME = ("wall_time", "walltime")
# By field, the best first.
_NAMES = {
    "job_id": "job job_number",
    "submit": "submit submit_time submission_time submission submitted submitted_at submit_date subtime "
    "arrival arrival_time queued_timestamp",
    "runtime": "runtime run_time execution_time duration elapsed elapsed_time actual_runtime",
    "processors": "allocated_processors alloc_cpus ncpus cpus cores cpu_num num_cpus n_cpus cpu_count "
    "num_cores n_cores ncores nprocs num_procs num_processors requested_number_of_resources "
    "requested_number_of_processors requested_processors requested_cpus req_cpus",
    "estimate": "estimate time_limit timelimit requested_time requested_walltime requested_wall_time "
    "req_walltime requested_runtime req_time time_requested wallclock_limit wall_limit wclimit "
    f"estimated_runtime user_estimate {' '.join(LIMIT_OR_RUNTIME)}",
    "user": "username user_name userid uid owner",
    "start": "start start_time starting_time started start_date start_timestamp",
    "end": "end end_time finish_time finished ended end_date end_timestamp",
    "memory_gb": "memory mem req_mem requested_memory",
    "gpus": "gpus gpu gpu_num num_gpus n_gpus ngpus gpu_count num_gpu req_gpus requested_gpus alloc_gpus",
    "partition": "partition",
    "cluster": "cluster",
}


def spellings(*names: str, endings: Collection[str] = ()) -> list[str]:
    """Each name, also run together as in `SubmitTime`, and with each unit of `endings`."""
    stems = dict.fromkeys(stem for name in names for stem in (name, name.replace("_", "")))
    return [spelled for stem in stems for spelled in (stem, *(f"{stem}_{unit}" for unit in endings))]


NAMES = {
    field: spellings(*names.split(), endings=units.BY_FIELD.get(field, ())) for field, names in _NAMES.items()
}
# Two columns that may hold one of these can't be ranked.
_UNRANKED = ("submit", "runtime")


def column_of(field: str, header: Header, taken: Collection[str], source: str) -> str | None:
    found = [name for name in NAMES[field] if name in header.names and name not in taken]
    if len(found) > 1 and field in _UNRANKED:
        raise SchedlabError(
            f"{source}, line {header.line}: both '{found[0]}' and '{found[1]}' may be the column '{field}'. "
            f"Choose one, as in --columns {field}={found[0]}."
        )
    return next(iter(found), None)


def are_complete(names: Collection[str]) -> bool:
    given = {field for field, usual in NAMES.items() if field in names or not set(usual).isdisjoint(names)}
    return {"submit", "processors"} <= given and ("runtime" in given or {"start", "end"} <= given)


def settle_estimates(rows: dict[str, pd.Series], name: str | None) -> list[str]:
    """Take the estimates out of `rows` if the column `name` holds run times. Gives a note if none stay."""
    if name and name.startswith(LIMIT_OR_RUNTIME):
        given = rows["estimate"][(rows["runtime"] > 0) & (rows["estimate"] > 0)]
        # A record may be rounded, or count the job's prologue. Limits that are as close come in few values.
        slack_s = 60 if given.nunique() > estimates.FEWEST_VALUES else 1
        if ((given - rows["runtime"][given.index]).abs() <= slack_s).mean() >= estimates.MOST_EXACT:
            del rows["estimate"]
    if "estimate" in rows:
        return []
    return ["no column is known to hold the users' estimates. If one does, add --columns estimate=NAME."]
