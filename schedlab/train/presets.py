"""Each world's default agent and hyperparameters."""

from collections.abc import Mapping
from typing import Any

from schedlab.envs.presets import read_preset
from schedlab.envs.registry import WORLDS, world_class
from schedlab.errors import SchedlabError


def learner_preset(world: str, learner: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A `[[when]]` table overrides the learner's, where the world has the `options` that it names."""
    whole = preset(world)
    for name, value in whole.items():
        if not isinstance(value, {"agent": str, "when": list}.get(name, Mapping)):
            raise SchedlabError(
                f"the preset of {world} can't give {name} as {value!r}. "
                'It looks like {"agent": "ppo", "ppo": {"gamma": 0.9}}.'
            )
    values = dict(whole.get(learner, {}))
    for case in whole.get("when", []):
        if case["options"].items() <= options.items():
            values |= case.get(learner, {})
    return values


def preset(world: str) -> dict[str, Any]:
    if world not in WORLDS:
        return {"agent": "es", **world_class(world).preset}
    return read_preset(world)
