"""What policies read in each kind of decision."""

from manual.reference.declarations import feature_table
from manual.reference.markdown import Blocks, code
from manual.reference.rule_sets import class_of, sections
from manual.reference.source import doc, written
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.pods.composed.composition import compose


def page() -> Blocks:
    yield "# Features"
    yield "A decision is a choice among *candidates*. Each has its own features, and all share a *context*."
    yield doc(Feature).replace("|x|", "abs(x)")
    yield from sections(_section)


def _section(rule_set: str) -> Blocks:
    world, shown = class_of(rule_set), dict[type, str]()
    for kind in world.kinds or compose(()).kinds:
        yield from decision(kind, shown)
    if not world.kinds:
        yield "Each [mechanism](mechanisms.md) that is on adds its own features and decisions."
    if world.graph_kind:
        yield "**The graph** that agents may read has these features at each node."
        yield feature_table(world.graph_kind.node, "node")


def decision(kind: Kind, shown: dict[type, str]) -> Blocks:
    """`shown` has the records of earlier decisions, and gains this one's."""
    notes = [f"**The {code(kind.name)} decision.**", *["It follows another."] * kind.follow_up]
    notes += [f"It belongs to the role {code(kind.role)}."] if kind.role else []
    records = {"candidate": kind.candidate, "context": kind.context}
    for noun, record in records.items():
        if record in shown:
            notes.append(f"Its {noun} is as in the {code(shown[record])} decision.")
    yield " ".join(notes)
    for noun, record in records.items():
        if shown.setdefault(record, kind.name) == kind.name:
            yield written(record)
            yield feature_table(record, noun)
