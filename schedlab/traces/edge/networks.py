"""A real network, as GML, GraphML or node-link JSON: its places, and the links between them.

The edge world's `--cluster` takes one, such as those of the Internet Topology Zoo.

- A node's name is its `label` or `name`, or else its id. Its place is `lat` and `lon`, or `pos` as [lon,
  lat].
- A link's length is `km`, `dist`, `distance` or `length`. Without one it is the great circle between its
  ends, or else the median link's. Its bandwidth is `mb_per_s`, or `LinkSpeedRaw` in bits a second.

Every link works in both directions. A network that falls into parts, or tells no distance at all, is refused.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.edge.model import MAX_ACCESS_POINTS
from schedlab.traces.edge.sites import EARTH_RADIUS_KM, projected
from schedlab.traces.io.slips import folded
from schedlab.traces.io.source import read_head, read_text, require_few

MAX_LINKS, MAX_BYTES = 20_000, 2**25
MOST_KM, MB_PER_S, BITS_IN_MB = 10**6, (0.001, 10**9), 8e6
LENGTH, LATITUDE, LONGITUDE = (
    ("km", "dist", "distance", "length"),
    ("latitude", "lat"),
    ("longitude", "lon", "lng"),
)
_ENDING = re.compile(r"\.(gml|graphml|json)(\.(gz|bz2|xz|zst))?$", re.I)
_GML_GRAPH = re.compile(r"^\s*graph\s*\[", re.M)

Attributes = Mapping[str, object]


class Network(NamedTuple):
    source: str
    names: list[str]
    positions: np.ndarray | None
    """In km, if any place has coordinates."""
    links: list[tuple[str, str, float, float | None]]
    """Its ends, its km, and its MB a second where the file has those."""


def is_network(path: PathLike) -> bool:
    head = read_head(Path(path)).lstrip()
    return bool(_ENDING.search(str(path)) or _GML_GRAPH.search(head) or head.startswith(("{", "<")))


def read_network(path: PathLike) -> Network:
    """A link without a length is as long as its ends lie apart, or else as the median link."""
    graph = _graph(Path(path))
    require_few(len(graph), MAX_ACCESS_POINTS, "places", str(path))
    require_few(graph.number_of_edges(), MAX_LINKS, "links", str(path))
    places = {key: _lowered(values) for key, values in graph.nodes(data=True)}
    names = dict(zip(places, _distinct(_name(*each) for each in places.items()), strict=True))
    degrees = {key: _degrees(values, f"{path}: the node '{names[key]}'") for key, values in places.items()}
    ends, km, mb_per_s = [], [], []
    for source, target, given in graph.edges(data=True):
        if source != target:
            values, which = _lowered(given), f"{path}: the link from '{names[source]}' to '{names[target]}'"
            length = _number(values, LENGTH, 0, MOST_KM, which)
            ends.append((names[source], names[target]))
            km.append(_apart_km(degrees[source], degrees[target]) if length is None else length)
            mb_per_s.append(_bandwidth(values, which))
    if not ends:
        raise SchedlabError(f"{path} has no links between two nodes. Give a network, or a CSV list of sites.")
    if np.isnan(km).all():
        raise SchedlabError(
            f"{path} tells no distances. Give its links a `dist` in km, or its nodes a `lat` and a `lon`."
        )
    lengths = np.nan_to_num(km, nan=np.nanmedian(km)).round(3).tolist()
    links = [(*pair, length, speed) for pair, length, speed in zip(ends, lengths, mb_per_s, strict=True)]
    return Network(str(path), list(names.values()), _positions(np.array(list(degrees.values()))), links)


def _graph(path: Path) -> Any:
    """A directed graph's two links between the same nodes are one."""
    import networkx as nx  # It is slow to import, and only this needs it.

    text = read_text(path, MAX_BYTES).lstrip()
    kind = {"{": "node-link JSON", "<": "GraphML"}.get(
        text[0], "node-link JSON" if ".json" in path.suffixes else "GML"
    )
    try:
        if kind == "GraphML":
            graph = nx.parse_graphml(text)
        elif kind == "GML":
            # The Topology Zoo's files have links side by side without saying so.
            graph = nx.parse_gml(_GML_GRAPH.sub(_as_multigraph(text), text, count=1), label=None)
        else:
            data = json.loads(text)
            graph = nx.node_link_graph(data, edges="links" if "links" in data else "edges")
    except Exception as error:  # The parsers raise errors of many types.
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0][:200]
        raise SchedlabError(f"{path} is not a network in {kind}: {reason.rstrip('.')}.") from None
    return graph.to_undirected()


def _as_multigraph(text: str) -> str:
    return r"\g<0>" if re.search(r"^\s*multigraph\s", text, re.M) else r"\g<0> multigraph 1 "


def _lowered(values: Mapping[object, object]) -> Attributes:
    return {str(key).lower(): value for key, value in values.items() if value not in (None, "")}


def _name(key: object, values: Attributes) -> str:
    return str(values.get("label", values.get("name", key))).strip() or str(key)


def _distinct(names: Iterable[str]) -> list[str]:
    """Traces name access points in any letter case, and a network may well have both FI and Fi."""
    taken: dict[str, str] = {}
    for name in names:
        unique, count = name, 1
        while folded(unique) in taken:
            count += 1
            unique = f"{name} ({count})"
        taken[folded(unique)] = unique
    return list(taken.values())


def _number(values: Attributes, keys: Iterable[str], low: float, high: float, which: str) -> float | None:
    if (key := next(filter(values.__contains__, keys), None)) is None:
        return None
    try:
        number = float(str(values[key]))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        shown = str(values[key])[:40]
        raise SchedlabError(f"{which} has the {key} '{shown}', which is no number from {low:,} to {high:,}.")
    return number


def _bandwidth(values: Attributes, which: str) -> float | None:
    low, high = MB_PER_S
    bits = _number(values, ["linkspeedraw"], int(low * BITS_IN_MB), int(high * BITS_IN_MB), which)
    return _number(values, ["mb_per_s"], low, high, which) or (bits and bits / BITS_IN_MB)


def _degrees(values: Attributes, which: str) -> tuple[float, float]:
    """Latitude and longitude, or NaN. A `pos` that can't be those is only a drawing's."""
    north, east = _number(values, LATITUDE, -90, 90, which), _number(values, LONGITUDE, -180, 180, which)
    if north is not None and east is not None:
        return north, east
    with suppress(TypeError, ValueError):
        east, north = np.asarray(values.get("pos"), float).tolist()
        if abs(north) <= 90 and abs(east) <= 180:
            return north, east
    return math.nan, math.nan


def _apart_km(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Along a great circle."""
    north, east = np.radians([first, second]).T
    chord = np.sin(np.ptp(north) / 2) ** 2 + np.cos(north).prod() * np.sin(np.ptp(east) / 2) ** 2
    return float(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(chord, 1))))


def _positions(degrees: np.ndarray) -> np.ndarray | None:
    """A place without coordinates stands in the middle."""
    is_known, positions = ~np.isnan(degrees[:, 0]), np.zeros(degrees.shape)
    if not is_known.any():
        return None
    positions[is_known] = np.column_stack(projected(*degrees[is_known].T))
    return positions
