"""An agent that follows one of a few baselines at a time, and picks which by the workload's features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.catalogue import playable
from schedlab.agents.compiled_scorer import CHUNK, padded
from schedlab.agents.fixed import FixedAgent
from schedlab.agents.heuristic import Tunable
from schedlab.agents.layers import ScaledInputs
from schedlab.agents.policy import CompiledPolicy, Policy, for_all_kinds
from schedlab.agents.team import Team
from schedlab.envs.arrays import AnyState, Record, Table, record, rows
from schedlab.envs.engine.inputs import candidate_writer, context_writer
from schedlab.envs.engine.jit import Data, Rule, rule, written_out
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

# It looks at every so many of the decisions that come first in its world, and each look has this weight.
LOOKS_EVERY, RECENCY = 4, 0.1
MEMORY = record(resets="i8", decisions="i8", looks="i8", following="i8", switches="i8")
SWITCH = record(elapsed="f8", step="i8", expert="i8")


class Expert(msgspec.Struct):
    name: str
    knobs: dict[str, str]
    """As text, since JSON has no infinity."""


class Notes(NamedTuple):
    """What a play leaves, by environment."""

    memory: Table
    features: Table
    """The recent means of the inputs, then their sums over all looks, and the sums of their squares."""
    switches: Table


def can_follow(policy: Policy, world: World) -> bool:
    """A baseline that keeps a plan would be confused by the others' choices."""
    if isinstance(policy, Team):
        return all(can_follow(player, world) for player in policy.players.values())
    is_plain = isinstance(policy, CompiledPolicy) and not policy.keeps_a_plan
    return is_plain and not policy.is_oracle_in(world) and policy.world_for(world) is world


class Following(CompiledPolicy):
    def __init__(self, experts: Sequence[Policy], weights: np.ndarray) -> None:
        """`weights` is [members, inputs and a bias, experts]. Environments take members in turn."""
        self.experts, self.weights = experts, weights

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        raise SchedlabError(
            "a mixture makes every kind of decision, so it can't be paired with another policy."
        )

    def whole_chooser(self, simulator: Simulator) -> Chooser:
        return self.noting(simulator, 0)[0]

    def noting(self, simulator: Simulator, switches: int) -> tuple[Chooser, Notes]:
        """With room to note so many switches in each environment."""
        kinds, envs = simulator.world.rules.kinds, simulator.envs
        experts = [
            for_all_kinds([_player(expert, kind).chooser(simulator, kind) for kind in kinds])
            for expert in self.experts
        ]
        notes = Notes(
            np.zeros(envs, MEMORY),
            np.zeros((envs, 3, self.weights.shape[1] - 1)),
            np.zeros((envs, switches), SWITCH),
        )
        room = padded(len(kinds[0].context_inputs)) + CHUNK * padded(len(kinds[0].candidate_inputs))
        scratch = rows(envs, room, np.dtype(np.float32))
        data = self.weights, notes, scratch, tuple(each.data for each in experts)
        return Chooser(_following(kinds[0], tuple(each.choose for each in experts)), data), notes


def _player(expert: Policy, kind: Kind) -> CompiledPolicy:
    player = expert.players[kind.role] if isinstance(expert, Team) else expert
    assert isinstance(player, CompiledPolicy)
    return player


@cache
def _following(kind: Kind, experts: tuple[Choose, ...]) -> Choose:
    named = {f"expert_{index}": each for index, each in enumerate(experts)}
    calls = [f"return {name}(state, env, data[{index}])" for index, name in enumerate(named)]
    lines = [*(f"if which == {index}: {call}" for index, call in enumerate(calls[:-1])), calls[-1]]
    follow, look = written_out("follow", "which, state, env, data", lines, **named), _looking(kind)

    @rule
    def follow_the_best(state: AnyState, env: int, data: Data) -> int:
        population, notes, scratch, experts_data = data
        memory = notes.memory[env]
        if memory.resets != state.turn.resets:
            memory.resets, memory.following = state.turn.resets, 0
            memory.decisions = memory.looks = memory.switches = 0
        if state.turn.kind == 0:
            if memory.decisions % LOOKS_EVERY == 0:
                memory.looks += 1
                look(state, notes.features[env], scratch[env], memory.looks)
                best = _highest(population[env % len(population)], notes.features[env, 0])
                if best != memory.following or memory.looks == 1:
                    _switch(state.turn, memory, notes.switches[env], best)
            memory.decisions += 1
        return int(follow(memory.following, state, env, experts_data))

    return follow_the_best


