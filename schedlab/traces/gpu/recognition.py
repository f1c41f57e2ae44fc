"""Telling this world's files from those of the others."""

from types import ModuleType

from schedlab.errors import SchedlabError
from schedlab.traces.batch import plain_csv as batch_csv
from schedlab.traces.edge.recognition import is_rigid
from schedlab.traces.gpu import gavel, helios, pai, philly_log, plain_csv, pollux, speeds
from schedlab.traces.io.table import find_header, read_columns
from schedlab.traces.io.text import HEAD_CHARACTERS

READERS = (philly_log, helios, pollux, plain_csv, gavel, pai)
EXPECTED = (
    "the traces of Philly, Helios, Acme, Alibaba's PAI, Tiresias, Gavel, Pollux or Sia, "
    f"or CSV with the columns {', '.join(plain_csv.REQUIRED)}"
)


def reader_of(head: str) -> ModuleType | None:
    return next((reader for reader in READERS if reader.recognises(head)), None)


def recognises(head: str) -> bool:
    """Jobs or speeds that no other world takes. A log of jobs on processors may have a column of GPUs too."""
    if is_rigid(head) or (batch_csv.has_usual_names(head) and _asks_for_no_gpus(head)):
        return False
    return reader_of(head) is not None or speeds.recognises(head)


def _asks_for_no_gpus(head: str) -> bool:
    """Helios's logs hold long stretches of jobs without GPUs, but its virtual clusters tell them."""
    header = find_header(head, plain_csv.SPELLINGS)
    if header is None or "vc" in header.names or not (names := plain_csv.gpu_columns(header)):
        return False
    try:
        whole_lines = head[: head.rfind("\n")] if len(head) >= HEAD_CHARACTERS else head
        return not (read_columns(whole_lines, header, (names[0],), "")[names[0]].numbers() > 0).any()
    except SchedlabError:
        return False
