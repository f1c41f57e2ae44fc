"""The encoders by name. Entries are names in `encoders.py`, so that help needn't import torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from schedlab.errors import unknown_name

if TYPE_CHECKING:
    from schedlab.agents.graphs.reader import MakeEncoder

ENCODERS = {
    "decima": "LevelEncoder",
    "kais": "NeighbourEncoder",
    "gatv2": "gatv2_encoder",
    "gin": "gin_encoder",
    "edgeless": "EdgelessEncoder",
}


def find_encoder(name: str) -> "MakeEncoder":
    if name not in ENCODERS:
        raise unknown_name("encoder", name, ENCODERS)
    found: MakeEncoder = resolve_name(f"schedlab.agents.graphs.encoders:{ENCODERS[name]}")
    return found
