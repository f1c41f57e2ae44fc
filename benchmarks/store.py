"""Measurements, and the records of those that have been made."""

from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import msgspec

from benchmarks.plan import Options
from schedlab.envs.observing.decision import Json
from schedlab.files import write_atomically

MEASURED = Path(__file__).with_name("measured")
Figures = dict[str, Json]


@dataclass(frozen=True)
class Measurement:
    name: str
    """`PART/CASE`."""
    function: str
    """`MODULE:NAME` in this package. It takes the arguments, and returns the figures."""
    arguments: Options
    seconds: float
    """About how long it takes."""
    fingerprint: str = ""
    """Of the code that its figures depend on."""


class Record(msgspec.Struct):
    machine: str
    fingerprint: str
    arguments: Options
    figures: Figures
    """One that isn't finite is stored as None."""


Records = dict[str, Record]


class Store:
    """A JSON file for each part, with a line for each record, so that a diff shows which are new."""

    def __init__(self, folder: Path = MEASURED) -> None:
        self.folder, self._lock = folder, Lock()

    def records(self, part: str = "*") -> Records:
        files = (path.read_bytes() for path in sorted(self.folder.glob(f"{part}.json")))
        return {
            name: each for file in files for name, each in msgspec.json.decode(file, type=Records).items()
        }

    def has(self, wanted: Measurement) -> bool:
        """A record that was made with other settings or other code doesn't count."""
        found = self.records(_part(wanted.name)).get(wanted.name)
        return found is not None and (found.arguments, found.fingerprint) == (
            wanted.arguments,
            wanted.fingerprint,
        )

    def put(self, name: str, record: Record) -> None:
        with self._lock:
            records = sorted((self.records(_part(name)) | {name: record}).items())
            lines = (msgspec.json.encode({name: record})[1:-1] for name, record in records)
            write_atomically(self.folder / f"{_part(name)}.json", b"{\n" + b",\n".join(lines) + b"\n}\n")


def _part(name: str) -> str:
    return name.partition("/")[0]
