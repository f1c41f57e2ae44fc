"""The layout of Alibaba's `batch_task` table, in which formats of several families are published."""

from collections.abc import Collection

from schedlab.traces.io.header import Header, find_header, find_rows

COLUMNS = ["task_name", "instance_num", "job_name", "task_type", "status", "start_time", "end_time"]
COLUMNS += ["plan_cpu", "plan_mem"]
STATUSES = ("terminated", "running", "waiting", "ready", "failed", "cancelled", "interrupted")
DAY = 86400


def header(head: str, required: Collection[str], *, under_any_header: bool = False) -> Header | None:
    found = find_header(head, {name: name for name in COLUMNS})
    # With one column absent it is still this table, so that the message can name that column.
    if found and len(set(required) - set(found.names)) <= 1 and "plan_gpu" not in found.names:
        return found
    status = COLUMNS.index("status")
    return find_rows(
        head, [COLUMNS], lambda _, row: row[status].lower() in STATUSES, under_any_header=under_any_header
    )
