"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train.spec import SPREAD, LearnerSettings, LearnerSpec, LearningRate, Sequences


class LearnToScoreSettings(LearnerSettings):
    sequences: Sequences = 8
    trials: Annotated[int, about("settings tried on each sequence", ge=2, le=256)] = 8
    sigma: Annotated[float, about("how widely settings are tried at first", **SPREAD)] = 0.6
    learning_rate: LearningRate = 0.03


class LearnToScoreSpec(LearnerSpec):
    """Tunes kube-scheduler's own scoring plug-ins, by policy gradient."""

    Settings = LearnToScoreSettings
    worlds = ("pods",)
    architecture = "stock-settings"
    supports_cuda = supports_torchrun = False
