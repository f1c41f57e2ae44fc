"""Observers turn another simulator's plain records into the features that a world's policies read."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any

from schedlab.agents.metadata import Metadata
from schedlab.envs.registry import WORLDS, world_class
from schedlab.errors import SchedlabError

# Each world's has its own methods, which docs/observers.md lists.
Observer = Any


def new_observer(metadata: Metadata, *first: object, **cluster: object) -> Observer:
    if metadata.world not in WORLDS:
        raise SchedlabError(f"the {metadata.world} world has no observer. Give its features by name.")
    scenario = metadata.config.get("scenario")
    if (observer := world_class(metadata.world, scenario).observer) is None:
        raise SchedlabError(f"the scenario {scenario} has no observer. Give its features by name.")
    make = resolve_name(observer)
    try:
        signature(make).bind(metadata, *first, **cluster)
    except TypeError as error:
        _, *names = signature(make).parameters
        raise SchedlabError(f"a {metadata.world} observer takes {', '.join(names)}: {error}.") from None
    return make(metadata, *first, **cluster)
