"""What an environment tells of itself through its observation space, which Stable-Baselines3 saves.

So a model that was trained elsewhere is judged with its own features, and never on jobs that it has seen.
"""

from collections.abc import Sequence
from typing import TypeVar

import msgspec
from gymnasium import Space

from schedlab import settings
from schedlab.envs.engine.fingerprint import fingerprint
from schedlab.envs.extension.features import StoredFeatures
from schedlab.envs.extension.world import shown_in
from schedlab.envs.observing.decision import Json
from schedlab.envs.padding import EnvOptions
from schedlab.envs.rules import Reward
from schedlab.envs.seen_jobs import SeenJobs, seen_in
from schedlab.envs.world import World
from schedlab.traces.splits import Split

# It holds JSON, so that a pickle of the space needs no class of schedlab's.
ATTRIBUTE = "schedlab_origin"
S = TypeVar("S")


class Workload(msgspec.Struct):
    description: str
    id: str
    details: str


class Origin(msgspec.Struct):
    world: str
    split: Split
    metric: str
    options: dict[str, Json]
    """Of its first workload."""
    workloads: list[Workload]
    features: StoredFeatures
    seen: list[SeenJobs]
    setting: str
    """All else that sets one environment apart from another, but for paths."""


def note_origin(space: Space[object], worlds: Sequence[World], options: EnvOptions, reward: Reward) -> None:
    first, split = worlds[0], options.split
    given = settings.as_dict(first.options)
    own = {
        name: value for name, value in given.items() if name != "extend" and not settings.is_path(name, value)
    }
    origin = Origin(
        first.name,
        split,
        first.objective.measure,
        settings.resolved(first.options),
        [Workload(each.description, each.workload_id, each.workload_details) for each in worlds],
        shown_in(first).stored(),
        [seen for each in worlds for seen in seen_in(each, split)],
        repr((own, options.load_spread, fingerprint(reward))),
    )
    setattr(space, ATTRIBUTE, msgspec.json.encode(origin, enc_hook=repr).decode())


def with_origin_of(source: Space[object], space: S) -> S:
    if hasattr(source, ATTRIBUTE):
        setattr(space, ATTRIBUTE, getattr(source, ATTRIBUTE))
    return space


def origin_in(space: Space[object] | None) -> Origin | None:
    text = getattr(space, ATTRIBUTE, None)
    return None if text is None else msgspec.json.decode(text, type=Origin)
