"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train import spec


class SharedSettings(spec.LearnerSettings):
    envs: spec.Envs = 128
    learning_rate: spec.LearningRate = 0.001
    gamma: spec.Gamma = 0.95
    averaging: spec.Averaging = 0.1


class RlskSettings(SharedSettings):
    batch: Annotated[int, about("replayed decisions in an update", ge=1, le=10**5)] = 512
    replay_size: Annotated[int, about("decisions kept for replay", ge=16384, le=10**7)] = 500_000
    target_interval: Annotated[int, about("updates between copies to the target network", **spec.COUNT)] = 200
    epsilon: Annotated[float, about("the share of random choices, once it has fallen", **spec.SHARE)] = 0.05


class RlskAcSettings(SharedSettings):
    horizon: spec.Horizon = 16
    gae_lambda: spec.GaeLambda = 0.9
    entropy: spec.Entropy = 0.01


class SharedSpec(spec.LearnerSpec):
    worlds = ("federation",)
    architecture = "rlsk"
    supports_cuda = supports_torchrun = False


class RlskSpec(SharedSpec):
    """RLSK: Stable-Baselines3's DQN, rewarded for utilisation and balance."""

    Settings = RlskSettings


class RlskAcSpec(SharedSpec):
    """RLSK's state and reward with Stable-Baselines3's A2C."""

    Settings = RlskAcSettings
