"""Each rule set's heuristics, and the policies that ship trained."""

import inspect
from collections.abc import Mapping, Sequence

from manual.reference.markdown import Blocks, code, table
from manual.reference.rule_sets import class_of, sections, world_of
from manual.reference.source import details, named
from schedlab.agents import pretrained
from schedlab.agents.catalogue import players
from schedlab.agents.policy import Policy

MOST_VALUES = 7


def page() -> Blocks:
    yield "# Baselines"
    yield (
        "`compare` plays every baseline that suits the workload, and tunes its knobs on the training and "
        "validation splits. An *oracle* reads the future, so it is shown but is never the best baseline. "
        "[The results](../results.md#published-schedulers) give each one's source and how it does."
    )
    yield from sections(_section)
    yield from ("## Tuning", details("eval.tuning"))
    yield "## Pretrained policies"
    cards = {name: pretrained.metadata(name) for name in pretrained.names()}
    rows = ((code(name), card["workload"], code(card["command"])) for name, card in cards.items())
    yield table(("name", "trained on", "by"), rows)


def _section(rule_set: str) -> Blocks:
    world = class_of(rule_set)
    source = str(world.baselines).removeprefix("schedlab.")
    by_role = players(world_of(rule_set)) or {"name": named(source)}
    if len(by_role) > 1:
        yield f"A baseline is a policy for each role, named like {code(world.standard_baseline)}."
    for role, policies in by_role.items():
        yield _table(role, policies)
    described = [_described(each) for policies in by_role.values() for each in policies.values()]
    modules = dict.fromkeys([named(source.partition(":")[0]), *map(inspect.getmodule, described)])
    yield from (details(each) for each in modules if each and f".{world.name}." in each.__name__)


def _described(policy: Policy) -> object:
    score = getattr(policy, "score", policy)
    return getattr(score, "py_func", score)


def _table(noun: str, policies: Mapping[str, Policy]) -> str:
    def row(name: str, policy: Policy) -> tuple[str, str, str]:
        knobs = (f"{code(knob)}: {_values(values)}" for knob, values in getattr(policy, "grid", {}).items())
        about = inspect.getdoc(_described(policy)) or ""
        return code(name), ("*An oracle.* " if policy.oracle else "") + about, "; ".join(knobs)

    return table((noun, "what it does", "tuned over"), (row(*each) for each in policies.items()))


def _values(values: Sequence[float]) -> str:
    if len(values) > MOST_VALUES:
        return f"{len(values)} values from {min(values):g} to {max(values):g}"
    return ", ".join(f"{value:g}" for value in sorted(values))
