"""A checkpoint's metadata: what it was trained on, and the features that it reads."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Annotated, NamedTuple

import msgspec

from schedlab.agents.start.formula import StartRule
from schedlab.envs.extension.features import StoredFeatures
from schedlab.envs.kinds import Feature, Kind, declared_features
from schedlab.envs.observing.decision import Json
from schedlab.envs.seen_jobs import SeenJobs
from schedlab.envs.suite_entries import HELD_OUT
from schedlab.envs.world import World
from schedlab.settings import SUITE, as_dict, is_path, is_suite

VERSION = 3
# Memory is set aside on the metadata's word, before the tensors can be checked against it.
MOST_KINDS, MOST_INPUTS, MOST_HIDDEN = 32, 10_000, 4096
# Among the kinds of decision, these hold the inputs of nodes, and those of a fixed architecture.
GRAPH, STATE = "graph", "state"
# The options that name a policy which only a run's beginning needs.
BEGINNINGS = ("init", "imitate")

# By kind of decision, then by `candidate` or `context`; and `graph`, then `node`.
Declaration = dict[str, dict[str, dict[str, Feature]]]


class Architecture(NamedTuple):
    world: str | None
    """The only one that it plays in."""
    agent: str


# A checkpoint names one of these, so it can't make other code run. Import strings spare readers torch.
ARCHITECTURES = {
    "mixture": Architecture(None, "schedlab.agents.mixture:Mixture"),
    "rlsk": Architecture("federation", "schedlab.agents.federation.rlsk:RlskAgent"),
    "stock-settings": Architecture("pods", "schedlab.agents.pods.stock_settings:StockSettings"),
}


class Input(msgspec.Struct):
    name: str
    unit: str
    scale: float | None
    meaning: str = ""


# As a `Declaration`, in the stored form.
Inputs = dict[str, dict[str, list[Input]]]


class Use(msgspec.Struct):
    """Who makes a kind of decision, and whether the graph is shown there."""

    role: str
    has_graph: bool


class Point(msgspec.Struct):
    """One validation. None stands for a replay that didn't finish."""

    steps: int
    seconds: float
    validation: float | None
    """The objective on the validation split."""
    selection: float | None
    """What picks the best checkpoint, from the replays of the training and validation splits together."""
    score: float | None = None
    """The objective alone in those replays, negated if it is minimised. Formats 1 and 2 lack it."""


class Code(msgspec.Struct, frozen=True):
    """Something of the user's that a run was trained with, by its content and not its path."""

    name: str
    digest: str


class Trace(msgspec.Struct, frozen=True):
    """One of several that a run was trained on. Its options are in the config's `suite`."""

    workload_id: str
    workload_details: str


