"""Choosing baselines and their knobs, on the training and validation splits."""

from weakref import WeakKeyDictionary

from schedlab.agents.catalogue import baselines_for
from schedlab.agents.policy import Policy
from schedlab.envs.world import World
from schedlab.eval.rollout import mean_score

# By world and `id`: a policy, kept so that its `id` isn't reused, and its best variant.
_TUNED: WeakKeyDictionary[World, dict[int, tuple[Policy, Policy]]] = WeakKeyDictionary()


def tuned(world: World, policy: Policy, threads: int | None = None) -> Policy:
    """The policy's variant that scores best on the training and validation windows together."""
    variants = policy.variants()
    if len(variants) == 1:
        return variants[0]
    known, episodes = _TUNED.setdefault(world, {}), world.splits.for_choosing()
    if id(policy) not in known:
        known[id(policy)] = policy, max(variants, key=lambda each: mean_score(world, each, episodes, threads))
    return known[id(policy)][1]


def best_baseline(world: World, threads: int) -> Policy:
    """On the training and validation windows."""
    honest = [
        tuned(world, each, threads) for each in baselines_for(world).values() if not each.is_oracle_in(world)
    ]
    return max(honest, key=lambda each: mean_score(world, each, world.splits.for_choosing(), threads))
