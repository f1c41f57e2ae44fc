"""The built-in network, which is small enough to run inside the compiled loop as well.

For C inputs of a candidate, X of the context and H hidden units, its tensors are `candidate` [C, H],
`context` [X, H], `bias` and `output` [H], and `centre` and `spread` [C + X]. It scores a candidate like this:

1. `x` is the Stop flag, the candidate's scaled features, log2(1 + its lag) if the kind has a `start`, and the
   context's scaled features. The lag is 0 for the start's own choice and for Stop, and 4,096 for a candidate
   that it declines. Any other's is `margin + (s - b) / (min(abs(s), abs(b)) + unit)`, for its score s and the
   best b, with the fraction at most 4,096.
2. `z = (x - centre) / spread`. For Stop, `z` is 1 in the flag's column and 0 in the candidate's others.
3. `h = z @ vstack([candidate, context]) + bias`, with ReLU on every unit but the first.
4. The first with the highest `h @ output` is chosen. Stop is passed over where the start's `is_idle` holds
   and its `score` is finite for some candidate.
"""

from collections.abc import Collection, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.compiled_scorer import CompiledScorer
from schedlab.agents.decisions import Decisions
from schedlab.agents.layers import OFF_SPREAD, Head, Standardised
from schedlab.agents.network import Agent, NetworkPolicy
from schedlab.agents.policy import ByKind, Policy
from schedlab.agents.start.formula import StartRule
from schedlab.agents.team import Team
from schedlab.envs.kinds import Kind, declared_features
from schedlab.errors import SchedlabError, unknown_name


