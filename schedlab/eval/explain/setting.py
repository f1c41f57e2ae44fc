"""Where a policy is explained: in the world that it was trained in, unless the user names another."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from schedlab import plugins, settings
from schedlab.agents import pretrained
from schedlab.agents.run_folder import checkpoints
from schedlab.envs.registry import WORLDS, world_options
from schedlab.envs.suite_entries import HELD_OUT
from schedlab.errors import SchedlabError
from schedlab.eval.explain.options import ExplainOptions
from schedlab.files import PathLike
from schedlab.progress import log
from schedlab.settings import SUITE, Values

if TYPE_CHECKING:
    from schedlab.agents.metadata import Metadata

# Given another of these, a run's other options would be those of the wrong cluster.
WORKLOAD = ("trace", "scenario")


def setting_of(
    policy: object, world: str | None, config: PathLike | None, options: Mapping[str, object]
) -> tuple[str, Values]:
    """The world's key, and the options of the world and of the command."""
    run = _run_in(policy)
    metadata = None if run is None else _metadata(run)
    key = world or settings.world_in(config) or _world_of(policy, metadata)
    given = settings.merged(config, options, key, world_options(key), ExplainOptions)
    # A pretrained policy is for its world's default workload, and its logs lie on another machine.
    if not run or not metadata or pretrained.is_named(run) or metadata.world != plugins.world_name(key):
        return key, given
    kind = world_options(key)
    stored = _stored(metadata, kind, given)
    settings.refuse_code(
        run, {name: each for name, each in settings.code_in(stored).items() if name not in given}
    )
    for name, file in stored.items():
        if name not in given and settings.is_path(name, file) and not Path(file).exists():
            raise SchedlabError(f"{run} was trained on {file!r}, which is gone. Give {settings.flag(name)}.")
    return key, stored | given


def _run_in(policy: object) -> str | None:
    """The first part that names a checkpoint, as `runs/a` does in `runs/a+hpa`."""
    parts: Sequence[object] = list(policy) if isinstance(policy, tuple) else [policy]
    if isinstance(policy, str) and not Path(policy).exists():
        parts = policy.split("+")
    for text in (str(part).strip() for part in parts if isinstance(part, str | os.PathLike)):
        is_missing = len(Path(text).parts) > 1 and not Path(text).exists() and not plugins.is_reference(text)
        is_run = is_missing or Path(text).suffix == ".safetensors" or settings.has_checkpoints(Path(text))
        if text and (pretrained.is_named(text) or is_run):
            return text
    return None


def _metadata(run: str) -> "Metadata":
    from schedlab.agents.checkpoint_file import load  # torch is slow to import, and heuristics don't need it.

    return load(checkpoints(run)[0]).metadata


def _world_of(policy: object, metadata: "Metadata | None") -> str:
    if metadata is None:
        name = policy if isinstance(policy, str | os.PathLike) else getattr(policy, "__name__", "the policy")
        raise SchedlabError(f"{name} doesn't record its world. Name one, as in --world batch.")
    if metadata.world not in WORLDS and metadata.world not in plugins.installed("worlds"):
        raise SchedlabError(
            f"{policy} was trained in a world of your own. Name it with --world FILE.py:NAME."
        )
    return metadata.world


def _stored(metadata: "Metadata", kind: type[settings.Settings], given: Values) -> Values:
    """Of its first trace, or of the one that is given. Nothing, if it wasn't trained on that."""
    config: Values = kind.with_old_defaults(dict(metadata.config))
    tables = config[SUITE] if settings.is_suite(SUITE, config.get(SUITE)) else {"": {}}
    wanted = settings.as_stored(kind, {name: given.get(name) for name in WORKLOAD})
    for name, own in tables.items():
        stored = config | own if isinstance(own, dict) else config
        if all(stored.get(option) == wanted[option] for option in wanted) and (
            wanted or not stored.get(HELD_OUT)
        ):
            if name and not wanted:
                log.info(f"Note: of its {len(tables)} traces, this is about {name!r}. --trace names another.")
            return {
                option: stored[option] for option in kind.__struct_fields__ if stored.get(option) is not None
            }
    return {}
