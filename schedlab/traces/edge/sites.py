"""Where access points stand: the EUA data set's list of base stations, or the user's own.

The edge world's `--cluster` takes such a list.
"""

from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import Field, Layout, plain_fields
from schedlab.traces.io.slips import folded
from schedlab.traces.io.source import Source, require_text
from schedlab.traces.io.table import Table

ABOUT = "a list of sites"
EARTH_RADIUS_KM = 6371.0
DEGREES, KILOMETRES = ("latitude", "longitude"), ("x_km", "y_km")
_LIMITS = {"latitude": 90, "longitude": 180, "x_km": 40_000, "y_km": 40_000}
LAYOUT = Layout(
    {
        # EUA's `name` is a street address.
        "name": Field(
            "access_point",
            "site_id",
            "id",
            "site",
            "name",
            holds="the access point's; the row's number without it",
        ),
        "latitude": Field("latitude lat", holds="decimal degrees"),
        "longitude": Field("longitude lon long lng", holds="decimal degrees"),
        **plain_fields(**dict.fromkeys(KILOMETRES, "kilometres on a plane")),
    },
    KILOMETRES,
    instead=[DEGREES],
    most_lines=200_000,
)


def sniff(head: str) -> bool:
    return not LAYOUT.missing(LAYOUT.found(head))


def parse(source: Source) -> NoReturn:
    raise SchedlabError(
        f"{source.name} is a list of sites, not a trace. The edge world takes it as --cluster."
    )


def read_sites(path: PathLike) -> pd.DataFrame:
    """`name`, `x_km` and `y_km`, in the file's order. Degrees become km east and north of their middle."""
    source = Source(Path(path))
    if (found := LAYOUT.found(source.head)).isdisjoint(_LIMITS):
        require_text(source.head, source.path)
        raise SchedlabError(
            f"{path} is not a list of sites: expected CSV with the columns latitude and longitude, "
            "or x_km and y_km."
        )
    pair = LAYOUT.needs(found)
    columns = Table(source, LAYOUT).read(without=_LIMITS.keys() - set(pair))
    first, second = (_coordinates(name, columns[name]) for name in pair)
    x, y = projected(first, second) if pair == DEGREES else (first, second)
    names = np.arange(1, len(x) + 1).astype(str)
    if column := columns.get("name"):
        names = column.filled().to_numpy()
        column.refuse(
            column.text().map(folded).duplicated(), "names an earlier site too. Give each its own name"
        )
    return pd.DataFrame({"name": names, "x_km": x, "y_km": y})


def _coordinates(name: str, column: Column) -> np.ndarray:
    # Maps and encyclopedias print a true minus sign.
    limit, readable = _LIMITS[name], replace(column, cells=column.cells.str.replace("\u2212", "-"))
    if name in DEGREES:
        # Degrees have no thousands, so either mark is the decimal one.
        readable = replace(column, cells=readable.cells.str.replace(",", "."), separator=",")
    values = readable.numbers()
    column.refuse(~(values.abs() <= limit), f"is not a number from -{limit:,} to {limit:,}")
    return np.asarray(values)


def projected(latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Azimuthal equidistant, which holds near the poles and across the date line too."""
    north, east = np.radians(latitude), np.radians(longitude)
    middle = np.mean(np.cos(north) * np.exp(1j * east))
    tilt, east = np.arctan2(np.sin(north).mean(), abs(middle)), east - np.angle(middle)
    x = np.cos(north) * np.sin(east)
    y = np.cos(tilt) * np.sin(north) - np.sin(tilt) * np.cos(north) * np.cos(east)
    up = np.sin(tilt) * np.sin(north) + np.cos(tilt) * np.cos(north) * np.cos(east)
    distance, bearing = EARTH_RADIUS_KM * np.arctan2(np.hypot(x, y), up), np.arctan2(x, y)
    return distance * np.sin(bearing), distance * np.cos(bearing)
