"""Each world's default agent and hyperparameters, as TOML files beside this one."""

import tomllib
from importlib.resources import files
from typing import Any


def preset(world: str) -> dict[str, Any]:
    file = files(__name__) / f"{world}.toml"
    return {"agent": "es"} | (tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {})
