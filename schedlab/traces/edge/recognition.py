"""Telling this world's files from those of the others."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from schedlab.errors import SchedlabError
from schedlab.traces.batch import plain_csv as batch_csv
from schedlab.traces.batch import swf
from schedlab.traces.edge import kais, plain_csv, sites
from schedlab.traces.io.text import read_head

EXPECTED = f"KaiS's request files, or CSV with the columns {', '.join(plain_csv.REQUIRED)}"
_KAIS_HINT = "\nKaiS's requests are for the edge world, and `schedlab trace` needs --world edge for them."


def recognises(head: str) -> bool:
    """Not KaiS's files, which nothing tells from Alibaba's table of stages."""
    return plain_csv.recognises(head) and not is_rigid(head)


def is_rigid(head: str) -> bool:
    """A log of jobs on processors may have services, deadlines or places too."""
    return batch_csv.is_complete(head) or swf.is_complete(head)


def refuse_sites(path: Path, head: str) -> None:
    if sites.recognises(head) and not is_rigid(head):
        raise SchedlabError(f"{path} is a list of sites, not a trace. The edge world takes it as --cluster.")


def refuse_edge_files(path: Path, head: str) -> None:
    """For the readers of other worlds."""
    if recognises(head):
        raise SchedlabError(f"{path} is a log of requests with deadlines. Its format is for the edge world.")
    refuse_sites(path, head)


def dag_or_edge(head: str) -> str:
    """Who takes a file that the dag world recognises."""
    return "the dag world" + (" or, as KaiS's requests, the edge world" if kais.recognises(head) else "")


def hint_for_folder(files: Iterable[Path]) -> str:
    return _KAIS_HINT if any(kais.recognises(read_head(file)) for file in files) else ""


@contextmanager
def hinting_at_kais(head: str) -> Iterator[None]:
    """Around the dag world's reading, which stops at the tenth column of KaiS's second file."""
    try:
        yield
    except SchedlabError as error:
        if kais.is_wider_than_alibabas(head):
            raise SchedlabError(f"{error}{_KAIS_HINT}") from None
        raise
