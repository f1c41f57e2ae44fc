"""A built-in world's default agent and hyperparameters, which lie in its folder."""

import tomllib
from importlib.resources import files


def read_preset(world: str) -> dict[str, object]:
    return tomllib.loads((files(f"schedlab.envs.{world}") / "preset.toml").read_text(encoding="utf-8"))