def _looking(kind: Kind) -> Rule:
    contexts, candidates = len(kind.context_inputs), len(kind.candidate_inputs)
    width, context_width = padded(candidates), padded(contexts)
    write_candidates, write_context = candidate_writer(kind, width), context_writer(kind)

    @rule
    def look(state: AnyState, features: Table, room: Table, looks: int) -> None:
        context, inputs, count = room[:context_width], room[context_width:], min(CHUNK, state.turn.choices)
        write_context(state, context)
        write_candidates(state, 0, count, inputs)
        for at in range(contexts + candidates):
            value = float(context[at]) if at < contexts else 0.0
            for index in range(0 if at < contexts else count):
                value += inputs[index * width + at - contexts] / count
            _remember(features, at, value, looks)
        _remember(features, contexts + candidates, math.log2(float(state.turn.choices)), looks)

    return look


@rule
def _remember(features: Table, at: int, value: float, looks: int) -> None:
    if looks == 1:
        features[0, at], features[1, at], features[2, at] = value, 0.0, 0.0
    features[0, at] += max(RECENCY, 1 / looks) * (value - features[0, at])
    features[1, at] += features[0, at]
    features[2, at] += features[0, at] * features[0, at]


@rule
def _highest(weights: Table, recent: Table) -> int:
    best, highest = 0, -math.inf
    for expert in range(weights.shape[1]):
        score = weights[len(recent), expert]
        for at in range(len(recent)):
            score += weights[at, expert] * recent[at]
        if score > highest:
            best, highest = expert, score
    return best


@rule
def _switch(turn: Record, memory: Record, switches: Table, expert: int) -> None:
    if memory.switches < len(switches):
        switch = switches[memory.switches]
        switch.elapsed, switch.step, switch.expert = turn.elapsed, turn.steps, expert
    memory.following, memory.switches = expert, memory.switches + 1


class Mixture(FixedAgent, ScaledInputs, CompiledPolicy):
    """Each baseline has a linear score of the inputs. At first they are all 0, so it follows the first."""

    def __init__(self, world: World, experts: Mapping[str, Policy]) -> None:
        super().__init__(world, 1)
        inputs, self.experts = len(self.inputs(world)), dict(experts)
        self.weights = nn.Parameter(torch.zeros(inputs + 1, len(experts)))
        self.register_scales(inputs)

    @staticmethod
    def inputs(world: World) -> dict[str, Feature]:
        kind = world.rules.kinds[0]
        means = {f"mean {name}": feature for name, feature in kind.candidate_inputs.items()}
        return kind.context_inputs | means | {"candidates": Feature("log2", 1, "how many there are")}

    @property
    def facts(self) -> dict[str, object]:
        listed = [
            Expert(name, {key: repr(float(value)) for key, value in each.knobs.items()})
            for name, each in self.experts.items()
        ]
        return {"experts": msgspec.to_builtins(listed)}

    @classmethod
    def restored(cls, world: World, hidden: int, facts: Mapping[str, object]) -> "Mixture":
        known, experts = playable(world), {}
        for expert in msgspec.convert(facts.get("experts"), list[Expert]):
            if expert.name not in known or not can_follow(known[expert.name], world):
                raise SchedlabError(f"that mixture follows {expert.name}, which it can't in this scenario.")
            knobs = {name: float(value) for name, value in expert.knobs.items()}
            experts[expert.name] = _with_knobs(known[expert.name], knobs)
        if not experts:
            raise ValueError("its metadata lists no baseline")
        return cls(world, experts)

    def following(self, population: Tensor | None = None) -> Following:
        """With its own weights, unless each row of `population` has others."""
        flat = self.weights if population is None else population
        weights = flat.detach().reshape(-1, *self.weights.shape)
        # Scaled so that a perturbation of all inputs' weights moves a score as far as one of the bias.
        slopes = weights[:, :-1] / (self.spread[:, None] * len(self.spread) ** 0.5)
        bias = weights[:, -1:] - (self.centre[:, None] * slopes).sum(1, keepdim=True)
        return Following(list(self.experts.values()), torch.cat([slopes, bias], 1).double().numpy())

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return self.following().chooser(simulator, kind)

    def whole_chooser(self, simulator: Simulator) -> Chooser:
        return self.following().whole_chooser(simulator)


def _with_knobs(policy: Policy, knobs: Mapping[str, float]) -> Policy:
    if isinstance(policy, Team):
        return Team({role: _with_knobs(player, knobs) for role, player in policy.players.items()})
    if not isinstance(policy, Tunable):
        return policy
    return replace(policy, chosen={name: knobs[name] for name in policy.grid.keys() & knobs.keys()})
