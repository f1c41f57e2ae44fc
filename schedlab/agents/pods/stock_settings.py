"""What learn-to-score learns: the stock scheduler's settings, as a vector and as its configuration."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from schedlab.agents.fixed import TunedScheduler
from schedlab.agents.pods.kube import RATIO, Profile
from schedlab.agents.pods.stock import stock_chooser
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.world import World
from schedlab.traces.pods.kubernetes import GPU_RESOURCE

KNEES = (0, 20, 40, 60, 80, 100)
MOST_WEIGHT, MOST_SCORE = 100, 10
# As near as they come to the scheduler's defaults: CPU, memory, GPU, fit, GPU in the balance, and the shape.
DEFAULTS = (0.0, 0.0, -1.0, 0.0, -0.25, 1.0, 0.6, 0.2, -0.2, -0.6, -1.0)
FIT, BALANCE = "NodeResourcesFit", "NodeResourcesBalancedAllocation"
# Their weights add up to this.
PLUGIN_WEIGHTS = 10
# Apart from the cluster's own scheduler's lease, so that one role covers every name and not that lease.
LEASE_NAMESPACE = "schedlab"
# The other scoring plug-ins' usual weights, beside 1 for each of those two.
OTHER_WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "ImageLocality": 1,
}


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


def configuration(profile: Profile, scheduler_name: str) -> dict[str, object]:
    """The other plug-ins' weights grow with those of the two that are tuned, so they keep their say."""
    weights = {FIT: profile.fit, BALANCE: profile.balance}
    weights |= {name: weight * PLUGIN_WEIGHTS // 2 for name, weight in OTHER_WEIGHTS.items()}
    plugins = {
        "enabled": [{"name": name, "weight": weight} for name, weight in weights.items() if weight],
        "disabled": [{"name": name} for name, weight in weights.items() if not weight],
    }
    resources = {"cpu": profile.cpu, "memory": profile.memory, GPU_RESOURCE: profile.gpu}
    shape = [{"utilization": used, "score": score} for used, score in profile.shape]
    strategy = {
        "type": "RequestedToCapacityRatio",
        "resources": [{"name": name, "weight": weight} for name, weight in resources.items()],
        "requestedToCapacityRatio": {"shape": shape},
    }
    balanced = [
        {"name": name, "weight": 1} for name in resources if name != GPU_RESOURCE or profile.balances_gpu
    ]
    arguments = {FIT: {"scoringStrategy": strategy}, BALANCE: {"resources": balanced}}
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {
            "leaderElect": True,
            "resourceNamespace": LEASE_NAMESPACE,
            "resourceName": _lease_name(scheduler_name),
        },
        "profiles": [
            {
                "schedulerName": scheduler_name,
                "percentageOfNodesToScore": 100,
                "plugins": {"score": plugins},
                "pluginConfig": [{"name": name, "args": each} for name, each in arguments.items()],
            }
        ],
    }


def _lease_name(scheduler_name: str) -> str:
    """Copies that take the same pods share a lease. It takes a DNS name, which a scheduler's needn't be."""
    if all(re.fullmatch("[a-z0-9]([-a-z0-9]*[a-z0-9])?", label) for label in scheduler_name.split(".")):
        return scheduler_name
    return f"scheduler-{hashlib.sha256(scheduler_name.encode()).hexdigest()[:16]}"
