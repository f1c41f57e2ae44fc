"""What a mechanism may add to the rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.kinds import Kind

# It takes the parameters that `HOOKS` gives for its name, and returns what the comment there says.
Hook = Callable[..., Any]
# A `[[nodes]]` table, whose type is put together from all mechanisms' keys.
Group = Any
Amount = Annotated[float, Meta(ge=0, le=10**6)]
Positive = Annotated[float, Meta(ge=0.001, le=10**6)]
Share = Annotated[float, Meta(ge=0, le=1)]

# All but the first are rules. Those of one name are called in the order of `MECHANISMS`.
HOOKS = {
    "prepare": "tables, source",  # Fills its fields before any episode.
    "describe": "state, node, pod, gpu_mask",  # A candidate's features, as its annotated named tuple.
    "survey": "state, pod",  # The context's, likewise.
    "on_arrival": "state, pod",
    "on_wait": "state, pod",
    "lets_wait": "state, pod",  # Whether Stop is legal.
    "hide": "state, pod",  # Changes what nodes seem to have, for one decision.
    "reveal": "state",  # Undoes that.
    "offer": "state, node, pod",  # Adds other ways to place the pod on an open node.
    "conflicts": "state, node, pod",  # Whether the choice fails.
    "on_bind": "state, node, pod",
    "on_leave": "state, node, pod",
    "count": "state, node, pod",  # For each pod of a node that has changed.
    "share_out": "state, node",  # Then once for the node.
    "affect": "state, node, pod",  # Then for each pod that runs: it may lower the pod's pace.
    "rate": "state, node, pod",  # Then once its pace is known.
    "rate_cluster": "state",  # Before time passes.
    "tick": "state",  # Each period.
    # For its own `kind` of decision. The first two list its candidates, and say whether there are any.
    "offer_pods": "state",  # Among the applications that are due.
    "offer_last": "state",  # Once no pod can be placed.
    "decide": "state, candidate",
}


class Keys(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """Part of a cluster file. Numbers become fields of the cluster's record, or of the node's."""


class Measure(NamedTuple):
    """The sum of a `column` of the schedule, over the episode's pods, services or seconds of arrivals."""

    name: str
    label: str
    column: str
    sign: int = -1
    over: Literal["pods", "services", "span_s"] = "pods"
    scale: float = 1
    flows: Literal["pod", "cluster"] | None = None
    """Whose field `<column>_rate` is added each second. What the cluster adds goes to the latest pod."""


class Source(NamedTuple):
    """What a mechanism draws applications' traits from."""

    settings: Record
    groups: Sequence[Group]
    """By a node's `group`."""
    rng: np.random.Generator

    def between(self, one: float, other: float, count: int) -> np.ndarray:
        """Uniform in the logarithm. Rounded, so that platforms agree."""
        return np.asarray(one * (other / one) ** self.rng.random(count)).round(3)


class Reader(NamedTuple):
    """Some features, and the rule that works them out."""

    record: type[NamedTuple]
    read: Hook


@dataclass(frozen=True, eq=False)
class Mechanism:
    name: str
    settings: type[Keys] = Keys
    node_keys: type[Keys] = Keys
    needs: tuple[str, ...] = ()
    measures: tuple[Measure, ...] = ()
    kind: Kind | None = None
    hooks: Sequence[Hook] = ()
    """Each is named as in `HOOKS`."""

    # Fields that it adds to the records. A node's `totals` go back to 0 before `count`.
    app: Mapping[str, str] = field(default_factory=dict)
    pod: Mapping[str, str] = field(default_factory=dict)
    node: Mapping[str, str] = field(default_factory=dict)
    totals: Mapping[str, str] = field(default_factory=dict)
    cluster: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := {each.__name__ for each in self.hooks} - HOOKS.keys():
            raise TypeError(f"the mechanism {self.name} has hooks that nothing calls: {unknown}")

    def hook(self, name: str) -> Hook | None:
        return next((each for each in self.hooks if each.__name__ == name), None)

    @property
    def candidate(self) -> Reader | None:
        return reader(hook) if (hook := self.hook("describe")) else None

    @property
    def context(self) -> Reader | None:
        return reader(hook) if (hook := self.hook("survey")) else None


def reader(read: Hook) -> Reader:
    return Reader(read.__annotations__["return"], read)
