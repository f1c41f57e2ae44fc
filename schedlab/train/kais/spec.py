"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import about
from schedlab.train import spec

PAPER = {
    "init": "none",
    "imitate": "none",
    "paper_reward": True,
    "cost_weight": 0.0,
    "no_pairing": True,
    "gae_lambda": 0.0,
    "gamma": 0.9,
    "frame_gamma": 1.0,
    "minibatches": 1,
    "clip": 1e30,
    "learning_rate": 0.0005,
    "frame_learning_rate": 0.001,
    "hidden": 128,
    "averaging": 0.0,
}


class KaisSettings(spec.LearnerSettings):
    encoder: spec.Encoder = "kais"
    cost_weight: Annotated[float, about("the requests on time that a MB is worth", **spec.WEIGHT)] = 0.004
    paper_reward: Annotated[bool, about("use the paper's rewards for balance and short queues")] = False
    sequences: spec.Sequences = 4
    rollouts: spec.Rollouts = 4
    no_pairing: Annotated[bool, about("don't judge a choice against other rollouts of its arrivals")] = False
    straying: spec.Straying = 0.1
    minibatches: Annotated[int, about("updates of dispatch in a frame", **spec.COUNT)] = 4
    learning_rate: Annotated[float, about("Adam's step size for dispatch", **spec.RATE)] = 0.006
    gamma: Annotated[float, about("the discount for each later request", gt=0, le=1)] = 0.996
    gae_lambda: spec.GaeLambda = 1.0
    frame_learning_rate: Annotated[float, about("Adam's step size for orchestration", **spec.RATE)] = 0.0005
    frame_gamma: Annotated[float, about("the discount for each later frame", **spec.SHARE)] = 0.9
    clip: spec.Clip = 0.2
    entropy: spec.Entropy = 0.0
    averaging: spec.Averaging = 0.2


class KaisSpec(spec.LearnerSpec):
    """KaiS: a multi-agent actor-critic dispatches, and a graph network orchestrates."""

    Settings = KaisSettings
    presets = {"paper": PAPER}  # noqa: RUF012
    worlds = ("edge",)
    corrects_a_start = samples_its_choices = True
    supports_graphs = True
    supports_own_networks = False