class Scorer(Standardised):
    """One layer over a candidate and its context. The first unit is linear, and the others are ReLUs."""

    def __init__(self, candidate_features: int, context_features: int, hidden: int = 16) -> None:
        inputs = candidate_features + context_features
        super().__init__(inputs)
        self.candidate = nn.Parameter(torch.randn(candidate_features, hidden) / inputs**0.5)
        self.context = nn.Parameter(torch.randn(context_features, hidden) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.output = nn.Parameter(torch.randn(hidden) / hidden)
        with torch.no_grad():
            self.output[0], self.candidate[:, 0] = 1, 0

    def forward(self, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        weights = self.raw_weights()
        shared = torch.addmm(weights[-2], context, weights[len(self.candidate) : -2])
        units = torch.addmm(shared.index_select(0, owner), candidates, weights[: len(self.candidate)])
        floor = torch.zeros_like(self.output)
        floor[0] = -torch.inf
        return units.clamp(min=floor) @ weights[-1]

    def raw_weights(self) -> Tensor:
        weights = torch.cat([self.candidate, self.context, self.bias[None], self.output[None]])
        return self.on_raw_inputs(weights)

    def on_raw_inputs(self, weights: Tensor) -> Tensor:
        """`weights` is [..., rows, hidden]: a row an input, the bias, and the output."""
        return self.folding(len(self.candidate)) @ weights


class Corrected(nn.Module):
    """The built-in network with its lag, and a head that adds what it makes of the graph: at first 0."""

    def __init__(self, kind: Kind, head: Head) -> None:
        super().__init__()
        self._widths = len(kind.candidate_inputs), len(kind.context_inputs)
        self.base, self.head = Scorer(*self._widths, head.first.out_features), head
        with torch.no_grad():
            head.output[:] = head.stop[...] = 0

    def forward(self, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        plain = torch.cat([candidates[:, : self._widths[0]], candidates[:, -1:]], 1)
        scores: Tensor = self.base(plain, context[:, : self._widths[1]], owner)
        return scores + self.head.forward(candidates[:, :-1], context, owner)


def scorer_in(agent: Agent, kind: str) -> Scorer:
    network = agent.networks[kind]
    if not isinstance(scorer := network.base if isinstance(network, Corrected) else network, Scorer):
        raise ValueError(f"its decision {kind!r} has a start, but not the built-in network")
    return scorer


@torch.no_grad()
def add_start(agent: Agent, rules: Mapping[str, StartRule]) -> None:
    """Give these kinds' networks the lag as a further input, with no weight yet."""
    for kind in (each for each in agent.kinds if each.name in rules):
        if isinstance(network := agent.networks[kind.name], Head):
            agent.networks[kind.name] = Corrected(kind, network)
        scorer, agent.start[kind.name] = scorer_in(agent, kind.name), rules[kind.name]
        at = len(scorer.candidate)
        scorer.candidate = nn.Parameter(nn.functional.pad(scorer.candidate, (0, 0, 0, 1)))
        scorer.centre = torch.cat([scorer.centre[:at], torch.zeros(1), scorer.centre[at:]])
        scorer.spread = torch.cat([scorer.spread[:at], torch.ones(1), scorer.spread[at:]])


def build_on(agent: Agent, plain: Agent) -> None:
    """Make an agent that reads a graph score just as one that doesn't. Every kind then has a start."""
    rules = {kind.name: plain.start.get(kind.name, StartRule()) for kind in agent.kinds}
    add_start(plain, {name: rule for name, rule in rules.items() if name not in plain.start})
    add_start(agent, rules)
    for name in rules:
        scorer_in(agent, name).load_state_dict(plain.networks[name].state_dict())


@torch.no_grad()
def standardise(agent: Agent, sample: Decisions) -> None:
    if agent.reader and sample.graph and len(sample.graph.nodes):
        agent.reader.standardise(sample.graph)
    for network, inputs in zip(agent.networks.values(), agent.inputs_by_kind(sample), strict=True):
        if isinstance(network, Standardised):
            network.standardise(*inputs[1:3])


def switch_off(agent: Agent, names: Collection[str]) -> None:
    """Make a new agent's networks deaf to these features, in every kind of decision that has them."""
    records = (record for kind in agent.kinds for record in (kind.candidate, kind.context))
    known = {name for record in records for name in declared_features(record)}
    for name in sorted(set(names) - known):
        raise unknown_name("feature in --without:", name, sorted(known))
    for kind in agent.kinds if names else ():
        if not isinstance(network := agent.networks[kind.name], Standardised):
            raise SchedlabError("--without is for the built-in networks. Leave features out in your own.")
        heard = agent.reader.context_outputs if agent.reader and kind.has_graph else 0
        first = len(network.spread) - heard - len(kind.context_inputs)
        columns = [*enumerate(kind.candidate_inputs), *enumerate(kind.context_inputs, first)]
        network.spread[[column for column, name in columns if name in names]] = OFF_SPREAD


def is_built_in(agent: Agent) -> bool:
    """Whether all of its networks can be compiled."""
    return all(type(network) is Scorer for network in agent.networks.values())


def population_policy(agent: Agent, population: Tensor) -> Policy:
    """Each row of `population` is a vector of the agent's parameters. Environments take rows in turn."""
    sizes = [sum(each.numel() for each in scorer.parameters()) for scorer in agent.networks.values()]
    pieces = zip(agent.networks.items(), torch.split(population, sizes, 1), strict=True)
    policy = ByKind({name: compiled(each, piece, agent.start.get(name)) for (name, each), piece in pieces})
    return _together({kind.role: policy for kind in agent.kinds})


def as_policy(agent: Agent) -> Policy:
    """The agent's best choices, compiled where its networks allow."""
    if isinstance(agent, Policy):
        return agent
    scorers = compiled_kinds(agent)
    by_role: dict[str, Policy] = {}
    for role in dict.fromkeys(kind.role for kind in agent.kinds):
        names = [kind.name for kind in agent.kinds if kind.role == role]
        own = {name: scorers[name] for name in names if name in scorers}
        by_role[role] = ByKind(own) if own else NetworkPolicy(agent.eval())
    return _together(by_role)


def compiled_kinds(agent: Agent) -> dict[str, CompiledScorer]:
    """The kinds of decision whose role needs no network but the built-in one."""
    in_torch = {kind.role for kind in agent.kinds if type(agent.networks[kind.name]) is not Scorer}
    names = [kind.name for kind in agent.kinds if kind.role not in in_torch]
    return {name: compiled(agent.networks[name], start=agent.start.get(name)) for name in names}


def _together(by_role: Mapping[str, Policy]) -> Policy:
    return Team(by_role) if len(by_role) > 1 else next(iter(by_role.values()))


def compiled(
    scorer: nn.Module, population: Tensor | None = None, start: StartRule | None = None
) -> CompiledScorer:
    """With its own weights, unless a `population` has others."""
    assert isinstance(scorer, Scorer)
    if population is None:
        population = nn.utils.parameters_to_vector(scorer.parameters()).detach()[None]
    weights = population.reshape(len(population), -1, len(scorer.output))
    return CompiledScorer(np.ascontiguousarray(scorer.on_raw_inputs(weights).numpy()), start)
