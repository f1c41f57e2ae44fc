"""Record a policy as a Minari data set, and clone it from that alone: python examples/clone_offline.py"""

import sys

import gymnasium
import minari
import numpy as np
import torch
from torch import nn

import schedlab

TEACHER, DATASET = "f1", "batch/f1-v0"
UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 3000

if DATASET not in minari.list_local_datasets():
    schedlab.record_dataset("batch", TEACHER, DATASET, episodes=20, window=512)
dataset = minari.load_dataset(DATASET)
episodes = list(dataset)
seen = {
    name: np.concatenate([each.observations[name][:-1] for each in episodes])
    for name in dataset.observation_space
}
actions = torch.as_tensor(np.concatenate([each.actions for each in episodes]))

torch.manual_seed(0)
network = nn.Sequential(nn.LazyLinear(32), nn.ReLU(), nn.Linear(32, 1))


def scores(observation):
    """One network scores each candidate, so that slots don't matter."""
    candidates, mask = torch.as_tensor(observation["candidates"]), torch.as_tensor(observation["mask"])
    return network(candidates / 4)[..., 0].masked_fill(mask == 0, -torch.inf)


def clone(observation):
    return int(scores(observation).argmax())


clone(episodes[0].observations)  # This sizes the first layer.
optimiser, rng = torch.optim.Adam(network.parameters(), 0.02), np.random.default_rng(0)
schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, UPDATES)
for _ in range(UPDATES):
    rows = rng.integers(len(actions), size=128)
    optimiser.zero_grad()
    nn.functional.cross_entropy(scores({name: seen[name][rows] for name in seen}), actions[rows]).backward()
    optimiser.step()
    schedule.step()

env = gymnasium.make(dataset.spec.env_spec, split="validation")
policies = {"easy": schedlab.actor_in(env, "easy"), TEACHER: schedlab.actor_in(env, TEACHER), "clone": clone}
slowdowns = {name: [] for name in policies}
for name, policy in policies.items():
    for seed in range(10):
        (observation, _), ended = env.reset(seed=seed), False
        while not ended:
            observation, _, terminated, truncated, info = env.step(policy(observation))
            ended = terminated or truncated
        slowdowns[name].append(-info["score"])
    print(f"{name}: mean bounded slowdown {np.mean(slowdowns[name]):.1f}")
