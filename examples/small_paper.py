"""A small paper in ten minutes: does a job's rank in the queue help Stable-Baselines3's MaskablePPO?

    python examples/small_paper.py [LOG LOG LOG HELD_OUT_LOG]

It trains two seeds with the feature and two without on three logs, and tests them on a fourth.
Without arguments it fetches four public logs. It ends with a LaTeX table and figures in runs/small-paper.
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import schedlab
from schedlab.worlds import feature

PUBLIC_LOGS = ("sdsc-sp2", "lanl-cm5", "theta", "kth-sp2")
STEPS = 1_500_000
RANKED = f"{__file__}:rank"


@feature("jobs", 1, over="sum")
def rank(job, cluster, other):
    """waiting jobs that are likely to take less of the machine"""
    return other.alike_harmonic * other.width < job.alike_harmonic * job.width


def trained(logs, extend, seed, steps):
    envs = schedlab.Sb3VecEnv("batch", num_envs=96, trace=logs, extend=extend, slots=32, load_spread=0.2)
    settings = {"n_steps": 128, "batch_size": 1024, "n_epochs": 1, "learning_rate": 0.005, "gamma": 0.995}
    envs = VecNormalize(envs, norm_obs=False, gamma=settings["gamma"])
    return MaskablePPO(schedlab.CandidatePolicy, envs, seed=seed, device="cpu", **settings).learn(steps)


def main(logs, steps=STEPS, out="runs/small-paper"):
    torch.set_num_threads(1)
    *training, held_out = logs
    agents = {
        name: [trained(training, extend, seed, steps) for seed in range(2)]
        for name, extend in {"PPO with rank": RANKED, "PPO": None}.items()
    }
    return schedlab.compare("batch", agents, against="PPO", trace=held_out, extend=RANKED, pdf=True, out=out)


if __name__ == "__main__":
    comparison = main(sys.argv[1:] or [schedlab.fetch_trace(name) for name in PUBLIC_LOGS])
    print(comparison.verdict, (comparison.out / "results.md").read_text(), sep="\n\n")
    print(
        f"The table is {comparison.out / 'results.tex'}, and the figures are in {comparison.out / 'figures'}."
    )
