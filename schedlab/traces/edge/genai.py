"""Alibaba's log of requests to image-generation models. A model is a service, which a node has to load.

Give `lora_request_trace.csv`. A request that is unfinished or names no model is dropped, and one that failed
stays, as it took its time. The log has no deadlines, sizes or places. We choose 30 s plus twice the work, 1
MB a picture and 1,000 MB a model, and the world deals the groups of users out to its access points.
"""

import numpy as np
import pandas as pd

from schedlab.traces.cleaning import Rows
from schedlab.traces.edge.model import USER_GROUP
from schedlab.traces.edge.rows import bounded
from schedlab.traces.io.layout import Field, Layout, plain_fields
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Table

ABOUT = "Alibaba's GenAI requests"
SUBMIT, WORK, MODEL = REQUIRED = ("gmt_create", "exec_time_seconds", "checkpoint_model_version_id")
KIND, STATUS, IMAGES = "predict_type", "predict_status", "num_images_per_prompt"
LAYOUT = Layout({**plain_fields(*REQUIRED, KIND, STATUS, IMAGES), "group_id": Field("group_id")}, REQUIRED)
UNFINISHED, WITH_UPLOAD = ("PENDING", "PROCESSING"), ("IMG_2_IMG", "INPAINTING")
# The log has none of these.
PATIENCE_S, STRETCH, PICTURE_MB, MODEL_MB = 30, 2, 1.0, 1000.0
_CHOSEN = (
    f"no deadlines or sizes, so {PATIENCE_S} s plus {STRETCH} times the work, "
    f"{PICTURE_MB:g} MB a picture and {MODEL_MB:,g} MB a model"
)


def sniff(head: str) -> bool:
    """With one column absent it is still this table, so that the message can name that column."""
    return len(LAYOUT.missing(LAYOUT.found(head))) <= 1


def parse(source: Source) -> Rows:
    """A request that failed has still taken its time."""
    table = Table(source, LAYOUT)
    columns = table.read()
    submit, model = columns[SUBMIT].instants(), columns[MODEL].text()
    work = bounded(columns[WORK], columns[WORK].durations(), "s")

    def is_among(name: str, values: tuple[str, ...]) -> np.ndarray:
        found = columns[name].text().str.upper().isin(values) if name in columns else False
        return np.broadcast_to(found, len(work))

    made = bounded(columns[IMAGES], columns[IMAGES].counts(), "pictures") if IMAGES in columns else np.nan
    rows = pd.DataFrame(
        {
            "job_id": np.arange(1, len(work) + 1).astype(str),
            "submit": submit,
            "service": model,
            "work": work,
            "deadline": PATIENCE_S + STRETCH * work,
            "size_mb": PICTURE_MB * (np.fmax(made, 1) + is_among(KIND, WITH_UPLOAD)),
            "memory_mb": MODEL_MB,
            "image_mb": MODEL_MB,
        }
    )
    if "group_id" in columns:
        rows[USER_GROUP] = columns["group_id"].text()
    faults = {
        REPEATED: table.repeated(columns, submit),
        "unfinished": is_among(STATUS, UNFINISHED),
        "no model": ~columns[MODEL].known(),
    }
    return Rows(rows, "alibaba-genai", table.dropped, faults, {_CHOSEN: np.ones(len(rows), bool)})
