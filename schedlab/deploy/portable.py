"""A checkpoint as a policy for other simulators. It needs no world, only the checkpoint's metadata."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from contextlib import nullcontext
from functools import cache
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import nn

from schedlab.agents import checkpoint, fixed
from schedlab.agents.checkpoint import Checkpoint, sole_checkpoint
from schedlab.agents.decisions import MASKED, Decisions
from schedlab.agents.graphs.reader import Memory
from schedlab.agents.hardware import torch_threads
from schedlab.agents.metadata import GRAPH, STATE, Metadata
from schedlab.agents.policy import OwnCode
from schedlab.agents.scorer import compiled_kinds
from schedlab.agents.start.lags import Lags
from schedlab.deploy import given_graph
from schedlab.deploy.named_features import Columns
from schedlab.envs.engine.inputs import squash
from schedlab.envs.engine.jit import compile_cached
from schedlab.envs.engine.simulator import Observation
from schedlab.envs.extension.declaration import features_in
from schedlab.envs.observing.decision import Decision, Features, NamedGraph
from schedlab.envs.observing.mirror import with_features
from schedlab.envs.registry import WORLDS, leading_to, world_class
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike
from schedlab.plugins import blaming_any_file, world_name

# Each world's observer has its own methods, which docs/reference/observers.md lists.
Observer = Any


def load_policy(
    path: PathLike,
    *,
    world: str | None = None,
    network: str | None = None,
    encoder: str | None = None,
    extend: str | None = None,
) -> "PortablePolicy":
    """From a run folder, a checkpoint or `pretrained:NAME`.

    Given a `world`, it refuses another's checkpoint. A run of your own network or encoder needs its
    `FILE.py:NAME` again, as a checkpoint never runs code by itself. For an observer to work out your own
    features, give `extend` likewise.
    """
    loaded = sole_checkpoint(path)
    if world is not None:
        loaded.require_world(world_name(world))
    return portable(loaded, OwnCode(network, encoder, extend=extend))


def portable(loaded: Checkpoint, own: OwnCode) -> "PortablePolicy":
    if fixed.is_tuned_scheduler(loaded.metadata.architecture):
        raise SchedlabError(
            f"{loaded.path} holds a scheduler's settings, and no network. `schedlab export` writes them."
        )
    # Making a network draws random weights, and the host's stream is not ours to advance.
    with torch.random.fork_rng(devices=[]):
        return FlatPolicy(loaded, own) if loaded.metadata.architecture else ScoringPolicy(loaded, own)


class PortablePolicy(ABC):
    """It scores candidates that are described by named features in natural units.

    `features[kind][part][name]` has a feature's `unit`, `scale` and `meaning`, where a part is `candidate` or
    `context`. A graph's are in `features["graph"]["node"]`. RLSK reads only `features["state"]["context"]`,
    and its candidates stand for the clusters in order.
    """

    def __init__(self, loaded: Checkpoint, own: OwnCode) -> None:
        self.metadata = loaded.metadata
        self.world, self.features = self.metadata.world, self.metadata.features
        self._source = loaded._replace(learner_state={}), own

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process builds its own, as compiled code doesn't pickle."""
        return portable, self._source

    def scores(
        self,
        candidates: Decision | Sequence[Features],
        context: Features | None = None,
        *,
        kind: str | None = None,
        graph: NamedGraph | None = None,
    ) -> np.ndarray:
        """A number for each candidate, of which the highest is best. Takes a `Decision`, or its fields."""
        if not isinstance(candidates, Decision):
            candidates = Decision(candidates, {} if context is None else context, kind, graph)
        elif any(given is not None for given in (context, kind, graph)):
            raise SchedlabError("a Decision holds its own context, kind and graph. Give it alone.")
        if not isinstance(candidates.candidates, Sized) or len(candidates.candidates) == 0:
            raise SchedlabError("a decision needs a list of at least one candidate.")
        scores = self._scores(candidates)
        if np.isnan(scores).any():
            raise SchedlabError("the network gave a score of NaN, so its weights are of no use.")
        return scores

    def choose(
        self,
        candidates: Decision | Sequence[Features],
        context: Features | None = None,
        *,
        kind: str | None = None,
        graph: NamedGraph | None = None,
    ) -> int:
        """The index of the first candidate with the highest score."""
        return int(self.scores(candidates, context, kind=kind, graph=graph).argmax())

    def observer(self, *first: object, **cluster: object) -> Observer:
        """A helper that builds this world's decisions from plain records, and keeps their history.

        You tell it what happens, with your own ids. Times are seconds on your clock and never run back, and
        the cluster is fixed. Where decisions come in a round, you pass a function such as `policy.choose` and
        get the outcome. Stop is offered there only while something runs or if you say `expects_jobs=True`, so
        that your simulation can't stall. The rounds of batch and gpu apply the guard against starvation.
        Elsewhere you must enforce it yourself, since a policy may count on it. An observer compiles on its
        first use, and isn't safe for threads.
        """
        loaded, own = self._source
        shown = features_in(own.extend).as_trained(self.metadata.own_features, loaded.path)
        return with_features(new_observer(self.metadata, *first, **cluster), shown)

    @abstractmethod
    def _scores(self, decision: Decision) -> np.ndarray: ...


