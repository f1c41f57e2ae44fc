"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import Values, about
from schedlab.train import spec


class Dl2Settings(spec.LearnerSettings):
    init: spec.Init = "best-baseline"
    straying: spec.Straying = 0.03
    envs: spec.Envs = 32
    lookahead_jobs: Annotated[
        float, about("the arrivals, on average, over which a round is compared with its twin", gt=0, le=10**6)
    ] = 10.0
    horizon: spec.Horizon = 32
    minibatches: spec.Minibatches = 128
    learning_rate: spec.LearningRate = 0.001
    gamma: Annotated[float, about("the discount for each later grant of a round", gt=0, le=1)] = 0.9
    entropy: spec.Entropy = 0.0
    averaging: spec.Averaging = 0.1
    no_critic: Annotated[bool, about("take the mean return as the baseline")] = False
    no_replay: Annotated[bool, about("learn from the latest decisions only")] = False
    no_exploration: Annotated[bool, about("never override a choice to mend a job's size")] = False
    no_pairing: Annotated[
        bool, about("learn from each round's progress, by --horizon and --gamma, not from pairs of episodes")
    ] = False

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        return {"no_pairing": True} | super().with_old_defaults(stored)


class Dl2Spec(spec.LearnerSpec):
    """DL2: an actor-critic with replay and job-aware exploration, on pairs of episodes."""

    Settings = Dl2Settings
    worlds = ("gpu.exclusive",)
    presets = {  # noqa: RUF012
        "paper": {
            "init": "none",
            "imitate": "drf",
            "hidden": 32,
            "envs": 64,
            "no_pairing": True,
            "minibatches": 16,
            "learning_rate": 0.003,
            "entropy": 0.01,
            "episode_windows": 1.0,
        }
    }
    corrects_a_start = samples_its_choices = True
    learns_on_device = True
