"""What test_torchrun.py runs in each of two processes."""

import sys
from dataclasses import replace

import torch

from schedlab.agents.checkpoint import new_agent
from schedlab.train.peers import Updates, joined
from schedlab.train.recipe import make_recipe
from schedlab.train.surroundings import torch_set_up
from tests.toy import TOY

LEARNERS = [
    (TOY, {"agent": "ppo", "envs": 4, "horizon": 8}),
    (TOY, {"agent": "ppo", "envs": 4, "horizon": 8, "network": "examples/own_network.py:DeepSet"}),
    ("dag", {"agent": "decima", "jobs": 3, "sequences": 1, "rollouts": 2, "minibatches": 64}),
    ("gpu", {"agent": "dl2", "jobs": 24, "gpus": 4, "envs": 4, "horizon": 4, "minibatches": 2}),
    ("edge", {"agent": "kais", "access_points": 2, "nodes": 2, "services": 5, "sequences": 1, "rollouts": 2}),
]


def check_uneven_updates(peers):
    first, second = torch.zeros(1), torch.zeros(1)
    optimisers = [torch.optim.SGD([each], lr=1) for each in (first, second)]
    updates = Updates(peers, *optimisers)
    for which, gradient in [[(0, 2), (0, 10)], [(0, 4), (1, 100), (1, 1000)]][peers.rank]:
        (first, second)[which].grad = torch.tensor([float(gradient)])
        updates.step(optimisers[which])
    updates.finish()
    assert (first.item(), second.item()) == (-(2 + 4) / 2 - 10, -1100)


def check_learner(peers, world, options):
    recipe = replace(make_recipe(world, options | {"imitate": "none"}), peers=peers)
    task = recipe.task()
    with torch_set_up(task):
        learner = recipe.learner(task, new_agent(recipe.world, recipe.settings.hidden, *recipe.own_code))
        before = torch.nn.utils.parameters_to_vector(learner.agent.parameters()).clone()
        figures = [learner.improve(iteration, 0.5)[1] for iteration in range(2)]
    after = torch.nn.utils.parameters_to_vector(learner.agent.parameters())
    assert not torch.equal(before, after)
    assert (own := after.detach().numpy().tobytes()) == peers.from_first(own), options
    logged = repr(figures).encode()
    assert (logged == peers.from_first(logged)) == (peers.rank == 0), "both met the same episodes"


if __name__ == "__main__":
    check_uneven_updates(joined())
    for each in LEARNERS:
        check_learner(joined(), *each)
    sys.stdout.write(f"process {joined().rank} agrees\n")
