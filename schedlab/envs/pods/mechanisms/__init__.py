"""What a cluster file can turn on, each in a file of its own. docs/mechanisms.md describes them."""

from importlib import import_module

from schedlab.envs.pods.composed.mechanism import Mechanism

# Hooks run in this order, and it is the order of a checkpoint's inputs. Add new ones at the end.
NAMES = (
    *("latency", "bandwidth", "traffic", "failures", "telemetry", "decision_delay"),
    *("prices", "boot", "autoscaling", "migration", "images", "power"),
    *("usage", "qos", "interference", "eviction", "disk"),
    *("instruction_sets", "speeds", "devices", "interconnect"),
    *("quotas", "ordering", "schedulers"),
)
MECHANISMS = {name: Mechanism(import_module(f"{__name__}.{name}")) for name in NAMES}
