"""What a cluster file of pods can turn on, each in a file of its own.

Its table in a cluster file turns it on. One that is off isn't compiled, and each new combination
compiles once. A pair of keys such as `least_mbps` and `most_mbps` bounds a trait that is drawn for each
application, uniformly in its logarithm and the same in every run.

The models are simple, and fitted to no real cluster. They show whether a scheduler uses a mechanism, and not
what it would gain on yours. Policies read an application's traits without error, which flatters them.
"""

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
