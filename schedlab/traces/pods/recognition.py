"""Telling this world's files from those of the others."""

from pathlib import Path

from schedlab.errors import SchedlabError
from schedlab.traces.batch import plain_csv as batch_csv
from schedlab.traces.batch import swf
from schedlab.traces.io.text import read_head
from schedlab.traces.pods import headers, kubectl


def expected(kind: str) -> str:
    columns = ", ".join(headers.FORMATS[kind].required)
    return f"what `kubectl get {kind} -o json` prints, or CSV with the columns {columns}"


def is_table(head: str) -> bool:
    """A log of jobs on processors may have some of the columns too."""
    return headers.recognises(head) and not (batch_csv.is_complete(head) or swf.is_complete(head))


def recognises(path: Path) -> bool:
    if path.is_dir():
        return False
    head = read_head(path)
    return kubectl.recognises(head) or kubectl.is_other_output(head) or is_table(head)


def refuse_pods_files(path: Path) -> None:
    """For the readers of other worlds."""
    if recognises(path):
        raise SchedlabError(f"{path} is a list of pods or of nodes. Its format is for the pods world.")
