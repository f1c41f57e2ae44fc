"""Its settings, and what it supports."""

from typing import Annotated, ClassVar

from schedlab.settings import about
from schedlab.train import spec

PAPER = {
    **{"init": "none", "imitate": "none", "hidden": 32, "episode_windows": 1.0, "load_spread": 0.0},
    **{"sequences": 1, "rollouts": 16, "minibatches": 1, "learning_rate": 0.001, "entropy": 0.01},
    **{"lookahead_seconds": 0.0, "curriculum": 0.1, "averaging": 0.0},
}


class DecimaSettings(spec.LearnerSettings):
    encoder: spec.Encoder = "decima"
    straying: spec.Straying = 0.1
    sequences: spec.Sequences = 16
    rollouts: spec.Rollouts = 8
    minibatches: spec.Minibatches = 16
    learning_rate: spec.LearningRate = 0.003
    clip: spec.Clip = 0.2
    entropy: spec.Entropy = 0.0
    lookahead_seconds: Annotated[float, about("time that discounts by e; 0 for none", ge=0, le=1e30)] = 30.0
    first_horizon: Annotated[float, about("the first mean horizon, in episodes", ge=1e-12, le=1e30)] = 0.4
    curriculum: Annotated[float, about("the share of training in which horizons grow", **spec.SHARE)] = 0.3
    averaging: spec.Averaging = 0.1


class DecimaSpec(spec.LearnerSpec):
    """Decima: a graph network, with rollouts of the same arrivals as its baseline."""

    Settings = DecimaSettings
    presets: ClassVar = {"paper": PAPER}
    supports_graphs = corrects_a_start = samples_its_choices = True
    learns_on_device = True
