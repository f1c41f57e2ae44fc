"""The mechanisms of pods: their keys, features and measures."""

from manual.reference.declarations import feature_table, key_table
from manual.reference.features import decision
from manual.reference.markdown import Blocks, code, link_to, table
from manual.reference.source import attribute_docs, details, doc, named
from schedlab.envs.pods.composed.cluster import Plain, Sizes, preset_cluster
from schedlab.envs.pods.composed.composition import READ_BY
from schedlab.envs.pods.composed.mechanism import Mechanism
from schedlab.envs.pods.mechanisms import MECHANISMS
from schedlab.envs.registry import RULE_SETS

# What `--scenario` says of a cluster that `--cluster` gives.
OWN = "own"


def page() -> Blocks:
    yield "# Mechanisms of pods"
    yield "A mechanism adds something that kube-scheduler ignores to [the pods world](../worlds/pods.md)."
    yield details("envs.pods.mechanisms")
    yield "## Scenarios"
    yield "Each `--scenario` is a cluster file. Copy one, and give yours as `--cluster FILE.toml`."
    names = [name for name in RULE_SETS["pods.composed"].values if name != OWN]
    yield table(("scenario", "mechanisms", "objective"), map(_scenario, names))
    yield from ("## Rules", details("envs.pods.composed"))
    yield f"**kube-scheduler's baselines.** {details('agents.pods.stock')}"
    yield from ("## A cluster file", key_table(Plain, "key at the top", ["nodes"]))
    yield key_table(Sizes, "key of `[[nodes]]`")
    yield "A mechanism's keys for `[[nodes]]` do nothing while it is off."
    for mechanism in MECHANISMS.values():
        yield from _mechanism(mechanism)


def declared(mechanism: Mechanism) -> dict[str, str]:
    """What it says of its `MEASURES`, and of the traits of an `APP`."""
    return attribute_docs(named(f"envs.pods.mechanisms.{mechanism.name}"))


def _scenario(name: str) -> tuple[str, str, str]:
    cluster, file = preset_cluster(name), f"schedlab/envs/pods/scenarios/{name}.toml"
    mechanisms = ", ".join(f"[{each}](#{each})" for each in cluster.mechanisms)
    return link_to(file, code(name)), mechanisms, code(cluster.main_measure.name)


def _mechanism(mechanism: Mechanism) -> Blocks:
    yield from (f"## {mechanism.name}", doc(f"envs.pods.mechanisms.{mechanism.name}"))
    if mechanism.needs:
        yield f"It needs {code(*(f'[{name}]' for name in mechanism.needs))}."
    yield key_table(mechanism.settings, f"key of `[{mechanism.name}]`")
    yield key_table(mechanism.node_keys, "key of `[[nodes]]`")
    for what, hook in READ_BY.items():
        if hook in mechanism.hooks:
            yield feature_table(mechanism.hooks[hook].__annotations__["return"], f"{what.lower()}'s feature")
    if mechanism.kind:
        yield from decision(mechanism.kind, {})
    if mechanism.measures:
        yield f"It adds [the measures](measures.md#pods-with-mechanisms) {_measures(mechanism)}."


def _measures(mechanism: Mechanism) -> str:
    return code(*(each.name for each in mechanism.measures))