class Metadata(msgspec.Struct, kw_only=True):
    format: int = VERSION
    """Earlier formats open too, and a later one is refused."""
    version: str = ""
    """schedlab's. Format 1 lacks it, as it does `build`, `workload_details`, `code` and `seen`."""
    build: str = ""
    """A digest of schedlab's source."""
    world: str
    workload: str
    """What it was trained on, in words."""
    workload_id: str
    """A digest of the jobs and the cluster, by which `--resume` and `compare` know them again."""
    workload_details: str = ""
    """A digest of whatever else policies read of the workload, such as its users."""
    traces: dict[str, Trace] = {}
    """By name, if there are several. Then `workload_id` is a digest of them all."""
    metric: str
    """The objective that it was trained for."""
    inputs: Inputs
    """By kind of decision, the `candidate` and `context` inputs in order: name, unit, scale and meaning."""
    own_features: StoredFeatures = msgspec.field(default_factory=StoredFeatures)
    """How an extension changed the inputs."""
    kinds: dict[str, Use] = {}
    """Each one's `role`, and whether it `has_graph`."""
    config: dict[str, Json]
    """The run's settings."""
    code: dict[str, Code] = {}
    """The `name` and `digest` of a user's code or a teacher's weights, by option and under `world`."""
    encoder: str | None = None
    """The name of what reads the graph."""
    architecture: str | None = None
    """`mixture`, `rlsk` or `stock-settings`, in place of networks that score candidates."""
    start: dict[str, StartRule] = {}
    """By kind of decision. Features that only these read come last in `inputs`, without a scale."""
    started_as: str | None = None
    """The policy that played just as it did before training."""
    facts: dict[str, Json] = {}
    """What features depend on beside the state, such as the mix of pods, or a mixture's experts."""
    iterations: int = 0
    """With `steps` and `seconds`, how far it had trained."""
    steps: int = 0
    seconds: float = 0.0
    curve: list[Point] = []
    """Its validations so far."""
    seen: list[SeenJobs] = []
    """The jobs that it was trained and chosen on, and those that its teachers were."""

    def is_of(self, world: World) -> bool:
        """Whether it was trained on this very workload, as far as its format tells."""
        if self.traces:
            return Trace(world.workload_id, world.workload_details) in self.traces.values()
        has_its_details = self.format < 2 or self.workload_details == world.workload_details
        return self.workload_id == world.workload_id and has_its_details

    @property
    def own_options(self) -> dict[str, dict[str, Json]]:
        """What each trace of its suite didn't share with the others, but for files and held-out traces."""
        tables = self.config[SUITE] if is_suite(SUITE, self.config.get(SUITE)) else {}
        return {
            name: {option: value for option, value in table.items() if not is_path(option, value)}
            for name, table in tables.items()
            if isinstance(table, dict) and not table.get(HELD_OUT)
        }

    def config_on(self, world: World) -> dict[str, Json]:
        """With the own options of its suite's trace that is `world`, or else of the one most like it."""
        trace, given = Trace(world.workload_id, world.workload_details), as_dict(world.options)

        def likeness(name: str) -> tuple[bool, int]:
            own = self.own_options[name]
            return self.traces.get(name) == trace, -sum(given.get(key) != own[key] for key in own)

        return self.config | self.own_options.get(max(self.own_options, key=likeness, default=""), {})

    def changed_code(self, earlier: "Metadata") -> list[str]:
        """The options whose code isn't what the `earlier` checkpoint had. A teacher's work is done."""
        options = (self.code.keys() | earlier.code.keys()) - {*BEGINNINGS} if earlier.format > 1 else ()
        return sorted(option for option in options if self.code.get(option) != earlier.code.get(option))

    def go_on_from(self, earlier: "Metadata") -> None:
        """Take over a resumed run's progress and past. Its teacher may since have changed or gone."""
        self.iterations, self.steps, self.seconds = earlier.iterations, earlier.steps, earlier.seconds
        self.curve, self.started_as = earlier.curve, earlier.started_as
        if earlier.format > 1:
            self.seen = earlier.seen
            self.code = {option: code for option, code in self.code.items() if option not in BEGINNINGS}
            self.code |= {option: code for option, code in earlier.code.items() if option in BEGINNINGS}

    @property
    def hidden(self) -> int:
        return int(self.config.get("hidden", 1))

    @property
    def without(self) -> str:
        return str(self.config.get("without", "none"))

    @property
    def has_spent_its_budget(self) -> bool:
        """As of the run's last validation."""
        if not self.curve:
            return False
        if steps := self.config.get("steps"):
            return bool(self.curve[-1].steps >= steps)
        return bool(self.curve[-1].seconds >= 60 * self.config.get("minutes", 0))

    @property
    def features(self) -> Declaration:
        return {
            kind: {
                part: {each.name: Feature(each.unit, each.scale, each.meaning) for each in inputs}
                for part, inputs in parts.items()
            }
            for kind, parts in self.inputs.items()
        }

    def changed_inputs(self, world: World) -> list[str]:
        """Those that the world adds, lacks, moves or measures otherwise. Meanings may have been reworded."""
        trained, here = (
            _bare(self.inputs),
            _bare(inputs_of(world, self.encoder, self.architecture, self.start)),
        )
        # A new input moves those after it, and they are no news.
        changed = trained.keys() ^ here.keys() or {key for key in here if here[key] != trained[key]}
        return sorted({name for *_, name in changed})


