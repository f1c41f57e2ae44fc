"""The edge world's options."""

from typing import Annotated, Literal

from schedlab.envs.extension.options import Extensible
from schedlab.errors import SchedlabError
from schedlab.settings import about
from schedlab.traces.options import Columns, require_log

MAX_NODES, MAX_NODES_PER_ACCESS_POINT = 4096, 256


class EdgeOptions(Extensible):
    trace: Annotated[
        str | None, about("requests: our CSV, KaiS's files or Alibaba's GenAI log; else a generator")
    ] = None
    cluster: Annotated[
        str | None, about("a network (GML, GraphML, JSON), a TOML topology, or a CSV list of sites")
    ] = None
    load: (
        Annotated[
            float, about("work offered per unit of capacity (default: 1, or the trace's)", ge=0.01, le=10)
        ]
        | None
    ) = None
    pattern: Annotated[
        Literal["cpu", "memory", "doubled", "raw"] | None,
        about("the generator's arrival pattern (default: cpu)"),
    ] = None
    services: Annotated[int, about("the generator's services (default: 30)", ge=1, le=1000)] | None = None
    access_points: (
        Annotated[int, about("how many there are (default: 5, or the trace's)", ge=1, le=1000)] | None
    ) = None
    nodes: (
        Annotated[
            int,
            about(
                "nodes at each access point (default: 8, or about 40 in a network)",
                ge=1,
                le=MAX_NODES_PER_ACCESS_POINT,
            ),
        ]
        | None
    ) = None
    window: Annotated[int, about("requests in an episode, up to a third of its split", ge=2)] = 8000
    columns: Columns = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns)
        if self.trace and (self.pattern or self.services):
            raise SchedlabError("--pattern and --services are for the generator. Drop them, or --trace.")
