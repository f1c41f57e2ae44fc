"""Search on top of the pretrained dag agent, and what it gains: python examples/search.py adapt"""

import argparse

import gymnasium
import numpy as np
from scipy import stats

import schedlab

ALTERNATIVES = 3


def alone(actor, observation, step, rng):
    return actor()


def adapt(actor, observation, step, rng):
    """Fit the agent's weights to the jobs at hand, and go on fitting them as those change."""
    if step % 25 == 0:
        actor.adapt(3 if step else 50, seed=rng)
    return actor()


def rollouts(actor, observation, step, rng, oracle=False):
    """Try a few other actions, with the agent playing on. One future is enough only where all is known."""
    own = actor()
    others = rng.permutation(np.setdiff1d(np.flatnonzero(observation["mask"]), own))
    actions = [own, *others[:ALTERNATIVES]]
    return actions[actor.rollouts(actions, futures=1, seed=rng, oracle=oracle).mean(1).argmax()]


def oracle(actor, observation, step, rng):
    """The same in the true future, which no scheduler knows."""
    return rollouts(actor, observation, step, rng, oracle=True)


def play(env, actor, choose, replay):
    observation, _ = env.reset(options={"replay": replay})
    rng, step, ended = np.random.default_rng(replay), 0, False
    while not ended:
        observation, _, terminated, truncated, _ = env.step(choose(actor, observation, step, rng))
        step, ended = step + 1, terminated or truncated
    return env.unwrapped.measures()["mean_jct_s"], env.unwrapped.schedule().lost_s


searches = {each.__name__: each for each in (adapt, rollouts, oracle)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("search", choices=searches)
parser.add_argument("--episodes", type=int, default=12)
parser.add_argument("--jobs", type=int, default=20)
parser.add_argument("--durations", choices=["sampled", "fixed"], default="sampled")
parser.add_argument("--split", choices=["validation", "test"], default="validation")
options = vars(parser.parse_args())
search, episodes = searches[options.pop("search")], range(options.pop("episodes"))

env = gymnasium.make("schedlab:schedlab/Dag-v1", slots=256, node_slots=0, **options)
actor, means = schedlab.actor_in(env, "pretrained:dag"), []
for choose in (alone, search):
    jcts, delays = zip(*(play(env, actor, choose, replay) for replay in episodes), strict=True)
    means.append(np.array(jcts))
    print(
        f"{choose.__name__}: mean JCT {np.mean(jcts):.1f} s, p99 of delays {np.percentile(delays, 99):.0f} s"
    )
gains = (means[0] - means[1]) / means[0].mean()
low, high = stats.ttest_1samp(gains, 0).confidence_interval()
print(f"a gain of {gains.mean():+.1%} ({low:+.1%} to {high:+.1%}, at 95%)")
