"""A set of mechanisms as one: its records, its features and its hooks. What is off is not compiled."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, get_type_hints

import msgspec
import numpy as np

from schedlab.envs.arrays import Record, record
from schedlab.envs.engine.generated import written_out
from schedlab.envs.kinds import Kind, declared_features
from schedlab.envs.pods.composed import features, state
from schedlab.envs.pods.composed.mechanism import HOOKS, Hook, Keys, Measure, Mechanism, Reader, reader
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
        self.own_measures = [measure for mechanism in self.mechanisms for measure in mechanism.measures]
        self.measures = {measure.name: measure for measure in (*self.own_measures, *TIMES)}
        self.deciders = [mechanism for mechanism in self.mechanisms if mechanism.kind]
        self._joined: dict[str, Hook] = {}
        self.kinds = (self._node_kind(), *(mechanism.kind for mechanism in self.deciders if mechanism.kind))

    def record(self, whose: str) -> np.dtype[np.void]:
        fields = dict(getattr(state, whose.upper()))
        for mechanism in self.mechanisms:
            fields |= fields_of(mechanism, whose)
        return record(**fields)

    def hooks(self, name: str) -> dict[str, Hook]:
        found = (mechanism.hook(name) for mechanism in self.mechanisms)
        return {f"{name}_{index}": each for index, each in enumerate(filter(None, found))}

    def each(self, name: str) -> Callable[..., None]:
        """A rule that calls the hook of every mechanism that has it."""
        if name not in self._joined:
            hooks, parameters = self.hooks(name), HOOKS[name]
            self._joined[name] = written_out(
                name, parameters, (f"{each}({parameters})" for each in hooks), **hooks
            )
        return self._joined[name]

    def any(self, name: str) -> Callable[..., bool]:
        """A rule that asks them until one says yes."""
        hooks, parameters = self.hooks(name), HOOKS[name]
        asked = " or ".join(f"{each}({parameters})" for each in hooks) or "False"
        return written_out(name, parameters, [f"return {asked}"], **hooks)

    def decide(self) -> Callable[[state.State, int], None]:
        """For the mechanisms' own kinds of decision."""
        hooks = self.hooks("decide")
        lines = (
            f"if state.turn.answered == {kind}: {name}(state, candidate)"
            for kind, name in enumerate(hooks, 1)
        )
        return written_out("decide", HOOKS["decide"], lines, **hooks)

    def kind_with(self, hook: str) -> int:
        return next((kind for kind, each in enumerate(self.deciders, 1) if each.hook(hook)), 0)

    def clear_totals(self) -> Callable[[Record], None]:
        names = (name for mechanism in self.mechanisms for name in mechanism.totals)
        return written_out("clear_totals", "node", (f"node.{name} = 0" for name in names))

    def accrue(self, whose: str) -> Callable[[Record, Record, float], None]:
        """(cluster, pod, seconds): what has flowed from the one or the other goes into the sums of both."""
        columns = [measure.column for measure in self.own_measures if measure.flows == whose]
        lines = (
            f"{owner}.{column} += {whose}.{column}_rate * seconds"
            for column in columns
            for owner in ("cluster", "pod")
        )
        return written_out("accrue", "cluster, pod, seconds", lines)

    def _node_kind(self) -> Kind:
        pod = "pod = state.pods[state.cluster.pod]"
        node = f"node = state.nodes[candidate >> {state.NODE_SHIFT}]"
        gpus = f"gpu_mask = candidate & {state.ALL_GPUS | state.NOT_FIRST}"
        describe = self._reader("Node", "state, candidate", [pod, node, gpus], HOOKS["describe"])
        survey = self._reader("Pod", "state", [pod], HOOKS["survey"])
        return Kind("node", joined("Node", self.names), joined("Pod", self.names), describe, survey)

    def _reader(self, what: str, parameters: str, opening: list[str], given: str) -> Hook:
        readers, whole = _readers(what, self.names), joined(what, self.names)
        reads = {f"read_{index}": each.read for index, each in enumerate(readers)}
        places = {
            name: f"some_{index}.{name}" for index, each in enumerate(readers) for name in each.record._fields
        }
        lines = [
            *opening,
            *(f"some_{index} = {read}({given})" for index, read in enumerate(reads)),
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


def _readers(what: str, names: Iterable[str]) -> list[Reader]:
    own = (MECHANISMS[name].candidate if what == "Node" else MECHANISMS[name].context for name in names)
    return [reader(features.describe if what == "Node" else features.survey), *filter(None, own)]


@cache
def joined(what: str, names: tuple[str, ...]) -> type[NamedTuple]:
    """All the features of a "Node" or a "Pod". Numba's cache needs `pickle` to find the type by its name."""
    records = [each.record for each in _readers(what, names)]
    hints = {
        name: hint for each in records for name, hint in get_type_hints(each, include_extras=True).items()
    }
    hidden = {name for each in records for name, one in declared_features(each).items() if one.scale is None}
    made: type[NamedTuple] = NamedTuple(what, sorted(hints.items(), key=lambda item: item[0] in hidden))  # type: ignore[misc]
    made.__module__, made.__qualname__ = __name__, " ".join((what, *names))
    return made


def __getattr__(name: str) -> type:
    what, *names = name.split(" ")
    if what not in ("Node", "Pod"):
        raise AttributeError(name)
    return joined(what, tuple(names))
