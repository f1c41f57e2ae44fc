"""Pollux's and Sia's workloads."""

import numpy as np

from schedlab.traces.gpu.columns import copies_in
from schedlab.traces.gpu.pollux_speeds import model_name
from schedlab.traces.gpu.rows import Rows, filled, job_table
from schedlab.traces.io.table import find_header, read_columns
from schedlab.traces.slips import REPEATED

FORMAT = "pollux"
REQUIRED = ("time", "application", "num_replicas", "batch_size")
SPELLINGS = {name: name for name in ("name", *REQUIRED)}


def recognises(head: str) -> bool:
    header = find_header(head, SPELLINGS)
    return header is not None and len(set(REQUIRED[1:]) & set(header.names)) >= 2


def parse(text: str, source: str) -> Rows:
    """The work is left unknown, because it comes with the speeds."""
    header = find_header(text, SPELLINGS)
    assert header is not None
    header.require(REQUIRED, source)
    columns = read_columns(text, header, tuple(SPELLINGS), source)
    for name in ("time", "num_replicas", "batch_size"):
        columns[name].require_ungrouped(is_count=name != "time")
    batches = columns["batch_size"].numbers()
    if (faulty := ~(batches > 0) | (batches % 1 > 0)).any():
        raise columns["batch_size"].fault(faulty.idxmax(), "is not a whole number above 0")
    table = job_table(
        submit=columns["time"].instants(),
        model=list(map(model_name, filled(columns["application"]), batches.astype(int))),
        workers=columns["num_replicas"].numbers(),
        elastic=True,
        work=np.nan,
        **({"job_id": columns["name"].text()} if "name" in columns else {}),
    )
    return Rows(table, FORMAT, faults={REPEATED: copies_in(columns, "name", "time")})
