"""A set of mechanisms as one: its records, its features and its hooks. What is off is not compiled."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, get_type_hints

import numpy as np

from schedlab.envs.arrays import Record, record
from schedlab.envs.engine.jit import written_out
from schedlab.envs.kinds import Kind, declared_features
from schedlab.envs.pods.composed import features, state
from schedlab.envs.pods.composed.mechanism import HOOKS, Hook, Measure
from schedlab.envs.pods.mechanisms import MECHANISMS

# The rules keep the cluster's sums of these, and the schedule works them out from the pods' stays.
TIMES = (
    Measure("mean_pending_s", "mean pending time (s)", "pending_s"),
    Measure("mean_startup_s", "mean start-up time (s)", "startup_s"),
    Measure("mean_jct_s", "mean completion time (s)", "jct_s"),
)
READ_BY = {"Node": "describe", "Pod": "survey"}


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
            fields |= mechanism.fields[whose]
        return record(**fields)

    def hooks(self, name: str) -> dict[str, Hook]:
        return {f"{name}_{index}": each for index, each in enumerate(_hooks(name, self.names))}

    def each(self, name: str) -> Callable[..., None]:
        """A rule that calls the hook of every mechanism that has it."""
        if name not in self._joined:
            hooks, parameters = self.hooks(name), HOOKS[name]
            calls = (f"{each}({parameters})" for each in hooks)
            self._joined[name] = written_out(name, parameters, calls, **hooks)
        return self._joined[name]

    def any(self, name: str) -> Callable[..., bool]:
        """A rule that asks them until one says yes."""
        hooks, parameters = self.hooks(name), HOOKS[name]
        asked = " or ".join(f"{each}({parameters})" for each in hooks) or "False"
        return written_out(name, parameters, [f"return {asked}"], **hooks)

    def decide(self) -> Callable[[state.State, int], None]:
        """For the mechanisms' own kinds of decision."""
        hooks = self.hooks("decide")
        line = "if state.turn.answered == {}: {}(state, candidate)"
        lines = (line.format(kind, name) for kind, name in enumerate(hooks, 1))
        return written_out("decide", HOOKS["decide"], lines, **hooks)

    def kind_with(self, hook: str) -> int:
        return next((kind for kind, each in enumerate(self.deciders, 1) if hook in each.hooks), 0)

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
        describe = self._reader("Node", "state, candidate", pod, node, gpus)
        survey = self._reader("Pod", "state", pod)
        records = joined("Node", self.names), joined("Pod", self.names)
        return Kind("node", *records, describe, survey, is_idle=features.is_idle)

    def _reader(self, what: str, parameters: str, *opening: str) -> Hook:
        places: dict[str, str] = {}
        lines, reads, whole = list(opening), {}, joined(what, self.names)
        for index, (read, some) in enumerate(readers(what, self.names).items()):
            reads[f"read_{index}"] = read
            lines.append(f"some_{index} = read_{index}({HOOKS[READ_BY[what]]})")
            places |= {name: f"some_{index}.{name}" for name in some._fields}
        lines.append(f"return whole({', '.join(places[name] for name in whole._fields)})")
        return written_out("read", parameters, lines, whole=whole, **reads)


@cache
def compose(names: tuple[str, ...]) -> Composition:
    return Composition(names)


def _hooks(hook: str, names: Iterable[str]) -> list[Hook]:
    return [MECHANISMS[name].hooks[hook] for name in names if hook in MECHANISMS[name].hooks]


def readers(what: str, names: Iterable[str]) -> dict[Hook, type[NamedTuple]]:
    """The rules that work out the features of a "Node" or a "Pod", each with those that it gives."""
    rules = getattr(features, READ_BY[what]), *_hooks(READ_BY[what], names)
    return {each: each.__annotations__["return"] for each in rules}


@cache
def joined(what: str, names: tuple[str, ...]) -> type[NamedTuple]:
    """All the features of a "Node" or a "Pod". Numba's cache needs `pickle` to find the type by its name."""
    records = readers(what, names).values()
    hints = [item for each in records for item in get_type_hints(each, include_extras=True).items()]
    hidden = {name for each in records for name, one in declared_features(each).items() if one.scale is None}
    made: type[NamedTuple] = NamedTuple(what, sorted(hints, key=lambda item: item[0] in hidden))  # type: ignore[misc]
    made.__module__, made.__qualname__ = __name__, " ".join((what, *names))
    return made


def __getattr__(name: str) -> type:
    what, *names = name.split(" ")
    if what not in READ_BY:
        raise AttributeError(name)
    return joined(what, tuple(names))
