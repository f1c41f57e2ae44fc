"""Telling an outside policy from a heuristic, and what is known of its training."""

import sys
from collections.abc import Callable, Hashable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from schedlab.agents.metadata import Metadata, Trace
from schedlab.agents.outside.policy import Act, OutsidePolicy
from schedlab.agents.policy import Policy
from schedlab.envs.origin import Origin, origin_in
from schedlab.envs.padding import Padded, one_of
from schedlab.errors import SchedlabError

if TYPE_CHECKING:
    from schedlab.agents.outside.sb3 import Model

HINT = (
    "A function of one argument gets a Gymnasium observation. A heuristic takes a candidate and its context."
)


class Outside(NamedTuple):
    policy: OutsidePolicy
    source: Hashable
    """The object, or the file."""
    experiment: Hashable
    """The same for seeds that pool."""
    seed: int | None = None
    trained_on: Metadata | None = None
    """As far as its observation space tells."""


def outside_from(value: object, name: str) -> Outside | None:
    """None if it is something else. A library that hasn't been imported can't have made it."""
    if _is_a(
        value,
        "stable_baselines3.common.base_class:BaseAlgorithm",
        "stable_baselines3.common.policies:BasePolicy",
    ):
        from schedlab.agents.outside.sb3 import from_model

        return _of_model(from_model(value, name), id(value))  # type: ignore[arg-type]
    if _is_a(value, "torch.nn:Module"):
        from schedlab.agents.outside.modules import from_module

        policy = from_module(value, name)  # type: ignore[arg-type]
    elif callable(value) and not isinstance(value, Policy | type) and _takes_just_one(value):
        space = getattr(value, "observation_space", None)
        policy = OutsidePolicy(name, lambda envs: _one_by_one(value), space, plays_in_turn=True, hint=HINT)
    else:
        return None
    return Outside(policy, id(value), id(value), trained_on=_as_metadata(origin_in(policy.space)))


def outside_in(path: Path, *, allow_pickle: bool) -> Outside:
    if not path.is_file():
        raise SchedlabError(f"can't read {path}: no such file.")
    if not allow_pickle:
        raise SchedlabError(
            f"{path} is taken for a model of Stable-Baselines3, whose pickles run code as they load. "
            "If you trust it, add --allow-pickle."
        )
    from schedlab.agents.outside.sb3 import from_zip

    return _of_model(from_zip(path), path.resolve())


def _of_model(model: "Model", source: Hashable) -> Outside:
    origin = origin_in(model.policy.space)
    # Its rewards and wrappers are unknown, so only a seed says that it is one of several alike.
    trained = origin and repr(replace(origin, options={}, seen=[]))
    experiment = source if model.seed is None else (model.settings, trained)
    return Outside(model.policy, source, experiment, model.seed, _as_metadata(origin))


def _as_metadata(origin: Origin | None) -> Metadata | None:
    if origin is None:
        return None
    first, *others = origin.workloads
    traces = {str(at): Trace(each.id, each.details) for at, each in enumerate(origin.workloads)}
    return Metadata(
        world=origin.world,
        workload=f"{len(traces)} traces" if others else first.description,
        workload_id=first.id,
        workload_details=first.details,
        traces=traces if others else {},
        metric=origin.metric,
        inputs={},
        own_features=origin.features,
        config=origin.options | {"split": origin.split},
        seen=origin.seen,
    )


def _is_a(value: object, *classes: str) -> bool:
    places = (each.partition(":") for each in classes)
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for module, _, name in places)


def _takes_just_one(function: Callable[..., object]) -> bool:
    """A heuristic needs two."""
    try:
        signature(function).bind("observation")
    except (TypeError, ValueError):
        return False
    return not hasattr(function, "py_func")


def _one_by_one(function: Callable[[Padded], object]) -> Act:
    return lambda seen, which: [function(one_of(seen, env)) for env in range(len(which))]
