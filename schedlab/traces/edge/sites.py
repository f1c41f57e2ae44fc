"""Where access points stand: the EUA data set's list of base stations, or the user's own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.gpu.rows import filled, folded
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import find_header, read_columns, without_totals
from schedlab.traces.io.text import read_text

MAX_LINES = 200_000
MAX_BYTES = 2**26
EARTH_RADIUS_KM = 6371.0
DEGREES, KILOMETRES = ("latitude", "longitude"), ("x_km", "y_km")
# In order of preference: EUA's `name` is a street address.
NAMES = ("access_point", "site_id", "id", "site", "name")
_LIMITS = {"latitude": 90, "longitude": 180, "x_km": 40_000, "y_km": 40_000}
_SHORT = {"lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude", "siteid": "site_id"}
SPELLINGS = {name: name for name in (*NAMES, *_LIMITS)} | _SHORT


def recognises(head: str) -> bool:
    header = find_header(head, SPELLINGS)
    return header is not None and any(set(pair) <= set(header.names) for pair in (DEGREES, KILOMETRES))


def read_sites(path: PathLike) -> pd.DataFrame:
    """`name`, `x_km` and `y_km`, in the file's order. Degrees become km east and north of their middle."""
    text, source = read_text(Path(path), MAX_BYTES), str(path)
    if text.count("\n") > MAX_LINES:
        raise SchedlabError(f"{path} has more than the limit of {MAX_LINES:,} lines. Use a part of it.")
    header = find_header(text, SPELLINGS)
    if header is None or not _LIMITS.keys() & set(header.names):
        raise SchedlabError(
            f"{path} is not a list of sites: expected CSV with the columns latitude and longitude, "
            "or x_km and y_km."
        )
    pair = max(KILOMETRES, DEGREES, key=lambda names: len(set(names) & set(header.names)))
    header.require(pair, source)
    naming = next((name for name in NAMES if name in header.names), "name")
    columns = read_columns(without_totals(text, recognises)[0], header, (naming, *pair), source)
    first, second = (_coordinates(columns[name]) for name in pair)
    x, y = _projected(first, second) if pair == DEGREES else (first, second)
    names = _names(columns[naming]) if naming in columns else np.arange(1, len(x) + 1).astype(str)
    return pd.DataFrame({"name": names, "x_km": x, "y_km": y})


def _names(column: Column) -> np.ndarray:
    names = filled(column)
    if (repeated := names.map(folded).duplicated()).any():
        raise column.fault(repeated.idxmax(), "names an earlier site too. Give each its own name")
    return np.asarray(names)


def _coordinates(column: Column) -> np.ndarray:
    # Maps and encyclopedias print a true minus sign.
    limit, readable = _LIMITS[column.name], replace(column, cells=column.cells.str.replace("\u2212", "-"))
    if column.name in DEGREES:
        # Degrees have no thousands, so either mark is the decimal one.
        readable = replace(column, cells=readable.cells.str.replace(",", "."), separator=",")
    values = readable.numbers()
    if (faulty := ~(values.abs() <= limit)).any():
        raise column.fault(faulty.idxmax(), f"is not a number from -{limit:,} to {limit:,}")
    return np.asarray(values)


def _projected(latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Azimuthal equidistant, which holds near the poles and across the date line too."""
    north, east = np.radians(latitude), np.radians(longitude)
    middle = np.mean(np.cos(north) * np.exp(1j * east))
    tilt, east = np.arctan2(np.sin(north).mean(), abs(middle)), east - np.angle(middle)
    x = np.cos(north) * np.sin(east)
    y = np.cos(tilt) * np.sin(north) - np.sin(tilt) * np.cos(north) * np.cos(east)
    up = np.sin(tilt) * np.sin(north) + np.cos(tilt) * np.cos(north) * np.cos(east)
    distance, bearing = EARTH_RADIUS_KM * np.arctan2(np.hypot(x, y), up), np.arctan2(x, y)
    return distance * np.sin(bearing), distance * np.cos(bearing)
