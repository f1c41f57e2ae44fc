"""Each rule set's observer: its calls, and the records that they take and give."""

import inspect
from typing import Any

from msgspec import Struct

from manual.reference import mechanisms
from manual.reference.declarations import key_table
from manual.reference.markdown import Blocks, code, definitions, link_to, table
from manual.reference.rule_sets import class_of, sections
from manual.reference.source import attribute_docs, call, details, doc, named, own_bases
from schedlab.envs.pods.mechanisms import MECHANISMS

GPU_NODES = "gpu.cluster:Nodes"
PODS = ("pods.host:Node", "pods.host:Pod")
# Under `envs`, beside those that an observer's own module defines.
FURTHER_RECORDS = {
    "gpu.exclusive": (GPU_NODES,),
    "gpu.shared": (GPU_NODES,),
    "edge": tuple(f"edge.observed_topology:{name}" for name in ("Node", "Link", "Service")),
    "pods.timed": PODS,
    "pods.fill": PODS,
    "pods.composed": ("pods.composed.host:Pod", "pods.composed.host:Node"),
}
INTERNAL = ("Reservation",)


def page() -> Blocks:
    yield "# Observers"
    yield (
        "An observer lets a checkpoint decide in your own simulator, with the features that it was trained "
        "on. `schedlab.load_policy(RUN).observer(...)` makes one. "
        f"{link_to('examples/simpy_cluster.py')} is a whole simulator that uses one."
    )
    yield details("deploy.portable:PortablePolicy.observer")
    yield f"A *record* is a dict, or an object with those attributes. {details('envs.observing.records')}"
    yield from sections(_section)


def _section(rule_set: str) -> Blocks:
    observer = named(str(class_of(rule_set).observer).removeprefix("schedlab."))
    yield doc(observer)
    methods = {
        name: method
        for base in (observer, *own_bases(observer))
        for name in vars(base)
        if inspect.isfunction(method := getattr(observer, name)) and not name.startswith("_")
    }
    calls = [(call("policy.observer", observer.__init__, without=2), doc(observer.__init__))]
    calls += [(call(name, method, without=1), doc(method)) for name, method in methods.items()]
    yield from ("**Its calls.**", definitions(calls))
    own: list[Any] = [
        each
        for name, each in vars(inspect.getmodule(observer)).items()
        if inspect.isclass(each) and each.__module__ == observer.__module__
        if not name.startswith("_") and name not in INTERNAL
    ]
    for record in (*(named(f"envs.{name}") for name in FURTHER_RECORDS.get(rule_set, ())), *own):
        if issubclass(record, Struct):
            noun = record.__name__.lower().removesuffix("s")
            yield f"**The record {code(noun)}.** {doc(record)}".strip()
            yield key_table(record, "field")
        elif hasattr(record, "_fields"):
            notes = (f" {code(name)}: {text}" for name, text in attribute_docs(record).items())
            shape = code(f"{record.__name__}({', '.join(record._fields)})")
            yield f"It gives the named tuple {shape}.{''.join(notes)}"
    if rule_set == "pods.composed":
        traits = ((name, mechanisms.declared(each)) for name, each in MECHANISMS.items())
        rows = [(code(f"[{name}]"), docs["APP"]) for name, docs in traits if "APP" in docs]
        yield table(("under", "an app's traits"), rows)