def check(metadata: Metadata) -> None:
    """Raise a `ValueError` for what no run can have written."""
    msgspec.convert({"config": metadata.config}, _HasConfig)
    lists = [inputs for parts in metadata.inputs.values() for inputs in parts.values()]
    if len(metadata.inputs) > MOST_KINDS or sum(map(len, lists)) > MOST_INPUTS:
        raise ValueError(f"its metadata lists over {MOST_KINDS} kinds of decision or {MOST_INPUTS:,} inputs")
    only_world = metadata.architecture and ARCHITECTURES[metadata.architecture].world
    if only_world and only_world != metadata.world:
        raise ValueError(f"{metadata.architecture} is no network of the {metadata.world} world")
    if metadata.encoder and not metadata.inputs.get(GRAPH, {}).get("node"):
        raise ValueError("its metadata names an encoder, but no inputs of nodes")
    for name, rule in metadata.start.items():
        parts = metadata.features.get(name)
        if parts is None or metadata.config.get("network"):
            raise ValueError(
                f"its metadata has a start for {name!r}, which the built-in network doesn't decide"
            )
        rule.check(parts.get("candidate", ()), parts.get("context", ()))
    for inputs in lists:
        if len({each.name for each in inputs}) < len(inputs):
            raise ValueError("its metadata lists an input twice")
        for each in inputs:
            if not 1e-30 < abs(each.scale or 1) < 1e30:
                raise ValueError(f"its metadata gives the input {each.name!r} the scale {each.scale}")


def kinds_in(metadata: Metadata, tensors: Iterable[str]) -> list[Kind]:
    """The kinds of decision as far as a network needs them: without the rules that compute features."""
    kinds, features = [], metadata.features
    if metadata.encoder:
        del features[GRAPH]
    for name, parts in features.items():
        if set(parts) != {"candidate", "context"} or list(parts["candidate"])[:1] != ["stop"]:
            raise ValueError(f"its metadata lacks inputs of the decision {name!r}")
        del parts["candidate"]["stop"]
        # Some of format 1 lack `kinds`. Only a network that hears nothing of the graph has this tensor.
        is_plain = f"networks.{name}.candidate" in tensors
        use = metadata.kinds.get(name, Use(role=name, has_graph=not is_plain))
        records = as_record(parts["candidate"]), as_record(parts["context"])
        kinds.append(
            Kind(name, *records, NotImplemented, NotImplemented, role=use.role, has_graph=use.has_graph)
        )
    if not kinds:
        raise ValueError("its metadata lists no kind of decision")
    return kinds


def as_record(features: Mapping[str, Feature]) -> type:
    fields = {name: Annotated[float, feature] for name, feature in features.items()}
    return type("Record", (), {"__annotations__": fields})


class _Config(msgspec.Struct):
    """The settings that are read back."""

    hidden: Annotated[int, msgspec.Meta(ge=1, le=MOST_HIDDEN)] = 1
    network: str | None = None
    seed: int | None = None
    steps: int | None = None
    minutes: float = 0


class _HasConfig(msgspec.Struct):
    config: _Config


def _bare(inputs: Inputs) -> dict[tuple[str, str, str], object]:
    return {
        (kind, part, each.name): (column, each.unit, each.scale)
        for kind, parts in inputs.items()
        for part, listed in parts.items()
        for column, each in enumerate(listed)
    }


def inputs_of(
    world: World, encoder: str | None, architecture: str | None, start: Mapping[str, StartRule] | None = None
) -> Inputs:
    def listed(features: Mapping[str, Feature]) -> list[Input]:
        return [Input(name, *feature) for name, feature in features.items()]

    def of_part(kind: Kind, part: str) -> list[Input]:
        read = start[kind.name].reads(part) if start and kind.name in start else ()
        for_start = {
            name: each for name, each in declared_features(getattr(kind, part)).items() if name in read
        }
        return listed(getattr(kind, f"{part}_inputs") | for_start)

    if architecture:
        return {STATE: {"context": listed(resolve_name(ARCHITECTURES[architecture].agent).inputs(world))}}
    graph = world.rules.graph
    return {
        kind.name: {part: of_part(kind, part) for part in ("candidate", "context")}
        for kind in world.rules.kinds
    } | ({GRAPH: {"node": listed(graph.node_inputs)}} if graph and encoder else {})
