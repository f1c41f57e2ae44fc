"""Making a new agent play just as a scoring rule does, with a correction of zero."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from schedlab.agents.catalogue import without_oracles
from schedlab.agents.hardware import torch_threads
from schedlab.agents.layers import LEAST_SPREAD
from schedlab.agents.network import Agent
from schedlab.agents.policy import Policy, for_all_kinds
from schedlab.agents.scorer import Scorer, add_start
from schedlab.agents.start.baselines import as_start
from schedlab.agents.start.compiled import AsStarted
from schedlab.agents.start.formula import DECLINED, StartRule
from schedlab.agents.start.lags import Lags
from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.jit import Data, rule
from schedlab.envs.engine.kernels import PAUSE, Choose, Chooser
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.world import World
from schedlab.eval.tuning import choosing_score, tuned
from schedlab.progress import each_of
from schedlab.train.learner import Task
from schedlab.train.validation import pooled

# So many episodes are each looked at so many times.
EPISODES, LOOKS = 24, 12
# A score this far up among the sizes of scores counts as small.
SMALL_SCORES = 0.1
# The first weights of the standardised lag and of Stop. Perturbations and steps are measured against them.
LAG_WEIGHT, STOP_WEIGHT = -3.0, -1.0
# A learner that samples must begin near the rule too: its scores are so much sharper, and Stop is rare.
SHARPNESS, SAMPLED_STOP_WEIGHT = 5.0, -4.0


class Start(NamedTuple):
    name: str
    rules: Mapping[str, StartRule]


class Seen(NamedTuple):
    """A decision in natural units."""

    candidates: Tensor
    context: Tensor


def named_start(world: World, name: str, policy: Policy) -> Start | None:
    knobs = ", ".join(f"{knob} = {value:g}" for knob, value in policy.knobs.items())
    rules = as_start(world, policy)
    return Start(f"{name} ({knobs})" if knobs else name, rules) if rules else None


def best_start(worlds: Sequence[World], threads: int) -> Start | None:
    """The best baseline that is a score. Over several traces, it has the knobs tuned on one of them."""
    scores = {name: each for name, each in without_oracles(worlds[0]).items() if as_start(worlds[0], each)}
    tried = []
    for name in each_of(scores, "Scoring {}"):
        variants = (tuned(world, scores[name], threads, name) for world in worlds)
        for variant in {repr(each.knobs): each for each in variants}.values():
            score = pooled([choosing_score(world, variant, threads) for world in worlds], worlds[0].objective)
            tried.append((score, named_start(worlds[0], name, variant)))
    return max(tried, key=lambda each: each[0])[1] if tried else None


def start_as(tasks: Sequence[Task], agent: Agent, start: Start, samples: bool) -> None:
    for index, kind in enumerate(agent.kinds):
        seen = [each for task in tasks for each in _watch(task, start, index, max(2, EPISODES // len(tasks)))]
        with torch_threads(1):  # So that sums don't depend on the cores that a process has.
            start_kind(agent, kind, replace(start.rules[kind.name], margin=tasks[0].settings.margin), seen)
        if samples:
            _sharpen(agent.networks[kind.name])


@torch.no_grad()
def start_kind(agent: Agent, kind: Kind, start: StartRule, seen: Sequence[Seen]) -> None:
    """`seen` sets the scale of the inputs, and changes no choice."""
    scorer, names = agent.networks[kind.name], (("stop", *kind.candidate._fields), kind.context._fields)
    assert isinstance(scorer, Scorer)
    spread = torch.tensor(1.0)
    if seen:
        candidates, contexts = torch.cat([each[0] for each in seen]), torch.stack([each[1] for each in seen])
        scorer.standardise(_inputs(candidates, kind.candidate_inputs), _inputs(contexts, kind.context_inputs))
        scores = Lags(start, *names).scores
        sizes = torch.cat([scores(*each) for each in seen]).abs()
        if len(sizes := sizes[(sizes > 1e-30) & (sizes < 1e30)]):
            start = replace(start, unit=float(np.quantile(sizes, SMALL_SCORES)))
        lags_of = Lags(start, *names)
        lags = torch.cat([lags_of(*each)[0] for each in seen])
        spread = (1 + lags[lags < DECLINED]).log2().square().mean().sqrt().clamp(min=LEAST_SPREAD)
    add_start(agent, {kind.name: start})
    scorer.spread[len(scorer.candidate) - 1] = spread
    scorer.output[1:] = scorer.context[:, 0] = scorer.candidate[:, 0] = 0
    scorer.candidate[0, 0], scorer.candidate[-1, 0] = STOP_WEIGHT, LAG_WEIGHT


@torch.no_grad()
def _sharpen(scorer: nn.Module) -> None:
    assert isinstance(scorer, Scorer)
    scorer.output[0], scorer.candidate[0, 0] = SHARPNESS, SAMPLED_STOP_WEIGHT


def _inputs(natural: Tensor, features: Mapping[str, Feature]) -> Tensor:
    scaled = natural[:, : len(features)] / torch.tensor([each.scale or 1 for each in features.values()])
    return (scaled.sign() * (1 + scaled.abs()).log2()).float()


def _watch(task: Task, start: Start, kind: int, envs: int) -> Iterator[Seen]:
    """Decisions of one kind, from all through the episodes that the start plays."""
    simulator = Simulator(task.world, envs, task.episode_length, threads=task.threads, reward=task.reward)
    episodes, policy = task.episodes(derive_rng(task.seed, 0), envs), AsStarted(start.rules)
    choose, data = for_all_kinds([policy.chooser(simulator, each) for each in task.world.rules.kinds])
    until = np.full(envs, np.inf)
    chooser = simulator.linked(Chooser(_pausing(choose), (data, until, kind)))
    simulator.reset(episodes)
    simulator.play(chooser)
    steps = simulator.turns["steps"].copy()
    simulator.reset(episodes)
    for look in range(LOOKS):
        until[:] = np.maximum(steps * (look + 0.5) / LOOKS, simulator.turns["steps"] + 1)
        simulator.play(chooser)
        candidates, context, offsets, *_ = simulator.describe()
        for env in np.flatnonzero(simulator.running):
            yield Seen(torch.tensor(candidates[offsets[env] : offsets[env + 1]]), torch.tensor(context[env]))


@cache
def _pausing(choose: Choose) -> Choose:
    @rule
    def choose_or_pause(state: AnyState, env: int, arguments: Data) -> int:
        data, until, kind = arguments
        is_due = state.turn.steps >= until[env] and state.turn.kind == kind
        return PAUSE if is_due else choose(state, env, data)

    return choose_or_pause
