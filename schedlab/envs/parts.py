"""Finding the modules that a built-in rule set may keep beside its world, or one level up."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


@cache
def part_of(world: type, module: str) -> ModuleType | None:
    """A subclass of a built-in world has that world's. A world of a user's own has none."""
    for each in world.__mro__:
        name = f"{each.__module__.rpartition('.')[0]}.{module}"
        if name.startswith("schedlab.envs.") and name.count(".") > 2 and find_spec(name):
            return import_module(name)
    return None
