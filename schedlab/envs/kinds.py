"""How a world declares its kinds of decision and their features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

STOP = -1
"""The candidate that lets time pass. Where it is legal, it comes last."""
NO_NODE = -1
"""In place of a node of the graph, for a candidate that has none."""


class Feature(NamedTuple):
    """Heuristics read a feature in its `unit`. Networks read sign(x) log2(1 + |x| / `scale`).

    A feature without a scale means nothing on another log, so networks are spared it.
    """

    unit: str
    scale: float | None
    meaning: str


STOP_FEATURE = Feature("flag", 1, "1 for the candidate that lets time pass, whose other features are 0")


def declared_features(record: type) -> dict[str, Feature]:
    """The features of a `NamedTuple` whose fields are `Annotated[float, Feature(...)]`."""
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(record, include_extras=True).items()}


@dataclass(frozen=True)
class Kind:
    """One kind of decision.

    `describe(state, candidate)` returns a `candidate` tuple, and `survey(state)` a `context` tuple.
    `foresee(state, candidate)` tells oracles what nobody else may know. A `follow_up` completes the
    decision before it, and its first candidate is the usual one. One that is a `contest` has the features
    of the decision before it, and asks which candidate loses: the one just picked, or a rival.
    Kinds with different `role`s may be played by different policies, named as `first+second`.
    """

    name: str
    candidate: Any
    context: Any
    describe: Callable[[Any, int], Any]
    survey: Callable[[Any], Any]
    follow_up: bool = False
    foresee: Callable[[Any, int], Any] | None = None
    contest: bool = False
    role: str = ""
    has_graph: bool = True
    """Whether the world shows its graph, if it has one, at such a decision."""
    is_idle: Callable[[Any], bool] | None = None
    """From the context, in plain arithmetic: whether so much is unused that an agent mustn't stop."""
    extends: "Kind | None" = None
    """The world's own, where a user's extension has changed the features."""

    @property
    def as_built(self) -> "Kind":
        return self.extends or self

    @cached_property
    def candidate_inputs(self) -> dict[str, Feature]:
        """The columns of an observation's `candidates`."""
        return {"stop": STOP_FEATURE} | _scaled(self.candidate)

    @cached_property
    def context_inputs(self) -> dict[str, Feature]:
        """The columns of an observation's `context`."""
        return _scaled(self.context)


@dataclass(frozen=True)
class GraphKind:
    """The graph that a world shows beside its candidates. It falls into parts, which no edge joins.

    The world keeps `nodes`, `edges` and `parts` counted in `state.turn`, and
    `outline(state, ids, parts, sources, targets, anchors)` fills arrays of those sizes, counting from 0:
    each node's id and part, with a part's nodes together; each edge's ends; and each candidate's node, or
    `NO_NODE`. `describe(state, id)` returns a `node` tuple. Features that don't follow the clock let
    networks reuse their work on a part that hasn't changed.
    """

    node: Any
    outline: Callable[..., None]
    describe: Callable[[Any, int], Any]

    @cached_property
    def node_inputs(self) -> dict[str, Feature]:
        """The columns of a graph's `nodes`."""
        return _scaled(self.node)


def _scaled(record: type) -> dict[str, Feature]:
    features = declared_features(record)
    scaled = {name: feature for name, feature in features.items() if feature.scale is not None}
    if list(scaled) != list(features)[: len(scaled)]:
        raise TypeError(f"{record.__name__} must declare features without a scale last")
    return scaled
