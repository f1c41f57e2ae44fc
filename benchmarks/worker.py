"""The process of one measurement. It reads that from standard input, and writes its record to a file."""

import os
import pickle
import platform
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from benchmarks.store import Measurement, Record
from schedlab.envs.engine.threads import all_cores


def machine() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", listing.read_text(), re.M) if listing.exists() else None
    name = named[1] if named else platform.processor() or platform.machine()
    return f"{all_cores()} core{'s' * (all_cores() > 1)} of {' '.join(name.split())}"


def make(measurement: Measurement) -> Record:
    figures = resolve_name(f"benchmarks.{measurement.function}")(**measurement.arguments)
    return Record(machine(), measurement.fingerprint, measurement.arguments, figures)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(msgspec.json.encode(make(pickle.load(sys.stdin.buffer))))
    sys.stdout.flush()
    os._exit(0)  # A burst that was given up still plays, and a kernel can't be interrupted.
