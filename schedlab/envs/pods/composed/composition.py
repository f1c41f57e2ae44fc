"""A set of mechanisms as one: its records, its features and its hooks. What is off is not compiled."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import msgspec
import numpy as np

from schedlab.envs.arrays import record
from schedlab.envs.engine.generated import written_out
from schedlab.envs.kinds import Kind, declared_features
from schedlab.envs.pods.composed import features, state
from schedlab.envs.pods.composed.mechanism import Features, Keys, Measure, Mechanism
from schedlab.envs.pods.mechanisms import MECHANISMS

# The rules keep the cluster's sums of these, and the schedule works them out from the pods' stays.
TIMES = (
    Measure("mean_pending_s", "mean pending time (s)", "pending_s"),
    Measure("mean_startup_s", "mean start-up time (s)", "startup_s"),
    Measure("mean_jct_s", "mean completion time (s)", "jct_s"),
)


class Composition:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.names, self.mechanisms = names, [MECHANISMS[name] for name in names]
        self.ledgers = [measure for mechanism in self.mechanisms for measure in mechanism.measures]
        self.measures = {measure.name: measure for measure in (*self.ledgers, *TIMES)}
        self.deciders = [mechanism for mechanism in self.mechanisms if mechanism.kind]
        self.kinds = (self._node_kind(), *(mechanism.kind for mechanism in self.deciders if mechanism.kind))

    def record(self, whose: str) -> np.dtype[Any]:
        fields = dict(getattr(state, whose.upper()))
        for mechanism in self.mechanisms:
            fields |= fields_of(mechanism, whose)
        return record(**fields)

    def has(self, hook: str) -> bool:
        return bool(self._hooks(hook))

    def each(self, hook: str, parameters: str) -> Callable[..., None]:
        """A rule that calls the hook of every mechanism that has it."""
        hooks = self._hooks(hook)
        return written_out(hook, parameters, (f"{name}({parameters})" for name in hooks), **hooks)

    def any(self, hook: str, parameters: str) -> Callable[..., bool]:
        """A rule that asks them until one says yes."""
        hooks = self._hooks(hook)
        asked = " or ".join(f"{name}({parameters})" for name in hooks) or "False"
        return written_out(hook, parameters, [f"return {asked}"], **hooks)

    def decide(self) -> Callable[[Any, int], None]:
        """(state, candidate) for the mechanisms' own kinds of decision."""
        hooks = {f"decide_{kind}": each.decide for kind, each in enumerate(self.deciders, 1)}
        lines = (
            f"if state.turn.answered == {kind}: {name}(state, candidate)"
            for kind, name in enumerate(hooks, 1)
        )
        return written_out("decide", "state, candidate", lines, **hooks)

    def kind_with(self, hook: str) -> int:
        return next((kind for kind, each in enumerate(self.deciders, 1) if getattr(each, hook)), 0)

    def clear_totals(self) -> Callable[[Any], None]:
        names = (name for mechanism in self.mechanisms for name in mechanism.totals)
        return written_out("clear_totals", "node", (f"node.{name} = 0" for name in names))

    def accrue(self, whose: str) -> Callable[[Any, Any, float], None]:
        """(cluster, pod, seconds): what has flowed from the one or the other goes into both's books."""
        columns = [measure.column for measure in self.ledgers if measure.flows == whose]
        lines = (
            f"{book}.{column} += {whose}.{column}_rate * seconds"
            for column in columns
            for book in ("cluster", "pod")
        )
        return written_out("accrue", "cluster, pod, seconds", lines)

    def _hooks(self, hook: str) -> dict[str, Any]:
        found = (getattr(mechanism, hook) for mechanism in self.mechanisms)
        return {f"{hook}_{index}": each for index, each in enumerate(filter(None, found))}

    def _node_kind(self) -> Kind:
        pod = "pod = state.pods[state.cluster.pod]"
        node = f"node = state.nodes[candidate >> {state.NODE_SHIFT}]"
        cards = f"cards = candidate & {state.ALL_CARDS | state.NOT_FIRST}"
        describe = self._reader("Node", "state, candidate", [pod, node, cards], "state, node, pod, cards")
        survey = self._reader("Pod", "state", [pod], "state, pod")
        return Kind("node", joined("Node", self.names), joined("Pod", self.names), describe, survey)

    def _reader(self, what: str, parameters: str, opening: list[str], given: str) -> Callable[..., Any]:
        parts, whole = _parts(what, self.names), joined(what, self.names)
        reads = {f"read_{index}": part.read for index, part in enumerate(parts)}
        places = {
            name: f"part_{index}.{name}" for index, part in enumerate(parts) for name in part.record._fields
        }
        lines = [
            *opening,
            *(f"part_{index} = {read}({given})" for index, read in enumerate(reads)),
            f"return whole({', '.join(places[name] for name in whole._fields)})",
        ]
        return written_out("read", parameters, lines, whole=whole, **reads)


@cache
def compose(names: tuple[str, ...]) -> Composition:
    return Composition(names)


def numeric_keys(keys: type[Keys]) -> list[str]:
    return [key.name for key in msgspec.structs.fields(keys) if isinstance(key.default, int | float)]


def fields_of(mechanism: Mechanism, whose: str) -> dict[str, str]:
    """What it adds to the record of each "app", "pod" or "node", or of the "cluster"."""
    keys = {"node": mechanism.node_keys, "cluster": mechanism.settings}.get(whose, Keys)
    names = numeric_keys(keys)
    if whose in ("pod", "cluster"):
        names += [measure.column for measure in mechanism.measures]
        names += [f"{measure.column}_rate" for measure in mechanism.measures if measure.flows == whose]
    totals = mechanism.totals if whose == "node" else {}
    return {**dict.fromkeys(names, "f8"), **getattr(mechanism, whose), **totals}


def _parts(what: str, names: Iterable[str]) -> list[Features]:
    core = (
        Features(features.Node, features.describe)
        if what == "Node"
        else Features(features.Pod, features.survey)
    )
    own = (MECHANISMS[name].candidate if what == "Node" else MECHANISMS[name].context for name in names)
    return [core, *filter(None, own)]


@cache
def joined(what: str, names: tuple[str, ...]) -> Any:
    """All the features of a "Node" or a "Pod". Numba's cache needs `pickle` to find the type by its name."""
    records = [part.record for part in _parts(what, names)]
    hints = {
        name: hint for each in records for name, hint in get_type_hints(each, include_extras=True).items()
    }
    hidden = {name for each in records for name, one in declared_features(each).items() if one.scale is None}
    made: Any = NamedTuple(what, sorted(hints.items(), key=lambda item: item[0] in hidden))  # type: ignore[misc]
    made.__module__, made.__qualname__ = __name__, " ".join((what, *names))
    return made


def __getattr__(name: str) -> Any:
    what, *names = name.split(" ")
    if what not in ("Node", "Pod"):
        raise AttributeError(name)
    return joined(what, tuple(names))
