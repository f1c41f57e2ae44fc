"""Carrying a checkpoint over to a world with more features or fewer: another rule set, or an extension."""

from collections.abc import Sequence

import torch
from msgspec.structs import replace
from torch import Tensor

from schedlab import settings
from schedlab.agents.checkpoint_file import Checkpoint
from schedlab.agents.metadata import Input, inputs_of
from schedlab.envs.built_in import BuiltInWorld
from schedlab.envs.registry import RULE_SETS, rule_set_of
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

PARTS = ("candidate", "context")
# The input that follows the candidate's, in a network that corrects a rule.
LAG = ("", "", 0.0)


def carried_over(checkpoint: Checkpoint, world: World) -> Checkpoint:
    metadata = checkpoint.metadata
    if not (isinstance(world, BuiltInWorld) and world.shares_agents and metadata.world == world.key):
        return checkpoint
    stored = world.options.with_old_defaults(metadata.config)
    home, here = (rule_set_of(world.key, each) for each in (stored, settings.as_dict(world.options)))
    if home == here:
        return checkpoint
    option = RULE_SETS[home].option
    mend = f"Give {settings.flag(option)} {stored.get(option)}, or train it again."
    return with_features_of(checkpoint, world, mend)


def with_features_of(checkpoint: Checkpoint, world: World, mend: str) -> Checkpoint:
    """A feature that is new to it gets no weight, and one that the world lacks stays at its mean."""
    metadata = checkpoint.metadata
    if metadata.architecture or metadata.encoder or metadata.config.get("network"):
        raise SchedlabError(f"{checkpoint.path} has a network for other features. {mend}")
    for kind in world.rules.kinds:
        read = metadata.start[kind.name].reads("candidate") if kind.name in metadata.start else ()
        for name in sorted(set(read) - set(kind.candidate._fields)):
            raise SchedlabError(f"{checkpoint.path} corrects a rule that reads {name}, unknown here. {mend}")
    inputs, weights = inputs_of(world, None, None, metadata.start), dict(checkpoint.weights)
    with checkpoint.checking():
        for name, parts in inputs.items():
            then, now = (
                {part: _scaled(each[part]) for part in PARTS} for each in (metadata.inputs[name], parts)
            )
            lag = [LAG] * (name in metadata.start)
            orders = {
                "candidate": [each["candidate"] + lag for each in (then, now)],
                "context": [each["context"] for each in (then, now)],
            }
            both = [[(part, each) for part in PARTS for each in orders[part][side]] for side in range(2)]
            for tensor, (old, new) in (orders | {"centre": both, "spread": both}).items():
                key = f"networks.{name}.{tensor}"
                weights[key] = _rearranged(weights[key], old, new, unused=float(tensor == "spread"))
    return checkpoint._replace(metadata=replace(metadata, inputs=inputs), weights=weights)


def _scaled(inputs: list[Input]) -> list[tuple[str, str, float]]:
    return [(each.name, each.unit, each.scale) for each in inputs if each.scale is not None]


def _rearranged(rows: Tensor, then: Sequence[object], now: Sequence[object], unused: float) -> Tensor:
    by_input = dict(zip(then, rows, strict=True))
    return torch.stack([by_input.get(each, torch.full_like(rows[0], unused)) for each in now])
