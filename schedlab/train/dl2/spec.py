"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train import spec


class Dl2Settings(spec.LearnerSettings):
    envs: spec.Envs = 64
    horizon: spec.Horizon = 32
    minibatches: spec.Minibatches = 16
    learning_rate: spec.LearningRate = 0.003
    gamma: Annotated[float, about("the discount for each later grant of a round", gt=0, le=1)] = 0.9
    entropy: spec.Entropy = 0.01
    averaging: spec.Averaging = 0.1
    no_critic: Annotated[bool, about("take the mean return as the baseline")] = False
    no_replay: Annotated[bool, about("learn from the latest decisions only")] = False
    no_exploration: Annotated[bool, about("never override a choice to mend a job's size")] = False


class Dl2Spec(spec.LearnerSpec):
    """DL2: imitates DRF, then an actor-critic with replay and job-aware exploration."""

    Settings = Dl2Settings
    worlds = ("gpu.exclusive",)
    supports_cuda = False
