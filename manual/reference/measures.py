"""What each rule set measures, and the totals that its rewards read."""

from manual.reference import mechanisms
from manual.reference.markdown import Blocks, code, link_to, table
from manual.reference.rule_sets import class_of, sections
from manual.reference.source import attribute_docs, doc, named, written
from schedlab.envs.pods.mechanisms import MECHANISMS

# Under `envs`, the functions whose docstrings define a rule set's measures.
MEASURED_BY = {
    "batch": ["batch.measures:measure"],
    "batch.nodes": ["batch.measures:measure", "batch.nodes.world:NodesWorld.measure"],
    "gpu.exclusive": ["gpu.measures:measure", "gpu.evaluations:measure"],
    "gpu.shared": ["gpu.shared.world:SharedWorld.measure"],
}


def page() -> Blocks:
    yield "# Measures"
    yield (
        "Each measure is a column of [`results.csv`](formats.md#resultscsv). One is the *objective*, by "
        "which policies are trained and ranked. A name that ends in `_s` is in seconds, and one in `_pct` a "
        "percentage."
    )
    yield (
        "An episode's rewards add up to its objective, negated where lower is better. "
        f"{link_to('examples/own_reward.py', 'A reward of your own')} reads the *totals* before and after a "
        "step. Every world has `score`, the sum of the rewards so far, and `elapsed`, the simulated seconds. "
        "Some have a *shaped reward* for the gradient learners, which credits a decision sooner."
    )
    yield from sections(_section)


def measuring(rule_set: str) -> list[object]:
    return [named(f"envs.{name}") for name in MEASURED_BY.get(rule_set, [f"{rule_set}.measures:measure"])]


def _section(rule_set: str) -> Blocks:
    world = class_of(rule_set)
    if rule_set == "gpu.shared":
        yield f"Its measures are {code(*named('envs.gpu.shared.world:MEASURES'))}, as in [gpu](#gpu)."
    yield from map(doc, measuring(rule_set))
    if rule_set == "pods.composed":
        measured = (each for each in MECHANISMS.values() if each.measures)
        rows = ((code(f"[{each.name}]"), mechanisms.declared(each)["MEASURES"]) for each in measured)
        yield table(("under", "measures"), rows)
        totals = named("envs.pods.composed.rules:Totals")
    else:
        totals = world.totals.__annotations__["return"]
    meanings = attribute_docs(totals)
    about = written(totals).removeprefix("What a reward may read.").strip()
    yield f"**Totals for rewards.** {about}".strip()
    yield table(("total", "meaning"), ((code(name), meanings.get(name, "")) for name in totals._fields[2:]))
    if world.shaped_reward and doc(world.shaped_reward):
        yield f"**The shaped reward.** {doc(world.shaped_reward)}"
