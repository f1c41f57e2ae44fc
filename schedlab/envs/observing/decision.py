"""What an observer gives a policy, and what it is told of that policy. Neither needs a world."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypedDict

Features = Mapping[str, float]
# A thing in the host's own terms, such as its id for a job, or an observer's record of a choice.
HostValue = Any
# A value as a checkpoint's metadata stores it.
Json = Any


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
    """The features that all candidates share."""
    kind: str | None = None
    """Needed where a world has several kinds of decision."""
    graph: NamedGraph | None = None
    """For an agent that reads one. `nodes` has a dict of features for each node, and `edges` pairs of indices
    into those, source first. `node_part` gives each node's part, such as its job, and no edge may join two
    parts. `candidate_node` gives each candidate's node, or -1."""
    options: Sequence[HostValue] = ()
    """From an observer: what each candidate stands for in the host's own terms. Stop is `None`."""


class Trained(Protocol):
    """A checkpoint's metadata has these."""

    @property
    def config(self) -> Mapping[str, Json]: ...
    @property
    def facts(self) -> Mapping[str, Json]: ...
    @property
    def features(self) -> Mapping[str, Mapping[str, Mapping[str, object]]]: ...
    @property
    def encoder(self) -> str | None: ...
    @property
    def architecture(self) -> str | None: ...
