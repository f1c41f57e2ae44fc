"""One decision, described in a way that needs no world."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

Features = Mapping[str, float]
# A thing in the host's own terms, such as its id for a job, or an observer's record of a choice.
HostValue = Any


class NamedGraph(TypedDict):
    nodes: Sequence[Features]
    edges: Sequence[Sequence[int]]
    """Pairs of indices into `nodes`: source, target."""
    node_part: Sequence[int]
    """A label for each node. No edge joins two parts."""
    candidate_node: Sequence[int]
    """An index into `nodes`, or -1."""


class Decision(NamedTuple):
    """Features go by name, in natural units. `policy.choose(decision)` gives an index into `candidates`."""

    candidates: Sequence[Features]
    """Stop is `{"stop": 1}`."""
    context: Features
    kind: str | None = None
    """Needed where a world has several kinds of decision."""
    graph: NamedGraph | None = None
    options: Sequence[HostValue] = ()
    """From an observer: what each candidate stands for in the host's own terms. Stop is `None`."""
