"""One decision, described in a way that needs no world."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Features = Mapping[str, float]


class Decision(NamedTuple):
    """Features go by name, in natural units. `policy.choose(decision)` gives an index into `candidates`."""

    candidates: Sequence[Features]
    """Stop is `{"stop": 1}`."""
    context: Features
    kind: str | None = None
    """Needed where a world has several kinds of decision."""
    graph: Mapping[str, Any] | None = None
    """For graph agents: `nodes` (features), `edges` (pairs of indices: source, target), `node_part`, and
    `candidate_node` (an index, or -1)."""
    options: Sequence[Any] = ()
    """From an observer: what each candidate stands for in the host's own terms. Stop is `None`."""
