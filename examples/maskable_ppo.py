"""Stable-Baselines3's MaskablePPO, with no training code of ours: python examples/maskable_ppo.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import schedlab

envs = VecNormalize(schedlab.Sb3VecEnv("batch", num_envs=64), norm_obs=False)
model = MaskablePPO(
    schedlab.CandidatePolicy, envs, n_steps=64, batch_size=1024, n_epochs=2, device="cpu", verbose=1
)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
