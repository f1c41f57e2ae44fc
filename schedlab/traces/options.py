"""What the options of several families of traces, and of their worlds, have in common."""

from typing import Annotated, Literal

from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about, flag

# Below this load, a scheduler seldom has a choice to make.
LIGHT_LOAD = 0.5

Columns = Annotated[
    str | None, about("a table's own columns and their units, as FIELD=COLUMN[:UNIT], parted by commas")
]
Estimates = Annotated[
    Literal["exact"], about("take true run times for estimates, as some papers do; every policy is an oracle")
]
Out = Annotated[str | None, about("the CSV file to write; by default under runs/")]


class Inspecting(Settings):
    columns: Columns = None


class Converting(Inspecting):
    out: Out = None


class Generating(Settings):
    jobs: Annotated[int, about("how many jobs", ge=1, le=10**6)] = 10_000
    seed: Annotated[int, about("the generator's seed", ge=0)] = 0
    out: Out = None


def require_log(trace: str | None, **options: str | None) -> None:
    for name, value in options.items():
        if value and trace is None:
            raise SchedlabError(f"{flag(name)} is about a log. Give it with --trace.")
