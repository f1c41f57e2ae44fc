"""Its settings, and what it supports."""

from typing import Annotated, Literal

from schedlab.settings import Values, about
from schedlab.train import spec


class SharedSettings(spec.LearnerSettings):
    envs: spec.Envs = 128
    learning_rate: spec.LearningRate = 0.001
    gamma: spec.Gamma = 0.95
    averaging: spec.Averaging = 0.1


class RlskSettings(SharedSettings):
    method: Annotated[
        Literal["paired", "dqn"],
        about("paired: long returns of completion times; dqn: the paper's steps and reward"),
    ] = "paired"
    rollouts: spec.Rollouts = 4
    temperature: Annotated[float, about("with paired, the higher, the more it explores", **spec.SPREAD)] = (
        0.02
    )
    batch: Annotated[int, about("decisions in an update of dqn", ge=1, le=10**5)] = 512
    replay_size: Annotated[int, about("decisions that dqn keeps", ge=16384, le=10**7)] = 500_000
    target_interval: Annotated[int, about("updates of dqn between copies to its target", **spec.COUNT)] = 200
    epsilon: Annotated[float, about("dqn's share of random choices, at its lowest", **spec.SHARE)] = 0.05

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        return {"method": "dqn"} | super().with_old_defaults(stored)


class RlskAcSettings(SharedSettings):
    horizon: spec.Horizon = 16
    gae_lambda: spec.GaeLambda = 0.9
    entropy: spec.Entropy = 0.01


class SharedSpec(spec.LearnerSpec):
    worlds = ("federation",)
    architecture = "rlsk"
    supports_torchrun = False


class RlskSpec(SharedSpec):
    """RLSK: one network gives each cluster a value, from the shares that are in use."""

    Settings = RlskSettings
    presets = {  # noqa: RUF012
        "paper": {
            "method": "dqn",
            "init": "none",
            "imitate": "none",
            "envs": 128,
            "gamma": 0.95,
            "learning_rate": 0.001,
            "episode_windows": 1.0,
        }
    }

    @classmethod
    def refused_options(cls) -> tuple[str, ...]:
        return ("network", "without")


class RlskAcSpec(SharedSpec):
    """RLSK's state and reward with Stable-Baselines3's A2C."""

    Settings = RlskAcSettings
