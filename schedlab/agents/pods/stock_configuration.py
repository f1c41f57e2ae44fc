"""A profile of the stock scheduler as its KubeSchedulerConfiguration."""

import hashlib
import re

from schedlab.agents.pods.kube import Profile
from schedlab.traces.pods.kubernetes import GPU_RESOURCE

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
