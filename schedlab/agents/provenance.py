"""A new run's metadata, with where its weights come from: the code, and the jobs."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from schedlab import plugins, settings
from schedlab.agents.catalogue import installed_policies, playable
from schedlab.agents.checkpoint_file import Checkpoint, checksum, load
from schedlab.agents.metadata import BEGINNINGS, Code, Metadata, Trace, Use, inputs_of
from schedlab.agents.overlap import jobs_seen_by
from schedlab.agents.run_folder import checkpoints
from schedlab.cache import SOURCE_DIGEST
from schedlab.envs.extension.world import shown_in
from schedlab.envs.observing.decision import Json
from schedlab.envs.registry import WORLDS
from schedlab.envs.seen_jobs import seen_in
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

# These are loaded once for all of a command's seeds, and their files may be edited meanwhile.
LOADED_ONCE = ("world", "agent", "reward", "extend")


def new_metadata(
    world: World,
    config: dict[str, Json],
    encoder: str | None = None,
    architecture: str | None = None,
    traces: Mapping[str, World] | None = None,
) -> Metadata:
    """`traces` are all that it trains on, by name, and `world` is the first."""
    worlds = traces or {"": world}
    own = [seen for each in worlds.values() for seen in seen_in(each)]
    teachers = {option: list(_teachers(world, config.get(option, "none"))) for option in BEGINNINGS}
    inherited = [
        seen
        for each in teachers.values()
        for teacher in each
        for seen in jobs_seen_by(teacher.metadata) or ()
    ]
    metadata = Metadata(
        version=version("schedlab"),
        build=SOURCE_DIGEST[:16],  # Installs from different commits share a version.
        world=world.name,
        workload=world.description,
        workload_id=world.workload_id,
        workload_details=world.workload_details,
        metric=world.objective.measure,
        inputs=inputs_of(world, encoder, architecture),
        own_features=shown_in(world).stored(),
        kinds={kind.name: Use(kind.role, kind.has_graph) for kind in world.rules.kinds},
        config=config,
        code=_code(world, config | {"world": world.key, "encoder": encoder}, teachers),
        encoder=encoder,
        architecture=architecture,
        facts=world.facts,
        seen=list(dict.fromkeys([*own, *inherited])),
    )
    return metadata if len(worlds) == 1 else _of_several(metadata, worlds)


def _of_several(metadata: Metadata, worlds: Mapping[str, World]) -> Metadata:
    traces = {name: Trace(world.workload_id, world.workload_details) for name, world in worlds.items()}
    digest = hashlib.sha256(msgspec.json.encode(traces, order="sorted")).hexdigest()[:16]
    workload = f"{len(worlds)} traces ({', '.join(worlds)})"
    return replace(metadata, workload=workload, workload_id=digest, workload_details="", traces=traces)


def _code(world: World, options: dict[str, object], teachers: dict[str, list[Checkpoint]]) -> dict[str, Code]:
    installed = {
        "world": {} if world.key in WORLDS else plugins.installed("worlds"),
        "agent": plugins.installed("learners"),
        **dict.fromkeys(BEGINNINGS, installed_policies(world.key)),
    }
    code = {}
    for option, value in options.items():
        if not isinstance(value, str) or settings.is_path(option, value):
            continue
        found = [("weights", checksum("", each.weights)[:16]) for each in teachers.get(option, ())]
        for part in _parts(value):
            if plugins.is_file_reference(part):
                digest = plugins.digest_as_loaded if option in LOADED_ONCE else plugins.digest
                found.append((plugins.short_name(part), digest(part)))
            elif entry := installed.get(option, {}).get(part.lower()):
                found.append((entry.name, plugins.installed_digest(entry)))
        if found:
            names, digests = zip(*found, strict=True)
            code[option] = Code("+".join(names), "+".join(digests))
    return code


def _parts(value: str) -> list[str]:
    """A team's players, or the value itself: a plus may also be part of a folder's name."""
    is_one = Path(value).exists() or plugins.is_file_reference(value)
    return [value] if is_one else [part.strip() for part in value.split("+")]


def _teachers(world: World, imitate: str) -> Iterator[Checkpoint]:
    for part in _parts(imitate):
        if part not in ("", "none", "best-baseline") and part.lower() not in playable(world):
            # A new run reports a teacher that can't be read, and a resumed one no longer needs it.
            with suppress(SchedlabError):
                yield from map(load, checkpoints(part))
