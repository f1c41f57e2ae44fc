"""All that a world of your own imports. docs/own-world.md explains it."""

from schedlab.envs.engine.jit import checked_rule as rule
from schedlab.envs.kinds import NO_NODE, STOP, Feature, GraphKind, Kind
from schedlab.envs.rules import offer, uniform
from schedlab.envs.world import World
from schedlab.settings import about

__all__ = ["NO_NODE", "STOP", "Feature", "GraphKind", "Kind", "World", "about", "offer", "rule", "uniform"]
