"""The plan, the sources and the copied figures, as their TOML files give them."""

from pathlib import Path
from typing import Any, Literal

import msgspec

PLAN, PEERS = Path(__file__).with_name("plan.toml"), Path(__file__).with_name("peers.toml")
# Keyword arguments of schedlab's calls.
Options = dict[str, Any]


class Table(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Growth(Table):
    jobs: int
    size: str
    unit: str
    options: Options


class WorldPlan(Table):
    version: int
    """Of its results."""
    growth: Growth
    as_released: Options = {}
    """The options that give the release's default workload."""
    bursts: list[str] = []
    """Policies for bursts, beside the standard baseline and the pretrained agent."""


class LearnerPlan(Table):
    world: str
    as_released: Options
    """The options that give the release's workload, sizes and network."""
    steps: int
    """Of each run that shows how much it learns from them."""


class Scenario(Table):
    world: str
    options: Options = {}


class Source(Table):
    source: str
    fidelity: Literal["verified", "described", "inspired", "own"]
    reported: str = ""
    scenario: str | None = None
    """The plan's nearest to its paper's setting, if that isn't the first in which it plays."""
    minimise: str | list[str] = []
    maximise: str | list[str] = []
    """Its paper's measures, unless that is just the objective. They need `scenario`."""
    options: Options = {}
    """Its paper's conditions, over the options of `scenario`. Paths start at the root."""
    conditions: str = ""
    """Those in words."""
    reason: str = ""
    """Why it does as it does there. `{MEASURE}` becomes its mean and the default's, in its last row."""

    @property
    def ways(self) -> list[Options]:
        """Each measure as `compare` takes it."""
        given = {"minimise": self.minimise, "maximise": self.maximise}
        return [
            {way: measure}
            for way, measures in given.items()
            for measure in ([measures] if isinstance(measures, str) else measures)
        ]


class Plan(Table):
    release: str
    """The commit that speed is set beside."""
    learners: dict[str, LearnerPlan]
    starts: dict[str, str]
    worlds: dict[str, WorldPlan]
    scenarios: dict[str, Scenario] = {}


class Peer(Table):
    world: str
    name: str
    source: str
    timed: str
    figure: str
    rate: float
    baseline: str | None = None
    options: Options = {}


class Recorded(Table):
    """Figures that were copied from what a command printed."""

    command: str
    versions: dict[str, int] = {}
    """Of the worlds' results at the time."""
    table: list[list[str]] = []
    note: str = ""

    def is_outdated(self, plan: Plan) -> bool:
        return any(
            each.version != self.versions.get(name, each.version) for name, each in plan.worlds.items()
        )


def read_recorded() -> dict[str, Recorded]:
    return msgspec.toml.decode(PLAN.with_name("recorded.toml").read_bytes(), type=dict[str, Recorded])


def read_plan(path: Path = PLAN) -> Plan:
    return msgspec.toml.decode(path.read_bytes(), type=Plan)


def read_peers() -> list[Peer]:
    return msgspec.toml.decode(PEERS.read_bytes(), type=dict[str, list[Peer]])["peers"]


def read_sources() -> dict[str, dict[str, Source]]:
    """By world, or under "agents"."""
    return msgspec.toml.decode(PLAN.with_name("sources.toml").read_bytes(), type=dict[str, dict[str, Source]])
