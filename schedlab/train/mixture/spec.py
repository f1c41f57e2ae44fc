"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train.es.spec import EsSettings, EsSpec
from schedlab.train.spec import SPREAD, Init, LearningRate, TailWeight


class MixtureSettings(EsSettings):
    init: Init = "none"
    tail_weight: TailWeight = 0.0
    experts: Annotated[str | None, about("baselines to choose from, with commas; else it picks four")] = None
    pairs: Annotated[int, about("mirrored pairs in a generation", ge=1, le=2**20)] = 16
    sigma: Annotated[float, about("the size of perturbations", **SPREAD)] = 0.3
    learning_rate: LearningRate = 0.1


class MixtureSpec(EsSpec):
    """Learns which baseline to follow as the workload changes."""

    Settings = MixtureSettings
    architecture = "mixture"
    supports_cuda = supports_torchrun = corrects_a_start = False
