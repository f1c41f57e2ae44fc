"""Each world's default agent and hyperparameters."""

from collections.abc import Mapping

from schedlab.envs.presets import read_preset
from schedlab.envs.registry import WORLDS, world_class
from schedlab.errors import SchedlabError
from schedlab.settings import Values
from schedlab.train.registry import LEARNERS


def learner_preset(world: str, learner: str, options: Mapping[str, object]) -> Values:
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


def default_learner(world: str) -> str:
    return str(preset(world)["agent"])


def preset(world: str) -> Values:
    """Unless it names an agent, a user's world has the first of the registry."""
    if world not in WORLDS:
        return {"agent": next(iter(LEARNERS)), **world_class(world).preset}
    return read_preset(world)
