"""`schedlab list`: what there is to train and to compare."""

from inspect import getdoc
from typing import Any

from schedlab.agents.catalogue import baselines
from schedlab.envs.registry import WORLDS
from schedlab.train.options import LEARNERS
from schedlab.train.presets import preset


def list_worlds() -> dict[str, dict[str, Any]]:
    """By world: its Gymnasium id, and its baselines, oracles and agents, each with a line about it."""
    return {name: _entry(name) for name in WORLDS}


def _entry(world: str) -> dict[str, Any]:
    def described(oracle: bool) -> dict[str, str]:
        return {
            name: getdoc(getattr(policy, "score", policy)) or ""
            for name, policy in baselines(world).items()
            if policy.oracle == oracle
        }

    return {
        "env_id": WORLDS[world].env_id,
        "summary": WORLDS[world].summary,
        "baselines": described(oracle=False),
        "oracles": described(oracle=True),
        "agents": {name: spec.summary for name, spec in LEARNERS.items()},
        "default_agent": preset(world)["agent"],
    }
