"""All that a world of your own imports, or an extension of a built-in one."""

from schedlab.envs.engine.jit import checked_rule as rule
from schedlab.envs.extension.declaration import Extension
from schedlab.envs.extension.features import feature
from schedlab.envs.extension.jobs import Jobs
from schedlab.envs.kinds import NO_NODE, STOP, Feature, GraphKind, Kind
from schedlab.envs.rules import offer, uniform
from schedlab.envs.world import World
from schedlab.settings import about

__all__ = [
    "NO_NODE",
    "STOP",
    "Extension",
    "Feature",
    "GraphKind",
    "Jobs",
    "Kind",
    "World",
    "about",
    "feature",
    "offer",
    "rule",
    "uniform",
]
