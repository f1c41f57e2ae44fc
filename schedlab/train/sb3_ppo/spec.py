"""Its settings, and what it supports."""

from schedlab.train.ppo.spec import ClippedSettings
from schedlab.train.spec import LearnerSpec


class Sb3PpoSpec(LearnerSpec):
    """MaskablePPO from Stable-Baselines3."""

    Settings = ClippedSettings
    supports_torchrun = False
