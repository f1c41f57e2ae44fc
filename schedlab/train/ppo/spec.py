"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train import spec


class ClippedSettings(spec.LearnerSettings):
    """What any implementation of PPO takes."""

    envs: spec.Envs = 256
    horizon: spec.Horizon = 64
    epochs: Annotated[int, about("passes over each rollout", **spec.COUNT)] = 2
    minibatches: spec.Minibatches = 4
    learning_rate: spec.LearningRate = 0.003
    gamma: spec.Gamma = 0.99
    gae_lambda: spec.GaeLambda = 0.95
    clip: spec.Clip = 0.2
    entropy: spec.Entropy = 0.0


class PpoSettings(ClippedSettings):
    tail_weight: spec.TailWeight = 0.0
    encoder: spec.Encoder = None
    averaging: spec.Averaging = 0.2
    anchor: Annotated[float, about("the penalty on drifting from how it began", **spec.WEIGHT)] = 0.02
    critic_head_start: Annotated[
        int, about("after --init or --imitate, rollouts that only the critic learns from", ge=0, le=10**12)
    ] = 5


class PpoSpec(spec.LearnerSpec):
    """Proximal policy optimisation over the legal candidates, without padding."""

    Settings = PpoSettings
    supports_graphs = corrects_a_start = samples_its_choices = learns_on_device = True
