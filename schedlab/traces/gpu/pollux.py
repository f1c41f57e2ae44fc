"""Pollux's and Sia's workloads."""

import numpy as np

from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.pollux_speeds import model_name
from schedlab.traces.gpu.rows import job_table
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Table

FORMAT, ABOUT = "pollux", "the workloads of Pollux and Sia"
REQUIRED = ("time", "application", "num_replicas", "batch_size")
LAYOUT = Layout(plain_fields("name", *REQUIRED), REQUIRED)


def sniff(head: str) -> bool:
    return len(LAYOUT.found(head) & set(REQUIRED[1:])) >= 2


def parse(source: Source) -> Rows:
    """The work is left unknown, because it comes with the speeds."""
    table = Table(source, LAYOUT)
    columns = table.read()
    columns["time"].require_ungrouped()
    batches = columns["batch_size"].counts()
    columns["batch_size"].refuse(~(batches > 0) | (batches % 1 > 0), "is not a whole number above 0")
    jobs = job_table(
        submit=columns["time"].instants(),
        model=list(map(model_name, columns["application"].filled(), batches.astype(int))),
        workers=columns["num_replicas"].counts(),
        elastic=True,
        work=np.nan,
        **({"job_id": columns["name"].text()} if "name" in columns else {}),
    )
    return Rows(jobs, FORMAT, table.dropped, {REPEATED: table.repeated(columns, jobs.submit, "name")})
