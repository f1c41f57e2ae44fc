"""Batsim's workloads: JSON with `nb_res`, `jobs` and `profiles`.

A job's `walltime` is its estimate. Its run time is that of its profile, which must be a delay or a sequence
of delays. Other profiles take a time that depends on the platform, so for those read the `out_jobs.csv` that
Batsim writes, which is a table with usual names.
"""

import re
from collections.abc import Mapping
from typing import Annotated

import msgspec
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.batch.entries import Entries, Reading
from schedlab.traces.io.cells import MAX_NUMBER
from schedlab.traces.io.decoding import decode, is_object
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import Source, read_text

ABOUT = "a Batsim workload"
# As Batsim 4 and 5 call them.
DELAYS, SEQUENCES = ("delay", "DelayProfile"), ("composed", "SequentialCompositionProfile")
MOST_NESTING = 100

Number = Annotated[float, msgspec.Meta(ge=-MAX_NUMBER, le=MAX_NUMBER)]


class Job(msgspec.Struct):
    id: str | int
    subtime: Number
    res: Number
    profile: str | int
    walltime: Number | None = None
    user: str | int = ""


class Profile(msgspec.Struct):
    type: str
    delay: Number | None = None
    seq: list[str] = []
    repeat: Number | None = None
    nb: Number = 1  # What early releases called `repeat`.


class Workload(msgspec.Struct):
    jobs: list[Job]
    profiles: dict[str, Profile]
    nb_res: int | None = None


def sniff(head: str) -> bool:
    return is_object(head) and re.search(r'"(nb_res|subtime|profiles)"\s*:', head) is not None


def parse(given: Source, _: Reading) -> Entries:
    source = given.name
    workload = decode(read_text(given.path), Workload, source, ABOUT)
    if not workload.jobs:
        raise SchedlabError(f"{source} is a Batsim workload without jobs.")
    known: dict[str, float] = {}
    table = pd.DataFrame(
        {
            "job_id": str(job.id),
            "submit": job.subtime,
            "runtime": _seconds(str(job.profile), workload.profiles, known, source),
            "processors": job.res,
            "estimate": job.walltime or 0.0,
            "user": str(job.user),
        }
        for job in workload.jobs
    ).astype({"user": "category"})
    return Entries(dict(table.items()), "batsim", workload.nb_res, faults={REPEATED: table.duplicated()})


def _seconds(
    name: str, profiles: Mapping[str, Profile], known: dict[str, float], source: str, depth: int = 0
) -> float:
    if name in known:
        return known[name]
    place = f"{source}: the profile {name[:40]!r}"
    if name not in profiles:
        raise SchedlabError(f"{place} is used but not defined. Add it under 'profiles'.")
    profile = profiles[name]
    if profile.type in DELAYS and profile.delay is not None:
        known[name] = profile.delay
    elif profile.type in SEQUENCES and depth < MOST_NESTING:
        parts = (_seconds(part, profiles, known, source, depth + 1) for part in profile.seq)
        known[name] = sum(parts) * (profile.nb if profile.repeat is None else profile.repeat)
    elif profile.type in SEQUENCES:
        raise SchedlabError(f"{place} holds itself, or is nested more than {MOST_NESTING} deep.")
    else:
        raise SchedlabError(
            f"{place} is of type {profile.type[:40]!r} and states no delay, so only Batsim can tell how long "
            "it takes. Run the workload there, and read the out_jobs.csv that it writes."
        )
    if known[name] > MAX_NUMBER:
        raise SchedlabError(f"{place} takes longer than the limit of {MAX_NUMBER:.0e} s.")
    return known[name]
