"""What test_torchrun.py runs in each of two processes."""

import atexit
import sys
from dataclasses import replace
from pathlib import Path

import torch

from schedlab.train.gradients import SharedGradients
from schedlab.train.learner import torch_set_up
from schedlab.train.processes import joined
from schedlab.train.recipe import make_recipe
from tests.toy import TOY

LEARNERS = [
    (TOY, {"agent": "ppo", "envs": 4, "horizon": 8}),
    (TOY, {"agent": "ppo", "envs": 4, "horizon": 8, "network": "examples/own_network.py:DeepSet"}),
    ("dag", {"agent": "decima", "jobs": 3, "sequences": 1, "rollouts": 2, "minibatches": 64}),
    ("gpu", {"agent": "dl2", "jobs": 8, "gpus": 4, "envs": 4, "minibatches": 2}),
    ("edge", {"agent": "kais", "access_points": 2, "nodes": 2, "services": 5, "sequences": 1, "rollouts": 2}),
]


def check_uneven_updates(processes):
    first, second = torch.zeros(1), torch.zeros(1, dtype=torch.float64)
    optimisers = [torch.optim.SGD([each], lr=1) for each in (first, second)]
    gradients = SharedGradients(processes)
    gradients.share(optimisers)
    for which, gradient in [[(0, 2), (0, 10)], [(0, 4), (1, 100), (1, 1000)]][processes.rank]:
        (first, second)[which].grad = torch.full_like((first, second)[which], gradient)
        optimisers[which].step()
    gradients.finish()
    assert (first.item(), second.item()) == (-(2 + 4) / 2 - 10, -1100)


def check_one_backward_pass_for_two_optimisers(processes):
    """They begin apart, and the processes step them in opposite orders."""
    first, second = (torch.tensor([float(processes.rank)]) for _ in range(2))
    optimisers = [torch.optim.SGD([each], lr=1) for each in (first, second)]
    SharedGradients(processes).share(optimisers)
    first.grad, second.grad = torch.tensor([1.0 + processes.rank]), torch.tensor([10.0 + processes.rank])
    for optimiser in optimisers[:: 1 - 2 * processes.rank]:
        optimiser.step()
    assert (first.item(), second.item()) == (-1 - 2, -10 - 11)


def check_learner(processes, world, options):
    recipe = replace(make_recipe(world, options | {"imitate": "none"}), processes=processes)
    task = recipe.task()
    with torch_set_up(task):
        learner = recipe.learner(task, recipe.new_agent(recipe.encoder))
        task.gradients.share(learner.named_optimisers().values())
        before = torch.nn.utils.parameters_to_vector(learner.agent.parameters()).clone()
        metrics = [learner.improve(iteration, 0.5)[1] for iteration in range(2)]
    after = torch.nn.utils.parameters_to_vector(learner.agent.parameters())
    assert not torch.equal(before, after)
    assert (own := after.detach().numpy().tobytes()) == processes.broadcast(own), options
    logged = repr(metrics).encode()
    assert (logged == processes.broadcast(logged)) == (processes.rank == 0), "both met the same episodes"


def report_threads():
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    sys.stdout.write("gloo runs\n" if any("gloo_runloop" in name for name in names) else "gloo has ended\n")


if __name__ == "__main__":
    atexit.register(report_threads)
    check_uneven_updates(joined())
    check_one_backward_pass_for_two_optimisers(joined())
    for each in LEARNERS:
        check_learner(joined(), *each)
    report_threads()
    sys.stdout.write(f"process {joined().rank} agrees\n")
