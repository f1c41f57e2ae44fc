"""Profiles of Spark's TPC-H queries, as Decima recorded them, gathered in one JSON file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag.graph import Collector, Draft, assemble, shown
from schedlab.traces.dag.model import HIGHEST_LEVEL, MAX_DURATION, MAX_LEVELS, Dag, DagLog, Waves
from schedlab.traces.io.decoding import decode, is_object
from schedlab.traces.io.source import Source, read_text

FORMAT = "tpch-spark-profiles"
VERSION = 1
WHAT = "Decima's profiles"
ABOUT = "TPC-H profiles in JSON"

Level = Annotated[int, msgspec.Meta(ge=1, le=HIGHEST_LEVEL)]
Duration = Annotated[int, msgspec.Meta(ge=1, le=MAX_DURATION)]
Samples = Annotated[dict[Level, list[Duration]], msgspec.Meta(max_length=MAX_LEVELS)]


class Profile(msgspec.Struct):
    """As recorded: `first_wave` still holds the fresh samples."""

    first_wave: Samples
    rest_wave: Samples
    fresh_durations: Samples
    num_tasks: int | None = None

    @property
    def tasks(self) -> int:
        """Levels may disagree, and decima-sim goes by the first."""
        if self.num_tasks is not None:
            return self.num_tasks
        level = next(iter(self.first_wave), 0)
        return len(self.first_wave.get(level, ())) + len(self.rest_wave.get(level, ()))


class _Query(msgspec.Struct):
    query: int
    size: str
    edges: list[tuple[int, int]]
    stages: list[Profile]


class _File(msgspec.Struct):
    jobs: list[_Query]
    time_unit: Literal["ms"] = "ms"


class _Version(msgspec.Struct):
    format: str


def sniff(head: str) -> bool:
    return is_object(head) and ('"first_wave"' in head or FORMAT in head)


def parse(given: Source) -> DagLog:
    text, source = read_text(given.path), given.name
    if (format := decode(text, _Version, source, WHAT).format) != f"{FORMAT}/{VERSION}":
        raise SchedlabError(f"{source} has format {shown(format)}, newer than {VERSION}. Upgrade schedlab.")
    jobs = Collector(source)
    for each in decode(text, _File, source, WHAT).jobs:
        jobs.add(make_job(each.query, each.size, each.stages, each.edges, source))
    return jobs.log("tpch")


def make_job(
    query: int, size: str, profiles: Sequence[Profile], edges: Iterable[Sequence[int]], source: str
) -> Dag:
    name = f"q{query}-{size}"
    parents: list[list[str]] = [[] for _ in profiles]
    for parent, child in edges:
        if not 0 <= child < len(profiles):
            raise SchedlabError(
                f"{source}, job {shown(name)}: an edge leads from stage {parent} to stage {child}, "
                "which is missing. Add that stage, or remove the edge."
            )
        parents[child].append(str(parent))
    drafts = []
    for index, profile in enumerate(profiles):
        levels = _prepared(profile)
        if not 1 <= len(levels) <= MAX_LEVELS:
            raise SchedlabError(
                f"{source}, job {shown(name)}: stage {index} has durations at {len(levels)} levels. "
                f"Give 1 to {MAX_LEVELS}."
            )
        drafts.append(Draft(str(index), profile.tasks, parents[index], profile=levels))
    return assemble(name, drafts, source)


def _prepared(profile: Profile) -> dict[int, Waves]:
    """As decima-sim does: fresh samples leave the first wave, which borrows from below if none is left."""
    levels = {}
    first: list[int] = []
    for level in sorted({*profile.first_wave, *profile.rest_wave, *profile.fresh_durations}):
        fresh = profile.fresh_durations.get(level, [])
        first = _without(profile.first_wave.get(level, []), fresh) or first
        waves = fresh, first, profile.rest_wave.get(level, [])
        if any(waves):
            levels[level] = Waves(*(np.array(wave, np.int64) for wave in waves))
    return levels


def _without(samples: list[int], others: list[int]) -> list[int]:
    if not others:
        return samples
    unmatched = Counter(others)
    kept = []
    for sample in samples:
        if unmatched[sample]:
            unmatched[sample] -= 1
        else:
            kept.append(sample)
    return kept
