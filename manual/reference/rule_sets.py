"""The rule sets under the headings that every page gives them."""

from collections.abc import Callable, Iterable

from manual.reference.markdown import Blocks, code, sentence
from schedlab.envs.registry import RULE_SETS, WORLDS, leading_to, world_class
from schedlab.envs.world import World

# The other rule sets go by their world's name.
HEADINGS = {
    "batch.nodes": "nodes",
    "gpu.shared": "shared GPUs",
    "pods.fill": "filling with pods",
    "pods.composed": "pods with mechanisms",
}


def world_of(rule_set: str) -> str:
    return rule_set.partition(".")[0]


def heading_of(rule_set: str) -> str:
    is_first = WORLDS[world_of(rule_set)][0] == rule_set
    return world_of(rule_set) if is_first else HEADINGS.get(rule_set, rule_set)


def class_of(rule_set: str) -> type[World]:
    return world_class(world_of(rule_set), leading_to(rule_set))


def sections(section: Callable[[str], Iterable[str]]) -> Blocks:
    """A section that would repeat an earlier one points to that."""
    earlier: dict[tuple[str, ...], str] = {}
    for name, rule_set in RULE_SETS.items():
        heading = heading_of(name)
        yield f"## {heading}"
        values = [value for value in rule_set.values if heading != world_of(name)]
        how = (
            f" It is {code(world_of(name))} with `--{rule_set.option} {'|'.join(values)}`." if values else ""
        )
        yield sentence(rule_set.summary) + how
        blocks = tuple(section(name))
        if (first := earlier.setdefault(blocks, heading)) == heading:
            yield from blocks
        else:
            yield f"All is as in [{first}](#{first.lower().replace(' ', '-')})."
