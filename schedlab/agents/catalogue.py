"""Each world's baselines, by name."""

from collections.abc import Mapping
from pkgutil import resolve_name

from schedlab.agents.policy import CompiledPolicy

BASELINES = {"batch": "schedlab.agents.batch.heuristics:BASELINES"}


def baselines(world: str) -> Mapping[str, CompiledPolicy]:
    """Oracles included."""
    found: Mapping[str, CompiledPolicy] = resolve_name(BASELINES[world])
    return found
