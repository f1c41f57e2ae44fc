"""Each measurement gets a process, so that none meets another's threads, memory or crash."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.store import Measurement, Record, Store

ROOT = Path(__file__).parents[1]


class Stage(NamedTuple):
    """Measurements of which so many may run at once."""

    name: str
    measurements: Sequence[Measurement]
    processes: int = 1

    def left(self, store: Store) -> "Stage":
        return self._replace(measurements=[each for each in self.measurements if not store.has(each)])

    @property
    def seconds(self) -> float:
        """Each measurement goes to the process that is free first."""
        busy = [0.0] * self.processes
        for each in self.measurements:
            busy[busy.index(min(busy))] += each.seconds
        return max(busy)


def run(stage: Stage, store: Store, folder: Path) -> list[str]:
    """They work in `folder`. Return the names of those that failed: one failure doesn't stop the others."""
    with ThreadPoolExecutor(stage.processes) as pool:
        # On Ctrl-C, `map` cancels those that wait. The children get the signal too.
        made = list(pool.map(lambda each: _make(each, store, folder), stage.measurements))
    return [each.name for each, is_made in zip(stage.measurements, made, strict=True) if not is_made]


def _make(measurement: Measurement, store: Store, folder: Path) -> bool:
    log, record = (folder.resolve() / "logs" / f"{measurement.name}.{suffix}" for suffix in ("txt", "json"))
    log.parent.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    began = time.perf_counter()
    with log.open("wb") as output:
        status = subprocess.run(
            [sys.executable, "-P", "-m", "benchmarks.worker", record],
            input=pickle.dumps(measurement),
            stdout=output,
            stderr=output,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": path},
        ).returncode
    if not status:
        store.put(measurement.name, msgspec.json.decode(record.read_bytes(), type=Record))
    outcome = f"failed: see {log}" if status else f"took {time.perf_counter() - began:.0f} s"
    print(f"{measurement.name} {outcome}", flush=True)
    return status == 0
