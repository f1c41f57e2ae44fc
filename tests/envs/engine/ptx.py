"""Compiles the named worlds' kernels to PTX. It needs a process of its own, as it stands in for the GPU."""

import sys
from types import SimpleNamespace

import numba
import numpy as np
from numba import cuda

from schedlab.agents.catalogue import playable, players
from schedlab.agents.checkpoint import new_agent
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.engine import kernels
from schedlab.envs.engine.cuda.kernels import compiler_set_up, kernel_source
from schedlab.envs.engine.graphs import blank_graph, graph_body
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.ppo.compiled import Compiled
from schedlab.train.recipe import make_recipe
from tests import gpu_cases


def launches(name, most_baselines):
    """Every rule once. A baseline's choices compile by themselves, sparing each the world's dynamics."""
    key, options = gpu_cases.WORLDS[name]
    task = make_recipe(key, options | {"agent": "ppo", "envs": 2, "horizon": 2}).task()
    world, rules = task.world, task.world.rules
    compiled = Compiled(task, new_agent(world, task.settings.hidden, None), None)
    simulator, episodes = compiled.simulator, gpu_cases.episodes_of(world)
    actions, outcomes = np.zeros(2, np.int64), np.zeros(2, kernels.OUTCOME)
    choose, data = gpu_cases.random_network(world).whole_chooser(simulator)
    work = [
        (kernels.reset_body(rules), episodes),
        (kernels.step_body(rules, kernels.score_gain), (actions, outcomes, episodes)),
        (kernels.observe_body(rules, simulator.candidate_width), simulator.blank_observation().arrays),
        (kernels.play_body(rules, kernels.score_gain, choose), data),
    ]
    if rules.graph:
        work.append((graph_body(rules), blank_graph(simulator.turns, 8)))
    simulator.run = lambda *launch: work.append(launch)
    simulator.reset = lambda episodes: None
    compiled.play(np.random.default_rng(0))
    compiled.backward(compiled._minibatch.order, compiled._minibatch.gains)
    yield from ((body, simulator.batch, arguments) for body, arguments in work)

    by_role = players(key) or {"": playable(world)}
    for role, policies in by_role.items():
        for policy in list(policies.values())[:most_baselines]:
            seen, policy = policy.world_for(world), getattr(policy, "policy", policy)
            assert isinstance(policy, CompiledPolicy)
            simulator = Simulator(seen, 2, 8)
            for kind in (kind for kind in rules.kinds if kind.role == role):
                choose, data = policy.chooser(simulator, kind)
                yield kernels.choose_body(rules, choose), simulator.batch, (data, actions)


def ptx_of(body, batch, arguments):
    types = tuple(numba.typeof(value) for value in (np.zeros(2, np.int32), batch, arguments))
    with compiler_set_up():
        return cuda.compile_ptx(kernel_source(body), types, cc=(9, 0))[0]


if __name__ == "__main__":
    numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    most_baselines = {"first": 1, "all": None}[sys.argv[1]]
    for name in sys.argv[2:]:
        print(name, flush=True)
        for body, launch in {launch[0]: launch for launch in launches(name, most_baselines)}.items():
            ptx = ptx_of(*launch)
            assert ".visible .entry" in ptx
            # Without a rounding mode, the assembler may fuse these into what rounds otherwise.
            assert not any(f"\t{step}.f64" in ptx for step in ("mul", "add", "sub")), body
