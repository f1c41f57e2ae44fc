"""The pods world's options."""

from typing import Annotated, Literal

from schedlab.envs.extension.options import Extensible
from schedlab.envs.guard import about_guard
from schedlab.errors import SchedlabError
from schedlab.settings import about, as_stored, is_count
from schedlab.traces.options import Columns, require_log

FILL_LOAD, TIMED_LOAD, TIMED_WINDOW, COMPOSED_WINDOW = 1.3, 0.8, 12_000, 2000
TIMED_GUARD_HOURS, COMPOSED_GUARD_HOURS = 24.0, 6.0
GENERATED_NODES = {"fill": 500, "timed": 24}
_LOAD = f"demand over capacity (default: {FILL_LOAD} in fill; elsewhere the trace's own, or the scenario's)"
_WINDOW = f"pods in an episode, except in fill (default: {TIMED_WINDOW} in timed, else {COMPOSED_WINDOW})"
_GUARD = f"{TIMED_GUARD_HOURS:g} in timed, and {COMPOSED_GUARD_HOURS:g} with mechanisms"
_SCENARIO = (
    "timed: pods come and go; fill: none leaves; own: see --cluster; the others add mechanisms; "
    "auto is timed, or fill with --trace or --nodes"
)
_NODES = "in fill and timed, nodes as openb's CSV or kubectl's JSON; a number is taken as --node-count"
_NODE_COUNT = "in fill and timed, use this many nodes, of each shape in proportion"


class PodsOptions(Extensible):
    scenario: Annotated[
        Literal["auto", "timed", "fill", "fog", "cloud", "colocation", "hardware", "tenants", "own"],
        about(_SCENARIO),
    ] = "auto"
    cluster: Annotated[str | None, about("a TOML file with nodes and the mechanisms that are on")] = None
    trace: Annotated[str | None, about("pods, as openb's CSV or kubectl's JSON; else generated ones")] = None
    nodes: Annotated[str | int | None, about(_NODES)] = None
    node_count: Annotated[int, about(_NODE_COUNT, ge=1, le=50_000)] | None = None
    load: Annotated[float, about(_LOAD, ge=0.01, le=10)] | None = None
    window: Annotated[int, about(_WINDOW, ge=2)] | None = None
    guard_hours: Annotated[float, about_guard(_GUARD)] | None = None
    statistics: Annotated[
        Literal["train", "all"],
        about("the split that the mix and the estimates come from; all makes every policy an oracle"),
    ] = "train"
    columns: Columns = None

    @property
    def node_file(self) -> str | None:
        return None if self.nodes is None else str(self.nodes)

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns)
        if is_count(self.nodes):
            if self.node_count:
                raise SchedlabError(f"--nodes {self.nodes} is a count, as --node-count is. Keep one.")
            self.nodes, self.node_count = (
                None,
                as_stored(PodsOptions, {"node_count": self.nodes})["node_count"],
            )
        if self.scenario == "auto":  # A real list may have no times, and seldom keeps its nodes busy.
            self.scenario = "fill" if self.trace or self.nodes or self.cluster else "timed"
        if self.cluster and self.scenario == "fill":
            self.scenario = "own"
        if (self.nodes or self.node_count) and self.scenario not in GENERATED_NODES:
            raise SchedlabError(
                "--nodes and --node-count are for --scenario fill and timed. With mechanisms, use --cluster."
            )
        if self.cluster and self.scenario != "own":
            raise SchedlabError(f"--cluster is a scenario of your own. Leave out --scenario {self.scenario}.")
        if self.scenario == "own" and not self.cluster:
            raise SchedlabError("--scenario own needs --cluster FILE.toml.")
        if self.window and self.scenario == "fill":
            raise SchedlabError("--scenario fill takes no --window. There, --load says when pods stop.")
        if self.guard_hours and self.scenario == "fill":
            raise SchedlabError("--scenario fill takes no --guard-hours. There, no pod waits.")
