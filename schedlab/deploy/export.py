"""`schedlab export`: a policy as a file for other programs."""

import hashlib
import re
from pathlib import Path
from typing import Any

import yaml

from schedlab import settings
from schedlab.agents.lookup import find_one
from schedlab.agents.pods.kube import Profile
from schedlab.agents.pods.stock_settings import PLUGIN_WEIGHTS, StockSettings
from schedlab.agents.policy import OwnCode
from schedlab.deploy.export_options import ExportOptions
from schedlab.deploy.onnx_file import as_onnx
from schedlab.deploy.portable import portable, sole_checkpoint
from schedlab.envs.registry import make_world
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, default_out, require_unused, write_new
from schedlab.traces.pods.kubernetes import GPU_RESOURCE

FIT, BALANCE = "NodeResourcesFit", "NodeResourcesBalancedAllocation"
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


def export(run: PathLike, *, config: PathLike | None = None, **options: Any) -> Path:
    """Write ONNX or a KubeSchedulerConfiguration, and return where. Options are the command's flags."""
    chosen, loaded = settings.only(ExportOptions, config, options), sole_checkpoint(run)
    usual = (
        ("scheduler", ".yaml") if loaded.metadata.architecture == "stock-settings" else ("policy", ".onnx")
    )
    out = Path(chosen.out or default_out(*usual))
    suffix = out.suffix.lower()
    if suffix not in (".onnx", ".yaml", ".yml"):
        raise SchedlabError(f"the name {out.name} doesn't tell what to write. End it in {usual[1]}.")
    if suffix != ".onnx" and loaded.metadata.world != "pods":
        raise SchedlabError(f"a {loaded.metadata.world} policy has no YAML form. End the name in .onnx.")
    require_unused(out)
    if suffix == ".onnx":
        content = as_onnx(portable(loaded, OwnCode(chosen.network, chosen.encoder)))
    else:
        content = _as_yaml(run, chosen.scheduler_name)
    write_new(out, content)
    return out


def _as_yaml(run: PathLike, scheduler_name: str) -> bytes:
    agent = find_one(make_world("pods", {}), run)
    if not isinstance(agent, StockSettings):
        raise SchedlabError(
            f"{run} is not a run of --agent learn-to-score, the only one that the stock scheduler can play "
            "by itself. For the others, use `schedlab serve`, or export to a name that ends in .onnx."
        )
    return yaml.safe_dump(configuration(agent.profile, scheduler_name), sort_keys=False).encode()


def configuration(profile: Profile, scheduler_name: str) -> dict[str, Any]:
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
