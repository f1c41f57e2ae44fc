"""A user's heuristic, network, reward and SB3 agent in every world.

Whole runs would compile each world several times over, so these add only small kernels.
"""

from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

import schedlab
from schedlab.agents.checkpoint import new_agent
from schedlab.agents.decisions import Decisions
from schedlab.agents.lookup import find_one
from schedlab.envs.engine.jit import cpu_kernel, rule
from schedlab.envs.engine.kernels import for_one_env
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import WORLDS, make_world
from schedlab.train.recipe import make_recipe
from tests.eval.test_conformance import SHORT

pytestmark = pytest.mark.slow

NETWORK = f"{Path(__file__).parents[1]}/examples/own_network.py:DeepSet"
ENVS, STEPS = 4, 150


@pytest.fixture(scope="module", params=WORLDS)
def world(request):
    return make_world(request.param, SHORT[request.param])


def walk(world):
    """A simulator at each step of random play, which must come to every kind of decision."""
    rng, met = np.random.default_rng(0), set()
    simulator = Simulator(world, ENVS, world.splits.window_length("train"), threads=1)
    for step in range(STEPS):
        if step == 0 or not simulator.running.all():
            simulator.reset(world.splits.sample(rng, ENVS))
        met.update(simulator.turns["kind"].tolist())
        yield simulator
        simulator.step(rng.integers(simulator.turns["choices"]))
    assert met == set(range(len(world.rules.kinds)))


def largest(candidate, context):
    return -candidate[0] - candidate[1]


def test_a_heuristic_chooses_alike_compiled_and_in_plain_python(world):
    roles, chosen = len(world.rules.roles), []
    policies = [
        find_one(world, each if roles == 1 else (each,) * roles)
        for each in (largest, schedlab.heuristic(largest))
    ]
    for simulator in walk(world):
        chosen.append([policy.actor(simulator)() for policy in policies])
    plain, compiled = np.array(chosen).swapaxes(0, 1)
    assert plain.tolist() == compiled.tolist()
    assert plain.any()


def test_a_network_gets_a_gradient_from_every_kind_of_decision(world):
    torch.manual_seed(0)
    agent = new_agent(world, 16, NETWORK)
    decisions = Decisions.join([Decisions.of(simulator.observe()).kept() for simulator in walk(world)])
    decisions.log_softmax(agent(decisions))[decisions.offsets[:-1]].sum().backward()
    assert [bool(each.embed[0].weight.grad.any()) for each in agent.networks.values()] == [True] * len(
        world.rules.kinds
    )


def test_a_reward_compiles_on_the_worlds_totals(world, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def reward(before, after):\n    return after.score + before.elapsed + 1"
    )
    options = SHORT[world.name] | {"agent": "ppo", "reward": f"{tmp_path}/mine.py:reward"}
    reward, totals = make_recipe(world.name, options).task().reward, world.rules.totals

    @rule
    def pay(state, env, paid):
        paid[env] = reward(totals(state), totals(state))

    (*_, simulator), paid = walk(world), np.zeros(ENVS)
    cpu_kernel(for_one_env(world.rules, pay))(0, ENVS, simulator.batch, paid)
    assert paid == pytest.approx(simulator.turns["score"] + simulator.turns["elapsed"] + 1)


def test_maskable_ppo_learns_and_picks_legal_candidates(world):
    envs = schedlab.Sb3VecEnv(world.name, ENVS, threads=1, **SHORT[world.name])
    model = MaskablePPO(schedlab.CandidatePolicy, envs, n_steps=32, n_epochs=1, seed=0, device="cpu")
    before = model.policy.mlp_extractor.actor.candidate.clone()
    model.learn(32 * ENVS)
    assert not torch.equal(before, model.policy.mlp_extractor.actor.candidate)
    observation = envs.reset()
    assert observation["mask"][range(ENVS), model.predict(observation)[0]].all()
