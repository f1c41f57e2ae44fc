"""What can be found wrong with a world from its class alone."""

from collections.abc import Mapping, Sequence
from functools import cache
from inspect import isclass, isfunction, signature
from typing import Any, get_type_hints

import msgspec

from schedlab.envs.kinds import Feature, GraphKind, Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.settings import Settings

RULES = {"reset": ("state",), "act": ("state", "candidate"), "totals": ("state",)}
DERIVED = ("allocate", "schedule", "timeline", "splits", "objective", "rules", "tally", "facts")


@cache
def check_class(world: type[World]) -> None:
    needs = ("allocate", "schedule", "splits", "workload_id") if world.state_type else ("jobs",)
    lacking = {name for name in needs if getattr(world, name) is getattr(World, name)}
    if missing := sorted(world.__abstractmethods__ | lacking):
        raise SchedlabError(f"it must define {', '.join(missing)}.")
    if bool(world.minimise) == bool(world.maximise):
        raise SchedlabError("it must name its objective, with minimise or maximise (spelled with an s).")
    options = world.Options
    if not (isclass(options) and issubclass(options, Settings) and hasattr(options, "window")):
        raise SchedlabError("its Options must be a subclass of World.Options.")
    for field in msgspec.structs.fields(world.Options):
        if field.required:
            raise SchedlabError(f"its option {field.name} needs a default.")
    for name, arguments in RULES.items():
        _check_rule(getattr(world, name), f"the static method {name}", arguments)
    kinds = world.kinds
    if not (kinds and isinstance(kinds, Sequence) and all(isinstance(kind, Kind) for kind in kinds)):
        raise SchedlabError("it must list its kinds of decision, as in kinds = (Kind(...),) with its comma.")
    if len({kind.name for kind in kinds}) < len(kinds) or not all(kind.name.isidentifier() for kind in kinds):
        raise SchedlabError("each of its kinds needs a name of its own, of letters, digits and _.")
    for kind in kinds:
        _check_features(kind.candidate)
        _check_features(kind.context)
        _check_rule(kind.describe, "a kind's describe", ("state", "candidate"))
        _check_rule(kind.survey, "a kind's survey", ("state",))
    if graph := world.graph_kind:
        if not isinstance(graph, GraphKind):
            raise SchedlabError("its graph_kind must be a GraphKind.")
        _check_features(graph.node)
        _check_rule(graph.describe, "the graph's describe", ("state", "node"))
        outlined = ("state", "ids", "parts", "sources", "targets", "anchors")
        _check_rule(graph.outline, "the graph's outline", outlined)
    if not isinstance(world.baselines, Mapping | str) or not isinstance(world.preset, Mapping):
        raise SchedlabError("its baselines and its preset must each be a dict.")
    roles = {kind.role for kind in kinds}
    if len(roles) > 1 and not isinstance(world.players, str) and ("" in roles or set(world.players) - roles):
        raise SchedlabError("each of its kinds needs a role, and its players must be a dict by those roles.")


def check_names(world: World) -> None:
    """Of a world that has just been made."""
    for name in () if world.state_type else DERIVED:
        if name in vars(world) or getattr(type(world), name) is not getattr(World, name):
            raise SchedlabError(f"its `{name}` hides the one that World derives from jobs(). Rename it.")


def _check_rule(function: Any, what: str, arguments: Sequence[str]) -> None:
    function = getattr(function, "py_func", function)
    if not isfunction(function) or len(signature(function).parameters) != len(arguments):
        raise SchedlabError(f"{what} must be a function of ({', '.join(arguments)}), without self.")


def _check_features(features: Any) -> None:
    form = "Annotated[float, Feature(unit, scale, meaning)]"
    if not callable(features) or not getattr(features, "_fields", ()):
        raise SchedlabError(f"a kind's candidate and context must each be a NamedTuple of some {form}.")
    hints, has_had_none = get_type_hints(features, include_extras=True), False
    for name in features._fields:
        feature = getattr(hints.get(name), "__metadata__", [None])[0]
        if not isinstance(feature, Feature):
            raise SchedlabError(f"{features.__name__}.{name} must be declared as {form}.")
        if name == "stop":
            raise SchedlabError(f"{features.__name__}.stop has the name of the flag for STOP. Rename it.")
        if feature.scale is None:
            has_had_none = True
        elif has_had_none or not isinstance(feature.scale, int | float) or not feature.scale > 0:
            raise SchedlabError(
                f"{features.__name__}.{name} needs a scale above 0. Features whose scale is None come last."
            )
