"""A host's cluster as one environment of a world, so that the world's own rules describe it."""

from collections.abc import Callable, Collection
from functools import cache
from typing import TypeVar

import numpy as np

from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine.jit import compile_cached, cpu_kernel, rule
from schedlab.envs.engine.kernels import describe_body
from schedlab.envs.extension.features import Shown
from schedlab.envs.kinds import STOP, GraphKind
from schedlab.envs.observing.decision import Decision, HostValue, NamedGraph
from schedlab.envs.rules import Rules, View
from schedlab.envs.world import OwnState
from schedlab.errors import SchedlabError

# Such as `policy.choose`.
Choose = Callable[[Decision], int]
# What a world's candidate stands for in the host's terms.
OptionOf = Callable[[int], HostValue]
T = TypeVar("T")


class Mirror:
    """Compiled rules check no index, so an observer checks every record before it reaches `state`."""

    def __init__(self, rules: Rules, batch: OwnState, *, shows_graph: bool = False) -> None:
        self._rules, self._batch, self._shows_graph = rules, batch, shows_graph
        self.state: OwnState = rules.view(batch, 0)

    def show(self, shown: Shown) -> None:
        """Decisions get a user's features too."""
        self._rules = self._rules._replace(kinds=shown.in_kinds(self._rules.kinds))

    def replace(self, **fields: object) -> None:
        self._batch = self._batch._replace(**fields)
        self.state = self._rules.view(self._batch, 0)

    def make_room(self, size: int, *fields: str) -> None:
        """For fields that each environment has its own of. Whoever holds the old `state` must drop it."""
        if short := [name for name in fields if len(getattr(self.state, name)) < size]:
            self.replace(**{name: grown(getattr(self.state, name), size)[None] for name in short})

    def run(self, work: Callable[..., T], *arguments: object) -> T:
        """`work(state, *arguments)`, compiled. That pays for a rule whose cost grows with the cluster."""
        kernel: Callable[..., T] = _kernel(self._rules.view, work)
        return kernel(self._batch, arguments)

    def decision(self, option_of: OptionOf) -> Decision:
        """The one that the rules have listed, with every declared feature."""
        turn = self.state.turn
        kind, legal = self._rules.kinds[turn.kind], self.state.legal[: turn.choices].tolist()
        candidates = np.zeros((len(legal), 1 + len(kind.candidate._fields)))
        context = np.zeros((1, len(kind.context._fields)))
        arguments = np.array([0, len(legal)]), candidates, context
        cpu_kernel(describe_body(self._rules))(0, 1, self._batch, arguments)
        return Decision(
            _named(("stop", *kind.candidate._fields), candidates),
            _named(kind.context._fields, context)[0],
            kind.name,
            self._graph() if self._shows_graph and kind.has_graph else None,
            [None if candidate == STOP else option_of(candidate) for candidate in legal],
        )

    def ask(self, choose: Choose, option_of: OptionOf) -> int:
        """The candidate that is chosen. As in the world, a lone one is taken without asking."""
        turn = self.state.turn
        count, turn.answered = int(turn.choices), turn.kind
        index = checked_choice(choose(self.decision(option_of)), count) if count > 1 else 0
        return int(self.state.legal[index])

    def _graph(self) -> NamedGraph:
        graph, turn = self._rules.graph, self.state.turn
        assert graph
        nodes, edges = np.zeros((turn.nodes, len(graph.node._fields))), np.zeros((2, turn.edges), np.int64)
        ids, parts, anchors = (np.zeros(size, np.int64) for size in (turn.nodes, turn.nodes, turn.choices))
        self.run(_graph_writer(graph), ids, parts, edges, anchors, nodes)
        return {
            "nodes": _named(graph.node_inputs, nodes),
            "edges": edges.T.tolist(),
            "node_part": parts.tolist(),
            "candidate_node": anchors.tolist(),
        }


def checked_choice(index: object, count: int) -> int:
    if not (isinstance(index, int | np.integer) and 0 <= index < count):
        raise SchedlabError(f"choose must return an index into the {count} candidates, not {index!r}.")
    return int(index)


def with_features(observer: T, shown: Shown) -> T:
    """Every observer keeps a `_mirror`, which is no business of its host's."""
    observer._mirror.show(shown)  # type: ignore[attr-defined]
    return observer


def grown(array: np.ndarray, size: int) -> np.ndarray:
    """The array, or a copy with twice the room that is asked for."""
    if len(array) >= size:
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


def with_rows(table: np.ndarray, first: int, rows: np.ndarray) -> np.ndarray:
    table = grown(table, first + len(rows))
    table[first : first + len(rows)] = rows
    return table


def _named(names: Collection[str], rows: np.ndarray) -> list[dict[str, float]]:
    return [dict(zip(names, row, strict=True)) for row in rows[:, : len(names)].tolist()]


@cache
def _kernel(view: View, work: Callable[..., T]) -> Callable[..., T]:
    def kernel(batch: AnyState, arguments: tuple[object, ...]) -> T:
        return work(view(batch, 0), *arguments)

    kernel.__name__ = work.__name__
    return compile_cached(kernel)


@cache
def _graph_writer(graph: GraphKind) -> Callable[..., None]:
    outline, describe = graph.outline, graph.describe

    @rule
    def write_graph(
        state: AnyState, ids: Table, parts: Table, edges: Table, anchors: Table, nodes: Table
    ) -> None:
        outline(state, ids, parts, edges[0], edges[1], anchors)
        for index in range(len(ids)):
            values = describe(state, ids[index])
            for column in range(len(values)):
                nodes[index, column] = values[column]

    return write_graph
