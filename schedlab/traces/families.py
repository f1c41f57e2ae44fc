"""The families of trace formats, each named after the world that plays it. Listing them loads no reader."""

from importlib import import_module
from types import ModuleType

from schedlab.errors import unknown_name

# What a trace of each is called. The first family is the default.
FAMILIES = {
    "batch": "a job log",
    "dag": "a dag trace",
    "gpu": "a gpu trace",
    "edge": "an edge trace",
    "pods": "a list of pods or of nodes",
}
DEFAULT = next(iter(FAMILIES))


def options_of(family: str) -> ModuleType:
    """With `InspectOptions`, `ConvertOptions` and `GenerateOptions`."""
    return _module(family, "options")


def commands_of(family: str) -> ModuleType:
    """With `describe`, `render`, and those that take options last: `read`, `facts`, `outline`, `generate`."""
    return _module(family, "commands")


def _module(family: str, name: str) -> ModuleType:
    if family not in FAMILIES:
        raise unknown_name("world", family, sorted(FAMILIES))
    return import_module(f"{__package__}.{family}.{name}")
