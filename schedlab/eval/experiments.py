"""Which runs are seeds of one experiment, and so make one row."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from schedlab import plugins, settings
from schedlab.agents.lookup import Found
from schedlab.agents.metadata import Metadata

# Runs that differ only in these are seeds of one experiment. A file goes by its content, not its path.
INCIDENTAL = ("seed", "threads", "device")


def experiments(found: Sequence[Found]) -> list[list[Found]]:
    """A policy that is named twice counts once. A second run of one seed gets a row of its own."""
    groups: dict[Hashable, dict[Hashable, Found]] = defaultdict(dict)
    distinct: dict[Hashable, Found] = {}
    for one in found:
        distinct.setdefault((_experiment(one), _files(one)), one)
    for one in distinct.values():
        seeds, repeat = tuple(metadata.config.get("seed") for metadata in one.metadata_of_runs), 0
        while seeds in groups[_experiment(one), repeat]:
            repeat += 1
        groups[_experiment(one), repeat][seeds] = one
    return [list(group.values()) for group in groups.values()]


def hidden_differences(first: Metadata, second: Metadata) -> list[str]:
    """What sets apart two runs that were given the same options."""
    if _options(first) != _options(second):
        return []
    ours, theirs = _origins(first), _origins(second)
    if first.format != second.format:
        return ["schedlab's version"]
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def _experiment(found: Found) -> Hashable:
    if found.players:
        return found.predictor, *(_experiment(player) for player in found.players)
    if found.metadata is None:
        policy = found.policy
        return id(getattr(policy, "score", policy)), policy.oracle, repr(getattr(policy, "grid", None))
    # The best and the last checkpoint of one run aren't two seeds.
    checkpoint = "" if Path(found.name).is_dir() else Path(found.name).name
    return _options(found.metadata), tuple(sorted(_origins(found.metadata).items())), checkpoint


def _files(found: Found) -> tuple[Path, ...]:
    return tuple(Path(run.name).resolve() for run in found.runs)


def _options(metadata: Metadata) -> str:
    return repr(sorted(_without_paths(metadata)))


def _without_paths(metadata: Metadata) -> Iterator[tuple[str, object]]:
    for name, value in metadata.config.items():
        if name in metadata.code:
            parts = str(value).split("+")
            yield name, [part for part in parts if os.sep not in part and not plugins.is_reference(part)]
        elif name not in INCIDENTAL and not settings.is_path(name, value):
            yield name, value


def _origins(metadata: Metadata) -> dict[str, object]:
    own = {
        "the world's code" if option == "world" else f"the content of {settings.flag(option)}": code.digest
        for option, code in metadata.code.items()
    }
    return own | {
        "the jobs or the cluster": (metadata.workload_id, metadata.workload_details),
        "schedlab's version": (metadata.version, metadata.build),
    }