class ScoringPolicy(PortablePolicy):
    """Each kind of decision is scored by the code that a replay would use, so that both round alike."""

    def __init__(self, loaded: Checkpoint, own: OwnCode) -> None:
        super().__init__(loaded, own)
        self.agent = checkpoint.restore_from_metadata(loaded, own).eval().requires_grad_(False)
        self._compiled, self._memory = compiled_kinds(self.agent), Memory()
        self._kinds = [kind.name for kind in self.agent.kinds]
        declared = [self.features[name] for name in self._kinds]
        self._candidates = [Columns(each["candidate"], "candidate {}", True) for each in declared]
        self._contexts = [Columns(each["context"], "the context") for each in declared]
        self.lags = {name: Lags(rule, **self.features[name]) for name, rule in self.metadata.start.items()}
        self._nodes = Columns(self.features[GRAPH]["node"], "node {}") if self.agent.reader else None

    def _scores(self, decision: Decision) -> np.ndarray:
        index = self._index_of(decision.kind)
        kind = self.agent.kinds[index]
        given = self._candidates[index].natural(decision.candidates)
        surveyed = self._contexts[index].natural([decision.context])
        candidates, context = self._candidates[index].scaled(given), self._contexts[index].scaled(surveyed)
        count, graph = len(candidates), None
        lags, is_barred = np.zeros(count, np.float32), np.zeros(count, bool)
        if kind.name in self.lags:
            exact, barred = self.lags[kind.name](torch.from_numpy(given), torch.from_numpy(surveyed[0]))
            lags, is_barred = exact.float().numpy(), barred.numpy()
        if kind.name in self._compiled:
            rows = np.column_stack([candidates, lags]) if kind.name in self.lags else candidates
            return np.where(is_barred, np.float32(MASKED), self._compiled[kind.name].scores(rows, context[0]))
        _squash_kernel()(lags)
        if self._nodes and kind.has_graph:
            graph = given_graph.packed(decision.graph, self._nodes, count)
        inputs = _squashed(candidates, self._candidates), _squashed(context, self._contexts)
        seen = Observation(*inputs, np.array([0, count]), np.array([index]), np.array([0]), graph)
        with torch.no_grad(), torch_threads(1) if self._nodes else nullcontext(), blaming_any_file():
            return np.asarray(self.agent(Decisions.of(seen, lags + is_barred), self._memory))

    def _index_of(self, kind: str | None) -> int:
        if kind is None and len(self._kinds) > 1:
            raise SchedlabError(
                f"the {self.world} world needs the decision's kind: {' or '.join(self._kinds)}."
            )
        if kind is not None and kind not in self._kinds:
            raise unknown_name("kind of decision", str(kind), self._kinds)
        return 0 if kind is None else self._kinds.index(kind)


class FlatPolicy(PortablePolicy):
    """An architecture whose whole state is the context, and whose candidates stand for its actions."""

    def __init__(self, loaded: Checkpoint, own: OwnCode) -> None:
        super().__init__(loaded, own)
        name, inputs = str(self.metadata.architecture), self.features.get(STATE, {}).get("context", {})
        with loaded.checking():
            network = fixed.architecture(name).standalone(len(inputs), self.metadata.hidden)
        if network is None:
            raise SchedlabError(f"{loaded.path} holds a {name} agent, which plays only in its worlds.")
        checkpoint.fill(nn.ModuleDict({"network": network}), loaded)
        self.network, self.state = network.requires_grad_(False), Columns(inputs, "the context")

    def _scores(self, decision: Decision) -> np.ndarray:
        state = self.state.natural([decision.context])
        if state.min() < 0:
            raise SchedlabError(f"the context's {self.state.names[state.argmin()]} can't be negative.")
        offered = self.network.offered(state[0], len(decision.candidates))
        with torch_threads(1):
            scores = self.network(torch.from_numpy(np.log2(1 + state / self.state.scales)).float())
        return np.asarray(scores[0, offered])


def _squashed(values: np.ndarray, of_all_kinds: Sequence[Columns]) -> np.ndarray:
    """As wide as a simulator's, since rounding depends on a number's place."""
    wide = np.zeros((len(values), max(len(each.features) for each in of_all_kinds)), np.float32)
    wide[:, : values.shape[1]] = values
    _squash_kernel()(wide.reshape(-1))
    return wide


@cache
def _squash_kernel() -> Callable[[np.ndarray], None]:
    def squash_all(values: np.ndarray) -> None:
        squash(values)

    return compile_cached(squash_all)


def new_observer(metadata: Metadata, *first: object, **cluster: object) -> Observer:
    """It turns another simulator's plain records into the features that the world's policies read."""
    if metadata.world not in WORLDS:
        raise SchedlabError(f"the {metadata.world} world has no observer. Give its features by name.")
    scenario, own = metadata.config.get("scenario"), world_class(metadata.world, metadata.config)
    if (observer := own.observer) is None:
        raise SchedlabError(f"the scenario {scenario} has no observer. Give its features by name.")
    observers = [observer]
    if getattr(own, "shares_agents", False):  # Then it gets the one whose cluster is described.
        observers += [
            str(world_class(metadata.world, leading_to(each)).observer) for each in WORLDS[metadata.world]
        ]
    fitting = (
        each for each in observers if cluster.keys() <= signature(resolve_name(each)).parameters.keys()
    )
    make = resolve_name(next(fitting, observer))
    try:
        signature(make).bind(metadata, *first, **cluster)
    except TypeError as error:
        _, *names = signature(make).parameters
        raise SchedlabError(f"a {metadata.world} observer takes {', '.join(names)}: {error}.") from None
    return make(metadata, *first, **cluster)
