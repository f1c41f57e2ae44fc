"""What learn-to-score learns: settings of the stock scheduler, as a vector of real numbers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from schedlab.agents.fixed import TunedScheduler
from schedlab.agents.pods.kube import RATIO, Profile
from schedlab.agents.pods.stock import stock_chooser
from schedlab.agents.pods.stock_configuration import PLUGIN_WEIGHTS, configuration
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.world import World

KNEES = (0, 20, 40, 60, 80, 100)
MOST_WEIGHT, MOST_SCORE = 100, 10
# As near as they come to the scheduler's defaults: CPU, memory, GPU, fit, GPU in the balance, and the shape.
DEFAULTS = (0.0, 0.0, -1.0, 0.0, -0.25, 1.0, 0.6, 0.2, -0.2, -0.6, -1.0)


def profile_of(settings: Sequence[float]) -> Profile:
    """Each of the settings spans its range between -1 and 1."""
    shares = ((np.clip(settings, -1, 1) + 1) / 2).tolist()
    cpu, memory, gpu = (round(MOST_WEIGHT**share) for share in shares[:3])
    fit, balances_gpu, *scores = shares[3:]
    weight = max(1, round(PLUGIN_WEIGHTS * fit))
    shape = [(knee, round(MOST_SCORE * share)) for knee, share in zip(KNEES, scores, strict=True)]
    return Profile(RATIO, cpu, memory, gpu, weight, PLUGIN_WEIGHTS - weight, balances_gpu > 0.5, shape)


class Profiles(CompiledPolicy):
    """Environments take them in turn."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.records = np.concatenate([profile.as_record() for profile in profiles])

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return stock_chooser(simulator, kind, self.records)


class StockSettings(TunedScheduler, CompiledPolicy):
    def __init__(self, world: World, hidden: int) -> None:
        super().__init__(world, hidden)
        self.settings = nn.Parameter(torch.tensor(DEFAULTS))

    @staticmethod
    def inputs(world: World) -> dict[str, Feature]:
        return {}

    @property
    def profile(self) -> Profile:
        return profile_of(self.settings.tolist())

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Profiles([self.profile]).chooser(simulator, kind)

    def configuration(self, scheduler_name: str) -> dict[str, object]:
        return configuration(self.profile, scheduler_name)
