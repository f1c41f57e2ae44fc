"""Choosing the experts, and the scale of what tells them apart.

It follows one tuned baseline at a time, at first the best. At every fourth decision it turns to the one with
the highest linear score of the features' recent means, and evolution strategies train those scores. It can't
follow an oracle, a baseline that keeps a plan, or one that changes the world, as a predictor does. `export`
and `load_policy` refuse it.
"""

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.catalogue import baselines_for, playable
from schedlab.agents.mixture import Mixture, can_follow
from schedlab.agents.network import Agent
from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.eval.rollout import play
from schedlab.eval.tuning import tuned
from schedlab.train.es.learner import Es
from schedlab.train.learner import Task
from schedlab.train.mixture.spec import MixtureSpec

EXPERTS, SAMPLED_EPISODES = 4, 48
# Short episodes tell regimes apart that a whole window would average.
SHORT_EPISODE = 0.25
LEAST_SPREAD = 0.05


class MixtureLearner(MixtureSpec, Es):
    agent: Mixture

    @classmethod
    def own_agent(cls, world: World, task: Task) -> Agent:
        names = task.settings.experts
        agent = Mixture(world, _named(world, names, task) if names else _complementary(world, task))
        _standardise(agent, task)
        return agent

    def _policy_of(self, population: Tensor) -> Policy:
        return self.agent.following(population)


def _named(world: World, names: str, task: Task) -> dict[str, Policy]:
    """The best of them comes first, and so is followed until another has proved better."""
    known, experts = playable(world), {}
    for name in filter(None, (each.strip().lower() for each in names.split(","))):
        if name not in known:
            raise unknown_name("baseline", name, known)
        if not can_follow(known[name], world):
            raise SchedlabError(
                f"a mixture can't follow {name}, which is an oracle, keeps a plan or changes the world."
            )
        experts[name] = tuned(world, known[name], task.threads)
    if len(experts) < 2:
        raise SchedlabError("--experts needs two baselines or more, with commas between them.")
    means = _mean_scores(world, experts, task)
    return dict(sorted(experts.items(), key=lambda item: -means[item[0]]))


def _mean_scores(world: World, policies: dict[str, Policy], task: Task) -> dict[str, float]:
    episodes = world.splits.for_choosing()
    return {name: play(world, each, episodes, task.threads).scores.mean() for name, each in policies.items()}


def _complementary(world: World, task: Task) -> dict[str, Policy]:
    """The best baseline, then those that add most if one could pick the best for each short episode."""
    able = {
        name: tuned(world, each, task.threads)
        for name, each in baselines_for(world).items()
        if can_follow(each, world)
    }
    if len(able) < 2:
        raise SchedlabError("a mixture needs two compiled baselines or more to choose from.")
    length = max(2, round(SHORT_EPISODE * world.splits.window_length("train")))
    episodes = world.splits.sample(derive_rng(0), SAMPLED_EPISODES, length=length)
    whole = _mean_scores(world, able, task)
    short = {name: play(world, each, episodes, task.threads).scores for name, each in able.items()}
    chosen = [max(able, key=whole.__getitem__)]
    while len(chosen) < min(EXPERTS, len(able)):
        so_far = np.max([short[name] for name in chosen], 0)
        others = [name for name in able if name not in chosen]
        chosen.append(max(others, key=lambda name: (np.maximum(so_far, short[name]).mean(), whole[name])))
    return {name: able[name] for name in chosen}


def _standardise(agent: Mixture, task: Task) -> None:
    simulator = Simulator(task.world, SAMPLED_EPISODES, task.episode_length, threads=task.threads)
    simulator.reset(task.episodes(derive_rng(task.seed, 0), SAMPLED_EPISODES))
    chooser, notes = agent.following().noting(simulator, 0)
    simulator.play(chooser)
    mean, square = notes.features[:, 1:].sum(0) / max(1, notes.memory["looks"].sum())
    agent.centre[:] = torch.from_numpy(mean)
    agent.spread[:] = torch.from_numpy(np.sqrt((square - mean**2).clip(min=LEAST_SPREAD**2)))
